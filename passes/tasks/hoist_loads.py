from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TypeAlias

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import i1, is_float
from gpuopt.passes.effects import is_speculatable, is_terminator
from gpuopt.passes.footprints import Does, Fields, Footprint, Footprints
from gpuopt.passes.loops import LOOPS
from gpuopt.passes.rewriting import contains, defined_in, find, move_before, replace, rewrite
from gpuopt.passes.scalar.simplify import simplify
from gpuopt.passes.symbols import Functions, references
from gpuopt.passes.tasks.scopes import around, open_spawns, shares_records
from gpuopt.support.graphs import depth_first

_Read: TypeAlias = place.LoadOp | place.IsFreedOp
_MOST_REMEMBERED = 64


@dataclass(frozen=True)
class HoistLoads(ModulePass):
    """Load once, before a loop, each field that the loop cannot change; and never load one twice.

    The integers and lengths that follow from such fields leave the loop too. What a parallel loop
    stores anywhere in the program may be on the device, so its loads stay in parallel loops.

        scf.for ... { %v = place.load "S.items" %s[%zero]  %n = place.count %v ... }

    becomes

        %v = place.load speculative "S.items" %s[%zero]
        %n = place.count %v
        scf.for ... { ... }
    """

    name = "hoist-loads"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not shares_records(op):
            return
        if not contains(op, place.FreeOp):
            rewrite(op, place.IsFreedOp, lambda b, _: [b.constant(0, i1)])
        functions = Functions(op)
        hoister = _Hoister(functions)
        for function in (f for f in functions.values() if len(f.body.blocks) == 1):
            for loop in nested_ops(function):
                if isinstance(loop, LOOPS):
                    hoister.hoist(loop)
            simplify(function)
            while hoister.share(function.body.block, {}):
                simplify(function)


class _Hoister:
    def __init__(self, functions: Functions):
        self.module, self.footprints = functions.module, Footprints(functions)
        self.pins = contains(functions.module, place.PinOp)
        parallel = filter(_is_parallel_loop, nested_ops(functions.module))
        self.in_kernels = {f.kind for loop in parallel for f in self.footprints.of(loop).stores}
        self.stored_meanwhile = _stored_meanwhile(functions, self.footprints)

    def may_change(self, read: _Read, footprint: Footprint) -> bool:
        """Leaving aside what other tasks do, which shows only through a lock."""
        if isinstance(read, place.IsFreedOp):
            return Does.FREE in footprint.does
        if read.result.type == place.records:
            unnamed = Does.FREE in footprint.does
        else:
            unnamed = self.pins and Does.WRITE_RAW in footprint.does
        return unnamed or Fields.of(read).overlap(footprint.stores)

    def hoist(self, loop: Operation) -> None:
        footprint, ops = self.footprints.of(loop), nested_ops(loop)
        inside = {*ops, *(b for op in (loop, *ops) for r in op.regions for b in r.blocks)}
        nest = reversed([loop, *around(loop, self.module)])
        kernel = next(filter(_is_parallel_loop, nest), None)
        for op in ops:
            if any(operand.owner in inside for operand in op.operands):
                continue
            if isinstance(op, _Read):
                if Does.LOCK in footprint.does or self.may_change(op, footprint):
                    continue
                if isinstance(op, place.LoadOp):
                    if op.field_type == place.records and self.may_race(op):
                        continue
                    if kernel is not None and self.belongs_in(kernel, op, loop):
                        continue
                    op.speculative = UnitAttr()
            elif not _is_cheap(op):
                continue
            inside.remove(op)
            move_before(loop, op)

    def may_race(self, load: place.LoadOp) -> bool:
        """If the loop would not have made the load, another task may be replacing the handle."""
        homes = (load, *around(load, self.module))
        return any(load.kind.data in self.stored_meanwhile.get(op, ()) for op in homes)

    def belongs_in(self, kernel: Operation, load: place.LoadOp, loop: Operation) -> bool:
        """A load that may be the device's is left where its check is."""
        if load.result.type == place.records or defined_in(load.buffer, kernel):
            return False
        return kernel is not loop or load.kind.data in self.in_kernels

    def share(self, block: Block, known: dict[Hashable, _Read]) -> bool:
        """Replace the reads that repeat a `known` one, which nothing has changed since."""
        changed = False
        for op in list(block.ops):
            if isinstance(op, _Read):
                first = known.setdefault((*op.operands, op.result.type), op)
                if first is not op:
                    replace(op, first.results)
                    changed = True
                elif len(known) > _MOST_REMEMBERED:
                    del known[next(iter(known))]
                continue
            if known:
                self.forget(known, op)
            for inner in (b for region in op.regions for b in region.blocks):
                changed |= self.share(inner, dict(known))
        return changed

    def forget(self, known: dict[Hashable, _Read], op: Operation) -> None:
        footprint = self.footprints.of(op)
        # An `atomic` lets go of no lock, so a store that one more access shows was a race before.
        is_held = isinstance(op, par.LockedOp) and isinstance(op.parent_op(), par.AtomicOp)
        syncs = (Does.LOCK in footprint.does and not is_held) or isinstance(op, par.TakeOp)
        for key, read in list(known.items()):
            if syncs or self.may_change(read, footprint):
                del known[key]


def _stored_meanwhile(functions: Functions, footprints: Footprints) -> dict[Operation, set[str]]:
    """For each op or function that runs among tasks, the kinds of handle that those store."""
    stored: dict[Operation, set[str]] = defaultdict(set)
    graph, entries = functions.call_graph(), map(functions.__getitem__, functions.public())
    for root in (*entries, *find(functions.module, par.SyncOp), *find(functions.module, par.Loop)):
        inside = (op for region in root.regions for block in region.blocks for op in block.ops)
        if isinstance(root, par.Loop) or any(Does.SPAWN in footprints.of(op).does for op in inside):
            parts = [root, *map(functions.__getitem__, depth_first(graph, references(root))[0])]
            stores = (store for part in parts for store in find(part, place.StoreOp))
            kinds = {store.kind.data for store in stores if store.field_type == place.records}
            for part in parts:
                stored[part] |= kinds
    return stored


def _is_parallel_loop(op: Operation) -> bool:
    return isinstance(op, par.Loop) or (isinstance(op, LOOPS) and bool(open_spawns(op)))


def _is_cheap(op: Operation) -> bool:
    """Floats stay beside their users, with which they may fuse."""
    if op.regions or is_terminator(type(op)) or op.dialect_name() not in ("arith", "place"):
        return False
    return is_speculatable(op) and not (op.operands and any(map(is_float, op.result_types)))
