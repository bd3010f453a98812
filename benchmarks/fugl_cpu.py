"""The suite for FuGL's examples on one thread, beside the same algorithms in C."""

import ctypes
import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import fugl_c_peers as peers
import fugl_problems as problems
from case import OURS, Contender, TimeRatio
from foreign import bind
from machine import describe_processor
from peer_build import C_FLAGS, build_c
from report import Table, make_row
from timing import Schedule, Timing, race

SCHEDULE = Schedule(rounds=7)
TARGETS = (TimeRatio(("C",), at_most=1.1),)


class Example(NamedTuple):
    name: str
    entry: str
    size: str
    problem: Callable[[], problems.Problem]
    in_c: Callable[..., problems.Run]


EXAMPLES = (
    Example(
        "permutations",
        "searchSequentially",
        "52^5 words",
        partial(problems.permutations, letters=5),
        peers.permutations,
    ),
    Example(
        "kmeans",
        "clusterSequentially",
        "2^22 points, 8 rounds",
        partial(problems.kmeans, 2**22, rounds=8),
        peers.kmeans,
    ),
    Example(
        "radix_sort",
        "sortSequentially",
        "2^23 keys",
        partial(problems.radix_sort, 2**23),
        peers.radix_sort,
    ),
    Example(
        "nbody", "stepSequentially", "2^14 bodies", partial(problems.nbody, 2**14), peers.nbody
    ),
)


def run(only: str, log2_size: int | None) -> Iterator[Table]:
    library = build_c("fugl_peers.c")
    # A process settles its number of threads once, and the other suites want them all.
    context = multiprocessing.get_context("spawn")
    with patch.dict(os.environ, GPUOPT_THREADS="1"), ProcessPoolExecutor(1, context) as process:
        table = process.submit(make_table, only, library).result()
    yield table


def make_table(only: str, path: Path) -> Table:
    library = ctypes.CDLL(str(path))
    rows = [
        make_row(f"{example.name}, {example.size}", TARGETS, partial(measure, example, library))
        for example in EXAMPLES
        if only in example.name
    ]
    version = bind(library.compiler_version, returns=ctypes.c_char_p)().decode()
    setting = f"{describe_processor()}; gcc {version} {' '.join(C_FLAGS)}"
    return Table("FuGL on one thread", setting, rows)


def measure(example: Example, library: ctypes.CDLL) -> dict[str, Timing]:
    program = problems.load_example(example.name, example.entry, "cpu")
    inputs, check = example.problem()
    runs = {OURS: partial(program, *inputs), "C": example.in_c(library, *inputs)}
    return race({name: Contender(run, check) for name, run in runs.items()}, SCHEDULE)
