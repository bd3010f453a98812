"""OpenCL C and CLOP on `cuda`, beside the same kernels under NVIDIA's OpenCL compiler.

The data is resident, and a time is that of a whole call. To try the suites with no GPU, set
`BENCHMARK_DEVICE=opencl`: both sides then run on that device, at smaller sizes.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context

import clop_problems
import gpuopt
from case import OURS, Contender, TimeRatio
from cl_problems import KERNELS, Example, Problem
from gpuopt.runtime.devices import open_device
from machine import THREADS, Unavailable, require
from opencl_cpu import ours as load_kernel
from report import Row, Table, make_row
from timing import Schedule, Timing, race

DEVICE = os.environ.get("BENCHMARK_DEVICE", "cuda")
PEER, EXACT_PEER = "driver's OpenCL", "the same, dividing exactly"
FLAGS = {PEER: "", EXACT_PEER: "-cl-fp32-correctly-rounded-divide-sqrt"}
DIVIDING = ("lennard_jones", "black_scholes")
"""By default the driver approximates their quotients and square roots, which we round exactly."""
SCHEDULE = Schedule(rounds=5, turn_seconds=0.005)

Ours = Callable[[Example, Problem, str], Contender]


def run_files(only: str, log2_size: int | None) -> Iterator[Table]:
    yield _table("OpenCL C on a GPU", [e for e in KERNELS if only in e.kernel], load_kernel)


def run_clop(only: str, log2_size: int | None) -> Iterator[Table]:
    chosen = [e for e in clop_problems.KERNELS if only in e.kernel]
    yield _table("CLOP on a GPU", chosen, clop_problems.ours)


def _table(title: str, examples: Sequence[Example], ours: Ours) -> Table:
    try:
        device = open_device(DEVICE)
    except gpuopt.DeviceError as error:
        raise Unavailable(error.message) from None
    require(pyopencl="pyopencl")
    from cl_peer import Driver

    scale = "gpu" if device.facts.is_gpu else "cpu"
    # All of this is over before any timing. A compilation that fails does so again in its row.
    compilers = ProcessPoolExecutor(min(THREADS, 8), get_context("spawn"))
    with compilers, ThreadPoolExecutor(THREADS) as makers:
        problems = {example: makers.submit(example.problem, scale) for example in examples}
        for example in examples:
            compilers.submit(_fill_cache, example, ours)
        driver = Driver(re.split(r",| \(", device.description)[0])

    def row(example: Example) -> Row:
        peers = list(FLAGS) if example.kernel in DIVIDING else [PEER]

        def measure() -> dict[str, Timing]:
            problem = problems.pop(example).result()
            peer = partial(driver.contender, example.path.read_text(), example.kernel, problem)
            contenders = {name: peer(FLAGS[name]) for name in peers}
            return race({OURS: ours(example, problem, DEVICE), **contenders}, SCHEDULE)

        return make_row(example.kernel, [TimeRatio((name,), 1.1) for name in peers], measure)

    setting = f"{device.description}; driver {driver.device.driver_version}; with our checks on"
    return Table(title, setting, list(map(row, examples)))


def _fill_cache(example: Example, ours: Ours) -> None:
    ours(example, example.problem("test"), DEVICE).run()
