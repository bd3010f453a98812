from dataclasses import dataclass, replace

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects import par
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.loops import is_heavy
from gpuopt.passes.gpu.distribution import compute_beforehand
from gpuopt.passes.gpu.segments import segments_kernel
from gpuopt.passes.gpu.span_prefixes import compact_kernels, scan_kernels
from gpuopt.passes.gpu.spans import reduce_kernels
from gpuopt.passes.gpu.tiles import Tuning
from gpuopt.passes.gpu.to_kernels import SKELETONS, Skeleton, build_kernels
from gpuopt.passes.rewriting import find
from gpuopt.passes.teams.kernel import portable_teams_kernel
from gpuopt.passes.utils.sizes import power_within
from gpuopt.passes.utils.streams import Body
from gpuopt.support.capabilities import Capabilities
from gpuopt.support.choices import offer
from gpuopt.support.errors import CompileError

PORTABLE_SKELETONS = SKELETONS | {
    "columns": Skeleton(segments_kernel, Tuning(256, thread_bytes=128, groups_per_unit=2)),
    "teams": Skeleton(portable_teams_kernel, Tuning(256, thread_bytes=64)),
    "reduce": Skeleton(reduce_kernels, Tuning(256, thread_bytes=64, groups_per_unit=16)),
    "ordered reduce": Skeleton(reduce_kernels, Tuning(256, thread_bytes=64, groups_per_unit=16)),
    "scan": Skeleton(scan_kernels, Tuning(256, thread_bytes=64, groups_per_unit=32)),
    "compact": Skeleton(compact_kernels, Tuning(256, thread_bytes=64, groups_per_unit=32)),
}
"""From a sweep over 2^28 elements of 32 bits on an H100. The ordered reduce was not swept."""

SPARE_BYTES = 64
"""Of shared memory, for what legalising and the driver add."""
_EXACT_MATHS = {f"math.{n}" for n in ("absf", "floor", "ceil", "trunc", "roundeven", "ctpop")}


@dataclass(frozen=True)
class ParToPortableKernels(ModulePass):
    """Like `par-to-kernels`, with kernels that use no warps and never wait for another work-group.

    A work-group has at most `threads` threads, and `local_bytes` of shared memory.

        %sum = par.reduce %n on device ...

    becomes

        gpu.launch_func @kernels::@reduce_spans blocks in (%spans, ...)
        gpu.launch_func @kernels::@reduce_totals blocks in (%one, ...)
    """

    name = "par-to-portable-kernels"

    threads: int = Capabilities().threads
    """The most items that a work-group may have."""
    local_bytes: int = Capabilities().local_bytes
    """The local memory that a work-group may use."""

    thread_bytes: int = 0
    """How much input a thread has on its way, if not 0."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if self.threads < 1 or self.local_bytes < 1024:
            raise CompileError("a work-group needs at least 1 thread and 1024 local bytes")
        for loop in find(op, par.Loop):
            offer(self.name, *({"thread_bytes": n} for n in (16, 32, 64, 128) if loop.on_device))
            runs_twice = loop.on_device and isinstance(loop, (par.ScanOp, par.CompactOp))
            if runs_twice and (is_heavy(loop.body) or not _is_repeatable(loop)):
                compute_beforehand(loop)
        build_kernels(op, {kind: self._limited(s) for kind, s in PORTABLE_SKELETONS.items()})

    def _limited(self, skeleton: Skeleton) -> Skeleton:
        build, tuning = skeleton
        threads = power_within(min(tuning.threads, self.threads))
        room = min(tuning.shared_bytes, self.local_bytes - SPARE_BYTES)
        each = self.thread_bytes or tuning.thread_bytes
        return Skeleton(
            build, replace(tuning, threads=threads, thread_bytes=each, shared_bytes=room)
        )


def _is_repeatable(loop: par.Loop) -> bool:
    """Whether the body has no effect, and gives the same bits in any kernel that it is copied to.

    A compiler may fuse or regroup float arithmetic in one kernel and not in another. A filter would
    then keep other elements than it had counted.
    """
    ops = nested_ops(loop.body)
    names = {op.name for op in ops}
    may_fuse = names & {"arith.mulf", "arith.divf"} and names & {"arith.addf", "arith.subf"}
    approximates = any(name.startswith(("math.", "mathx.")) for name in names - _EXACT_MATHS)
    relaxed = any(getattr(op.properties.get("fastmath"), "data", None) for op in ops)
    return not (may_fuse or approximates or relaxed or Body(loop).writes)
