"""Whether the iterations of a `forall` leave the arrays that it carries where they are."""

from collections.abc import Mapping
from functools import reduce

from xdsl.dialects import ub
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import SSAValue

from gpuopt.dialects import fa
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.terminators import yielded
from gpuopt.passes.analysis.channels import Slot, origins, value_in
from gpuopt.passes.analysis.ranges import MOST_ROUNDED, Ranges
from gpuopt.passes.memory.row_changes import is_array
from gpuopt.passes.rewriting import defined_in


def is_in_place(loop: fa.ForAllOp, sources: Mapping[SSAValue, list[Slot]]) -> bool:
    return _rows_without_room(loop, sources) == [[]] * len(loop.carried)


def reserve_rows(loop: fa.ForAllOp, sources: Mapping[SSAValue, list[Slot]]) -> None:
    """Make room beforehand for the rows that it stores, if that is all that it needs."""
    updates = _rows_without_room(loop, sources)
    if not updates or not all(_is_foreseeable(op, loop) for each in updates for op in each):
        return
    b = Builder.before(loop)
    for position, each in enumerate(updates, 1):
        if each:
            rows = (row for op in each for row in origins(op.element))
            room = reduce(b.max, (_longest(b, row, loop) for row in rows))
            loop.operands[position] = b.emit(fa.ReserveOp(loop.operands[position], room.ssa)).ssa
        for op in each:
            op.fits = UnitAttr()


def _rows_without_room(
    loop: fa.ForAllOp, sources: Mapping[SSAValue, list[Slot]]
) -> list[list[fa.UpdateOp]] | None:
    """For each carried value, the updates that may move a row. None if anything else moves."""
    leaving, found = yielded(loop.body)[len(loop.generated) :], []
    for given, last in zip(loop.body.block.args[1:], leaving, strict=True):
        pending, seen, updates = [last], set[SSAValue]([given]), []
        while pending:
            if (value := pending.pop()) in seen or isinstance(value.owner, ub.PoisonOp):
                continue
            seen.add(value)
            if isinstance(op := value.owner, fa.UpdateOp):
                updates += [op] if is_array(op.element) and not op.fits else []
                pending.append(op.array)
            elif value in sources and op is not loop.body.block:
                pending += map(value_in, sources[value])
            else:
                return None
        found.append(updates)
    return found


def _is_foreseeable(update: fa.UpdateOp, loop: fa.ForAllOp) -> bool:
    """Whether the row is short, or lies outside the loop, and so is not the array's own either."""
    return fa.rank_and_leaf(update.array.type)[0] == 2 and all(
        _outer_array(row, loop) is not None or Ranges().most(row) <= MOST_ROUNDED
        for row in origins(update.element)
    )


def _outer_array(row: SSAValue, loop: fa.ForAllOp) -> SSAValue | None:
    if defined_in(row, loop) and isinstance(row.owner, fa.ExtractOp):
        row = row.owner.array
    return None if defined_in(row, loop) else row


def _longest(b: Builder, row: SSAValue, loop: fa.ForAllOp) -> Value:
    if (outer := _outer_array(row, loop)) is None:
        return b.index(Ranges().most(row))
    count = b.length(b.value(outer))
    if outer is row:
        return count

    def longer(i: Value, most: Value) -> list[Value]:
        return [b.max(most, b.length(b.emit(fa.ExtractOp(outer, i.ssa))))]

    return b.accumulate(count, [b.index(0)], longer)[0]
