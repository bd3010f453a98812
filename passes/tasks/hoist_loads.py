from collections.abc import Hashable
from dataclasses import dataclass
from typing import TypeAlias

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import check, par, place
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import i1, is_float
from gpuopt.passes.analysis.effects import is_speculatable, is_terminator
from gpuopt.passes.analysis.footprints import MAY_WAIT, Does, Fields, Footprint, Footprints
from gpuopt.passes.analysis.loops import LOOPS
from gpuopt.passes.rewriting import (
    contains,
    defined_in,
    enclosing,
    erase,
    move_before,
    replace,
    rewrite,
)
from gpuopt.passes.scalar.simplify import simplify
from gpuopt.passes.tasks.rivals import BY_FREEING, THROUGH_ADDRESSES, Rivals
from gpuopt.passes.tasks.scopes import around, open_spawns, shares_records
from gpuopt.passes.utils.symbols import Functions

_Read: TypeAlias = place.LoadOp | place.IsFreedOp
_MOST_REMEMBERED = 32


@dataclass(frozen=True)
class HoistLoads(ModulePass):
    """Load once, before a loop, each field that the loop cannot change; and never repeat a load.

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
            _drop_repeated_checks(function.body.block, set())


def _drop_repeated_checks(block: Block, made: set[SSAValue]) -> None:
    """A loop keeps its own, so that they leave it in order."""
    own = set()
    for op in list(block.ops):
        if isinstance(op, check.ThatOp) and op.condition in made:
            erase(op)
        elif isinstance(op, check.ThatOp):
            made.add(op.condition)
            own.add(op.condition)
        for inner in (b for region in op.regions for b in region.blocks):
            _drop_repeated_checks(inner, made if isinstance(op, (scf.IfOp, par.Scope)) else set())
    made -= own


class _Hoister:
    def __init__(self, functions: Functions):
        self.module, self.footprints = functions.module, Footprints(functions)
        self.parallel = set(filter(_is_parallel_loop, nested_ops(functions.module)))
        self.in_kernels = {
            f.kind for loop in self.parallel for f in self.footprints.of(loop).stores
        }
        self.rivals = Rivals(functions, self.footprints)

    def may_change(self, read: _Read, footprint: Footprint) -> bool:
        """Leaving aside what other tasks do, which shows only after a wait."""
        if isinstance(read, place.IsFreedOp):
            return Does.FREE in footprint.does
        if _is_handle(read):
            unnamed = Does.FREE in footprint.does
        else:
            unnamed = self.footprints.pins and Does.WRITE_RAW in footprint.does
        return unnamed or Fields.of(read).overlap(footprint.stores)

    def hoist(self, loop: Operation) -> None:
        footprint, ops = self.footprints.of(loop), nested_ops(loop)
        inside = {*ops, *(b for op in (loop, *ops) for r in op.regions for b in r.blocks)}
        nest = reversed([loop, *around(loop, self.module)])
        kernel = next(filter(self.parallel.__contains__, nest), None)
        for op in ops:
            if any(operand.owner in inside for operand in op.operands):
                continue
            if isinstance(op, _Read):
                if self.may_change(op, footprint) or self.may_race(op, footprint):
                    continue
                if isinstance(op, place.LoadOp):
                    if kernel is not None and self.belongs_in(kernel, op, loop):
                        continue
                    op.speculative = UnitAttr()
            elif not _is_cheap(op):
                continue
            inside.remove(op)
            move_before(loop, op)

    def may_race(self, read: _Read, loop: Footprint) -> bool:
        """A handle that the loop would not have come to load may be being replaced, and freed."""
        return bool(_is_handle(read) or loop.does & MAY_WAIT) and self.has_rivals(read, read)

    def has_rivals(self, read: _Read, during: Operation) -> bool:
        if isinstance(read, place.IsFreedOp):
            return self.rivals.may_store([BY_FREEING], during)
        unnamed = BY_FREEING if _is_handle(read) else THROUGH_ADDRESSES
        return self.rivals.may_store([read.kind.data, unnamed], during)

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
        if not (footprint.stores or footprint.does):
            return
        # An `atomic` lets go of no lock, so a store that one more shows raced with the first read.
        is_held = isinstance(enclosing(op, par.AtomicOp, par.SpawnOp, par.Loop), par.AtomicOp)
        syncs = Does.LOCK in footprint.does and (not is_held or isinstance(op, par.TakeOp))
        for key, read in list(known.items()):
            may_be_shown = syncs or (Does.CALL_C in footprint.does and self.has_rivals(read, op))
            if may_be_shown or self.may_change(read, footprint):
                del known[key]


def _is_handle(read: _Read) -> bool:
    return read.result.type == place.records


def _is_parallel_loop(op: Operation) -> bool:
    return isinstance(op, par.Loop) or (isinstance(op, LOOPS) and bool(open_spawns(op)))


def _is_cheap(op: Operation) -> bool:
    """Floats stay beside their users, with which they may fuse."""
    if op.regions or is_terminator(type(op)) or op.dialect_name() not in ("arith", "place"):
        return False
    return is_speculatable(op) and not (op.operands and any(map(is_float, op.result_types)))
