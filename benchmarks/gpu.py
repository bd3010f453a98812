"""The suite for an NVIDIA GPU, with the data resident on it."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import gpuopt
from case import OURS, Case, Workload
from gpuopt.runtime.devices import Device, open_device
from machine import Unavailable, require
from peer_build import start_cuda_build
from report import Table, make_row
from timing import Invalid, Schedule, Timing, race

LOG2_SIZE = 28
SCHEDULE = Schedule(rounds=10, turn_seconds=0.004)
DEVICE = "cuda"


def open_gpu() -> Device:
    try:
        return open_device(DEVICE)
    except gpuopt.DeviceError as error:
        raise Unavailable(error.message) from None


def run(only: str, log2_size: int | None) -> Iterator[Table]:
    device = open_gpu()
    require(torch="torch", cupy="cupy-cuda13x")
    cub_library = start_cuda_build("cub_peers.cu", device.arch)
    import gpu_cases

    # All compiling overlaps nvcc, and is over before any timing. A future keeps its own error.
    with ThreadPoolExecutor(1) as pool:
        compiled = {c.name: pool.submit(compile_case, c) for c in gpu_cases.CASES if only in c.name}
    log2_size = log2_size or LOG2_SIZE
    bench = gpu_cases.Bench(log2_size, cub_library.result())

    def measure_case(case: Case, program: Future) -> dict[str, Timing]:
        return measure(case, program.result(), case.prepare(bench))

    for title, cases in (
        (f"GPU, 2^{log2_size} int32", gpu_cases.INT32_CASES),
        ("GPU, other types and operators on as many bytes", gpu_cases.OTHER_CASES),
    ):
        rows = [
            make_row(case.name, case.targets, partial(measure_case, case, compiled[case.name]))
            for case in cases
            if case.name in compiled
        ]
        yield Table(title, f"{device.description}; {bench.versions()}", rows)


def compile_case(case: Case) -> gpuopt.Program:
    return gpuopt.compile(case.source, language="hywar", device=DEVICE)


def resident(value: Any) -> Any:
    """Tensors as gpuopt's own arrays, which a call need not import again."""
    if isinstance(value, tuple):
        return tuple(map(resident, value))
    return gpuopt.to_device(value, DEVICE)


def measure(case: Case, program: gpuopt.Program, workload: Workload) -> dict[str, Timing]:
    ours = workload.contender(partial(program, *resident(workload.inputs)))
    timings = race({OURS: ours, **workload.peers}, SCHEDULE)
    if case.launches is not None:
        with gpuopt.profile() as profile:
            ours.run()
        if profile.launches != case.launches:
            raise Invalid(f"a call launched {profile.launches} kernels, not {case.launches}")
    return timings
