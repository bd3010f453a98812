from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place, rec
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import i1
from gpuopt.passes.analysis.aliases import passes_on
from gpuopt.passes.analysis.footprints import MAY_WAIT
from gpuopt.passes.functions.promote_cells import PromoteCells
from gpuopt.passes.rewriting import erase, find, replace, users
from gpuopt.passes.scalar.simplify import simplify
from gpuopt.passes.tasks.scopes import (
    dissolve,
    may_come_during,
    open_spawn,
    shares_records,
    task_around,
)
from gpuopt.passes.tasks.sections import Sections
from gpuopt.passes.utils.symbols import Functions
from gpuopt.passes.utils.updates import changed

_LOCKS = (par.WantOp, par.LockedOp)


@dataclass(frozen=True)
class PromoteVariables(ModulePass):
    """Replace by its values each field of a buffer that only one task changes, and only directly.

    Other tasks are given the value that it has when they start, unless a lock may show them a later
    one. Locks that only one task can reach are dropped.

        %v = place.new %one of #place.layout<4>
        place.store "v" %v[%zero] = %x
        par.spawn { %y = place.load "v" %v[%zero]  use %y }

    becomes

        par.spawn { use %x }
    """

    name = "promote-variables"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        # A variable that held a reference to another was all that kept that one in memory.
        while shares_records(op) and (names := _Round(op).run()):
            PromoteCells().apply(ctx, op)
            for function in map(Functions(op).__getitem__, names):
                simplify(function)


class _Round:
    def __init__(self, module: ModuleOp):
        self.functions = Functions(module)
        sections = Sections(module)
        self.footprints, self.parked = sections.footprints, sections.parked
        self.order = {op: number for number, op in enumerate(nested_ops(module))}
        self.synchronised: dict[Operation, bool] = {}

    def run(self) -> list[str]:
        """Returns the functions that it has changed."""
        plain = ((name, f) for name, f in self.functions.items() if len(f.body.blocks) == 1)
        return [name for name, f in plain if sum(map(self.promote, find(f, place.NewOp)))]

    def promote(self, new: place.NewOp) -> bool:
        variable = new.result
        if constant_of(new.count) is None or any(map(passes_on, variable.uses)):
            return False
        if any(isinstance(op, place.AcquireOp) for op in users(variable)):
            return False  # What goes through the `memref` would not count as a change.
        if self.drop_private_locks(variable):
            return True
        fields: dict[tuple[Attribute, object], list[place.Field]] = defaultdict(list)
        for op in users(variable):
            if not isinstance(op, place.Field) or constant_of(op.index) is None:
                return False
            fields[op.field_type, constant_of(op.index)].append(op)
        chosen = [accesses for accesses in fields.values() if self.is_private(accesses, variable)]
        for accesses in chosen:
            _make_cell(new, accesses)
        return bool(chosen)

    def drop_private_locks(self, variable: SSAValue) -> bool:
        locks = [op for op in users(variable) if isinstance(op, (*_LOCKS, par.UpdateOp))]
        if not locks or any(op.kind and op.kind.data in self.parked for op in locks):
            return False
        changes = [op for op in users(variable) if not _only_reads(op)]
        # A lock that tasks take keeps them apart, even if what it guards never changes.
        taken = (op for op in locks if isinstance(op, _LOCKS))
        if any(task_around(op, variable) for op in (*changes, *taken)):
            return False
        if not all(self.none_during(op, changes, variable) for op in locks):
            return False
        for op in locks:
            _unlock(op)
        return True

    def is_private(self, accesses: Sequence[place.Field], variable: SSAValue) -> bool:
        stores = [op for op in accesses if isinstance(op, place.StoreOp)]
        if any(task_around(store, variable) for store in stores):
            return False
        return all(
            not self.synchronises(task_around(op, variable))
            or self.none_during(op, stores, variable)
            for op in accesses
        )

    def synchronises(self, task: Operation | None) -> bool:
        if task is not None and task not in self.synchronised:
            does = self.footprints.of(task).does
            self.synchronised[task] = bool(does & MAY_WAIT)
        return task is not None and self.synchronised[task]

    def none_during(self, op: Operation, changes: Sequence[Operation], variable: SSAValue) -> bool:
        """Whether the variable's maker does not make any while a task around `op` may run."""
        task = task_around(op, variable)
        if task is None or not (isinstance(task, par.SpawnOp) or open_spawn(op, task)):
            return True
        return not any(may_come_during(change, task, variable, self.order) for change in changes)


def _only_reads(op: Operation) -> bool:
    keeps = isinstance(op, par.UpdateOp) and op.change.data is par.Change.KEEP
    return keeps or not isinstance(op, (place.StoreOp, par.UpdateOp))


def _unlock(op: par.WantOp | par.LockedOp | par.UpdateOp) -> None:
    b = Builder.before(op)
    if isinstance(op, par.WantOp):
        replace(op, [b.constant(1, i1).ssa])
    elif isinstance(op, par.LockedOp):
        dissolve(op)
    else:
        assert op.kind is not None
        old = b.emit(place.LoadOp(op.kind.data, op.memory, op.index, op.old.type))
        if not _only_reads(op):
            new = changed(b, op.change.data, old, b.value(op.value))
            b.insert(place.StoreOp(op.kind.data, op.memory, op.index, new.ssa))
        replace(op, [old.ssa])


def _make_cell(new: place.NewOp, accesses: Sequence[place.Field]) -> None:
    b, type_ = Builder.before(new), accesses[0].field_type
    cell = b.cell(_zero(b, type_)).named(new.result.name_hint or "")
    for op in accesses:
        if isinstance(op, place.StoreOp):
            Builder.before(op).insert(rec.StoreOp(cell.ssa, [op.value]))
            erase(op)
        else:
            reader = Builder.before(task_around(op, new.result) or op)
            replace(op, [reader.load(cell, type_).ssa])


def _zero(b: Builder, type_: Attribute) -> Value:
    return b.emit(place.NullOp()) if type_ == place.records else b.constant(0, type_)
