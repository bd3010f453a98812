"""The suite for all the processor's cores."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import gpuopt
from case import OURS, Case
from machine import describe_processor, require
from report import Table, make_row
from timing import Schedule, Timing, race

LOG2_SIZE = 26
SCHEDULE = Schedule(rounds=5, turn_seconds=0.03, settle=True)
FLAT, NESTED = "Flat arrays on the CPU", "Nested maps on the CPU"


def run(only: str, log2_size: int | None) -> Iterator[Table]:
    require(numba="numba", scipy_openblas32="scipy-openblas32")
    import cpu_cases
    import cpu_matrix_cases

    log2_size = log2_size or LOG2_SIZE
    bench = cpu_cases.Bench(log2_size)
    for title, type_, cases in (
        (FLAT, "int32", cpu_cases.CASES),
        (NESTED, "float32", cpu_matrix_cases.cases(log2_size)),
    ):
        chosen = (case for case in cases if only in case.name)
        if rows := [make_row(c.name, c.targets, partial(measure, c, bench)) for c in chosen]:
            setting = f"{describe_processor()}; 2^{log2_size} {type_}; {bench.versions()}"
            yield Table(title, setting, rows)


@cache
def _program(source: str) -> gpuopt.Program:
    return gpuopt.compile(source, language="hywar", device="cpu")


def measure(case: Case, bench: Any) -> dict[str, Timing]:
    workload = case.prepare(bench)
    ours = workload.contender(partial(_program(case.source), *workload.inputs))
    return race({OURS: ours, **workload.peers}, SCHEDULE)
