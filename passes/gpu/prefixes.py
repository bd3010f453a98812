"""Scan and compaction in one pass over memory.

Each warp scans its strip in registers, row by row. One warp then scans the warps' totals, gets the
tile's prefix by look-back, and hands each warp its own. Unlike CUB, which transposes a tile through
shared memory to give each thread one long run, this scans in the layout in which it loads.

If elements may be skipped, their count is one more field of the scan. A warp then packs what it
keeps into shared memory before the look-back, and writes it out coalesced afterwards.
"""

from collections.abc import Sequence
from dataclasses import replace

from gpuopt.dialects import par, simt
from gpuopt.dialects.builder import Builder, Memory, Value, Variables
from gpuopt.dialects.types import bit_width, byte_width, i1, i32
from gpuopt.passes.gpu.collectives import Monoid, Tuple, gather_warps, scan_warp
from gpuopt.passes.gpu.kernels import Kernels, Thread, device_words
from gpuopt.passes.gpu.look_back import TileStates
from gpuopt.passes.gpu.tiles import Strip, Tiling, Tuning
from gpuopt.passes.loops import Body, is_heavy
from gpuopt.passes.rewriting import error

_COUNT_BITS = 48
_STAGING_BYTES = 44 << 10
"""A kernel may have 48 KiB of shared memory without asking for more."""


def scan_kernel(b: Builder, kernels: Kernels, loop: par.ScanOp, tuning: Tuning) -> list[Value]:
    body, length, monoid = Body(loop), b.value(loop.length), Monoid.of(b, loop)
    tiling = Tiling.of(tuning, [t for t in body.types if t != i1], heavy=is_heavy(*loop.regions))
    tiles = b.ceil_div(length, tiling.tile)
    layout = TileStates(monoid, [bit_width(type_) for type_ in body.types])
    with (
        device_words(b, layout.words(tiles), zeroed=True) as (_, states),
        kernels.launch(b, "scan", tiles, tiling.threads) as t,
    ):
        tile = t.take_ticket(states)
        strip = Strip(t, tiling, tile * t.warps + t.warp, length)
        items = strip.evaluate(body, monoid.neutral)
        total = _scan_strip(t, monoid, tiling, items)
        prefix = _warp_prefix(t, layout, states, tile, total)
        with strip.each_item() as item:
            items[item] = monoid.join(prefix, items[item])
        for field, output in zip(loop.fields.get_values(), loop.into, strict=True):
            strip.store(items.fields[field], b.memory(output), strip.first)
    return [length]


def compact_kernel(
    b: Builder, kernels: Kernels, loop: par.ScanOp | par.CompactOp, tuning: Tuning
) -> list[Value]:
    body, length = Body(loop), b.value(loop.length)
    scanned = Monoid.of(b, loop) if isinstance(loop, par.ScanOp) else None
    monoid = _with_count(b, scanned)
    tiling = _fit_staging(Tiling.of(tuning, body.types, heavy=is_heavy(*loop.regions)), body)
    tiles = b.max(b.ceil_div(length, tiling.tile), 1)
    layout = TileStates(monoid, [_COUNT_BITS, *(bit_width(n.type) for n in monoid.neutral[1:])])
    with (
        device_words(b, layout.words(tiles), zeroed=True) as (_, states),
        device_words(b, 1, mapped=True) as (result, result_words),
    ):
        with kernels.launch(b, "compact", tiles, tiling.threads) as t:
            tile = t.take_ticket(states)
            strip = Strip(t, tiling, tile * t.warps + t.warp, length)
            absent = [b.constant(0, type_) for type_ in (i1, *body.types)]
            keep, *fields = strip.evaluate(body, absent).fields
            items, total = Variables(fields), []
            if scanned:
                with strip.each_item() as item:
                    items[item] = scanned.choose(keep[item], items[item], scanned.neutral)
                total = _scan_strip(t, scanned, tiling, items)
            staged, own = b.scratches(body.types, tiling.tile, shared=True), t.warp * tiling.strip
            kept = _pack_strip(t, tiling, keep, items, staged, own)
            offset, *prefix = _warp_prefix(t, layout, states, tile, [kept, *total])
            outputs = Variables([b.memory(output) for output in loop.into])
            with b.for_(t.lane, kept, simt.WARP) as k:
                values = staged[own + k]
                if isinstance(loop, par.ScanOp) and scanned:
                    values = scanned.join(prefix, values)
                    values = [values[field] for field in loop.fields.get_values()]
                outputs[offset + k] = values
            with b.if_(tile.eq(tiles - 1) & t.number.eq(t.threads - 1)):
                result_words[0] = (offset + kept).to(result_words.element_type)
        return [b.index(b.peek(result, 0))]


def _with_count(b: Builder, rest: Monoid | None) -> Monoid:
    def join(left: Tuple, right: Tuple) -> list[Value]:
        return [left[0] + right[0], *(rest.join(left[1:], right[1:]) if rest else [])]

    neutral = [b.index(0), *(rest.neutral if rest else [])]
    return Monoid(b, neutral, join, rest is None or rest.speculatable)


def _fit_staging(tiling: Tiling, body: Body) -> Tiling:
    while tiling.tile * sum(map(byte_width, body.types)) > _STAGING_BYTES:
        if tiling.rows > 1:
            tiling = replace(tiling, rows=tiling.rows - 1)
        elif tiling.run > 1:
            tiling = replace(tiling, run=tiling.run // 2)
        elif tiling.threads > simt.WARP:
            tiling = replace(tiling, threads=tiling.threads // 2)
        else:
            assert body.region.parent is not None
            raise error(body.region.parent, "its elements are too large to filter on a GPU")
    return tiling


def _scan_strip(t: Thread, monoid: Monoid, tiling: Tiling, items: Variables) -> list[Value]:
    """Replace each item by its inclusive prefix within the strip, and return the strip's total."""
    b = t.b
    total = b.variables(monoid.neutral)
    with b.for_(0, tiling.items, tiling.run, unroll=True) as first:
        with b.for_(1, tiling.run, unroll=True) as k:
            items[first + k] = monoid.join(items[first + k - 1], items[first + k])
        lanes_before, row = scan_warp(t, monoid, items[first + (tiling.run - 1)])
        before = monoid.join(total.value, lanes_before)
        with b.for_(0, tiling.run, unroll=True) as k:
            items[first + k] = monoid.join(before, items[first + k])
        total.set(monoid.join(total.value, row))
    return total.value


def _pack_strip(
    t: Thread, tiling: Tiling, keep: Memory, items: Variables, staged: Variables, start: Value
) -> Value:
    """Store the kept items of the strip from `start` on, and return how many there are."""
    b, zero = t.b, t.b.constant(0, i32)
    earlier_lanes = (b.constant(1, i32) << t.lane.to(i32)) - 1
    total = b.variables([zero])
    with b.for_(0, tiling.items, tiling.run, unroll=True) as first:
        counts = b.variables([*total.value, *total.value])
        with b.for_(0, tiling.run, unroll=True) as k:
            lanes, (before, after) = t.ballot(keep[first + k]), counts.value
            counts.set([before + _ones(b, lanes & earlier_lanes), after + _ones(b, lanes)])
        rank = b.variables(counts.value[:1])
        with b.for_(0, tiling.run, unroll=True) as k:
            with b.if_(keep[first + k]):
                staged[start + b.index(rank.value[0])] = items[first + k]
            rank.set([rank.value[0] + keep[first + k].to(i32)])
        total.set(counts.value[1:])
    return b.index(total.value[0])


def _ones(b: Builder, mask: Value) -> Value:
    return b.math("ctpop", mask)


def _warp_prefix(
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
