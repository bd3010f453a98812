"""The suite for FuGL's examples on an NVIDIA GPU, beside the same algorithms in CUDA C++ and Numba.

The data is resident on the device.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple

import fugl_cuda_peers as by_hand
import fugl_problems as problems
from case import OURS, Contender, Target, TimeRatio
from fugl_cuda_peers import Library
from fugl_problems import Problem, Run
from gpu import DEVICE, open_gpu, resident
from machine import require
from peer_build import start_cuda_build
from report import Table, make_row
from timing import Schedule, Timing, race

SCHEDULE = Schedule(rounds=10)
CUDA, NUMBA, CUB = "CUDA C++", "Numba", "CUB's sort"
TARGETS = (TimeRatio((CUDA,), at_most=1.1), TimeRatio((NUMBA,), at_most=1))


class Example(NamedTuple):
    name: str
    entry: str
    size: str
    problem: Callable[[], Problem]
    targets: tuple[Target, ...] = TARGETS


def _kmeans(count: int, rounds: int, threads: int) -> Problem:
    inputs, check = problems.kmeans(count, rounds)
    return Problem((*inputs, threads), check)


EXAMPLES = (
    Example("permutations", "search", "52^6 words", partial(problems.permutations, letters=6)),
    Example(
        "kmeans", "cluster", "2^28 points, 8 rounds", partial(_kmeans, 2**28, 8, threads=2**17)
    ),
    # CUB's sort is another algorithm. It shows what this one costs, whatever the language.
    Example(
        "radix_sort",
        "sort",
        "2^26 keys",
        partial(problems.radix_sort, 2**26),
        (*TARGETS, TimeRatio((CUB,))),
    ),
    Example("nbody", "step", "2^17 bodies", partial(problems.nbody, 2**17)),
)


def run(only: str, log2_size: int | None) -> Iterator[Table]:
    device = open_gpu()
    require(numba="numba", numba_cuda="numba-cuda")
    library = Library(start_cuda_build("fugl_peers.cu", device.arch).result())
    # Numba says so of the one small kernel that moves the centres.
    warnings.filterwarnings("ignore", ".*under-utilization")
    rows = [
        make_row(f"{each.name}, {each.size}", each.targets, partial(measure, each, library))
        for each in EXAMPLES
        if only in each.name
    ]
    versions = f"nvcc {library.version} -O3, numba-cuda {version('numba-cuda')}"
    yield Table("FuGL on a GPU", f"{device.description}; {versions}", rows)


def measure(example: Example, library: Library) -> dict[str, Timing]:
    program = problems.load_example(example.name, example.entry, DEVICE)
    inputs, check = example.problem()
    arguments = [x if isinstance(x, str | int | float) else resident(x) for x in inputs]
    runs = {OURS: partial(program, *arguments), **_peers(example.name, library, inputs)}
    return race({name: Contender(run, check) for name, run in runs.items()}, SCHEDULE)


def _peers(name: str, library: Library, inputs: tuple[Any, ...]) -> dict[str, Run]:
    import fugl_numba_peers as in_numba

    peers = {CUDA: getattr(by_hand, name)(library, *inputs)}
    if name == "radix_sort":
        peers[NUMBA] = in_numba.radix_sort(*inputs, library.scanner)
        peers[CUB] = by_hand.library_sort(library, *inputs)
    else:
        peers[NUMBA] = getattr(in_numba, name)(*inputs)
    return peers
