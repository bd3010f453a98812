"""Reduction in one launch.

A grid that fits the device at once loops over the strips. Each work-group leaves its total in
memory and takes a ticket, and the one that takes the last combines the totals. The result goes to
memory that the host can read without a copy.

If the operator commutes, warps take strips in turn and each thread keeps a total of its own. If
not, each warp takes consecutive strips, and combines every row in order before it goes on.
"""

from gpuopt.dialects import par, simt
from gpuopt.dialects.builder import Builder, Memory, Value, Variables
from gpuopt.dialects.types import byte_width
from gpuopt.passes.analysis.loops import is_heavy
from gpuopt.passes.gpu.collectives import (
    Monoid,
    reduce_run,
    reduce_share,
    reduce_warp,
    reduce_warps,
)
from gpuopt.passes.gpu.kernels import Kernels, Thread, device_words, resident_groups
from gpuopt.passes.gpu.tiles import Strip, Tiling, Tuning, cover
from gpuopt.passes.gpu.words import from_word, store_words
from gpuopt.passes.utils.streams import Body

_MOST_TOTAL_BYTES = 32
"""A larger total may need more registers than a resident grid leaves."""


def reduce_kernel(b: Builder, kernels: Kernels, loop: par.ReduceOp, tuning: Tuning) -> list[Value]:
    body, length, monoid = Body(loop), b.value(loop.length), Monoid.of(b, loop)
    fields = len(body.types)
    held = [stream.type for stream in body.loads] or body.types
    tiling = Tiling.of(tuning, held, heavy=is_heavy(*loop.regions))
    groups = resident_groups(b, cover(b, length, tiling.tile), tuning.groups_per_unit)
    # Left alone, the assembler saves registers by loading only part of a strip at a time.
    is_small = tiling.items > 1 and sum(map(byte_width, body.types)) <= _MOST_TOTAL_BYTES
    resident = tuning.groups_per_unit if is_small else None
    with (
        device_words(b, "tickets", 1, zeroed=True) as (_, tickets),
        device_words(b, "totals", groups * fields) as (_, totals),
        device_words(b, "result", fields, mapped=True) as (result, result_words),
    ):
        with kernels.launch(b, "reduce", groups, tiling.threads, resident) as t:
            total = reduce_warps(t, monoid, _reduce_strips(t, loop, monoid, tiling, groups))
            with b.if_(t.number.eq(0)):
                store_words(b, totals, t.group * fields, total)
                b.insert(simt.FenceOp())
            with b.if_(t.take_ticket(tickets).eq(groups - 1)):
                b.insert(simt.FenceOp())
                total = reduce_warps(t, monoid, _reduce_totals(t, monoid, totals, groups))
                with b.if_(t.number.eq(0)):
                    store_words(b, result_words, b.index(0), total)
        return [from_word(b, b.peek(result, k), type_) for k, type_ in enumerate(body.types)]


def _reduce_strips(
    t: Thread, loop: par.ReduceOp, monoid: Monoid, tiling: Tiling, groups: Value
) -> list[Value]:
    """In lane 0, the total of this warp's share of the elements."""
    b, length, body = t.b, t.b.value(loop.length), Body(loop, all_stores=True)
    warp, warps = t.group * t.warps + t.warp, groups * t.warps
    strips = cover(b, length, tiling.strip)
    if loop.commutative:
        bounds = warp, strips, warps
    else:
        share = b.ceil_div(strips, warps)
        bounds = warp * share, b.min((warp + 1) * share, strips), b.index(1)
    total = b.variables(monoid.neutral)
    with b.for_(*bounds) as number:
        strip = Strip(b, tiling, number, length, t.lane)
        add_strip(t, monoid, strip, body, total, commutes=loop.commutative is not None)
    return reduce_warp(t, monoid, total.value) if loop.commutative else total.value


def add_strip(
    t: Thread, monoid: Monoid, strip: Strip, body: Body, total: Variables, *, commutes: bool
) -> None:
    """To each thread's own total if the operator commutes, and else to that of lane 0."""
    b, tiling = t.b, strip.tiling
    runs = b.scratches(body.types, tiling.rows).named("runs")

    def add_runs(items: Variables) -> None:
        with b.for_(0, tiling.rows, unroll=True) as row:
            runs[row] = reduce_run(monoid, items, row * tiling.run, tiling.run)

    strip.consume(body, monoid.neutral, add_runs)
    with b.for_(0, tiling.rows, unroll=True) as row:
        if commutes:
            total.set(monoid.join(total.value, runs[row]))
        else:
            whole = reduce_warp(t, monoid, runs[row])
            total.set(monoid.join_if(t.lane.eq(0), total.value, whole, total.value))


def _reduce_totals(t: Thread, monoid: Monoid, totals: Memory, groups: Value) -> list[Value]:
    """In lane 0, the total of this warp's share of the work-groups' totals."""
    own = reduce_share(t, monoid, groups, lambda i: t.b.emit(simt.LoadOp(totals.ssa, i.ssa)))
    return reduce_warp(t, monoid, own)
