"""Whether an op is the last to need an array or a buffer, and so may take its memory over."""

from collections.abc import Iterator

from xdsl.dialects import func, scf
from xdsl.ir import Block, Operation, SSAValue

from gpuopt.dialects import fa, par, place, rec, text
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import is_scalar
from gpuopt.passes.analysis.channels import Slot, value_in


class Liveness:
    def __init__(self, function: Operation):
        self._order = {op: number for number, op in enumerate(nested_ops(function))}

    def is_last(self, slot: Slot) -> bool:
        """Whether this use happens at most once, and after all others, of views too, are over."""
        rivals = self._rivals(slot)
        return rivals is not None and all(
            self.precedes(other[0], slot[0]) and _only_reads(other) for other in rivals
        )

    def may_be_last(self, slot: Slot) -> bool:
        """Like `is_last`, but an earlier use may have kept a reference."""
        return self._rivals(slot) is not None and not self.later_uses(slot)

    def later_uses(self, slot: Slot) -> list[Slot]:
        """Those that are not over when this one happens, if it happens at most once."""
        return [other for other in self._rivals(slot) or () if not self.precedes(other[0], slot[0])]

    def precedes(self, first: Operation, second: Operation) -> bool:
        return self._order[first] < self._order[second]

    def _rivals(self, slot: Slot) -> list[Slot] | None:
        """The other uses that may happen as well, or None if this one may happen again."""
        array, (op, _) = value_in(slot), slot
        home = array.owner if isinstance(array.owner, Block) else array.owner.parent
        branches: dict[Operation, Block] = {}
        inner = op
        while (block := inner.parent) is not home:
            assert block is not None
            if not isinstance(outer := block.parent_op(), (scf.IfOp, par.Scope)):
                return None
            branches[inner := outer] = block
        return [
            use for use in _uses(array) if use != slot and not _in_other_branch(use[0], branches)
        ]


def _uses(array: SSAValue) -> Iterator[Slot]:
    """Those of the array and its views that need its memory."""
    for use in array.uses:
        op = use.operation
        if not isinstance(op, fa.LengthOp):
            yield op, use.index
        if _is_view(op):
            yield from _uses(op.results[0])


def _is_view(op: Operation) -> bool:
    if isinstance(op, (place.AcquireOp, place.WindowOp)):
        return True
    return isinstance(op, (fa.SliceOp, fa.ExtractOp)) and isinstance(op.result.type, fa.ArrayType)


def _only_reads(slot: Slot) -> bool:
    """Whether the op keeps no reference to the array, other than a view that `_uses` follows."""
    op, position = slot
    match op:
        case fa.Change():
            return position > 0
        case fa.YieldOp():
            return isinstance(op.parent_op(), fa.GenerateOp)
        case func.CallOp():
            return rec.box not in op.operand_types and all(map(is_scalar, op.result_types))
    return isinstance(op, (fa.ExtractOp, fa.SliceOp, fa.WidthOp, fa.LiteralOp, text.PrintOp))


def _in_other_branch(op: Operation, taken: dict[Operation, Block]) -> bool:
    while taken and (outer := op.parent_op()) is not None:
        if outer in taken:
            return op.parent is not taken[outer]
        op = outer
    return False
