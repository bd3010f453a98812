"""The suite for what a dependent host task costs, beside OpenMP's `depend`.

The overhead is the time beyond that of the same bodies in a plain loop, for each task.
"""

import ctypes
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from case import OURS, Contender, TimeRatio
from foreign import bind
from gpuopt import dfssl
from gpuopt.dfssl import Buffer, In, InOut, LibFun, Out, Task, i32, i64
from machine import THREADS, describe_processor
from peer_build import C_FLAGS, build_c
from report import Row, Table, Verdict, make_row
from timing import Schedule, race

MOST_MICROSECONDS = 1
PLAIN, OPENMP, OPENMP_ALONE = "plain loop", "OpenMP", "OpenMP, 1 thread"
SCHEDULE = Schedule(rounds=7, settle=True)
TASKS, SIDE = 100_000, 317
SHORT, LONG = 10, 1500
"""Rounds of `stir`. A long task is worth handing to another thread, so it is always queued."""


class Case(NamedTuple):
    name: str
    program: Any
    peer: str
    arguments: tuple[Any, ...]
    cells: int
    tasks: int = TASKS
    is_chain: bool = False
    """Whether no two tasks can overlap. Otherwise their gain would hide the overhead."""


def _cases(library: str) -> list[Case]:
    dfssl.lib(library)
    stir = LibFun("stir", i64, [i64, i64])

    @dfssl.program
    def count(tasks: i64, labels: Buffer[i32], cells: Buffer[i64]):
        for i in range(tasks):
            label = labels[i]
            with Task(cells[label])(InOut):
                cells[label] += i

    @dfssl.program
    def chain(tasks: i64, rounds: i64, cells: Buffer[i64]):
        for _ in range(tasks):
            with Task(cells[0])(InOut):
                cells[0] = stir(cells[0], rounds)

    @dfssl.program
    def sweep(side: i64, rounds: i64, cells: Buffer[i64]):
        for row in range(1, side):
            for i in range(row * side + 1, (row + 1) * side):
                with Task(cells[i - 1], cells[i - side], cells[i])(In, In, Out):
                    cells[i] = stir(cells[i - 1] + cells[i - side], rounds)

    labels, inner = np.random.default_rng(0).integers(0, 64, TASKS, np.int32), (SIDE - 1) ** 2
    return [
        Case("counting into 64 cells", count, "count", (TASKS, labels), 64),
        Case("a chain of short tasks", chain, "chain", (TASKS, SHORT), 1, is_chain=True),
        Case("a chain of long tasks", chain, "chain", (TASKS, LONG), 1, is_chain=True),
        Case("a 2-D sweep of short tasks", sweep, "sweep", (SIDE, SHORT), SIDE**2, inner),
        Case("a 2-D sweep of long tasks", sweep, "sweep", (SIDE, LONG), SIDE**2, inner),
    ]


def _row(case: Case, library: ctypes.CDLL) -> Row:
    def on_new_cells(function: Callable[..., Any]) -> Callable[[], np.ndarray]:
        def run() -> np.ndarray:
            function(*case.arguments, cells := np.arange(case.cells))
            return cells

        return run

    def peer(threads: int) -> Callable[..., Any]:
        return lambda *arguments: bind(library[case.peer], threads, *arguments)()

    def measure() -> dict:
        functions = {OURS: case.program.compile(device="cpu"), PLAIN: peer(0)}
        functions |= {OPENMP: peer(THREADS), OPENMP_ALONE: peer(1)}
        check = partial(np.array_equal, on_new_cells(functions[PLAIN])())
        # The first large request after OpenMP's many frees has malloc sort them, for milliseconds.
        tidy = partial(bytearray, 1 << 16)
        runs = {
            name: Contender(on_new_cells(f), check, reset=tidy) for name, f in functions.items()
        }
        return race(runs, SCHEDULE)

    row = make_row(case.name, [TimeRatio((OPENMP, OPENMP_ALONE), 1.0)], measure)
    if case.is_chain and not row.failure:
        cost = (row.timings[OURS].seconds - row.timings[PLAIN].seconds) / case.tasks * 1e6
        text = f"{cost:.3f} µs of overhead (at most {MOST_MICROSECONDS})"
        row.verdicts.append(Verdict(cost, cost <= MOST_MICROSECONDS, text))
    return row


def run(only: str, log2_size: int | None) -> Iterator[Table]:
    path = str(build_c("task_peers.c", "-fopenmp"))
    library = ctypes.CDLL(path)
    version = bind(library.compiler_version, returns=ctypes.c_char_p)().decode()
    rows = [_row(case, library) for case in _cases(path) if only in case.name]
    setting = f"{describe_processor()}; gcc {version} {' '.join(C_FLAGS)} -fopenmp"
    yield Table(f"About {TASKS:,} dependent host tasks", setting, rows)
