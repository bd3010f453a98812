from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.mathx import ARITHMETIC
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.accesses import targets_of
from gpuopt.passes.analysis.aliases import is_only_handle, may_be_same
from gpuopt.passes.analysis.induction import Induction, counts_by_one
from gpuopt.passes.memory.filling import Filling, touches
from gpuopt.passes.rewriting import defined_in, erase, find, remark, replace

_QUIET_DIALECTS = (*ARITHMETIC, "scf", "memref", "check", "text")
_QUIET = (par.Loop, par.YieldOp, place.AcquireOp, place.CountOp, place.NewOp, place.WindowOp)


@dataclass(frozen=True)
class ForwardCopies(ModulePass):
    """Read a stretch of records where it lies, rather than from the copy that a loop makes of it.

    Neither may change before the end of the block. If the copy is read outside that block, which is
    the body of a counting loop, it is made in the last iteration alone.

        par.for %n { ^bb0(%i): row[%i] = table[%start + %i] }
        ... row[%j] ...

    becomes

        ... table[%start + %j] ...
    """

    name = "forward-copies"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if place.COUNTED in op.attributes:
            return
        for store in find(op, memref.StoreOp):
            if (filling := Filling.by(store)) and (load := _copied(filling)):
                _forward(filling, load)


def _copied(filling: Filling) -> memref.LoadOp | None:
    """The load, if the loop does nothing but copy neighbouring records from another buffer."""
    loop, load = filling.loop, filling.store.value.owner
    if not isinstance(load, memref.LoadOp) or not isinstance(load.memref.owner, place.AcquireOp):
        return None
    source, (position,) = load.memref.owner.buffer, load.indices
    others = [op for op in loop.regions[0].ops if op not in (load, filling.store)][:-1]
    only_copies = all(
        op.dialect_name() == "arith" or isinstance(op, place.AcquireOp) for op in others
    )
    is_stretch = not defined_in(source, loop) and Induction(loop).slope(position) == 1
    is_apart = is_only_handle(filling.new.result) and source is not filling.new.result
    return load if only_copies and is_stretch and is_apart and not loop.results else None


def _forward(filling: Filling, load: memref.LoadOp) -> None:
    loop, source = filling.loop, load.memref.owner
    assert isinstance(source, place.AcquireOp) and loop.parent is not None
    ops = list(loop.parent.ops)
    after = [op for top in ops[ops.index(loop) + 1 : -1] for op in (top, *nested_ops(top))]
    uses = [op for op in touches(filling.new) if op is not filling.store]
    inside = [op for op in uses if loop.parent.is_ancestor(op)]
    readers = [op for op in after if isinstance(op, memref.LoadOp) and op in inside]
    around, outlives = loop.parent_op(), len(inside) < len(uses)
    if not readers or len(readers) < len(inside):
        return
    if any(reader.res.type != load.res.type for reader in readers):
        return
    if outlives and not _is_overwritten_by_next(around, filling.new):
        return
    if not _leaves_alone(nested_ops(around) if around and outlives else after, source):
        return

    remark(loop, "copy removed: its elements are read where they came from")
    b = Builder.before(loop)
    start = Induction(loop).at(b, load.indices[0], b.index(0))
    for reader in readers:
        here = Builder.before(reader)
        original = here.memory(here.insert(source.clone()).result)
        replace(reader, [original[here.value(start.ssa) + here.value(reader.indices[0])].ssa])
    if isinstance(around, scf.ForOp) and outlives:
        with b.if_((b.value(around.body.block.args[0]) + 1).eq(b.value(around.ub))):
            b.insert(loop.clone())
    erase(loop)


def _is_overwritten_by_next(around: Operation | None, new: place.NewOp) -> bool:
    is_counting = isinstance(around, scf.ForOp) and counts_by_one(around)
    return around is not None and is_counting and not around.is_ancestor(new)


def _leaves_alone(ops: Sequence[Operation], source: place.AcquireOp) -> bool:
    """Whether they neither change the buffer, nor give another task the occasion to."""
    if not all(op.dialect_name() in _QUIET_DIALECTS or isinstance(op, _QUIET) for op in ops):
        return False
    stored = [memory.owner for op in ops for memory in targets_of(op)]
    return all(
        isinstance(origin, memref.AllocaOp)
        or (isinstance(origin, place.AcquireOp) and not may_be_same(origin.buffer, source.buffer))
        for origin in stored
    )
