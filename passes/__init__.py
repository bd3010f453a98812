"""The passes, grouped by stage. `pipelines` is the table of contents."""

from gpuopt.support.registry import lazy_table

ALL_PASSES = lazy_table(__name__, {})
