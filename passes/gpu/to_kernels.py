from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.terminators import keep_condition
from gpuopt.passes.gpu.compaction import compact_kernel
from gpuopt.passes.gpu.elementwise import histogram_kernel, map_kernel
from gpuopt.passes.gpu.kernels import Kernels
from gpuopt.passes.gpu.nests import Layout
from gpuopt.passes.gpu.prefixes import scan_kernel
from gpuopt.passes.gpu.reduction import reduce_kernel
from gpuopt.passes.gpu.segments import segments_kernel
from gpuopt.passes.gpu.share_reductions import is_segmented, segments_of
from gpuopt.passes.gpu.tallies import tallies_kernel
from gpuopt.passes.gpu.tiles import Tuning
from gpuopt.passes.rewriting import contains, erase, error, find, rewrite
from gpuopt.passes.teams.kernel import teams_kernel
from gpuopt.passes.teams.stages import Rows, team_of
from gpuopt.passes.utils.tallies import tallied
from gpuopt.support.choices import offer


class Skeleton(NamedTuple):
    build: Callable[[Builder, Kernels, Any, Tuning], list[Value]]
    tuning: Tuning


SKELETONS = {
    "map": Skeleton(map_kernel, Tuning(256, thread_bytes=16)),
    "rows": Skeleton(segments_kernel, Tuning(128, thread_bytes=128, groups_per_unit=4)),
    "columns": Skeleton(segments_kernel, Tuning(512, thread_bytes=128, groups_per_unit=1)),
    "teams": Skeleton(teams_kernel, Tuning(256, thread_bytes=64)),
    "tallies": Skeleton(tallies_kernel, Tuning(256, thread_bytes=64, shared_bytes=24 << 10)),
    "histogram": Skeleton(histogram_kernel, Tuning(256, thread_bytes=64, shared_bytes=16 << 10)),
    "reduce": Skeleton(reduce_kernel, Tuning(256, thread_bytes=64)),
    "ordered reduce": Skeleton(reduce_kernel, Tuning(256, thread_bytes=64, run_vectors=4)),
    "scan": Skeleton(
        scan_kernel, Tuning(256, thread_bytes=64, shared_bytes=36 << 10, ahead_bytes=2 << 20)
    ),
    "compact": Skeleton(
        compact_kernel, Tuning(192, thread_bytes=64, shared_bytes=36 << 10, ahead_bytes=2 << 20)
    ),
}
"""From sweeps over 2^28 elements of 32 bits on an H200, and for segments, over matrices of
2^22 and 2^24.

A resident grid leaves each thread 64 registers: with half that, a reduction of pairs would not fit.
"""


@dataclass(frozen=True)
class ParToKernels(ModulePass):
    """Turn each parallel loop on the device into one kernel, around a skeleton for its kind.

    Loops inside it run in order, unless it is segmented. The functions that it calls are
    copied to the `gpu.module`.

        par.for %n on device { ... }

    becomes

        gpu.launch_func @kernels::@map blocks in (%groups, ...)
        gpu.module @kernels { gpu.func @map(...) kernel { ... } }
    """

    name = "par-to-kernels"

    threads: int = 0
    """Of a work-group: a power of two. Each option that is 0 is left to the skeleton."""
    thread_bytes: int = 0
    """How much input a thread has on its way."""
    shared_bytes: int = 0
    """The most shared memory that a tile or a histogram may take."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in find(op, par.Loop):
            if loop.on_device:
                has_tiles = isinstance(loop, (par.ScanOp, par.CompactOp))
                offer(self.name, *Tuning.ALTERNATIVES, *(Tuning.TILES if has_tiles else ()))
        changed = {k: Skeleton(s.build, s.tuning.changed_by(self)) for k, s in SKELETONS.items()}
        build_kernels(op, changed)


def build_kernels(module: ModuleOp, skeletons: Mapping[str, Skeleton]) -> None:
    kernels = Kernels(module)

    def launch(b: Builder, loop: par.Loop) -> Sequence[Value] | None:
        if not loop.on_device:
            return None
        if contains(loop, place.AcquireOp):
            raise error(loop, "a kernel cannot acquire a buffer: run hoist-acquires first")
        build, tuning = skeletons[kind := _kind(loop)]
        if kind != "teams" and (wish := team_of(loop)):
            erase(wish)
        return build(b, kernels, loop, tuning)

    rewrite(module, par.Loop, launch)
    kernels.functions.remove_unused()


def _kind(loop: par.Loop) -> str:
    match loop:
        case par.ForOp() if team_of(loop) and Rows.of(loop):
            return "teams"
        case par.ForOp() if is_segmented(loop) and (nest := segments_of(loop)):
            return "rows" if nest.layout() is Layout.INNER else "columns"
        case par.ForOp():
            return "tallies" if tallied(loop) else "map"
        case par.HistogramOp():
            return "histogram"
        case par.ReduceOp():
            return "reduce" if loop.commutative else "ordered reduce"
    return "scan" if keep_condition(loop.body) is None else "compact"
