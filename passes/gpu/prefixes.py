"""Scan in one pass over memory.

Each warp scans a few consecutive strips, row by row, and parks the results in shared memory. One
warp then scans the warps' totals, gets the tile's prefix by look-back, and hands each warp its own,
which it applies on the way out. Waiting thus holds no registers, and tiles can be large, which
keeps look-backs short. Unlike CUB, which transposes a tile to give each thread one long run, this
scans in the layout in which it loads.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from xdsl.ir import Attribute

from gpuopt.dialects import par, simd, simt
from gpuopt.dialects.builder import Builder, Memory, Value, Variables
from gpuopt.dialects.types import bit_width, byte_width, i1
from gpuopt.passes.analysis.loops import is_heavy
from gpuopt.passes.gpu.collectives import Monoid, Tuple, gather_warps, scan_warp
from gpuopt.passes.gpu.kernels import Kernels, Thread, device_words
from gpuopt.passes.gpu.look_back import TileStates
from gpuopt.passes.gpu.tiles import MOST_SHARED_BYTES, Strip, Tiling, Tuning, cover
from gpuopt.passes.rewriting import error
from gpuopt.passes.utils.streams import Body

_PREFETCHED_BYTES = 128


class Plan:
    """A tile is `strips` strips a warp, as many as the tuning's shared memory holds."""

    def __init__(
        self,
        b: Builder,
        loop: par.ScanOp | par.CompactOp,
        tuning: Tuning,
        also_parked: Sequence[Attribute] = (),
    ):
        self.body, self.length = Body(loop, all_stores=True), b.max(b.value(loop.length), 0)
        heavy = is_heavy(*loop.regions)
        size = sum(map(byte_width, (*self.body.types, *also_parked)))
        tiling = Tiling.of(tuning, [t for t in self.body.types if t != i1], heavy=heavy)
        while tiling.tile * size > MOST_SHARED_BYTES:
            if tiling.threads == simt.WARP:
                raise error(loop, "these elements are too large to scan or filter on a GPU")
            tiling = replace(tiling, threads=max(tiling.threads // (2 * simt.WARP), 1) * simt.WARP)
        self.tiling, self.ahead_bytes = tiling, tuning.ahead_bytes
        self.strips = 1 if heavy else max(tuning.shared_bytes // (tiling.tile * max(size, 4)), 1)
        self.tiles = b.max(cover(b, self.length, tiling.tile * self.strips), 1)

    def take_tile(self, t: Thread, states: Memory) -> Value:
        """Its number. The input of a later one is asked for, so that none waits long for memory."""
        b, tile, size = t.b, t.take_ticket(states), self.tiling.tile * self.strips
        widths = [byte_width(stream.type) for stream in self.body.loads]
        for stream, width in zip(self.body.loads, widths, strict=True):
            start = (tile + self.ahead_bytes // (size * sum(widths))) * size
            step, stop = _PREFETCHED_BYTES // width, b.min(start + size, self.length)
            with b.for_(start + t.number * step, stop, t.threads * step) as i:
                b.insert(simd.PrefetchOp(stream.op.memref, stream.position(b, i).ssa))
        return tile

    def parking(self, t: Thread) -> tuple[Variables, Value]:
        """The tile's shared memory, and where this warp's part of it starts."""
        parked = t.b.scratches(self.body.types, self.tiling.tile * self.strips, shared=True)
        return parked, t.warp * (self.tiling.strip * self.strips)

    @contextmanager
    def each_strip(self, t: Thread, tile: Value) -> Iterator[tuple[Strip, Value]]:
        """Loop over this warp's strips: each, and where in the tile its first item lies."""
        with t.b.for_(0, self.strips) as k:
            in_tile = t.warp * self.strips + k
            place = tile * (t.warps * self.strips) + in_tile
            strip = Strip(t.b, self.tiling, place, self.length, t.lane)
            yield strip, in_tile * self.tiling.strip + t.lane * self.tiling.run


def scan_kernel(b: Builder, kernels: Kernels, loop: par.ScanOp, tuning: Tuning) -> list[Value]:
    plan, monoid = Plan(b, loop, tuning), Monoid.of(b, loop)
    layout = TileStates(monoid, [bit_width(type_) for type_ in plan.body.types])
    with (
        device_words(b, "states", layout.words(plan.tiles), zeroed=True) as (_, states),
        kernels.launch(b, "scan", plan.tiles, plan.tiling.threads) as t,
    ):
        tile, (parked, _) = plan.take_tile(t, states), plan.parking(t)
        prefix = scan_tile(t, plan, layout, states, tile, parked)
        with plan.each_strip(t, tile) as (strip, place):
            items = strip.fetch(parked, place)
            with strip.each_item() as item:
                items[item] = monoid.join(prefix, items[item])
            for field, output in zip(loop.fields.get_values(), loop.into, strict=True):
                strip.store(items.fields[field], b.memory(output), strip.first)
    return [plan.length]


def scan_tile(
    t: Thread, plan: Plan, layout: TileStates, states: Memory, tile: Value, parked: Variables
) -> Sequence[Value]:
    """Park each warp's own prefixes, and give the total of all that precedes this warp."""
    monoid, total = layout.monoid, t.b.variables(layout.monoid.neutral)
    with plan.each_strip(t, tile) as (strip, place):
        items = strip.evaluate(plan.body, monoid.neutral)
        scan_strip(t, monoid, plan.tiling, items, total)
        strip.park(items, parked, place)
    return warp_prefix(t, layout, states, tile, total.value)


def scan_strip(
    t: Thread, monoid: Monoid, tiling: Tiling, items: Variables, total: Variables
) -> None:
    """Replace each item by its inclusive prefix, starting from `total`, which grows to match."""
    b = t.b
    with b.for_(0, tiling.items, tiling.run, unroll=True) as first:
        with b.for_(1, tiling.run, unroll=True) as k:
            items[first + k] = monoid.join(items[first + k - 1], items[first + k])
        lanes_before, row = scan_warp(t, monoid, items[first + (tiling.run - 1)])
        before = monoid.join(total.value, lanes_before)
        with b.for_(0, tiling.run, unroll=True) as k:
            items[first + k] = monoid.join(before, items[first + k])
        total.set(monoid.join(total.value, row))


def warp_prefix(
    t: Thread, layout: TileStates, states: Memory, tile: Value, total: Tuple
) -> Sequence[Value]:
    """The total of all strips before this warp's, given its own. It is also a barrier."""
    b, monoid = t.b, layout.monoid
    totals = gather_warps(t, monoid, total)
    prefixes = b.scratches([value.type for value in total], t.warps, shared=True)
    with b.if_(t.warp.eq(0)):
        warps_before, tile_total = scan_warp(t, monoid, totals, t.warps)
        tiles_before = layout.prefix(t, states, tile, tile_total)
        with b.if_(t.lane < t.warps):
            prefixes[t.lane] = monoid.join(tiles_before, warps_before)
    t.barrier()
    return prefixes[t.warp]
