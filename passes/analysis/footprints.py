"""What code does that the code around it could notice, in the functions that it calls too."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from enum import Flag, auto
from functools import cached_property
from typing import NamedTuple, TypeAlias

from xdsl.dialects import func, memref, scf
from xdsl.ir import BlockArgument, Operation, SSAValue

from gpuopt.dialects import check, fa, ffi, fn, par, place, rec, text
from gpuopt.dialects.regions import direct_ops, nested_ops
from gpuopt.passes.analysis.accesses import targets_of
from gpuopt.passes.analysis.aliases import is_fresh, is_only_handle, may_be_same
from gpuopt.passes.analysis.effects import is_functional, is_terminator
from gpuopt.passes.rewriting import defined_in
from gpuopt.passes.utils.symbols import Functions, callee_of
from gpuopt.support.graphs import is_cycle, strong_components

Cells: TypeAlias = dict[SSAValue | None, None]
"""An ordered set, in which None stands for cells that cannot be named here."""


class Does(Flag):
    NOTHING = 0
    PRINT = auto()
    """Output, input or a collective, which keeps its order."""
    LAUNCH = auto()
    """Work that asks for the device."""
    CHANGE = auto()
    """An update of an array, which copies if the old one is still needed."""
    SPAWN = auto()
    """A task that may still be running afterwards."""
    LOCK = auto()
    """Taking a lock, or using what an `update` found. Other tasks' stores may then show."""
    POLL = auto()
    """Doing so in a `while`, perhaps until another task has come far enough."""
    SIGNAL = auto()
    """An `update`, after which other tasks may know how far this one has come."""
    PARK = auto()
    """Leaving a lock to a `release` outside."""
    FREE = auto()
    CALL_C = auto()
    READ_RAW = auto()
    """Through an address or a `memref`, rather than by naming a field."""
    WRITE_RAW = auto()


MAY_WAIT = Does.LOCK | Does.CALL_C
"""What can hold a task up until another one has acted, and show it what that one stored."""
MAY_SYNCHRONISE = MAY_WAIT | Does.SIGNAL
"""What can order this task's accesses and another's, either way round."""
_RAW = Does.READ_RAW | Does.WRITE_RAW


class Fields(NamedTuple):
    """Those of one kind, in a buffer of records or, with None, in any."""

    kind: str
    buffer: SSAValue | None

    @staticmethod
    def of(op: place.Field | par.UpdateOp) -> Fields:
        return Fields(op.kind.data if op.kind else "", op.operands[0])

    def overlap(self, others: Iterable[Fields]) -> bool:
        return any(o.kind == self.kind and may_be_same(o.buffer, self.buffer) for o in others)


@dataclass
class Footprint:
    does: Does = Does.NOTHING
    reads: Cells = field(default_factory=dict)
    writes: Cells = field(default_factory=dict)
    loads: set[Fields] = field(default_factory=set)
    stores: set[Fields] = field(default_factory=set)
    locks: set[str] = field(default_factory=set)
    """The kinds of those that it takes."""

    def add(self, other: Footprint) -> None:
        self.does |= other.does
        self.reads |= other.reads
        self.writes |= other.writes
        self.loads |= other.loads
        self.stores |= other.stores
        self.locks |= other.locks

    @property
    def only_reads(self) -> bool:
        """Whether at worst it faults."""
        return not (self.does & ~Does.READ_RAW or self.writes or self.stores)


class Footprints:
    """The functions are summed up once, so their bodies may be rewritten afterwards."""

    def __init__(self, functions: Functions):
        self._module = functions.module
        self._summaries = {name: Footprint() for name in functions}
        graph = functions.call_graph()
        for cycle in strong_components(graph):
            unsettled = True
            while unsettled:
                old = [self._summaries[name] for name in cycle]
                for name in cycle:
                    self._summaries[name] = self.of(functions[name])
                changed = old != [self._summaries[name] for name in cycle]
                unsettled = changed and is_cycle(cycle, graph)

    def of(self, root: Operation, without: Collection[Operation] = ()) -> Footprint:
        """Of an op and those inside it. Cells and records that are made inside do not count."""
        total = Footprint()
        self._gather(root, without, total)
        if root.regions:
            total.reads, total.writes = (
                _cells_outside(c, root) for c in (total.reads, total.writes)
            )
            total.loads, total.stores = (
                _fields_outside(f, root) for f in (total.loads, total.stores)
            )
        return total

    def _gather(self, op: Operation, without: Collection[Operation], total: Footprint) -> None:
        if op.regions:
            before, total.does = total.does, Does.NOTHING
            for inner in direct_ops(*op.regions):
                if inner not in without:
                    self._gather(inner, without, total)
            total.does = before | _seen_through(op, total.does)
        if (own := self._alone(op)) is not None:
            total.add(own)

    @cached_property
    def pins(self) -> bool:
        """Whether an address or a `memref` may lead to any records."""
        return any(
            isinstance(op, (place.PinOp, place.AcquireOp)) and op.buffer.type == place.records
            for op in nested_ops(self._module)
        )

    def may_touch(self, footprint: Footprint, fields: Fields) -> bool:
        """Whether code with that footprint may load or store them, by name or not."""
        is_hidden = fields.buffer is not None and _is_hidden(fields.buffer)
        is_raw = bool(footprint.does & _RAW) and self.pins and not is_hidden
        return is_raw or fields.overlap(footprint.loads | footprint.stores)

    def written_parameters(self, function: str) -> list[int]:
        cells = self._summaries[function].writes
        return sorted(cell.index for cell in cells if isinstance(cell, BlockArgument))

    def _alone(self, op: Operation) -> Footprint | None:
        kind = type(op)
        if kind is func.CallOp and (callee := self._summaries.get(callee_of(op) or "")):
            return _at_call(callee, op)
        if kind is fn.ApplyOp:
            return Footprint(~Does.NOTHING, {None: None}, {None: None})
        if kind is rec.LoadOp:
            return Footprint(reads={op.operands[0]: None})
        if kind is rec.StoreOp:
            return Footprint(writes={op.operands[0]: None})
        if kind in _ON_RECORDS:
            return _on_records(op)
        does = _does(op)
        if place.ON_DEVICE in op.attributes:
            does |= Does.LAUNCH
        return Footprint(does) if does else None


_DOES: dict[type[Operation], Does] = {
    text.PrintOp: Does.PRINT,
    text.WriteOp: Does.PRINT,
    text.ShowOp: Does.PRINT,
    text.FlushOp: Does.PRINT,
    text.OpenOp: Does.PRINT,
    text.ReadOp: Does.PRINT,
    fa.UpdateOp: Does.CHANGE,
    fa.AppendOp: Does.CHANGE,
    fa.ExtendOp: Does.CHANGE,
    fa.ReserveOp: Does.CHANGE,
    fa.ForAllOp: Does.CHANGE,
    par.SpawnOp: Does.SPAWN,
    place.FreeOp: Does.FREE,
    ffi.CallOp: Does.CALL_C | Does.PRINT | _RAW,
    ffi.LoadOp: Does.READ_RAW,
    ffi.StoreOp: Does.WRITE_RAW,
    memref.LoadOp: Does.READ_RAW,
    memref.StoreOp: Does.WRITE_RAW,
    place.LengthOp: Does.READ_RAW,
    place.PeekOp: Does.READ_RAW,
    place.ResizeOp: Does.WRITE_RAW,
}
_UNNOTICED = {
    *(check.ThatOp, check.PollOp, memref.AllocaOp, rec.CellOp, par.LocalOp, par.WantsTasksOp),
    *(place.AllocOp, place.ConstantOp, place.OwnOp, place.NewOp, place.IsFreedOp),
    *(place.AcquireOp, place.DiscardOp, place.OffloadOp, place.ReturnPinnedOp, place.PinOp),
    *(place.KeepOp, place.RetainOp, place.ReleaseOp, text.RenderOp, text.BeginOp, text.EndOp),
}
_ON_RECORDS = {
    *(place.LoadOp, place.StoreOp, place.CopyOp),
    *(par.UpdateOp, par.WantOp, par.LockedOp, par.AtomicOp),
}


def _does(op: Operation) -> Does:
    """An op that is not known here may touch any memory, and synchronise."""
    kind = type(op)
    if kind in _DOES:
        return _DOES[kind]
    if is_functional(kind) or is_terminator(kind) or kind in _UNNOTICED:
        return Does.NOTHING
    if isinstance(op, place.Collective):
        return Does.PRINT | (_RAW if targets_of(op) else Does.NOTHING)
    if op.regions:
        return _RAW if targets_of(op) else Does.NOTHING
    return Does.LOCK | Does.SIGNAL | _RAW


def _is_hidden(buffer: SSAValue) -> bool:
    """Whether its fields can only be reached by name, through this handle."""
    acquires = (isinstance(use.operation, place.AcquireOp) for use in buffer.uses)
    return is_only_handle(buffer) and not any(acquires)


def _on_records(op: Operation) -> Footprint:
    match op:
        case place.LoadOp():
            return Footprint(loads={Fields.of(op)})
        case place.StoreOp():
            return Footprint(stores={Fields.of(op)})
        case place.CopyOp():
            return Footprint(loads=copied_fields(op))
        case par.UpdateOp():
            changed = set() if op.change.data is par.Change.KEEP else {Fields.of(op)}
            does = Does.SIGNAL | (Does.LOCK if op.old.uses else Does.NOTHING)
            does |= _RAW if op.kind is None else Does.NOTHING
            return Footprint(does, loads={Fields.of(op)}, stores=changed)
        case par.AtomicOp():
            return Footprint(Does.NOTHING if op.reeval is None else Does.PARK)
    assert isinstance(op, (par.WantOp, par.LockedOp))
    return Footprint(Does.LOCK, locks={op.kind.data})


def copied_fields(copy: place.CopyOp) -> set[Fields]:
    """If there are several kinds, some may lie in buffers that the records own."""
    buffers = [copy.buffer] if len(copy.kinds) == 1 else [copy.buffer, None]
    return {Fields(kind.data, buffer) for kind in copy.kinds for buffer in buffers}


def _seen_through(op: Operation, inside: Does) -> Does:
    match op:
        case par.SyncOp(condition=None):
            return inside & ~Does.SPAWN
        case par.ReleaseOp():
            return inside & ~Does.PARK
        case scf.WhileOp() if Does.LOCK in inside:
            return inside | Does.POLL
    return inside


def _at_call(callee: Footprint, call: Operation) -> Footprint:
    def passed(value: SSAValue | None) -> SSAValue | None:
        return call.operands[value.index] if isinstance(value, BlockArgument) else None

    reads, writes = (dict.fromkeys(map(passed, cells)) for cells in (callee.reads, callee.writes))
    loads, stores = (
        {Fields(kind, passed(buffer)) for kind, buffer in fields}
        for fields in (callee.loads, callee.stores)
    )
    return Footprint(callee.does, reads, writes, loads, stores, callee.locks)


def _is_visible(value: SSAValue, root: Operation) -> bool:
    is_parameter = isinstance(root, func.FuncOp) and value.owner is root.body.first_block
    return is_parameter or not defined_in(value, root)


def _fields_outside(fields: set[Fields], root: Operation) -> set[Fields]:
    seen = set()
    for kind, buffer in fields:
        if buffer is None or _is_visible(buffer, root):
            seen.add(Fields(kind, buffer))
        elif not is_fresh(buffer):
            seen.add(Fields(kind, None))
    return seen


def _cells_outside(cells: Cells, root: Operation) -> Cells:
    seen: Cells = {}
    for cell in cells:
        if cell is None or _is_visible(cell, root):
            seen[cell] = None
        elif not isinstance(cell.owner, rec.CellOp):
            seen[None] = None
    return seen
