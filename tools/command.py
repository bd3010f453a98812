"""What all commands share: some options, how they end, and how they write files."""

import argparse
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO, Literal, NoReturn

from gpuopt.files import draft_beside, writing
from gpuopt.support.errors import Error
from gpuopt.support.insertions import Insertion
from gpuopt.tools.leftovers import removed_on_signal
from gpuopt.tools.start import end_on_signals


def add_preprocessor_options(options: argparse._ActionsContainer) -> None:
    for flag, name, value, purpose in (
        ("-D", "defines", "NAME[=VALUE]", "define a macro for the C preprocessor"),
        ("-I", "include_dirs", "DIR", "look for included files in this folder too"),
    ):
        options.add_argument(
            flag, dest=name, metavar=value, action="append", default=[], help=purpose
        )


def add_pass_options(options: argparse._ActionsContainer, load: Callable[[str], object]) -> None:
    """`load` is called on each plug-in's file at once, since other options may use its names."""
    purpose = "use the passes, front ends, targets and dialects of this Python file"
    options.add_argument("--load", metavar="FILE.py", type=load, help=purpose)
    for side in ("before", "after"):
        options.add_argument(
            f"--{side}",
            dest="insertions",
            metavar="PASS=NEW",
            type=partial(_insertion, side),
            action="append",
            default=[],
            help=f"run the passes NEW just {side} PASS, in the pipeline",
        )


def _insertion(side: Literal["before", "after"], word: str) -> Insertion:
    anchor, _, passes = (part.strip() for part in word.partition("="))
    if not anchor or not passes:
        raise argparse.ArgumentTypeError(f"expected PASS=NEW, as in fuse=my-pass, not '{word}'")
    return Insertion(side, anchor, (passes,))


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


@contextmanager
def open_output(path: str | None) -> Iterator[BinaryIO]:
    """Standard output for None or "-", else a file that keeps its content if the block fails."""
    if path is None or path == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        return
    with writing_output(path) as file:
        yield file


@contextmanager
def writing_output(path: str) -> Iterator[BinaryIO]:
    """The file keeps its content, and no draft is left, if the block fails or Ctrl-C ends it."""
    draft = draft_beside(os.path.realpath(path))
    with removed_on_signal(draft), writing(path, draft) as file:
        yield file
