"""The suite for what a repeated, small `clop.run` costs on the CPU."""

from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace

import numpy as np

from case import OURS, Contender
from gpuopt import clop
from machine import describe_processor
from report import Row, Table, Verdict, make_row
from timing import Schedule, race

CALLS = 1000
MOST_MICROSECONDS = 50
SCHEDULE = Schedule(rounds=21)
SAXPY = "NDRange(i : 0 .. n) { y[i] += a * x[i]; }"


def _by_locals(n: int, a: float, x: np.ndarray, y: np.ndarray) -> None:
    for _ in range(CALLS):
        clop.run(SAXPY, device="cpu")


def _by_dict(**variables: object) -> None:
    for _ in range(CALLS):
        clop.run(SAXPY, variables, device="cpu")


def _by_attributes(**variables: object) -> None:
    self = SimpleNamespace(**variables)  # noqa: F841
    for _ in range(CALLS):
        clop.run(SAXPY, device="cpu")


def _by_strides(n: int, a: float, x: np.ndarray, y: np.ndarray) -> None:
    columns = np.stack([x, y], axis=1)
    _by_locals(n, a, *columns.T)
    y[:] = columns[:, 1]


def _by_numpy(n: int, a: float, x: np.ndarray, y: np.ndarray) -> None:
    for _ in range(CALLS):
        y[:n] += a * x[:n]


def _contender(repeat: Callable[..., None]) -> Contender:
    def run() -> np.ndarray:
        y = np.zeros(100, np.float32)
        repeat(n=100, a=2.0, x=np.arange(100, dtype=np.float32), y=y)
        return y

    return Contender(run, lambda y: np.array_equal(y, 2 * CALLS * np.arange(100)))


def _row(name: str, repeat: Callable[..., None]) -> Row:
    contenders = {OURS: _contender(repeat), "NumPy": _contender(_by_numpy)}
    row = make_row(name, [], partial(race, contenders, SCHEDULE))
    if not row.failure:
        cost = row.timings[OURS].seconds / CALLS * 1e6
        text = f"{cost:.1f} µs a call (at most {MOST_MICROSECONDS})"
        row.verdicts.append(Verdict(cost, cost <= MOST_MICROSECONDS, text))
    return row


def run(only: str, log2_size: int | None) -> Iterator[Table]:
    cases = {
        "names from locals": _by_locals,
        "names from a dict": _by_dict,
        "names from self": _by_attributes,
        "strided arrays": _by_strides,
    }
    rows = [_row(name, repeat) for name, repeat in cases.items() if only in name]
    yield Table(f"{CALLS} calls of a CLOP saxpy on 100 floats", describe_processor(), rows)
