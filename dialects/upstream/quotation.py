"""What a lowered module keeps of our own dialects, as strings that MLIR passes through.

`mlir-opt` rejects any op, type or attribute of a dialect that it does not know. Two things outlive
lowering: the signatures of entry points, and the kernels from which OpenCL C is printed. In a
module that has nothing else of ours, they are printed in quotes, which the parser takes off again.
"""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from gpuopt.dialects import ALL_DIALECTS, llvmx

SIGNATURE = "fn.signature"
"""An attribute of a function that is quoted, as a whole."""
BODY = "llvmx.body"
"""An attribute of an empty `gpu.module`: the lines of its region."""


def is_lowered(module: ModuleOp) -> bool:
    """Whether its functions are of the `llvm` dialect, or hold none of our ops."""
    return any(op.name == "llvm.func" for op in module.ops) or not _holds_ours(module)


def needs_quotes(op: Operation) -> bool:
    """Of an op in a lowered module."""
    return op.name == "gpu.module" and llvmx.ARCH in op.attributes and _holds_ours(op)


def _holds_ours(op: Operation) -> bool:
    return any(inner.dialect_name() in ALL_DIALECTS for inner in op.walk())
