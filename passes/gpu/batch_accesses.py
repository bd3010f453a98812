from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, memref, scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import check, par, simd, simt
from gpuopt.dialects.builder import Builder, Memory, Value, unwrap
from gpuopt.dialects.types import byte_width, index
from gpuopt.passes.analysis.induction import Induction, counts_by_one, trip_count
from gpuopt.passes.gpu.movable import foreseeable_loads, postponable
from gpuopt.passes.gpu.private_arrays import MOST_UNROLLED_TRIPS, unrolled_size
from gpuopt.passes.gpu.share_reductions import is_segmented
from gpuopt.passes.gpu.tiles import VECTOR_BYTES
from gpuopt.passes.rewriting import contains, defined_in, find
from gpuopt.passes.teams.stages import team_of
from gpuopt.passes.utils.sequential import run_in_order
from gpuopt.passes.utils.sizes import power_within

BATCHED = "gpu.batched"
"""Marks the two loops that this pass makes of one, which it then leaves alone."""

_BATCH_BYTES = 64
_MOST_TRIPS = 32
_MOST_OPS = 4096


@dataclass(frozen=True)
class BatchAccesses(ModulePass):
    """In the loops that a thread of a kernel runs, load and store for several iterations at once.

    The accesses are then in flight together, and neighbouring loads move as 128-bit vectors.

        scf.for %j = %c0 to %n { %x = memref.load %xs[%j] ... memref.store %y, %ys[%at] }

    becomes

        scf.for %j = %c0 to %whole step %c16 {
          simd.copy 4, %xs[%j] to %held[%c0] ...
          scf.for %k = %c0 to %c16 { %x = memref.load %held[%k] ... }      // unrolled
          scf.for %k = %c0 to %c16 { ... memref.store %y, %ys[%at] }       // unrolled
        }
        scf.for %j = %whole to %n { %x = memref.load %xs[%j] ... memref.store %y, %ys[%at] }
    """

    name = "batch-accesses"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in find(op, par.Loop):
            if kernel.on_device and not is_segmented(kernel) and team_of(kernel) is None:
                run_in_order(kernel)
                for loop in reversed(find(kernel, scf.ForOp)):
                    _batch(loop, kernel)


def _batch(loop: scf.ForOp, kernel: par.Loop) -> None:
    trips, size = trip_count(loop), unrolled_size(loop.body)
    is_short = trips is not None and trips <= MOST_UNROLLED_TRIPS
    if is_short or size is None or BATCHED in loop.attributes or not counts_by_one(loop):
        return
    if contains(loop, func.CallOp, simt.FenceOp):
        return
    induction = Induction(loop)
    loads = foreseeable_loads(loop, induction)
    held_bytes = sum(max(byte_width(load.res.type), 4) for load in loads) or _BATCH_BYTES
    span = power_within(min(_MOST_OPS // size, _MOST_TRIPS))
    count = power_within(min(_BATCH_BYTES // held_bytes, span))
    if count < 2:
        return
    b = Builder.before(loop)
    fetches = [_Fetch(b, load, induction, count) for load in loads]
    start, stop = induction.bounds(b)
    ready = start < stop
    # Where all threads agree on an alignment, one test serves the whole loop.
    agreed = [f for f in fetches if f.adjoins and _is_uniform(f.load, loop, kernel)]
    for fetch in agreed:
        ready &= fetch.is_aligned(start)
    # A thread's own stretch may be short, but one that all threads share is worth a longer step.
    span = span if agreed == fetches else count
    whole = b.select(ready, stop - (stop - start) % span, start)

    def batch(first: Value, *carried: Value) -> list[Value]:
        held = {fetch: fetch.run(first, aligned=fetch in agreed) for fetch in fetches}
        return _iterate(b, loop, first, count, held, carried)

    def several(first: Value, *carried: Value) -> list[Value]:
        return b.accumulate(
            span // count, carried, lambda n, *c: batch(first + n * count, *c), unroll=True
        )

    body = b.region([index, *loop.iter_args.types], several if span > count else batch, scf.YieldOp)
    batches = b.insert(scf.ForOp(start.ssa, whole.ssa, b.index(span).ssa, loop.iter_args, body))
    loop.operands = [whole.ssa, loop.ub, loop.step, *batches.results]
    loop.attributes[BATCHED] = batches.attributes[BATCHED] = UnitAttr()


def _is_uniform(load: memref.LoadOp, loop: scf.ForOp, kernel: par.Loop) -> bool:
    """Whether every thread makes its first load from the same address."""
    pending = [load.memref, load.indices[0], loop.lb]
    for value in pending:
        if defined_in(value, kernel) and value is not loop.body.block.args[0]:
            op = value.owner
            if not isinstance(op, Operation) or op.dialect_name() != "arith":
                return False
            pending += [operand for operand in op.operands if operand not in pending]
    return True


class _Fetch:
    """Makes a load for `count` iterations, in the order of their addresses if those adjoin."""

    def __init__(self, b: Builder, load: memref.LoadOp, induction: Induction, count: int):
        self.b, self.load, self.induction, self.count = b, load, induction, count
        self.slope = induction.slope(load.indices[0])
        self.adjoins = self.slope in (1, -1)
        self.lanes = min(VECTOR_BYTES // byte_width(load.res.type), count)

    def _position(self, counter: Value) -> Value:
        return self.induction.at(self.b, self.load.indices[0], counter)

    def _lowest(self, first: Value) -> Value:
        return self._position(first if self.slope == 1 else first + (self.count - 1))

    def is_aligned(self, first: Value) -> Value:
        return self.b.emit(simd.IsAlignedOp(self.lanes, self.load.memref, self._lowest(first).ssa))

    def run(self, first: Value, *, aligned: bool) -> Memory:
        b, source = self.b, self.b.memory(self.load.memref)
        held = b.scratch(self.load.res.type, self.count)

        def copy(lanes: int) -> None:
            lowest = self._lowest(first)
            with b.for_(0, self.count, lanes, unroll=True) as k:
                b.insert(simd.CopyOp(lanes, source.ssa, (lowest + k).ssa, held.ssa, k.ssa))

        if not self.adjoins:
            with b.for_(0, self.count, unroll=True) as k:
                held[k] = source[self._position(first + k)]
        elif aligned:
            copy(self.lanes)
        else:
            with b.if_(self.is_aligned(first)):
                copy(self.lanes)
            with b.else_():
                copy(1)
        return held


def _iterate(
    b: Builder,
    loop: scf.ForOp,
    first: Value,
    count: int,
    held: dict[_Fetch, Memory],
    carried: Sequence[Value],
) -> list[Value]:
    """Run `count` iterations: first what cannot wait, then their last checks, then their stores."""
    late = postponable(loop)
    skipped = {*late, *(fetch.load for fetch in held)}
    needed = dict.fromkeys(v for op in late for v in op.operands if defined_in(v, loop))
    kept = {value: b.scratch(value.type, count) for value in needed}

    def iteration(k: Value, *carried: Value) -> list[Value]:
        mapping = dict[SSAValue, SSAValue](
            zip(loop.body.block.args, unwrap([first + k, *carried]), strict=True)
        )
        for fetch, memory in held.items():
            mapping[fetch.load.res] = memory[count - 1 - k if fetch.slope == -1 else k].ssa
        *ops, end = loop.body.block.ops
        for op in (op for op in ops if op not in skipped):
            b.copy(op, mapping)
        for value, memory in kept.items():
            memory[k] = b.value(mapping[value])
        return b.values(mapping.get(value, value) for value in end.operands)

    results = b.accumulate(count, carried, iteration, unroll=True)
    for kind in (check.ThatOp, memref.StoreOp):
        if ops := [op for op in late if isinstance(op, kind)]:
            with b.for_(0, count, unroll=True) as k:
                for op in ops:
                    b.copy(op, {v: kept[v][k].ssa for v in op.operands if v in kept})
    return results
