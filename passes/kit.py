"""What the author of a pass imports, as `gpuopt.frontends.kit` is for a front end.

    class DoubleByAdding(ModulePass):
        name = "double-by-adding"

        def apply(self, ctx: Context, op: ModuleOp) -> None:
            rewrite(op, arith.MuliOp, double)

    def double(b: Builder, op: arith.MuliOp) -> list[Value] | None:
        x, factor = b.values(op.operands)
        return [x + x] if factor.constant == 2 else None

Whatever these helpers build takes the source location of the op that it stands in for.
"""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.locations import position_of
from gpuopt.dialects.regions import free_values
from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.rewriting import (
    defined_in,
    enclosing,
    erase,
    error,
    find,
    move_before,
    remark,
    replace,
    rewrite,
    users,
)
from gpuopt.passes.utils.patterns import apply_patterns
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

__all__ = [
    "Builder",
    "CompileError",
    "Context",
    "ModuleOp",
    "ModulePass",
    "Position",
    "Value",
    "apply_patterns",
    "defined_in",
    "enclosing",
    "erase",
    "error",
    "find",
    "free_values",
    "is_speculatable",
    "move_before",
    "position_of",
    "remark",
    "replace",
    "rewrite",
    "unwrap",
    "users",
]
