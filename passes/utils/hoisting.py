"""Moving out of a loop the arithmetic that is the same throughout it."""

from collections.abc import Sequence

from xdsl.ir import Operation

from gpuopt.dialects import par
from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.rewriting import defined_in, find, move_before


def hoist_arithmetic(loop: par.Loop) -> None:
    """Compute before the loop, and before each one inside it, what is the same throughout it."""
    for level in reversed([loop, *find(loop, par.Loop)]):
        hoist_from(level, list(level.body.ops))


def hoist_from(loop: Operation, ops: Sequence[Operation]) -> None:
    for op in ops:
        is_plain = op.dialect_name() == "arith" and is_speculatable(op)
        if is_plain and not any(defined_in(operand, loop) for operand in op.operands):
            move_before(loop, op)
