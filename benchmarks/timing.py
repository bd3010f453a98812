"""Times contenders side by side on the wall clock, and checks what they return."""

import gc
import os
import time
from collections.abc import Mapping
from statistics import median
from typing import NamedTuple

from case import OURS, Contender
from gpuopt.options import Options, impose

UNCHECKED = "BENCHMARK_UNCHECKED" in os.environ
"""Whether only ours runs, and without its checks. Processes that a suite starts inherit it."""
if UNCHECKED:
    impose(Options(checks=False))


class Invalid(Exception):
    """The times would mean nothing."""


class Schedule(NamedTuple):
    rounds: int
    turn_seconds: float = 0.0
    """In each round a contender is called until this has passed, so slow ones repeat less."""
    settle: bool = False
    """Whether each turn first waits for the threads of the turn before to stop spinning."""


class Timing(NamedTuple):
    seconds: float
    """The median."""
    fastest: float
    calls: int
    bytes_moved: int | None

    @property
    def bandwidth(self) -> float:
        return self.bytes_moved / self.seconds


def race(contenders: Mapping[str, Contender], schedule: Schedule) -> dict[str, Timing]:
    """Each contender's first result is checked, as is its last, made from reused memory."""
    if UNCHECKED:
        contenders = {OURS: contenders[OURS]}
    for name, contender in contenders.items():
        contender.reset()
        _verify(name, contender, contender.run())

    samples: dict[str, list[float]] = {name: [] for name in contenders}
    gc.disable()
    try:
        for rounds_left in reversed(range(schedule.rounds)):
            for name, contender in contenders.items():
                if schedule.settle:
                    _wait_until_idle()
                result = _take_turn(contender, schedule.turn_seconds, samples[name])
                if not rounds_left:
                    _verify(name, contender, result)
                del result
    finally:
        gc.enable()
    return {
        name: Timing(median(times), min(times), len(times), contenders[name].bytes_moved)
        for name, times in samples.items()
    }


def _take_turn(contender: Contender, seconds: float, samples: list[float]) -> object:
    run = contender.run
    deadline = time.perf_counter() + seconds
    while True:
        contender.reset()
        start = time.perf_counter()
        result = run()
        end = time.perf_counter()
        samples.append(end - start)
        if end >= deadline:
            return result
        del result  # The next call then finds this memory in its pool.


def _verify(name: str, contender: Contender, result: object) -> None:
    if not contender.check(result):
        raise Invalid(f"{name} gave a wrong result")


def _wait_until_idle() -> None:
    window = 0.02  # Some kernels count processor time in ticks of 10 ms.
    for _ in range(100):
        before = time.process_time()
        time.sleep(window)
        if time.process_time() - before < window / 4:
            return
    raise Invalid("idle threads keep spinning; is OMP_WAIT_POLICY set to active?")
