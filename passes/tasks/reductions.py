from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.types import i1
from gpuopt.passes.analysis.aliases import is_only_handle
from gpuopt.passes.analysis.footprints import MAY_SYNCHRONISE, Does, Fields
from gpuopt.passes.functions.promote_cells import PromoteCells
from gpuopt.passes.rewriting import (
    contains,
    defined_in,
    erase,
    find,
    move_before,
    remark,
    take_region,
    terminator,
    users,
)
from gpuopt.passes.scalar.simplify import Simplify
from gpuopt.passes.tasks.rivals import Rivals
from gpuopt.passes.tasks.scopes import TASKS, around, dissolve, shares_records, task_around
from gpuopt.passes.tasks.sections import Sections, lone_update, under_lock
from gpuopt.passes.utils.symbols import Functions
from gpuopt.passes.utils.updates import changed, changes_anything, neutral


@dataclass(frozen=True)
class UpdatesToReductions(ModulePass):
    """Gather the updates that a parallel loop makes to one scalar, and make one after it.

    That is as if they had all come last, which only what synchronises in the loop can tell.

        par.for %n { ... par.update add "total" %total[%zero], %x }

    becomes

        %sum = par.reduce commutative %n neutral(%zero) { ... par.yield %x } combine { add }
        par.update add "total" %total[%zero], %sum
    """

    name = "updates-to-reductions"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not (shares_records(op) and contains(op, par.UpdateOp)):
            return
        sections = Sections(op)
        rivals = Rivals(Functions(op), sections.footprints)
        for loop in reversed(find(op, par.ForOp)):
            if groups := _reducible(loop, sections, rivals):
                _reduce(loop, groups)
        PromoteCells().apply(ctx, op)
        Simplify().apply(ctx, op)


def _section(update: par.UpdateOp) -> Operation:
    outer = update.parent_op()
    return outer if outer is not None and lone_update(outer) else update


def _reducible(loop: par.ForOp, sections: Sections, rivals: Rivals) -> list[list[par.UpdateOp]]:
    """The updates of each such scalar."""
    by_field: dict[Hashable, list[par.UpdateOp]] = defaultdict(list)
    for update in find(loop, par.UpdateOp):
        if _may_wait(update, loop):
            by_field[update.memory, update.index, update.kind, update.change].append(update)
    groups = []
    for group in by_field.values():
        rest = sections.footprints.of(loop, without=set(group))
        if not sections.footprints.may_touch(rest, Fields.of(group[0])):
            groups.append(group)
    chosen = {_section(update) for group in groups for update in group}
    atomics = find(loop, par.AtomicOp)
    if not all((found := sections.only_updates(a)) and chosen.issuperset(found) for a in atomics):
        return []
    rest = sections.footprints.of(loop, without={*chosen, *atomics})
    is_one_of_several = len(groups) > 1 or rest.does & MAY_SYNCHRONISE
    if (
        is_one_of_several
        and rivals.exist_for(loop)
        and any(_is_watched(g[0], loop) for g in groups)
    ):
        return []
    return [] if Does.LOCK in rest.does else groups


def _is_watched(update: par.UpdateOp, loop: par.ForOp) -> bool:
    """Whether another task might see it overtaken by one of the loop's other updates."""
    variable = update.memory
    if not is_only_handle(variable):
        return True
    readers = (op for op in users(variable) if any(result.uses for result in op.results))
    is_spawned = any(isinstance(outer, par.SpawnOp) for outer in around(loop, variable))
    return is_spawned or any(task_around(reader, variable) for reader in readers)


def _may_wait(update: par.UpdateOp, loop: par.ForOp) -> bool:
    section = _section(update)
    if update.old.uses or update.change.data in (par.Change.KEEP, par.Change.REPLACE):
        return False
    named = [update.memory, update.index, *(section.operands if section is not update else ())]
    return update.kind is not None and not (
        any(defined_in(value, loop) for value in named)
        or any(isinstance(outer, (*TASKS, par.LockedOp)) for outer in around(section, loop))
    )


def _reduce(loop: par.ForOp, groups: Sequence[Sequence[par.UpdateOp]]) -> None:
    b, firsts = Builder.before(loop), [group[0] for group in groups]
    units = [neutral(b, first.change.data, first.value.type) for first in firsts]
    end = terminator(loop.body)
    end.operands = [_share(loop, *pair).ssa for pair in zip(groups, units, strict=True)]

    def combine(*sides: Value) -> list[Value]:
        pairs = zip(firsts, sides, sides[len(firsts) :], strict=False)
        return [changed(b, first.change.data, x, y) for first, x, y in pairs]

    combiner = b.region([unit.type for unit in units] * 2, combine, par.YieldOp)
    body = take_region(loop, loop.body)
    reduction = par.ReduceOp(loop.length, unwrap(units), body, combiner, commutative=True)
    reduction.attributes.update(loop.attributes)
    totals = b.emit_all(reduction)
    atomics = find(reduction, par.AtomicOp)
    _apply(b, firsts, totals, together=bool(atomics))
    for atomic in atomics:
        dissolve(atomic)
    for update in (update for group in groups for update in group):
        remark(update, "this update becomes a reduction")
        erase(_section(update))
    erase(loop)


def _share(loop: par.ForOp, updates: Sequence[par.UpdateOp], unit: Value) -> Value:
    """What one iteration contributes."""
    b = Builder(InsertPoint.at_start(loop.body.block), loop.location)
    cell = b.cell(b.value(unit.ssa))
    for update in updates:
        if (section := _section(update)) is not update:
            move_before(
                section, *(op for op in list(section.regions[0].ops)[:-1] if op is not update)
            )
        b = Builder.before(section)
        b.store(
            cell, changed(b, update.change.data, b.load(cell, unit.type), b.value(update.value))
        )
    return Builder.before(terminator(loop.body)).load(cell, unit.type)


def _apply(
    b: Builder, like: Sequence[par.UpdateOp], totals: Sequence[Value], *, together: bool
) -> None:
    def update(first: par.UpdateOp, total: Value) -> list[Value]:
        b.insert(first.clone({first.value: total.ssa}))
        return []

    def wants() -> list[Value]:
        for first, total in zip(like, totals, strict=True):
            if isinstance(lock := _section(first), par.LockedOp):
                with b.if_(_matters(b, first, total)):
                    b.insert(par.WantOp(lock.kind.data, lock.buffer, lock.offset))
        return []

    def updates(*, take: bool = False) -> list[Value]:
        if take:
            b.insert(par.TakeOp(b.region([], wants, par.YieldOp)))
        for first, total in zip(like, totals, strict=True):
            with b.if_(_matters(b, first, total)):
                if isinstance(lock := _section(first), par.LockedOp):
                    under_lock(b, lock, partial(update, first, total))
                else:
                    update(first, total)
        return []

    if together:
        b.insert(par.AtomicOp(b.region([], partial(updates, take=True), par.YieldOp)))
    else:
        updates()


def _matters(b: Builder, update: par.UpdateOp, total: Value) -> Value:
    """A field that the loop never came to update need not exist."""
    made = update.memory.owner
    if isinstance(made, place.NewOp) and constant_of(made.count) and constant_of(update.index) == 0:
        return b.constant(1, i1)
    return changes_anything(b, update.change.data, total)
