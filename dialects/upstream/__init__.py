"""What xDSL lacks of MLIR 19's own dialects, one module a dialect.

Each module has a `DIALECT`, which is xDSL's with more ops, and a table `SYNTAX` for those of xDSL's
ops that it cannot read or write as MLIR 19 does. These stay instances of xDSL's classes, so xDSL's
passes apply to them.
"""

from functools import cache
from importlib import import_module

from gpuopt.dialects.upstream.syntax import Syntax
from gpuopt.support.registry import lazy_table

_NAMES = (
    *("func", "arith", "index", "scf", "memref", "affine"),
    *("linalg", "tensor", "bufferization", "vector", "gpu", "llvm", "dlti"),
)

UPSTREAM_DIALECTS = lazy_table(__name__, {name: f"{name}:DIALECT" for name in _NAMES})
"""They take the place of xDSL's dialects of the same names."""


@cache
def syntax_of(op_name: str) -> Syntax | None:
    """How MLIR 19 writes the op, if its class does not say."""
    dialect = op_name.partition(".")[0]
    if dialect not in _NAMES:
        return None
    table: dict[str, Syntax] = getattr(import_module(f"{__name__}.{dialect}"), "SYNTAX", {})
    return table.get(op_name)
