from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import direct_ops
from gpuopt.dialects.types import is_scalar
from gpuopt.passes.analysis.aliases import is_available
from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.analysis.footprints import Does, Fields, Footprints
from gpuopt.passes.analysis.loops import LOOPS
from gpuopt.passes.rewriting import (
    contains,
    defined_in,
    enclosing,
    erase,
    find,
    move_before,
    remark,
    replace,
    terminator,
)
from gpuopt.passes.scalar.simplify import Simplify
from gpuopt.passes.tasks.scopes import TASKS, around, dissolve, shares_records
from gpuopt.passes.tasks.sections import Sections, lone_update, under_lock
from gpuopt.passes.tasks.single_updates import Update, find_update
from gpuopt.passes.utils.symbols import Functions


@dataclass(frozen=True)
class LockUpdates(ModulePass):
    """Make an `update` of each scalar that is read, set or changed by one op under its lock.

    An `atomic` that does no more than that goes. The lock goes too, if nothing else can ever hold
    one of its kind: no other `atomic`, no larger access, and no `release`.

        par.atomic { ... %a = par.locked ... { load }  par.locked ... { store %a + %x } }

    becomes

        par.update add "total" %total[%zero], %x
    """

    name = "lock-updates"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not (shares_records(op) and contains(op, par.LockedOp)):
            return
        for locked in find(op, par.LockedOp):
            _shorten(locked)
        Simplify().apply(ctx, op)
        footprints = Footprints(Functions(op))
        for atomic in find(op, par.AtomicOp):
            _share_reads(atomic, footprints)
        Simplify().apply(ctx, op)
        for atomic in find(op, par.AtomicOp):
            _pair_accesses(atomic, footprints)
        for locked in find(op, par.LockedOp):
            _make_update(locked)
        Simplify().apply(ctx, op)
        for atomic in find(op, par.AtomicOp):
            _read_by_updating(atomic)
        sections = Sections(op)
        for atomic in reversed(find(op, par.AtomicOp)):
            if (updates := sections.only_updates(atomic)) and _is_once(updates, atomic):
                dissolve(atomic)
        _drop_locks(op)


def _shorten(locked: par.LockedOp) -> None:
    for op in list(locked.body.ops)[:-1]:
        if is_speculatable(op) and not (
            op.regions or any(defined_in(v, locked) for v in op.operands)
        ):
            move_before(locked, op)


def _is_once(ops: Sequence[Operation], section: Operation) -> bool:
    repeating = (*LOOPS, par.SpawnOp)
    return len(ops) == 1 and not any(isinstance(o, repeating) for o in around(ops[0], section))


def _is_exact(op: Operation) -> bool:
    """The tasks of a loop update in any order, so theirs is a parallel reduction."""
    task = enclosing(op, *TASKS)
    return task is None or not (isinstance(task, par.Loop) or enclosing(task, *LOOPS))


def _same_field(a: Operation, b: Operation) -> bool:
    return a.operands[:2] == b.operands[:2] and a.properties["kind"] == b.properties["kind"]


def _share_reads(atomic: par.AtomicOp, footprints: Footprints) -> None:
    """The lock is held throughout, so a field keeps its value until the `atomic` changes it."""
    known: dict[Hashable, par.LockedOp] = {}
    for op in direct_ops(atomic.body):
        if (footprint := footprints.of(op)).stores or footprint.does & ~Does.LOCK:
            known.clear()
            continue
        for locked in [op] if isinstance(op, par.LockedOp) else find(op, par.LockedOp):
            load = locked.body.block.first_op
            if isinstance(load, place.LoadOp) and _holds_only(locked, load):
                if earlier := known.get(key := (*load.operands, load.kind)):
                    replace(locked, earlier.results)
                elif locked is op:
                    known[key] = locked


def _pair_accesses(atomic: par.AtomicOp, footprints: Footprints) -> None:
    """Join a read and a write that are all that the `atomic` does with fields of their kind."""
    by_kind: dict[str, list[place.Field]] = defaultdict(list)
    for field in find(atomic, place.Field):
        by_kind[field.kind.data].append(field)
    for kind, fields in by_kind.items():
        match fields, [field.parent_op() for field in fields]:
            case [place.LoadOp() as load, place.StoreOp() as store], [
                par.LockedOp() as read,
                par.LockedOp() as write,
            ] if _holds_only(read, load) and _holds_only(write, store):
                others = footprints.of(atomic, without={read, write})
                if (
                    all(kind != other.kind for other in others.loads | others.stores)
                    and not footprints.may_touch(others, Fields.of(load))
                    and _same_field(load, store)
                    and _same_field(read, write)
                    and _is_once([read], atomic)
                    and _is_once([write], atomic)
                    and (found := find_update(read, write, store.value, exact=_is_exact(atomic)))
                ):
                    _join(found, store, read, write)


def _holds_only(locked: par.LockedOp, field: place.Field) -> bool:
    end = terminator(locked.body)
    is_alone = list(locked.body.ops) == [field, end] and list(end.operands) == list(field.results)
    return is_alone and is_scalar(field.field_type)


def _join(found: Update, field: place.Field, read: Operation, write: Operation) -> None:
    b = Builder.before(found.at)
    operand = found.operand(b)
    if isinstance(read, par.LockedOp):
        (old,) = under_lock(b, read, lambda: [_update(b, found.change, field, operand)])
    else:
        old = _update(b, found.change, field, operand)
    erase(write if found.at is read else found.at)
    # Else only dead code uses what was read.
    replace(read, [(old if found.at is read else Builder.before(read).undefined(old.type)).ssa])


def _update(b: Builder, change: par.Change, field: place.Field, operand: Value) -> Value:
    update = par.UpdateOp(change, field.buffer, field.index, operand.ssa, field.kind.data)
    update.guarded = UnitAttr()
    return b.emit(update)


def _make_update(locked: par.LockedOp) -> None:
    fields = find(locked, place.Field)
    if not all(is_scalar(field.field_type) and field.parent_op() is locked for field in fields):
        return
    match fields:
        case [place.LoadOp() as load]:
            b = Builder.before(load)
            replace(load, [_update(b, par.Change.KEEP, load, b.constant(0, load.field_type)).ssa])
        case [place.StoreOp() as store]:
            b = Builder.before(store)
            _update(b, par.Change.REPLACE, store, b.value(store.value))
            erase(store)
        case [place.LoadOp() as load, place.StoreOp() as store] if _same_field(load, store):
            if found := find_update(load, store, store.value, exact=_is_exact(locked)):
                _join(found, store, load, store)


def _read_by_updating(atomic: par.AtomicOp) -> None:
    """In `ticket = next; next += 1`, the update gives what the read would."""
    accesses = [op for op in atomic.body.ops if not is_speculatable(op)]
    for first, second in pairwise(accesses):
        read, update = lone_update(first), lone_update(second)
        if not (read and update and first.parent and read.change.data is par.Change.KEEP):
            continue
        is_next = _same_field(first, second) and _same_field(read, update)
        if is_next and not second.results and is_available(update.value, first):
            read.operands, read.change = list(update.operands), update.change
            erase(second)


def _drop_locks(module: ModuleOp) -> None:
    needed = Sections(module).held_at_length
    for locked in find(module, par.LockedOp):
        if locked.kind.data not in needed and (update := lone_update(locked)):
            if update.change.data not in (par.Change.KEEP, par.Change.REPLACE):
                remark(locked, "this update needs no lock")
            update.guarded = None
            dissolve(locked)
