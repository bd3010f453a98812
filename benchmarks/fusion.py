"""Three chained element-wise DFSSL kernels: fused, not fused, and written as one kernel.

The data is resident, and a time is that of a whole call. To try the GPU suite with no GPU, set
`BENCHMARK_DEVICE=opencl`.
"""

import os
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import gpuopt
from case import OURS, Contender, TimeRatio
from gpuopt import dfssl, driver, registry
from gpuopt.dfssl import Buffer, In, InOut, Kernel, KernelContainer, Out, Range1D, f32, i32
from gpuopt.dialects import par
from gpuopt.passes.fusion.launches import keep_apart
from gpuopt.passes.rewriting import find
from gpuopt.runtime.devices import open_device
from machine import Unavailable, describe_processor
from report import Table, make_row
from timing import Invalid, Schedule, Timing, race

UNFUSED, BY_HAND = "not fused", "fused by hand"
TARGETS = (TimeRatio((UNFUSED,), at_most=0.5), TimeRatio((BY_HAND,), at_most=1.1))
LOG2_SIZES = {"gpu": 27, "cpu": 26}
GROUP = 256

kernels = KernelContainer("fusion.cl")
scale = Kernel(kernels, "scale")(In, In, In, Out)
shift = Kernel(kernels, "shift")(In, In, In, Out)
square = Kernel(kernels, "square")(In, In, Out)
scale_shift_square = Kernel(kernels, "scale_shift_square")(In, In, In, In, Out)
multiply = Kernel(kernels, "multiply")(In, In, InOut)
add = Kernel(kernels, "add")(In, In, InOut)
multiply_add_multiply = Kernel(kernels, "multiply_add_multiply")(In, In, In, In, InOut)


def items(n):
    return Range1D(GROUP, (n + GROUP - 1) // GROUP)


@dfssl.program
def through_temporaries(x: Buffer[f32], y: Buffer[f32], n: i32):
    scaled, shifted = Buffer.alloc(f32, n), Buffer.alloc(f32, n)
    scale.using(items(n))(n, 3.0, x, scaled)
    shift.using(items(n))(n, 1.0, scaled, shifted)
    square.using(items(n))(n, shifted, y)


@dfssl.program
def through_registers(x: Buffer[f32], y: Buffer[f32], n: i32):
    scale_shift_square.using(items(n))(n, 3.0, 1.0, x, y)


@dfssl.program
def in_place(y: Buffer[f32], n: i32):
    multiply.using(items(n))(n, 2.0, y)
    add.using(items(n))(n, 2.0, y)
    multiply.using(items(n))(n, 0.5, y)


@dfssl.program
def in_place_at_once(y: Buffer[f32], n: i32):
    multiply_add_multiply.using(items(n))(n, 2.0, 2.0, 0.5, y)


@dfssl.program
def clear(y: Buffer[f32]):
    y.map(lambda _: 0)


Entrant = Callable[[Callable[..., object]], Contender]
"""The programs of a case share their arrays, since where the pages lie affects the time."""


def squaring(x: np.ndarray, device: str) -> Entrant:
    source, target = gpuopt.to_device(x, device), gpuopt.to_device(x.copy(), device)

    def check(_: object) -> bool:
        is_right = np.array_equal(target.numpy(), (3 * x + 1) ** 2)
        clear.compile(device)(target)
        return is_right

    return lambda program: Contender(partial(program, source, target, len(x)), check, 2 * x.nbytes)


def counting(x: np.ndarray, device: str) -> Entrant:
    """Each call adds one to every element."""
    y, calls = gpuopt.to_device(x.copy(), device), []

    def run(program: Callable[..., object]) -> None:
        calls.append(program(y, len(x)))

    def check(_: object) -> bool:
        return np.array_equal(y.numpy(), x + len(calls))

    return lambda program: Contender(partial(run, program), check, 2 * x.nbytes)


CASES = {
    "through temporaries": (through_temporaries, through_registers, squaring),
    "in place": (in_place, in_place_at_once, counting),
}


def run_gpu(only: str, log2_size: int | None) -> Iterator[Table]:
    name = os.environ.get("BENCHMARK_DEVICE", "cuda")
    try:
        device = open_device(name)
    except gpuopt.DeviceError as error:
        raise Unavailable(error.message) from None
    log2_size = log2_size or LOG2_SIZES["gpu" if device.facts.is_gpu else "cpu"]
    yield _table("Kernel fusion on a GPU", name, device.description, only, log2_size)


def run_cpu(only: str, log2_size: int | None) -> Iterator[Table]:
    log2_size = log2_size or LOG2_SIZES["cpu"]
    yield _table("Kernel fusion on the CPU", "cpu", describe_processor(), only, log2_size)


def _table(title: str, device: str, description: str, only: str, log2_size: int) -> Table:
    x = np.random.default_rng(1).integers(0, 1000, 1 << log2_size, np.int32).astype(np.float32)
    rows = [
        make_row(name, TARGETS, partial(_measure, name, x, device))
        for name in CASES
        if only in name
    ]
    return Table(title, f"{description}; 2^{log2_size} float32; with our checks on", rows)


def _measure(case: str, x: np.ndarray, device: str) -> dict[str, Timing]:
    chain, by_hand, prepare = CASES[case]
    programs = {
        OURS: chain.compile(device),
        UNFUSED: _without_fusion(chain, device),
        BY_HAND: by_hand.compile(device),
    }
    enter = prepare(x, device)
    contenders = {name: enter(program) for name, program in programs.items()}
    for name, each in contenders.items():
        with gpuopt.profile() as profile:
            each.run()
        if not each.check(None):
            raise Invalid(f"{name} gave a wrong result")
        if profile.launches != (0 if device == "cpu" else 3 if name == UNFUSED else 1):
            raise Invalid(f"{name} made {profile.launches} launches")
    return race(contenders, Schedule(rounds=5, turn_seconds=0.05, settle=device == "cpu"))


def _without_fusion(program: dfssl.Program, device: str) -> Callable[..., object]:
    context, frontend = registry.new_context(), registry.find_frontend("mlir")
    module = driver.parse(context, frontend, program.compile(device).ir().encode(), "chain.mlir")
    for kernel in find(module, par.GroupsOp):
        keep_apart(kernel)
    return gpuopt.compile(str(module), language="mlir", device=device)
