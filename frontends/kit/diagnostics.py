"""Reporting several errors from one run."""

from types import TracebackType
from typing import Self

from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

MAX_ERRORS = 20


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
