"""Compaction in one pass over memory, with or without a scan of the elements that are kept.

It is the scan of `prefixes`, with the count of those elements as one more field. A warp parks only
what it keeps, without gaps, so that writing it out is coalesced.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gpuopt.dialects import par, simt
from gpuopt.dialects.builder import Builder, Memory, Value, Variables
from gpuopt.dialects.types import bit_width, i1, i32, i64, index
from gpuopt.passes.gpu.collectives import Monoid, scan_warp
from gpuopt.passes.gpu.kernels import Kernels, Thread, device_words
from gpuopt.passes.gpu.look_back import TileStates
from gpuopt.passes.gpu.prefixes import Plan, scan_strip, warp_prefix
from gpuopt.passes.gpu.tiles import Strip, Tuning
from gpuopt.passes.utils.streams import Body

_COUNT_BITS = 48


def compact_kernel(
    b: Builder, kernels: Kernels, loop: par.ScanOp | par.CompactOp, tuning: Tuning
) -> list[Value]:
    plan = Plan(b, loop, tuning)
    scanned = Monoid.of(b, loop) if isinstance(loop, par.ScanOp) else None
    with compacting(b, plan, loop, scanned, "states") as output:
        with kernels.launch(b, "compact", plan.tiles, plan.tiling.threads) as t:
            tile = plan.take_tile(t, output.states)
            kept, total = (
                Kept(t, plan, *plan.parking(t)),
                b.variables(output.layout.monoid.neutral[1:]),
            )
            with plan.each_strip(t, tile) as (strip, _):
                keep, items = candidates(strip, plan.body)
                if scanned:
                    with strip.each_item() as item:
                        items[item] = scanned.choose(keep[item], items[item], scanned.neutral)
                    scan_strip(t, scanned, plan.tiling, items, total)
                kept.add(keep, items)
            output.write(kept, tile, total)
        return [output.count()]


def candidates(strip: Strip, body: Body) -> tuple[Memory, Variables]:
    """Whether each of a thread's items is kept, and its values."""
    absent = [strip.b.constant(0, type_) for type_ in (i1, *body.types)]
    keep, *values = strip.evaluate(body, absent).fields
    return keep, Variables(values)


class Kept:
    """What one warp keeps of its strips, which is parked from `start` on."""

    def __init__(self, t: Thread, plan: Plan, parked: Variables, start: Value):
        self.t, self.tiling, self.parked, self.start = t, plan.tiling, parked, start
        self.end = t.b.variables([start.to(i32)])

    def add(self, keep: Memory, items: Variables) -> None:
        """Those of one more strip."""
        t, b, tiling, end = self.t, self.t.b, self.tiling, self.end
        counting = Monoid.counting(b, i32, None)
        # A row keeps at most 128 items, so one scan serves four rows, with a byte for each.
        for top in range(0, tiling.rows, 4):
            rows, counts = min(tiling.rows - top, 4), b.variables(counting.neutral)
            with b.for_(0, rows * tiling.run, unroll=True) as k:
                flag = keep[k + top * tiling.run].to(i32)
                counts.set([counts.value[0] + (flag << (k // tiling.run * 8).to(i32))])
            (before,), (total,) = scan_warp(t, counting, counts.value)
            with b.for_(0, rows, unroll=True) as row:
                shift, first = (row * 8).to(i32), (row + top) * tiling.run
                place = b.variables([end.value[0] + (before >> shift & 255)])
                end.set([end.value[0] + (total >> shift & 255)])
                with b.for_(0, tiling.run, unroll=True) as k:
                    with b.if_(keep[first + k]):
                        self.parked[place.value[0]] = items[first + k]
                    place.set([place.value[0] + keep[first + k].to(i32)])


@dataclass(frozen=True)
class Output:
    """The loop's arrays and its count, and the states through which tiles find their place."""

    plan: Plan
    loop: par.ScanOp | par.CompactOp
    scanned: Monoid | None
    layout: TileStates
    states: Memory
    result: Value
    result_words: Memory

    def write(self, kept: Kept, tile: Value, total: Variables | None = None) -> None:
        """`total` is that of the warp's elements, if they are scanned."""
        t, b, loop = kept.t, kept.t.b, self.loop
        fields = loop.fields.get_values() if isinstance(loop, par.ScanOp) else range(len(loop.into))
        count = b.index(kept.end.value[0]) - kept.start
        own = [count, *(total.value if total else ())]
        offset, *prefix = warp_prefix(t, self.layout, self.states, tile, own)
        with b.for_(t.lane, count, simt.WARP) as k:
            element = kept.parked[kept.start + k]
            element = self.scanned.join(prefix, element) if self.scanned else element
            for field, output in zip(fields, loop.into, strict=True):
                b.memory(output)[offset + k] = element[field]
        with b.if_(tile.eq(self.plan.tiles - 1) & t.number.eq(t.threads - 1)):
            self.result_words[0] = (offset + count).to(i64)

    def count(self) -> Value:
        """On the host, after the launch."""
        b = self.layout.monoid.b
        return b.index(b.peek(self.result, 0))


@contextmanager
def compacting(
    b: Builder, plan: Plan, loop: par.ScanOp | par.CompactOp, scanned: Monoid | None, name: str
) -> Iterator[Output]:
    """The `with` block launches the kernel. `name` is that of its states."""
    monoid = Monoid.counting(b, index, scanned)
    layout = TileStates(monoid, [_COUNT_BITS, *(bit_width(n.type) for n in monoid.neutral[1:])])
    with (
        device_words(b, name, layout.words(plan.tiles), zeroed=True) as (_, states),
        device_words(b, "count", 1, mapped=True) as result,
    ):
        yield Output(plan, loop, scanned, layout, states, *result)
