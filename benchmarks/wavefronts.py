"""The suites for CLOP's two patterns, beside CUDA C++ and beside sequential C.

Each contender fills a matrix of its own. On a GPU the matrices stay on the device.
"""

import ctypes
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from runpy import run_path
from typing import Any, NamedTuple

import numpy as np

import gpuopt
from case import OURS, Contender, TimeRatio
from cl_problems import EXAMPLES
from foreign import bind, filling
from fugl_cuda_peers import Library
from fugl_problems import Run
from gpu import DEVICE, open_gpu
from gpuopt import clop
from machine import describe_processor
from peer_build import C_FLAGS, build_c, start_cuda_build
from report import Table, make_row
from timing import Schedule, Timing, race

WAVES, TILES, OVERLAPPED = "a launch a wave", "hand-tiled", "tiled, launches overlapped"
IN_SEQUENCE = "C"


class Problem(NamedTuple):
    fragment: str
    scalars: dict[str, int]
    names: tuple[str, str]
    """Of the input and the output."""
    input: np.ndarray
    output: np.ndarray
    """With its edges set."""
    expected: np.ndarray


def alignment(n: int) -> Problem:
    example = run_path(str(EXAMPLES / "needleman_wunsch.py"))
    made = example["Alignment"](n, n)
    scalars = {"rows": n, "cols": n, "penalty": made.penalty}
    return Problem(example["ALIGN"], scalars, ("S", "F"), made.S, made.F, made.expected())


def cheapest_path(rows: int, cols: int) -> Problem:
    example = run_path(str(EXAMPLES / "cheapest_path.py"))
    cost = np.random.default_rng(0).integers(0, 10, (rows, cols), np.int32)
    total = np.zeros_like(cost)
    total[0] = cost[0]
    scalars, expected = {"rows": rows, "cols": cols}, example["expected_totals"](cost)
    return Problem(example["DESCEND"], scalars, ("cost", "total"), cost, total, expected)


class Case(NamedTuple):
    name: str
    problem: Callable[[], Problem]
    peers: Mapping[str, Callable[[Any, Any], Run]]
    """Each takes the input and an output."""
    targets: tuple[TimeRatio, ...]


def run_gpu(only: str, log2_size: int | None) -> Iterator[Table]:
    device = open_gpu()
    library = Library(start_cuda_build("wavefront_peers.cu", device.arch).result())

    def align(n: int) -> Case:
        peers = {
            WAVES: partial(library.bind, "align_by_diagonals", n, 10),
            TILES: partial(library.bind, "align_in_tiles", 0, n, 10),
            OVERLAPPED: partial(library.bind, "align_in_tiles", 1, n, 10),
        }
        targets = TimeRatio((WAVES,), 0.2), TimeRatio((TILES, OVERLAPPED), 1.2)
        return Case(f"Needleman-Wunsch, {n} x {n}", partial(alignment, n), peers, targets)

    def descend(*shape: int) -> Case:
        peers = {WAVES: partial(library.bind, "cheapest_path", *shape)}
        name, target = "cheapest path, {} x {}".format(*shape), TimeRatio((WAVES,), 1.1)
        return Case(name, partial(cheapest_path, *shape), peers, (target,))

    cases = align(16384), descend(1000, 100_000), descend(64, 2_000_000)
    setting = f"{device.description}; nvcc {library.version} -O3"
    yield _table("CLOP's patterns on a GPU", setting, cases, only, DEVICE)


def run_cpu(only: str, log2_size: int | None) -> Iterator[Table]:
    library, n, shape = ctypes.CDLL(str(build_c("wavefront_peers.c"))), 8192, (1000, 100_000)
    cases = (
        Case(
            f"Needleman-Wunsch, {n} x {n}",
            partial(alignment, n),
            {IN_SEQUENCE: partial(filling, library.align, n, 10)},
            (TimeRatio((IN_SEQUENCE,), 0.7),),
        ),
        Case(
            "cheapest path, {} x {}".format(*shape),
            partial(cheapest_path, *shape),
            {IN_SEQUENCE: partial(filling, library.cheapest_path, *shape)},
            (TimeRatio((IN_SEQUENCE,)),),
        ),
    )
    version = bind(library.compiler_version, returns=ctypes.c_char_p)().decode()
    setting = f"{describe_processor()}; gcc {version} {' '.join(C_FLAGS)}"
    yield _table("CLOP's patterns on the CPU", setting, cases, only, "cpu")


def _table(title: str, setting: str, cases: tuple[Case, ...], only: str, device: str) -> Table:
    chosen = (case for case in cases if only in case.name)
    rows = [make_row(case.name, case.targets, partial(measure, case, device)) for case in chosen]
    return Table(title, setting, rows)


def measure(case: Case, device: str) -> dict[str, Timing]:
    problem = case.problem()
    copy = np.copy if device == "cpu" else partial(gpuopt.to_device, device=device)
    given, own = copy(problem.input), copy(problem.output)
    variables = {**problem.scalars, **dict(zip(problem.names, (given, own), strict=True))}

    def ours() -> Any:
        clop.run(problem.fragment, variables, device=device)
        return own

    runs = {
        OURS: ours,
        **{name: peer(given, copy(problem.output)) for name, peer in case.peers.items()},
    }
    check = partial(np.array_equal, problem.expected)
    schedule = Schedule(rounds=5, turn_seconds=0.03, settle=device == "cpu")
    return race({name: Contender(run, check) for name, run in runs.items()}, schedule)
