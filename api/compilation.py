"""One module on its way from a front end, through passes, to a target.

All that goes wrong on the way names its author. What is no mistake in the program, but a fault of
a front end, a pass or a target, becomes an `InternalError` with a reproducer.
"""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.exceptions import ShrinkException
from xdsl.utils.frontend import Frontend
from xdsl.utils.target import Target

from gpuopt import driver, reproducers
from gpuopt.frontends.mlir import MLIRFrontend, verify
from gpuopt.schedule import Step
from gpuopt.support.errors import CompileError, Error, InternalError
from gpuopt.support.remarks import collect_remarks
from gpuopt.support.stack import stop_if_abandoned


class Observer:
    """Is told of each pass. It may read the module, but not change it."""

    def before(self, step: Step, module: ModuleOp) -> None:
        pass

    def after(self, step: Step, module: ModuleOp, seconds: float) -> None:
        pass


class Compilation:
    def __init__(
        self, ctx: Context, frontend: Frontend, data: bytes, file: str, verify: bool | None = None
    ) -> None:
        """Unless `verify` says otherwise, only the work of plug-ins and users is verified."""
        self.ctx, self.frontend, self.file = ctx, frontend, file
        self.observers: list[Observer] = []
        self.done: list[Step] = []
        self._data, self._verify = data, verify
        author = f"front end '{frontend.name}'"
        try:
            self.module = driver.parse(ctx, frontend, data, file)
        except _NOT_INTERNAL:
            raise
        except (Exception, SystemExit) as cause:
            raise reproducers.crash(author, frontend, cause) from cause
        wanted = self._verifies(frontend) and not isinstance(frontend, MLIRFrontend)
        if wanted and (flaw := _flaw_in(self.module)):
            raise _invalid(author, flaw) from flaw

    def run(self, steps: Iterable[Step]) -> None:
        for step in steps:
            stop_if_abandoned()
            for observer in self.observers:
                observer.before(step, self.module)
            start = time.perf_counter()
            with self._blaming(step):
                driver.apply_pass(self.ctx, step.pass_, self.module)
            seconds = time.perf_counter() - start
            if self._verifies(step.pass_, step.inserted) and (flaw := _flaw_in(self.module)):
                raise self._reproduce(step, _invalid(_title(step), flaw)) from flaw
            self.done.append(step)
            for observer in self.observers:
                observer.after(step, self.module, seconds)

    def render(self, target: Target) -> bytes:
        with self.emitting(target):
            return driver.render(self.ctx, target, self.module)

    @contextmanager
    def emitting(self, target: Target) -> Iterator[None]:
        """Around work on the module that is `target`'s."""
        stop_if_abandoned()
        with self._blaming(target):
            yield

    def _verifies(self, author: object, inserted: bool = False) -> bool:
        if self._verify is not None:
            return self._verify
        return inserted or is_foreign(author)

    @contextmanager
    def _blaming(self, culprit: Step | Target) -> Iterator[None]:
        try:
            yield
        except InternalError as error:
            raise self._reproduce(culprit, error) from error.__cause__
        except _NOT_INTERNAL:
            raise
        except (Exception, SystemExit) as cause:
            author = culprit.pass_ if isinstance(culprit, Step) else culprit
            crash = reproducers.crash(_title(culprit), author, cause)
            raise self._reproduce(culprit, crash, cause) from cause

    def _reproduce(
        self, culprit: Step | Target, error: InternalError, cause: BaseException | None = None
    ) -> InternalError:
        """Passes work in place, so the IR that the culprit was given has to be made again.

        That may show that an earlier pass, which nobody had verified, is the one to blame.
        """
        with suppress(Exception, SystemExit), collect_remarks():
            module = self._replay(self.done)
            if self._verify is None and _flaw_in(module):
                if flaw := _flaw_in(self._replay(())):
                    return _invalid(f"front end '{self.frontend.name}'", flaw)
                count, flaw = self._first_invalid()
                culprit, module = self.done[count], self._replay(self.done[:count])
                error, cause = _invalid(_title(culprit), flaw), None
            failing = [culprit.pass_] if isinstance(culprit, Step) else culprit
            reproducers.attach(error, module, failing, cause)
        return error

    def _replay(self, steps: Sequence[Step]) -> ModuleOp:
        module = driver.parse(self.ctx, self.frontend, self._data, self.file)
        for step in steps:
            step.pass_.apply(self.ctx, module)
        return module

    def _first_invalid(self) -> tuple[int, CompileError]:
        module = self._replay(())
        for count, step in enumerate(self.done):
            step.pass_.apply(self.ctx, module)
            if flaw := _flaw_in(module):
                return count, flaw
        raise AssertionError("the passes did not do the same again")


_NOT_INTERNAL = Error, MemoryError, ShrinkException


def is_foreign(author: object) -> bool:
    """Whether a front end or a pass is from outside this package."""
    return not type(author).__module__.startswith("gpuopt.")


def _title(culprit: Step | Target) -> str:
    return f"pass '{culprit.label}'" if isinstance(culprit, Step) else f"target '{culprit.name}'"


def _flaw_in(module: ModuleOp) -> CompileError | None:
    try:
        verify(module)
    except CompileError as error:
        return error
    return None


def _invalid(author: str, flaw: CompileError) -> InternalError:
    hint = "gpu-opt --disable-verify prints it"
    return InternalError(f"{author} left invalid IR ({hint}): {flaw.message}", flaw.position)
