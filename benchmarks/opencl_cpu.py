"""The kernels of `examples/*.cl` on the `cpu` device, beside PoCL compiling the same source."""

import os
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

import gpuopt
from case import OURS, Contender, TimeRatio
from cl_problems import KERNELS, Example, Local, Problem
from gpuopt.runtime.devices import list_devices
from machine import THREADS, Unavailable, describe_processor, require
from report import Table, make_row
from timing import Schedule, Timing, race

if TYPE_CHECKING:
    from cl_peer import Driver

POCL = "PoCL"
TARGETS = (TimeRatio((POCL,), at_most=1.2),)
SCHEDULE = Schedule(rounds=3, turn_seconds=0.05, settle=True)


def run(only: str, log2_size: int | None) -> Iterator[Table]:
    driver = open_pocl()
    rows = [
        make_row(example.kernel, TARGETS, partial(measure, example, driver))
        for example in KERNELS
        if only in example.kernel
    ]
    setting = f"{describe_processor()}; PoCL {driver.device.driver_version}; with our checks on"
    yield Table("OpenCL C on the CPU", setting, rows)


def open_pocl() -> "Driver":
    require(pyopencl="pyopencl[pocl]")
    for name in ("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"):
        os.environ.setdefault(name, str(THREADS))
    import pyopencl as cl

    from cl_peer import Driver

    list_devices()  # Which makes PoCL 3.0 fit for a processor that it does not know.
    try:
        platforms = [p for p in cl.get_platforms() if p.name == "Portable Computing Language"]
        return Driver(platforms[0].get_devices(cl.device_type.CPU)[0].name)
    except (cl.Error, IndexError):
        raise Unavailable("it needs `pip install pyopencl[pocl]`") from None


def measure(example: Example, driver: "Driver") -> dict[str, Timing]:
    problem = example.problem("cpu")
    peer = driver.contender(example.path.read_text(), example.kernel, problem)
    return race({OURS: ours(example, problem), POCL: peer}, SCHEDULE)


def ours(example: Example, problem: Problem, device: str = "cpu") -> Contender:
    def resident(argument: object) -> object:
        if isinstance(argument, np.ndarray):
            return gpuopt.to_device(argument, device)
        return argument.elements if isinstance(argument, Local) else argument

    kernel = gpuopt.load(example.path, device=device)[example.kernel]
    arguments = list(map(resident, problem.arguments))
    return Contender(
        partial(kernel, *arguments, global_size=problem.global_size, local_size=problem.local_size),
        lambda _: problem.check(*(arguments[position].numpy() for position in problem.outputs)),
    )
