"""How a command ends: with a status, and with a message in place of a traceback."""

import os
import sys
import warnings
from collections.abc import Callable
from typing import NoReturn

from gpuopt.support.errors import Error
from gpuopt.tools.start import end_on_signals


def run_command(command: Callable[[], int]) -> NoReturn:
    """Exit with the status that `command` returns, or with 1 and a message if it fails."""
    end_on_signals()
    warnings.formatwarning = _format_warning
    try:
        status = command()
        sys.stdout.flush()
    except Error as error:
        _fail(error)
    except OSError as error:
        file = f"{error.filename}: " if error.filename else ""
        _fail(Error(f"{file}{error.strerror or error}"))
    except MemoryError:
        _fail(Error("out of memory"))
    sys.exit(status)


def _format_warning(
    message: Warning | str, category: type, filename: str, lineno: int, line: str | None = None
) -> str:
    """A plug-in may name a line of the program. Where Python code warned is of no use."""
    is_in_program = os.path.isfile(filename) and not filename.endswith(".py")
    return (f"{filename}:{lineno}: " if is_in_program else "") + f"warning: {message}\n"


def _fail(error: Error) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try once more as it exits, and report that too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    print(error, file=sys.stderr)
    sys.exit(1)
