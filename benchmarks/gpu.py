"""The suite for an NVIDIA GPU, with the data resident on it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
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
FLAT, OTHER = "Primitives on a GPU", "Other types and operators on a GPU"
SMALL, FUSED = "Small arrays on a GPU", "Fused pipelines on a GPU"
UNFUSED = "unfused CUB"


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
    import gpu_pipelines

    size = log2_size or LOG2_SIZE
    tables = {
        FLAT: [(case, size) for case in gpu_cases.INT32_CASES],
        SMALL: [(case, small) for small in (16, 20) for case in gpu_cases.small_cases(small)],
        FUSED: [(case, size) for case in gpu_pipelines.CASES],
        OTHER: [(case, size) for case in gpu_cases.OTHER_CASES],
    }
    tables = {t: [each for each in cases if only in each[0].name] for t, cases in tables.items()}
    # All compiling overlaps nvcc, and is over before any timing. A future keeps its own error.
    with ThreadPoolExecutor(1) as pool:
        compiled = {c.name: pool.submit(compile_case, c) for cs in tables.values() for c, _ in cs}
    bench = cache(partial(gpu_cases.Bench, cub_library=cub_library.result()))

    def measure_case(case: Case, size: int) -> dict[str, Timing]:
        return measure(case, compiled[case.name].result(), case.prepare(bench(size)))

    for title, cases in tables.items():
        rows = [make_row(c.name, c.targets, partial(measure_case, c, n)) for c, n in cases]
        what = {SMALL: "int32", OTHER: f"2^{size + 2} bytes"}.get(title, f"2^{size} int32")
        yield Table(title, f"{device.description}; {what}; {bench(size).versions()}", rows)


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
