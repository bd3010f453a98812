"""Whether the conditions around an op keep it from running in one row or column."""

from xdsl.dialects import arith, scf
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import i1
from gpuopt.passes.analysis.arithmetic import can_recompute
from gpuopt.passes.rewriting import defined_in

_LONGEST_CHAIN = 12


def is_skipped(b: Builder, op: Operation, counter: SSAValue, at: Value) -> Value:
    """Built before the loop that has the counter. It is false where that cannot be told."""
    edge, skipped = _Edge(b, counter, at), b.constant(0, i1)
    while (parent := op.parent_op()) is not None and parent is not edge.loop:
        if isinstance(parent, scf.IfOp):
            skipped |= edge.surely(parent.cond, op.parent_region() is parent.false_region)
        op = parent
    return skipped


class _Edge:
    def __init__(self, b: Builder, counter: SSAValue, at: Value):
        loop = counter.owner.parent_op()
        assert loop is not None
        self.b, self.loop, self.copies = b, loop, {counter: at.ssa}

    def surely(self, condition: SSAValue, truth: bool, room: int = _LONGEST_CHAIN) -> Value:
        """Whether the condition has this value, whatever else varies."""

        def part(value: SSAValue, truth: bool = truth) -> Value:
            return self.surely(value, truth, room // 2)

        if self._copy(condition, _LONGEST_CHAIN):
            known = self.b.value(self.copies.get(condition, condition))
            return known if truth else ~known
        match op := condition.owner if room else None:
            case arith.AndIOp() | arith.OrIOp():
                needs_both = isinstance(op, arith.AndIOp) == truth
                return part(op.lhs) & part(op.rhs) if needs_both else part(op.lhs) | part(op.rhs)
            case arith.XOrIOp() if constant_of(op.rhs):
                return part(op.lhs, not truth)
            case scf.IfOp():
                number = op.results.index(condition)
                then, otherwise = (part(yielded(region)[number]) for region in op.regions)
                return (then | part(op.cond, False)) & (otherwise | part(op.cond, True))
        return self.b.constant(0, i1)

    def _copy(self, value: SSAValue, room: int) -> bool:
        """Compute the value at the edge, if it follows from the counter by integer arithmetic."""
        if value in self.copies or not defined_in(value, self.loop):
            return True
        op = value.owner
        if not (room and isinstance(op, Operation) and can_recompute(op)):
            return False
        if found := all(self._copy(operand, room - 1) for operand in op.operands):
            self.b.copy(op, self.copies)
        return found
