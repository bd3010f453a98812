from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.terminators import keep_condition
from gpuopt.passes.gpu.elementwise import histogram_kernel, map_kernel
from gpuopt.passes.gpu.kernels import Kernels
from gpuopt.passes.gpu.prefixes import compact_kernel, scan_kernel
from gpuopt.passes.gpu.reduction import reduce_kernel
from gpuopt.passes.gpu.tiles import Tuning
from gpuopt.passes.rewriting import contains, error, rewrite

TUNINGS = {
    "map": Tuning(threads=256, thread_bytes=16),
    "reduce": Tuning(threads=256, thread_bytes=32, groups_per_unit=8),
    "ordered reduce": Tuning(threads=256, thread_bytes=64, run_vectors=2),
    "scan": Tuning(threads=256, thread_bytes=64, shared_bytes=36 << 10),
    "compact": Tuning(threads=192, thread_bytes=64, shared_bytes=36 << 10),
    "histogram": Tuning(threads=256, thread_bytes=64),
}
"""The best of a sweep over 2^28 elements of 32 bits on an H200."""


@dataclass(frozen=True)
class ParToKernels(ModulePass):
    """Turn each parallel loop on the device into one kernel, around a skeleton for its kind.

    Loops inside it run in order. The functions that it calls are copied to the `gpu.module`.

        par.for %n on device { ... }

    becomes

        "gpu.launch_func"(%groups, ...) <{kernel = @kernels::@map}>
        "gpu.module"() ({ "gpu.func"() ({ ... }) {sym_name = "map"} })
    """

    name = "par-to-kernels"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        kernels = Kernels(op)
        rewrite(op, par.Loop, lambda b, loop: _launch(b, kernels, loop))
        kernels.functions.remove_unused()


def _launch(b: Builder, kernels: Kernels, loop: par.Loop) -> Sequence[Value] | None:
    if loop.space is None or loop.space.data is place.Space.HOST:
        return None
    if contains(loop, place.AcquireOp):
        raise error(loop, "a kernel cannot acquire a buffer: run hoist-acquires first")
    match loop:
        case par.ForOp():
            return map_kernel(b, kernels, loop, TUNINGS["map"])
        case par.HistogramOp():
            return histogram_kernel(b, kernels, loop, TUNINGS["histogram"])
        case par.ReduceOp():
            kind = "reduce" if loop.commutative else "ordered reduce"
            return reduce_kernel(b, kernels, loop, TUNINGS[kind])
        case par.ScanOp() if keep_condition(loop.body) is None:
            return scan_kernel(b, kernels, loop, TUNINGS["scan"])
    assert isinstance(loop, (par.ScanOp, par.CompactOp))
    return compact_kernel(b, kernels, loop, TUNINGS["compact"])
