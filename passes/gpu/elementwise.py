"""The kernels that need no order among their elements: maps and histograms."""

from xdsl.dialects import scf

from gpuopt.dialects import par, simd
from gpuopt.dialects.builder import Builder, Memory, Value
from gpuopt.dialects.types import byte_width
from gpuopt.passes.analysis.loops import is_heavy
from gpuopt.passes.gpu.kernels import Kernels, resident_groups
from gpuopt.passes.gpu.tiles import Strip, Tiling, Tuning, cover
from gpuopt.passes.rewriting import contains
from gpuopt.passes.utils.streams import Body

_UNEVEN_THREADS = 128
"""A work-group keeps its place until its slowest warp ends, so uneven work wants small ones."""


def map_tiling(loop: par.ForOp, tuning: Tuning) -> Tiling:
    if contains(loop, scf.WhileOp):
        return Tiling(min(tuning.threads, _UNEVEN_THREADS), 1, 1)
    body = Body(loop)
    held = [stream.type for stream in body.loads or body.stores]
    has_own_runs = contains(loop, simd.IsAlignedOp)
    # One element's stores would hold up the loads of the next.
    tiling = Tiling.of(tuning, held, heavy=is_heavy(loop.body) or (has_own_runs and not held))
    # Lanes take neighbouring elements if nothing moves in runs, or each element has its own.
    return tiling if held and not has_own_runs else Tiling(tiling.threads, tiling.items, run=1)


def map_kernel(b: Builder, kernels: Kernels, loop: par.ForOp, tuning: Tuning) -> list[Value]:
    """One tile a work-group."""
    length, tiling = b.value(loop.length), map_tiling(loop, tuning)
    with kernels.launch(b, "map", cover(b, length, tiling.tile), tiling.threads) as t:
        Strip(b, tiling, t.group * t.warps + t.warp, length, t.lane).evaluate(Body(loop), [])
    return []


def histogram_kernel(
    b: Builder, kernels: Kernels, loop: par.HistogramOp, tuning: Tuning
) -> list[Value]:
    """Each work-group counts in its shared memory if the bins fit, and adds that up at the end."""
    body, length, bins = Body(loop, all_stores=True), b.value(loop.length), b.value(loop.bins)
    counts = b.memory(loop.counts)
    capacity = tuning.shared_bytes // byte_width(counts.element_type)
    tiling = Tiling.of(tuning, [stream.type for stream in body.loads], heavy=is_heavy(loop.body))
    groups = resident_groups(b, cover(b, length, tiling.tile), tuning.groups_per_unit)
    with kernels.launch(b, "histogram", groups, tiling.threads) as t:
        (own,) = b.scratches([counts.element_type], capacity, shared=True).named("own").fields
        fits = (bins <= capacity).named("fits")
        own_bins = b.select(fits, bins, 0)
        with b.for_(t.number, own_bins, t.threads) as key:
            own[key] = 0
        t.barrier()
        strips = cover(b, length, tiling.strip)
        with b.for_(t.group * t.warps + t.warp, strips, groups * t.warps) as number:
            strip = Strip(b, tiling, number, length, t.lane)
            (keys,) = strip.evaluate(body, [b.index(-1)]).fields

            def count_in(memory: Memory) -> None:
                with strip.each_item() as item, b.if_(b.in_range(keys[item], bins)):
                    memory.update(par.Change.ADD, keys[item], 1)

            with b.if_(fits):
                count_in(own)
            with b.else_():
                count_in(counts)
        t.barrier()
        with b.for_(t.number, own_bins, t.threads) as key, b.if_(own[key].ne(0)):
            counts.update(par.Change.ADD, key, own[key])
    return []
