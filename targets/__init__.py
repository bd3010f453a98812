"""From the LLVM dialect to LLVM IR, object code and PTX."""

from gpuopt.support.registry import lazy_table

ALL_TARGETS = lazy_table(__name__, {"llvm-ir": "target:LLVMIR", "ptx": "target:PTX"})
