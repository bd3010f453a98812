"""The errors that a user can cause, each of which prints as a finished message."""

from collections.abc import Sequence
from typing import Self

from gpuopt.support.source import Position, excerpt


class Error(Exception):
    """Prints as `file:line:column: error: message`, then the source line and a caret."""

    severity = "error"

    def __init__(self, message: str, position: Position | None = None) -> None:
        super().__init__(message, position)
        self.message = message
        self.position = position
        self.excerpt = ""
        self.others: Sequence[Error] = ()
        """Further errors found in the same run, printed after this one."""

    def with_others(self) -> "list[Error]":
        return [self, *self.others]

    def quoting(self, file: str, text: str) -> Self:
        """Show the offending line, if this error lies in `file`, whose content is `text`."""
        for error in self.with_others():
            if error.position and error.position.file == file:
                error.excerpt = excerpt(text, error.position)
        return self

    def __str__(self) -> str:
        place = f"{self.position}: " if self.position else ""
        parts = [f"{place}{self.severity}: {self.message}", self.excerpt, *map(str, self.others)]
        return "\n".join(filter(None, parts))


class CompileError(Error):
    """The program is not valid, or exceeds a limit."""


class InputError(Error):
    """An argument does not fit its parameter."""


class RunError(Error):
    """The program faulted while it ran."""


class DeviceError(Error):
    """A device is missing or has failed."""


class InternalError(Error):
    """A front end, a pass or a target has failed, through no fault of the program."""

    reproducer: str | None = None
    """The path of a file with the IR that it was given, and the command that fails on that."""
    advice = ""

    def __str__(self) -> str:
        return super().__str__() + (f"\nnote: {self.advice}" if self.advice else "")
