"""What this package adds to xDSL, found through the `xdsl.universe` entry point."""

from xdsl.universe import Universe

from gpuopt.dialects import ALL_DIALECTS
from gpuopt.frontends import ALL_FRONTENDS
from gpuopt.passes import ALL_PASSES
from gpuopt.targets import ALL_TARGETS

UNIVERSE = Universe(
    all_dialects=ALL_DIALECTS,
    all_passes=ALL_PASSES,
    all_targets=ALL_TARGETS,
    all_frontends=ALL_FRONTENDS,
)
