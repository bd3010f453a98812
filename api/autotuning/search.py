"""A greedy search: each offered setting is tried on top of the best ones so far.

Every run is on copies of the arguments, with its output held back, and must give the outcome that
the defaults gave.
"""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from gpuopt import compiler
from gpuopt.miscompiles.differences import compare
from gpuopt.miscompiles.outcomes import Outcome, Trial
from gpuopt.request import Compiled, Request
from gpuopt.runtime.arguments import Leaves
from gpuopt.runtime.devices import Device
from gpuopt.runtime.function import Function
from gpuopt.runtime.profiling import profile
from gpuopt.stack import on_large_stack
from gpuopt.support.choices import Setting, merged
from gpuopt.support.errors import CompileError, DeviceError
from gpuopt.support.executable import Executable

_FEWEST_RUNS, _MOST_RUNS, _ENOUGH_SECONDS = 3, 30, 0.1
_WORTHWHILE = 0.98
"""A smaller gain may well be noise."""


class Search:
    def __init__(
        self,
        request: Request,
        compiled: Compiled,
        devices: Sequence[Device],
        leaves: Leaves,
        say: Callable[[str], None],
    ) -> None:
        assert compiled.executable is not None and compiled.choices is not None
        self._request, self._devices, self._say = request, devices, say
        self._default, self._choices = compiled.executable, compiled.choices
        self._trial = Trial(self._default.signature, leaves, devices[0])
        self._writes = any(parameter.written for parameter in self._default.signature.parameters)

    def run(self) -> tuple[Setting, ...] | None:
        """The fastest settings, or None if the program faults, as the call itself will show."""
        expected, first = self._measure(self._default)
        if expected.fault:
            return None
        self._say(f"the defaults of '{self._default.signature.name}': {_ms(first)}")
        best, least, seen = tuple[Setting, ...](), first, [self._default]
        fastest = self._default
        for number, choice in enumerate(self._choices, 1):
            settings, progress = (
                merged([*best, choice]),
                f"[{number}/{len(self._choices)}] {choice}",
            )
            try:
                if (executable := self._build(settings)) in seen:
                    self._say(f"{progress}: no new code")
                    continue
                seen.append(executable)
                outcome, seconds = self._measure(executable)
            except (CompileError, DeviceError) as error:
                self._say(f"{progress}: not possible, since {error.message}")
                continue
            difference = compare(expected, outcome, self._trial.inputs, True)
            if difference and not difference.is_harmless:
                self._say(f"{progress}: left out, since it changes {difference.what}")
                continue
            self._say(f"{progress}: {_ms(seconds)}")
            if seconds < least * _WORTHWHILE:
                best, least, fastest = settings, seconds, executable
        gain = self._gain(fastest) if best else 1.0
        if gain * _WORTHWHILE <= 1:
            self._say("chose the defaults")
            return ()
        self._say(f"chose {' '.join(map(str, best))}: {gain:.2f}x as fast")
        return best

    def _gain(self, winner: Executable) -> float:
        """The fastest of many may just have been lucky, so it has to win twice more."""
        return min(self._measure(self._default)[1] / self._measure(winner)[1] for _ in range(2))

    @on_large_stack
    def _build(self, settings: tuple[Setting, ...]) -> Executable:
        executable = compiler.build(self._request._replace(settings=settings))[0].executable
        assert executable is not None
        return executable

    def _measure(self, executable: Executable) -> tuple[Outcome, float]:
        """The shortest time. If there are kernels it is theirs, since transfers would drown it."""
        function = Function.load(executable, self._devices[0], self._devices[1:])
        times: list[float] = []

        def is_enough() -> bool:
            is_late = time.perf_counter() - start > _ENOUGH_SECONDS
            return len(times) >= (_FEWEST_RUNS if is_late else _MOST_RUNS)

        def timed(leaves: Leaves) -> tuple[Any, ...]:
            while True:
                with profile() as counted:
                    before = time.perf_counter()
                    results = function.run(leaves)
                    seconds = time.perf_counter() - before
                times.append(counted.kernel_seconds or seconds)
                if self._writes or is_enough():
                    return results

        outcome = self._trial.run(function.run)  # This also warms the caches and the pools.
        start = time.perf_counter()
        while not (outcome.fault or is_enough() or self._trial.run(timed).fault):
            pass
        return outcome, min(times, default=math.inf)


def _ms(seconds: float) -> str:
    return f"{seconds * 1e3:.4g} ms"
