"""Reporting several errors from one run, and the wording of those that every language has."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Self

from gpuopt.support.errors import CompileError
from gpuopt.support.limits import MAX_NESTING
from gpuopt.support.source import Position
from gpuopt.support.spelling import counted

MAX_ERRORS = 20


class Reported(Exception):
    """Ends the check of something that depends on an error which is already noted."""


class Diagnostics:
    """Gathers the errors of a stage, and raises them as one, in source order, when it ends.

    The stage is a `with` block. A `CompileError` that is raised in it ends it early, and joins the
    others.
    """

    def __init__(self) -> None:
        self._errors: list[CompileError] = []

    def error(self, message: str, position: Position | None) -> None:
        """Note an error and go on, unless there are already more than anyone would read."""
        error = CompileError(message, position)
        if len(self._errors) + 1 >= MAX_ERRORS:
            raise error
        self._errors.append(error)

    @contextmanager
    def recovering(self) -> Iterator[None]:
        """An error in the `with` block is noted, and the stage goes on after the block."""
        try:
            yield
        except CompileError as error:
            self.error(error.message, error.position)
        except Reported:
            pass

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        raised: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if isinstance(raised, CompileError):
            self._errors.append(raised)
        elif raised is not None:
            return
        if self._errors:
            first, *others = sorted(self._errors, key=lambda error: error.position or ("", 0, 0))
            first.others = [*first.others, *others]
            raise first from None


def too_deep(position: Position | None, subject: str = "this") -> CompileError:
    message = f"{subject} is nested deeper than the limit of {MAX_NESTING} levels"
    return CompileError(message, position)


def wrong_count(callee: str, wanted: int, given: int, position: Position) -> CompileError:
    return CompileError(f"{callee} takes {counted(wanted, 'argument')}, not {given}", position)
