"""The kernels that need no order among their elements: maps and histograms."""

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Memory, Value
from gpuopt.dialects.types import byte_width
from gpuopt.passes.gpu.kernels import Kernels, resident_groups
from gpuopt.passes.gpu.tiles import Strip, Tiling, Tuning
from gpuopt.passes.loops import Body, is_heavy


def map_kernel(b: Builder, kernels: Kernels, loop: par.ForOp, tuning: Tuning) -> list[Value]:
    """One tile a work-group."""
    body, length = Body(loop), b.value(loop.length)
    held = [stream.type for stream in body.loads or body.stores]
    tiling = Tiling.of(tuning, held, heavy=is_heavy(loop.body))
    if not held:  # Nothing moves in runs, so neighbouring lanes take neighbouring elements.
        tiling = Tiling(tiling.threads, tiling.items, run=1)
    with kernels.launch(b, "map", b.ceil_div(length, tiling.tile), tiling.threads) as t:
        strip = Strip(t, tiling, t.group * t.warps + t.warp, length)
        outputs = strip.evaluate(body, [b.constant(0, stream.type) for stream in body.stores])
        for stream, values in zip(body.stores, outputs.fields, strict=True):
            strip.store(values, stream.memory(b), stream.position(b, strip.first))
    return []


def histogram_kernel(
    b: Builder, kernels: Kernels, loop: par.HistogramOp, tuning: Tuning
) -> list[Value]:
    """Each work-group counts in its shared memory if the bins fit, and adds that up at the end."""
    body, length, bins = Body(loop), b.value(loop.length), b.value(loop.bins)
    counts = b.memory(loop.counts)
    capacity = tuning.shared_bytes // byte_width(counts.element_type)
    tiling = Tiling.of(tuning, [stream.type for stream in body.loads], heavy=is_heavy(loop.body))
    groups = resident_groups(b, b.ceil_div(length, tiling.tile), tuning.groups_per_unit)
    with kernels.launch(b, "histogram", groups, tiling.threads) as t:
        (own,) = b.scratches([counts.element_type], capacity, shared=True).named("own").fields
        fits = (bins <= capacity).named("fits")
        own_bins = b.select(fits, bins, 0)
        with b.for_(t.number, own_bins, t.threads) as key:
            own[key] = 0
        t.barrier()
        strips = b.ceil_div(length, tiling.strip)
        with b.for_(t.group * t.warps + t.warp, strips, groups * t.warps) as number:
            strip = Strip(t, tiling, number, length)
            (keys,) = strip.evaluate(body, [b.index(-1)]).fields

            def count_in(memory: Memory) -> None:
                with strip.each_item() as item, b.if_(b.in_range(keys[item], bins)):
                    memory.atomic_add(keys[item], 1)

            with b.if_(fits):
                count_in(own)
            with b.else_():
                count_in(counts)
        t.barrier()
        with b.for_(t.number, own_bins, t.threads) as key, b.if_(own[key].ne(0)):
            counts.atomic_add(key, own[key])
    return []
