"""The kernel for a loop that accumulates in memory: each work-group has a tally."""

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import byte_width
from gpuopt.passes.gpu.elementwise import map_tiling
from gpuopt.passes.gpu.kernels import Kernels, resident_groups
from gpuopt.passes.gpu.tiles import Strip, Tuning, cover
from gpuopt.passes.utils.streams import Body
from gpuopt.passes.utils.tallies import Tally, tallied


def tallies_kernel(b: Builder, kernels: Kernels, loop: par.ForOp, tuning: Tuning) -> list[Value]:
    updates, length, tiling = tallied(loop), b.value(loop.length), map_tiling(loop, tuning)
    room = tuning.shared_bytes // sum(byte_width(place.element_of(m)) for m in updates)
    capacity = room * 2 // 3
    groups = resident_groups(b, cover(b, length, tiling.tile), tuning.groups_per_unit)
    with kernels.launch(b, "tallies", groups, tiling.threads) as t:
        tallies = [Tally(b, ops, capacity, shared=True) for ops in updates.values()]
        with b.for_(t.number, tallies[0].cells, t.threads) as key:
            for tally in tallies:
                tally.own[key] = tally.neutral
        t.barrier()
        for tally in tallies:
            tally.take_over()
        strips = cover(b, length, tiling.strip)
        with b.for_(t.group * t.warps + t.warp, strips, groups * t.warps) as number:
            Strip(b, tiling, number, length, t.lane).evaluate(Body(loop), [])
        t.barrier()
        with b.for_(t.number, capacity, t.threads) as key:
            with b.if_(key < tallies[0].hot):
                for tally in tallies:
                    tally.gather(key)
            for tally in tallies:
                tally.pass_on(key)
    return []
