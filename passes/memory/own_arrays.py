"""Updates in place, with copy on write as the safety net.

An array is *owned* if nothing else refers to its memory: it is new, or it results from a change, or
every path that leads to it hands an owned array over. A change of an owned array that is not needed
again takes no test at all. Any other first passes through `fa.own`, which at run time copies unless
the count of references is one, as in Lean and Koka (Ullrich and de Moura, 2019).
"""

from collections import defaultdict
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf, ub
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import fa, rec
from gpuopt.dialects.builder import Builder, unwrap
from gpuopt.passes.analysis.channels import Slot, sources_in, value_in
from gpuopt.passes.analysis.footprints import Does, Footprints
from gpuopt.passes.analysis.liveness import Liveness
from gpuopt.passes.arrays.order_effects import put_in_order
from gpuopt.passes.arrays.traversals import ToTraversals
from gpuopt.passes.memory.in_place import is_in_place, reserve_rows
from gpuopt.passes.memory.row_changes import (
    append_to_rows,
    copy_of,
    copy_rows_in_the_way,
    is_array,
    may_be_a_row,
)
from gpuopt.passes.rewriting import contains, enclosing, find, rewrite
from gpuopt.passes.utils.symbols import Functions

_NEW = (fa.LiteralOp, fa.GenerateOp, fa.GenerateScanOp, fa.GenerateHistogramOp, ub.PoisonOp)
_LOOPS = (scf.ForOp, scf.WhileOp, fa.ForAllOp)


@dataclass(frozen=True)
class OwnArrays(ModulePass):
    """See to it that every update and append can work in place, with as few tests as possible.

    A loop that keeps changing an array takes it over once, before it starts. A `forall` that does
    more than update elements, or rows whose room can be reserved, becomes a plain loop.

        scf.for ... iter_args(%a = %xs) { %b = fa.update %a[%i] = %x  scf.yield %b }

    becomes

        %own = fa.own %xs
        scf.for ... iter_args(%a = %own) { %b = fa.update %a[%i] = %x  scf.yield %b }
    """

    name = "own-arrays"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ToTraversals().apply(ctx, op)
        functions = Functions(op)
        footprints = Footprints(functions)
        for function in functions.values():
            for store in find(function, rec.StoreOp):
                _empty_early(store, footprints)
            if contains(function, fa.Change, fa.ForAllOp):
                _place_owns(function)


def _empty_early(store: rec.StoreOp, footprints: Footprints) -> None:
    """In `xs = append(xs, x)`, a variable on the heap would share the array while it is changed."""
    if not any(
        is_array(field) and not isinstance(field.owner, ub.PoisonOp) for field in store.fields
    ):
        return
    first_change, op = None, store.prev_op
    while op is not None and op is not store.handle.owner:
        footprint = footprints.of(op)
        if isinstance(op, rec.StoreOp) and op.handle is store.handle:
            return
        if footprint.reads or footprint.writes:
            break
        first_change, op = op if Does.CHANGE in footprint.does else first_change, op.prev_op
    if first_change is not None:
        b = Builder.before(first_change)
        b.insert(rec.StoreOp(store.handle, unwrap(map(b.undefined, store.fields.types))))


def _place_owns(function: Operation) -> None:
    while True:
        # Those that are there may be out of date, since other passes treat them as plain values.
        rewrite(function, fa.OwnOp, lambda b, own: [b.value(own.array)])
        append_to_rows(function)
        for loop in find(function, fa.ForAllOp):
            reserve_rows(loop, sources_in(loop))
        sources = sources_in(function)
        changes: list[Slot] = [(op, 0) for op in find(function, fa.Change)]
        entries = _loop_entries(changes, sources)
        copy_rows_in_the_way(function, [*entries, *changes])
        for op, position in _unowned_slots(Liveness(function), changes, entries, sources):
            op.operands[position] = _owned(Builder.before(op), op.operands[position])
        stuck = [loop for loop in find(function, fa.ForAllOp) if not is_in_place(loop, sources)]
        if not stuck:
            return
        for loop in reversed(stuck):
            put_in_order(loop, "it changes a variable other than by setting elements in place")


def _owned(b: Builder, array: SSAValue) -> SSAValue:
    """To own a ragged row is to own the elements of all its neighbours too."""
    is_nested_row = fa.rank_and_leaf(array.type)[0] > 1 and may_be_a_row(array)
    return copy_of(b, array) if is_nested_row else b.insert(fa.OwnOp(array)).result


def _unowned_slots(
    liveness: Liveness,
    changes: list[Slot],
    entries: dict[Slot, SSAValue],
    sources: dict[SSAValue, list[Slot]],
) -> list[Slot]:
    owned = {value for value in sources if is_array(value)}

    def hands_over(slot: Slot) -> bool:
        array = value_in(slot)
        return (array in owned or _is_new(array)) and liveness.is_last(slot)

    feeds: dict[SSAValue, list[SSAValue]] = defaultdict(list)
    for target in owned:
        for slot in sources[target]:
            feeds[value_in(slot)].append(target)
    doubted = list(owned)
    while doubted:
        target = doubted.pop()
        if target in owned and not all(s in entries or hands_over(s) for s in sources[target]):
            owned.remove(target)
            doubted += feeds[target]
    worth_it = [slot for slot, target in entries.items() if target in owned]
    return [slot for slot in (*changes, *worth_it) if not hands_over(slot)]


def _is_new(array: SSAValue) -> bool:
    op = array.owner
    return isinstance(op, (fa.Change, *_NEW)) or (
        isinstance(op, fa.ForAllOp) and array in op.generated
    )


def _loop_entries(changes: list[Slot], sources: dict[SSAValue, list[Slot]]) -> dict[Slot, SSAValue]:
    """The operands through which loops receive arrays that they change, and who receives each."""
    entries: dict[Slot, SSAValue] = {}
    pending = [(value_in(slot), loop) for slot in changes if (loop := enclosing(slot[0], *_LOOPS))]
    seen = set(pending)
    while pending:
        array, loop = pending.pop()
        for slot in sources.get(array, ()):
            outer: Operation | None = loop
            if isinstance(slot[0], _LOOPS) and slot[0].is_ancestor(loop):
                entries[slot], outer = array, enclosing(slot[0], *_LOOPS)
            if outer is not None and (earlier := (value_in(slot), outer)) not in seen:
                seen.add(earlier)
                pending.append(earlier)
    return entries
