"""The suite for an OpenCL device, beside pyopencl's kernels and, on the same GPU, our CUDA ones."""

from collections.abc import Iterator
from functools import partial

import gpuopt
from case import OURS, Case, TimeRatio
from gpuopt.runtime.devices import Device, list_devices, open_device
from machine import Unavailable
from report import Table, make_row
from timing import Schedule, Timing, race

LOG2_SIZE = 28
LOG2_SIZE_ON_A_CPU = 24
SCHEDULE = Schedule(rounds=10, turn_seconds=0.004)
CUDA = "gpuopt CUDA"
CUDA_LIMITS = {"map": 1.15, "reduce": 1.15, "plow": 1.7, "filter": 1.7}


def run(only: str, log2_size: int | None) -> Iterator[Table]:
    try:
        device = open_device("opencl")
    except gpuopt.DeviceError as error:
        raise Unavailable(error.message) from None
    import opencl_cases

    model = device.description.partition(" (")[0]
    twins = [d for d in list_devices() if d.kind == "cuda" and d.description.startswith(model)]
    devices = {OURS: device} | ({CUDA: twins[0]} if twins else {})
    log2_size = log2_size or (LOG2_SIZE if device.facts.is_gpu else LOG2_SIZE_ON_A_CPU)
    bench = opencl_cases.Bench(model, log2_size)
    rows = []
    for case in (case for case in opencl_cases.CASES if only in case.name):
        targets = [TimeRatio((CUDA,), CUDA_LIMITS[case.name])] if twins else []
        targets += case.targets
        rows.append(make_row(case.name, targets, partial(measure, case, bench, devices)))
    form = "SPIR-V" if device.capabilities.spirv else "OpenCL C"
    setting = f"{device.description}; from {form}; {bench.versions()}"
    yield Table(f"OpenCL, 2^{log2_size} int32", setting, rows)


def measure(case: Case, bench: object, devices: dict[str, Device]) -> dict[str, Timing]:
    workload, ours = case.prepare(bench), {}
    for name, device in devices.items():
        program = gpuopt.compile(case.source, language="hywar", device=device.name)
        resident = [gpuopt.to_device(array, device) for array in workload.inputs]
        ours[name] = workload.contender(partial(program, *resident))
    return race(ours | workload.peers, SCHEDULE)
