"""Keeping the cost of a change to a nested array down to the rows that it concerns.

A row that has been read shares its array's memory. While it is needed, a change would copy all.
"""

from collections import defaultdict
from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.ir import Operation, OpResult, SSAValue

from gpuopt.dialects import fa
from gpuopt.dialects.builder import Builder
from gpuopt.passes.analysis.channels import Slot, alternatives, value_in
from gpuopt.passes.analysis.liveness import Liveness
from gpuopt.passes.rewriting import erase, find, replace


def is_array(value: SSAValue) -> bool:
    return isinstance(value.type, fa.ArrayType)


def append_to_rows(function: Operation) -> None:
    """Make one op of reading a row, appending to it and putting it back."""
    for update in find(function, fa.UpdateOp):
        append = update.element.owner
        if not (isinstance(append, fa.AppendOp) and append.result.has_one_use()):
            continue
        if _leads_to(append.array, update.array, update.indices):
            new = fa.AppendOp(update.array, append.element, [*update.indices, *append.indices])
            replace(update, Builder.before(update).insert(new).results)
            erase(append)


def _leads_to(row: SSAValue, array: SSAValue, path: Sequence[SSAValue]) -> bool:
    for position in reversed(path):
        if not (isinstance(row.owner, fa.ExtractOp) and row.owner.index is position):
            return False
        row = row.owner.array
    return row is array


def copy_rows_in_the_way(function: Operation, changes: Sequence[Slot]) -> None:
    """Copy the rows that alone keep the arrays in these slots from being changed in place."""
    liveness = Liveness(function)
    rows = [(slot[0], _rows_in_the_way(slot, liveness)) for slot in changes]
    for change, found in rows:
        for row, uses in found.items():
            _copy_for(change, row, [use for use in uses if value_in(use) is row])
    # Two reads of a variable on the heap are different values, but may be one array.
    for op in find(function, fa.Change):
        adds = isinstance(op, fa.AppendOp) or (isinstance(op, fa.UpdateOp) and not op.fits)
        if adds and may_be_a_row(op.operands[-1]):
            _copy_for(op, op.operands[-1], [(op, len(op.operands) - 1)])


def _rows_in_the_way(slot: Slot, liveness: Liveness) -> dict[SSAValue, list[Slot]]:
    found: dict[SSAValue, list[Slot]] = defaultdict(list)
    for use in liveness.later_uses(slot):
        view = origin = value_in(use)
        while origin is not value_in(slot) and isinstance(origin.owner, fa.SliceOp):
            origin = origin.owner.array
        if origin is value_in(slot):
            return {}
        assert isinstance(view, OpResult)
        if liveness.precedes(view.op, slot[0]):
            found[view].append(use)
    return found


def may_be_a_row(value: SSAValue) -> bool:
    pending, seen = [value] if is_array(value) else [], {value}
    for array in pending:
        if isinstance(op := array.owner, fa.ExtractOp):
            return True
        if isinstance(op, (scf.IfOp, fa.SliceOp)):
            sources = alternatives(array) or [op.operands[0]]
            pending += [source for source in sources if source not in seen]
            seen.update(sources)
    return False


def _copy_for(change: Operation, row: SSAValue, uses: Sequence[Slot]) -> None:
    """As late as can be, so that a branch which changes nothing copies nothing."""
    if not uses:
        return
    while not all(change.parent and change.parent.is_ancestor(op) for op, _ in uses):
        outer = change.parent_op()
        assert outer is not None
        change = outer
    copy = copy_of(Builder.before(change), row)
    for op, position in uses:
        op.operands[position] = copy


def copy_of(b: Builder, array: SSAValue) -> SSAValue:
    return b.generate(b.length(b.value(array)), lambda i: b.emit(fa.ExtractOp(array, i.ssa))).ssa
