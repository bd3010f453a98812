"""A scan and the loop that reads its prefixes, in one pass over memory.

A tile is scanned and parked as in `prefixes`. Once it knows what precedes it, each thread runs the
reader's body on the items that it parked. A filter then packs what it keeps over the prefixes that
it has read, and looks back a second time for its place. A reduction leaves a total for each warp.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from xdsl.dialects import memref
from xdsl.ir import Attribute
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import par, place, simt
from gpuopt.dialects.builder import Builder, Memory, Value, Variables
from gpuopt.dialects.place import Access, Space
from gpuopt.dialects.types import bit_width, index
from gpuopt.passes.analysis.accesses import buffer_behind
from gpuopt.passes.gpu.collectives import Monoid, reduce_warp
from gpuopt.passes.gpu.compaction import Kept, candidates, compacting
from gpuopt.passes.gpu.kernels import Kernels, Thread, device_words
from gpuopt.passes.gpu.look_back import TileStates
from gpuopt.passes.gpu.prefixes import Plan, scan_tile
from gpuopt.passes.gpu.reduction import add_strip
from gpuopt.passes.gpu.tiles import Tuning
from gpuopt.passes.rewriting import erase, find, replace
from gpuopt.passes.utils.streams import Body

Reader: TypeAlias = par.ForOp | par.ReduceOp | par.CompactOp


def chain_kernel(
    b: Builder, kernels: Kernels, scan: par.ScanOp, reader: Reader, tuning: Tuning
) -> list[Value]:
    """The reader's results."""
    chain = _Chain(b, kernels, scan, reader, tuning)
    if isinstance(reader, par.CompactOp):
        return chain.filter(reader)
    return chain.reduce(reader) if isinstance(reader, par.ReduceOp) else chain.map()


class _Chain:
    def __init__(
        self, b: Builder, kernels: Kernels, scan: par.ScanOp, reader: Reader, tuning: Tuning
    ):
        self.b, self.kernels, self.scan, self.reader = b, kernels, scan, reader
        unlike = list(Body(reader).types) if isinstance(reader, par.CompactOp) else []
        for type_ in scan.neutral.types:
            if type_ in unlike:
                unlike.remove(type_)
        self.plan, self.monoid = Plan(b, scan, tuning, also_parked=unlike), Monoid.of(b, scan)
        self.layout = TileStates(self.monoid, list(map(bit_width, scan.neutral.types)))

    @contextmanager
    def _launch(self) -> Iterator[tuple[Thread, Value, Variables, Body]]:
        """It gives the tile's number, its parked prefixes, and the reader's body on those."""
        b, plan = self.b, self.plan
        with (
            device_words(b, "states", self.layout.words(plan.tiles), zeroed=True) as (_, states),
            self.kernels.launch(b, "scan_and_read", plan.tiles, plan.tiling.threads) as t,
        ):
            tile, (parked, _) = plan.take_tile(t, states), plan.parking(t)
            prefix = scan_tile(t, plan, self.layout, states, tile, parked)
            copy = self._reading(parked, -(tile * (plan.tiling.tile * plan.strips)), prefix)
            yield t, tile, parked, Body(copy, all_stores=True)
            erase(copy)

    def _reading(self, parked: Variables, shift: Value, prefix: Sequence[Value]) -> Reader:
        """A copy of the reader that finds the prefixes in shared memory."""
        buffers = map(buffer_behind, self.scan.into)
        fields = dict(zip(buffers, self.scan.fields.get_values(), strict=True))
        copy = self.b.insert(self.reader.clone())
        loads = [op for op in find(copy, memref.LoadOp) if buffer_behind(op.memref) in fields]
        with self.b.at(InsertPoint.at_start(copy.body.block)):
            own = parked[self.b.value(copy.body.block.args[0]) + shift]
            whole = self.b.inline(self.scan.combine, *prefix, *own)
        for load in loads:
            replace(load, [whole[fields[buffer_behind(load.memref)]].ssa])
        return copy

    def map(self) -> list[Value]:
        with self._launch() as (t, tile, _, body), self.plan.each_strip(t, tile) as (strip, _):
            strip.evaluate(body, [])
        return []

    def filter(self, reader: par.CompactOp) -> list[Value]:
        b, plan = self.b, self.plan
        with compacting(b, plan, reader, None, "counts") as output:
            with self._launch() as (t, tile, parked, body):
                start = t.warp * (plan.tiling.strip * plan.strips)
                kept = Kept(t, plan, self._over(parked, body), start)
                with plan.each_strip(t, tile) as (strip, _):
                    keep, items = candidates(strip, body)
                    b.insert(simt.SyncWarpOp())
                    kept.add(keep, items)
                output.write(kept, tile)
            return [output.count()]

    def _over(self, parked: Variables, body: Body) -> Variables:
        """Room for what the filter keeps: that of the prefixes, where their types allow."""
        spare, size = list(parked.fields), self.plan.tiling.tile * self.plan.strips

        def take(type_: Attribute) -> Memory:
            found = next((k for k, field in enumerate(spare) if field.element_type == type_), None)
            return self.b.scratch(type_, size, shared=True) if found is None else spare.pop(found)

        return Variables([take(type_) for type_ in body.types])

    def reduce(self, reader: par.ReduceOp) -> list[Value]:
        b, plan, monoid = self.b, self.plan, Monoid.of(self.b, reader)
        count = plan.tiles * (plan.tiling.threads // simt.WARP)
        buffers = [b.alloc(count, value.type) for value in monoid.neutral]
        totals = Variables([b.acquire(buffer, Access.WRITE, Space.DEVICE) for buffer in buffers])
        with self._launch() as (t, tile, _, body):
            total, commutes = b.variables(monoid.neutral), reader.commutative is not None
            with plan.each_strip(t, tile) as (strip, _):
                add_strip(t, monoid, strip, body, total, commutes=commutes)
            own = reduce_warp(t, monoid, total.value) if commutes else total.value
            with b.if_(t.lane.eq(0)):
                totals[tile * t.warps + t.warp] = own
        read = b.region([index], totals.__getitem__, par.YieldOp)
        rest = par.ReduceOp(
            count.ssa, reader.neutral, read, reader.combine.clone(), commutative=commutes
        )
        rest.space = reader.space
        results = b.emit_all(rest)
        for buffer in buffers:
            b.insert(place.ReleaseOp(buffer.ssa))
        return results
