"""The suite for Polycute's examples on all the processor's cores, beside C with OpenMP."""

import ctypes
import multiprocessing
import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

import gpuopt
import polycute_problems as problems
from case import OURS, Contender, TimeRatio
from foreign import bind, filling
from fugl_problems import Problem, Run
from machine import THREADS, describe_processor
from peer_build import C_FLAGS, build_c
from report import Row, Table, make_row
from timing import Schedule, Timing, race

SCHEDULE = Schedule(rounds=5, turn_seconds=0.1, settle=True)
OPENMP, BY_HAND, AS_WRITTEN = "OpenMP", "OpenMP, SIMD by hand", "as written"
OPTIONS = ("-fopenmp", "-Wl,--no-as-needed", "-lmvec", "-lm")
NO_SLOWER = TimeRatio((OPENMP,), at_most=1)

Peers = dict[str, Run]
Edits = Mapping[str, str]


def fibonacci(library: ctypes.CDLL, n: int) -> Peers:
    return {OPENMP: bind(library.fibonacci, n, returns=ctypes.c_int64)}


def mandelbrot(library: ctypes.CDLL, width: int, height: int, factor: int) -> Peers:
    functions = {OPENMP: library.mandelbrot, BY_HAND: library.mandelbrot_by_hand}
    return {
        name: filling(function, width, height, factor, np.zeros(width * height, np.uint8))
        for name, function in functions.items()
    }


def merge_sort(library: ctypes.CDLL, keys: np.ndarray) -> Peers:
    spare, result = np.zeros_like(keys), np.zeros_like(keys)
    return {OPENMP: filling(library.merge_sort, keys, len(keys), spare, result)}


def rbm(library: ctypes.CDLL, samples: np.ndarray, visible: int, hidden: int, rate: float) -> Peers:
    room = np.zeros((visible + 3 + THREADS) * hidden + visible + 16, np.float32)
    sizes, result = (len(samples) // visible, visible, hidden), np.zeros(visible, np.float32)
    return {OPENMP: filling(library.train, samples, *sizes, rate, room, result)}


class Example(NamedTuple):
    name: str
    entry: str
    size: str
    problem: Callable[[], Problem]
    peers: Callable[..., Peers]
    targets: tuple[TimeRatio, ...] = (NO_SLOWER,)
    variants: Mapping[str, Edits] = {}
    """Other ways to write it, as replacements in its text."""


ROWS_SPAWNED = {
    "height) for (int 32 column to width) spawn": "height) spawn for (int 32 column to width)"
}
HALVES_IN_A_LOOP = {
    "spawn (large) MergeSort(half, spare, keys);": "for (int 64 side to 2)",
    "n - half, AddPointer(spare, half), AddPointer(keys, half)": (
        "half + side * (n % 2), AddPointer(spare, side * half), AddPointer(keys, side * half)"
    ),
}
UPDATES_BY_ROW = {
    ") for (int 32 h to rbm->hidden_size) spawn": ") spawn for (int 32 h to rbm->hidden_size)"
}
RBM_VARIANTS = {
    "outer spawn": UPDATES_BY_ROW,
    "outer spawn, sums in order": {**UPDATES_BY_ROW, "lock sum": "sum", "spawn sum": "sum"},
}
EXAMPLES = (
    Example(
        "mandelbrot",
        "Mandelbrot",
        "1024 x 768, 3 x 3 samples",
        partial(problems.mandelbrot, 1024, 768, 3),
        mandelbrot,
        (NO_SLOWER, TimeRatio((BY_HAND,))),
        {"outer spawn": ROWS_SPAWNED},
    ),
    Example(
        "merge_sort",
        "Sorted",
        "2^23 keys",
        partial(problems.merge_sort, 2**23),
        merge_sort,
        variants={"spawn in a loop": HALVES_IN_A_LOOP},
    ),
    Example(
        "rbm",
        "Train",
        "2048 x 2048, 256 samples",
        partial(problems.rbm, 2048, 2048, 256),
        rbm,
        variants=RBM_VARIANTS,
    ),
    Example(
        "rbm",
        "Train",
        "8192 x 8192, 12 samples",
        partial(problems.rbm, 8192, 8192, 12),
        rbm,
        variants=RBM_VARIANTS,
    ),
    Example(
        "fibonacci",
        "Fibonacci",
        "n = 27",
        partial(problems.fibonacci, 27),
        fibonacci,
        (TimeRatio((OPENMP,), at_most=0.2),),
    ),
)


def run(only: str, log2_size: int | None) -> Iterator[Table]:
    library = build_c("polycute_peers.c", *OPTIONS)
    # OpenMP reads this on loading. The other suites shorten its spinning, which here would hurt it.
    context, default = multiprocessing.get_context("spawn"), {"GOMP_SPINCOUNT": "300000"}
    with patch.dict(os.environ, default), ProcessPoolExecutor(1, context) as process:
        table = process.submit(make_table, only, library).result()
    yield table


def make_table(only: str, path: Path) -> Table:
    library = ctypes.CDLL(str(path))
    bind(library.use_threads, THREADS)()
    chosen = [example for example in EXAMPLES if only in f"{example.name}, {example.size}"]
    rows = [row for example in chosen for row in make_rows(example, library)]
    version = bind(library.compiler_version, returns=ctypes.c_char_p)().decode()
    setting = f"{describe_processor()}; gcc {version} {' '.join(C_FLAGS)} -fopenmp"
    return Table("Polycute on the CPU", setting, rows)


def make_rows(example: Example, library: ctypes.CDLL) -> Iterator[Row]:
    """All the variants run in one race, and each has a row."""
    everybody = cache(partial(measure, example, library))

    def timings(variant: str) -> dict[str, Timing]:
        others = {name: t for name, t in everybody().items() if name not in example.variants}
        return {OURS: everybody()[variant], **others}

    yield make_row(f"{example.name}, {example.size}", example.targets, partial(timings, AS_WRITTEN))
    for variant in example.variants:
        targets = (*example.targets, TimeRatio((AS_WRITTEN,)))
        yield make_row(f"- {variant}", targets, partial(timings, variant))


def measure(example: Example, library: ctypes.CDLL) -> dict[str, Timing]:
    inputs, check = example.problem()
    runs = example.peers(library, *inputs)
    for variant, edits in {AS_WRITTEN: {}, **example.variants}.items():
        text = edited(problems.example_text(example.name), edits)
        program = gpuopt.compile(text, "polycute", device="cpu", entry=example.entry)
        runs[variant] = partial(program, *inputs)
    return race({name: Contender(run, check) for name, run in runs.items()}, SCHEDULE)


def edited(text: str, edits: Edits) -> str:
    for old, new in edits.items():
        if old not in text:
            raise ValueError(f"the example no longer says '{old}'")
        text = text.replace(old, new)
    return text
