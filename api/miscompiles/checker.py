"""Ahead of each call, runs every stage on its arguments, and compares each with the one before."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from gpuopt import reproducers
from gpuopt.compilation import is_foreign
from gpuopt.miscompiles.differences import Difference, compare, is_undefined
from gpuopt.miscompiles.outcomes import Outcome, Trial
from gpuopt.miscompiles.stages import Stage, Stages, record
from gpuopt.request import Request
from gpuopt.runtime import _native
from gpuopt.runtime.arguments import Leaves
from gpuopt.runtime.function import Function
from gpuopt.schedule import Step
from gpuopt.stack import ONE_TRIAL_AT_A_TIME, on_large_stack
from gpuopt.support.errors import Error, InternalError, RunError
from gpuopt.unit import Unit, quoting_sources

_PATIENCE = 10.0, 100
"""A stage may be in an endless loop after this many seconds, and times as long as the last."""


class _Run(NamedTuple):
    """One way to run the program."""

    suspect: str
    """Who made it from the one before."""
    function: Callable[[Leaves], tuple[Any, ...]]
    authors: Sequence[Step] = ()


def checker_for(request: Request) -> "PassChecker | None":
    with quoting_sources(request):
        stages = record(Unit(request))
    return PassChecker(stages) if stages else None


class PassChecker:
    def __init__(self, stages: Stages) -> None:
        self._stages = stages
        self._said: set[str] = set()
        self._is_parallel = any(
            op.dialect_name() in ("par", "gpu") or op.name == "fa.forall"
            for stage in stages.interpreted[: 1 + stages.early]
            for op in stage.module.walk()
        )

    def guarding(self, function: Function) -> Function:
        """`function`, but a call of it fails if a pass, or its own code, changes the outcome."""
        runs = [
            _Run(_naming(stage.authors), partial(_interpret, stage), stage.authors)
            for stage in self._stages.interpreted
        ]
        agrees = ""
        if function.device.kind != "interp":
            suspect = f"{_naming(self._stages.beyond)}, or the back end for {function.device},"
            runs.append(_Run(suspect, function.run))
            agrees = f", and the code for {function.device} agrees"

        def check(leaves: Leaves) -> None:
            with ONE_TRIAL_AT_A_TIME:
                is_exact = self._check(Trial(function.signature, leaves, function.device), runs)
            but = "" if is_exact else " other than as noted"
            self._note(f"none of {self._stages.passes} passes changes the result{but}{agrees}")

        return function.preceded_by(check)

    def _check(self, trial: Trial, runs: Sequence[_Run]) -> bool:
        """It tells whether there was not even a harmless difference."""
        start, is_exact = time.perf_counter(), True
        old = trial.run(runs[0].function)
        if old.fault and is_undefined(old):
            raise old.fault
        for number, run in enumerate(runs[1:]):
            seconds, start = time.perf_counter() - start, time.perf_counter()
            with self._warning_if_slow(run, seconds):
                new = self._outcome(trial, run)
            # Only our own passes are known to regroup sums, in which large inputs may cancel.
            inputs = () if any(is_foreign(step.pass_) for step in run.authors) else trial.inputs
            if difference := compare(old, new, inputs, self._is_parallel):
                is_exact = False
                text = f"{run.suspect} changes {difference.what}: {difference.how}"
                if not difference.is_harmless:
                    self._require_repeatable(trial, runs[number], old)
                    raise _finding(text, run, self._stages.interpreted[number])
                self._note(text, once_for=run.suspect)
            old = new
        return is_exact

    def _outcome(self, trial: Trial, run: _Run) -> Outcome:
        try:
            return trial.run(run.function)
        except (Error, MemoryError):
            raise
        except Exception as error:
            reason = f"undefined behaviour: the interpreter fails with {error!r}"
            return Outcome((), "", RunError(reason))

    def _require_repeatable(self, trial: Trial, run: _Run, first: Outcome) -> None:
        again: Difference | None = compare(first, trial.run(run.function), trial.inputs, False)
        if again:
            raise RunError(
                f"the passes cannot be checked, since {again.what} differs between two runs of "
                f"the same IR: {again.how}"
            )

    @contextmanager
    def _warning_if_slow(self, run: _Run, seconds_before: float) -> Iterator[None]:
        least, factor = _PATIENCE
        text = f"after {run.suspect} the program takes far longer, and may never end"
        timer = threading.Timer(max(least, factor * seconds_before), self._note, [text])
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def _note(self, text: str, once_for: str | None = None) -> None:
        if (once_for or text) not in self._said:
            self._said.add(once_for or text)
            print(f"note: {text}", file=sys.stderr)


def _interpret(stage: Stage, leaves: Leaves) -> tuple[Any, ...]:
    return stage.entry.call(leaves, _native.TO_HOST)


def _naming(steps: Sequence[Step]) -> str:
    labels = [f"'{step.label}'" for step in steps]
    return f"pass {' or '.join(labels)}"


@on_large_stack
def _finding(text: str, run: _Run, before: Stage) -> InternalError:
    error = InternalError(text)
    if run.authors:
        passes = [step.pass_ for step in run.authors]
        reproducers.attach(error, before.module, passes, purpose="see what it does")
    return error
