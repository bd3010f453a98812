"""The suite for all the processor's cores."""

from collections.abc import Iterator
from functools import partial

import gpuopt
from case import OURS, Case, Workload
from machine import describe_processor, require
from report import Table, make_row
from timing import Schedule, Timing, race

LOG2_SIZE = 26
SCHEDULE = Schedule(rounds=7, turn_seconds=0.03, settle=True)


def run(only: str, log2_size: int | None) -> Iterator[Table]:
    require(numba="numba")
    import cpu_cases

    log2_size = log2_size or LOG2_SIZE
    bench = cpu_cases.Bench(log2_size)
    rows = [
        make_row(case.name, case.targets, partial(measure, case, case.prepare(bench)))
        for case in cpu_cases.CASES
        if only in case.name
    ]
    if rows:
        yield Table(
            f"CPU, 2^{log2_size} int32", f"{describe_processor()}; {bench.versions()}", rows
        )


def measure(case: Case, workload: Workload) -> dict[str, Timing]:
    program = gpuopt.compile(case.source, language="hywar", device="cpu")
    ours = workload.contender(partial(program, *workload.inputs))
    return race({OURS: ours, **workload.peers}, SCHEDULE)
