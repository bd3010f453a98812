"""What all commands share: some options, how they end, and how they write files."""

import argparse
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO, NoReturn

from gpuopt.files import replacing
from gpuopt.support.errors import Error


def add_preprocessor_options(options: argparse._ActionsContainer) -> None:
    for flag, name, value, purpose in (
        ("-D", "defines", "NAME[=VALUE]", "define a macro for the C preprocessor"),
        ("-I", "include_dirs", "DIR", "look for included files in this folder too"),
    ):
        options.add_argument(
            flag, dest=name, metavar=value, action="append", default=[], help=purpose
        )


def run_command(command: Callable[[], int]) -> NoReturn:
    """Exit with the status that `command` returns, or with 1 and a message if it fails."""
    # Python's handlers would wait for native code to return, and then print a traceback.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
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


def _fail(error: Error) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try once more as it exits, and report that too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    print(error, file=sys.stderr)
    sys.exit(1)


@contextmanager
def open_output(path: str | None) -> Iterator[BinaryIO]:
    """Standard output for None or "-", else a file that keeps its content if the block fails."""
    if path is None or path == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        return
    try:
        with open(path, "ab") if _is_stream(path) else replacing(os.path.realpath(path)) as file:
            yield file
    except OSError as error:
        raise Error(f"cannot write '{path}': {error.strerror or error}") from None


def _is_stream(path: str) -> bool:
    """A device, a pipe, or a file that the shell has open: none of them may be replaced."""
    names_descriptor = path.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return names_descriptor or (os.path.exists(path) and not os.path.isfile(path))
