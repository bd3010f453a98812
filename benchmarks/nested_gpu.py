"""The suite for nested maps on an NVIDIA GPU, with the data resident on it."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

import gpuopt
import matrix_problems as problems
import programs
from case import OURS, Contender, SpeedShare, TimeRatio
from fugl_cuda_peers import Library
from gpu import DEVICE, SCHEDULE, open_gpu, resident
from machine import require
from peer_build import start_cuda_build
from report import Table, make_row
from timing import Timing, race

LOG2_SIZE, SIDE, BODIES = 26, 4096, 1 << 17
COMPILED, EAGER, CUBLAS, CUDA = "torch.compile", "PyTorch", "cuBLAS", "CUDA C++"
NESTED, TILED = "Nested maps on a GPU", "Tiled nests on a GPU"

_IN_TORCH: dict[str, Callable[..., Any]] = {
    "row sums": lambda m: m.sum(1),
    "column sums": lambda m: m.sum(0),
    "softmax": lambda m: m.softmax(1),
    "matrix-vector": lambda m, v: m @ v,
    "row scans": lambda m: m.cumsum(1),
    "transpose": lambda m: m.t().contiguous(),
}


def run(only: str, log2_size: int | None) -> Iterator[Table]:
    device = open_gpu()
    require(torch="torch")
    library = start_cuda_build("nested_peers.cu", device.arch)
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False
    setting = f"{device.description}; float32; PyTorch {torch.__version__}"
    rows = [
        make_row(
            f"{name}, {label}",
            [TimeRatio((COMPILED,), 1.3 if name in problems.JUDGED else None)],
            partial(_nested, name, shape),
        )
        for name in problems.SOURCES
        for label, shape in problems.shapes(log2_size or LOG2_SIZE).items()
        if only in f"{name}, {label}"
    ]
    yield Table(NESTED, setting, rows)
    cases = [
        (f"matrix product, {SIDE}^2", SpeedShare(CUBLAS, 0.7), partial(_product, SIDE)),
        ("matrix product, 1000^2", SpeedShare(CUBLAS), partial(_product, 1000)),
        ("N-body, 2^17 bodies", TimeRatio((CUDA,)), lambda: _n_body(Library(library.result()))),
    ]
    yield Table(TILED, setting, [make_row(n, [t], measure) for n, t, measure in cases if only in n])


@cache
def _program(source: str) -> gpuopt.Program:
    return gpuopt.compile(source, "hywar", device=DEVICE)


def _waiting(function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    import torch

    def run() -> Any:
        result = function(*arguments)
        torch.cuda.synchronize()
        return result

    return run


def _eighths(*shape: int) -> Any:
    import torch

    return torch.randint(-8, 9, shape, dtype=torch.float32, device="cuda") / 8


def _agrees_with(expected: Any, tolerance: float = 0) -> Callable[[Any], bool]:
    import torch

    def check(result: Any) -> bool:
        actual = torch.from_dlpack(result).double()
        return actual.shape == expected.shape and torch.allclose(actual, expected, tolerance, 0)

    return check


def _nested(name: str, shape: tuple[int, int]) -> dict[str, Timing]:
    import torch

    inputs = [_eighths(*shape), *[_eighths(shape[1])] * (name == "matrix-vector")]
    function = _IN_TORCH[name]
    check = _agrees_with(function(*(x.double() for x in inputs)), 1e-3 * (name == "softmax"))
    torch.compiler.reset()  # Each shape gets code of its own. Ours is the same for all.
    runs = {
        OURS: partial(_program(problems.SOURCES[name]), *map(resident, inputs)),
        COMPILED: _waiting(torch.compile(function, dynamic=False), *inputs),
        EAGER: _waiting(function, *inputs),
    }
    return race({name: Contender(run, check) for name, run in runs.items()}, SCHEDULE)


def _product(side: int) -> dict[str, Timing]:
    import torch

    a, b = _eighths(side, side), _eighths(side, side)
    check = _agrees_with(a.double() @ b.double())
    runs = {
        OURS: partial(_program(programs.MATRIX_PRODUCT), resident(a), resident(b)),
        CUBLAS: _waiting(partial(torch.mm, out=torch.empty_like(a)), a, b),
    }
    return race({name: Contender(run, check) for name, run in runs.items()}, SCHEDULE)


def _n_body(library: Library) -> dict[str, Timing]:
    given = problems.bodies(BODIES)
    bodies, pulls = resident(given), tuple(gpuopt.zeros(BODIES, np.float32, DEVICE) for _ in "xyz")
    runs = {
        OURS: partial(_program(programs.N_BODY), bodies),
        CUDA: library.bind("pulls", *bodies, BODIES, pulls),
    }
    check = problems.check_pulls(given)
    return race({name: Contender(run, check) for name, run in runs.items()}, SCHEDULE)
