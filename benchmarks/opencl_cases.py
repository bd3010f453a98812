"""The cases for OpenCL. pyopencl's kernels get outputs made beforehand, and a warm pool."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl import array as cl_array
from pyopencl.elementwise import ElementwiseKernel
from pyopencl.reduction import ReductionKernel
from pyopencl.scan import GenericScanKernel
from pyopencl.tools import ImmediateAllocator, MemoryPool

import programs
from case import Case, TimeRatio, Workload

PEER = "pyopencl"


class Bench:
    def __init__(self, model: str, log2_size: int) -> None:
        devices = (d for platform in cl.get_platforms() for d in platform.get_devices())
        self.context = cl.Context([next(d for d in devices if d.name.startswith(model))])
        self.queue = cl.CommandQueue(self.context)
        self.pool = MemoryPool(ImmediateAllocator(self.queue))
        self.xs = np.random.default_rng().integers(-(2**31), 2**31, 1 << log2_size, np.int32)
        self.resident = cl_array.to_device(self.queue, self.xs, self.pool)

    def versions(self) -> str:
        return f"pyopencl {cl.VERSION_TEXT}"

    def output(self, length: int | None = None) -> cl_array.Array:
        """Filled, since memory from a pool may hold somebody else's correct result."""
        return cl_array.empty(
            self.queue, length or len(self.xs), np.int32, allocator=self.pool
        ).fill(-1)

    def workload(self, expected: Any, written: int, peer: Callable[[], Any]) -> Workload:
        def check(result: Any) -> bool:
            on_host = result.get() if isinstance(result, cl_array.Array) else np.asarray(result)
            return np.array_equal(on_host, expected)

        workload = Workload((self.xs,), check, self.xs.nbytes + written)
        workload.peers[PEER] = workload.contender(peer)
        return workload


def _map(bench: Bench) -> Workload:
    kernel = ElementwiseKernel(bench.context, "const int *xs, int *ys", "ys[i] = 3u * xs[i]")
    ys = bench.output()

    def peer() -> cl_array.Array:
        kernel(bench.resident, ys).wait()
        return ys

    return bench.workload(bench.xs * 3, ys.nbytes, peer)


def _reduce(bench: Bench) -> Workload:
    kernel = ReductionKernel(bench.context, np.int32, "0", "(uint)a + b", "xs[i]", "const int *xs")
    total = bench.xs.sum(dtype=np.int32)
    return bench.workload(total, 0, lambda: kernel(bench.resident, allocator=bench.pool).get())


def _scan_kernel(bench: Bench, arguments: str, element: str, output: str) -> GenericScanKernel:
    return GenericScanKernel(
        bench.context,
        np.int32,
        arguments=f"const int *xs, {arguments}",
        input_expr=element,
        scan_expr="(uint)a + b",
        neutral="0",
        output_statement=output,
    )


def _plow(bench: Bench) -> Workload:
    kernel, ys = _scan_kernel(bench, "int *ys", "xs[i]", "ys[i] = item;"), bench.output()

    def peer() -> cl_array.Array:
        kernel(bench.resident, ys, allocator=bench.pool).wait()
        return ys

    return bench.workload(bench.xs.cumsum(dtype=np.int32), ys.nbytes, peer)


def _filter(bench: Bench) -> Workload:
    output = "if (item != prev_item) ys[item - 1] = xs[i]; if (i == N - 1) *count = item;"
    kernel = _scan_kernel(bench, "int *ys, int *count", "xs[i] > 0", output)
    ys, count, kept = bench.output(), bench.output(1), bench.xs[bench.xs > 0]

    def peer() -> cl_array.Array:
        kernel(bench.resident, ys, count, allocator=bench.pool)
        return ys[: int(count.get()[0])]

    return bench.workload(kept, kept.nbytes, peer)


CASES = [
    Case(name, source % "Int", prepare, (TimeRatio((PEER,), 1.0),))
    for name, source, prepare in (
        ("map", programs.MAP, _map),
        ("reduce", programs.REDUCE, _reduce),
        ("plow", programs.PLOW, _plow),
        ("filter", programs.FILTER, _filter),
    )
]
