"""Files that show a fault of the compiler again: IR, with the command to run on it.

Such a file is a lit test as it stands, which fails until the fault is mended.
"""

import inspect
import linecache
import os
import shlex
import tempfile
import traceback
from collections.abc import Iterator, Sequence
from io import StringIO

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.target import Target

from gpuopt import plugin_files, registry
from gpuopt.support.errors import InternalError
from gpuopt.support.source import Position


def crash(title: str, author: object, cause: BaseException) -> InternalError:
    """The error for an exception, at the last line of its author's own file that was running."""
    frames = traceback.extract_tb(cause.__traceback__)
    file = _file_of(author)
    *_, frame = [frame for frame in frames if frame.filename == file] or frames
    position = Position(frame.filename, frame.lineno or 1, (frame.colno or 0) + 1)
    reason = ": ".join(filter(None, [type(cause).__name__, str(cause).strip()]))
    error = InternalError(f"internal error in {title}: {reason}", position)
    return error.quoting(frame.filename, "".join(linecache.getlines(frame.filename)))


def attach(
    error: InternalError,
    module: ModuleOp,
    failing: Sequence[ModulePass] | Target,
    cause: BaseException | None = None,
    purpose: str = "reproduce it",
) -> None:
    """Write `module`, on which `failing` gave `error`, to a new file that the error names."""
    flags = shlex.join(_flags(failing))
    name = failing.name if isinstance(failing, Target) else failing[0].name
    text = StringIO()
    text.write(f"// RUN: gpu-opt %s {flags.replace('%', '%%')}\n//\n")
    stack = traceback.format_tb(cause.__traceback__) if cause else []
    for line in "".join([*stack, error.message]).splitlines():
        # No text of the program may pass for a directive to lit.
        text.write(f"// {line.replace('RUN:', 'RUN :')}\n")
    text.write("\n")
    registry.find_target("mlir{print_debuginfo=true}").emit(registry.new_context(), module, text)
    try:
        descriptor, path = tempfile.mkstemp(".mlir", f"gpuopt-{_plain(name)}-")
        with open(descriptor, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text.getvalue())
    except OSError as failure:
        error.advice = f"no reproducer could be written: {failure.strerror}"
    else:
        error.reproducer = path
        error.advice = f"to {purpose}, run: gpu-opt {shlex.quote(path)} {flags}"


def _flags(failing: Sequence[ModulePass] | Target) -> Iterator[str]:
    passes = () if isinstance(failing, Target) else failing
    given_as_objects = (p for p in passes if p.name not in registry.multiverse().all_passes)
    files = [*plugin_files.loaded(), *filter(os.path.isfile, map(_file_of, given_as_objects))]
    for file in dict.fromkeys(files):
        yield from ("--load", file)
    yield from ("-p", ",".join(str(pass_.spec()) for pass_ in passes))
    if isinstance(failing, Target):
        yield from ("-t", str(failing.spec()))


def _file_of(author: object) -> str:
    try:
        return inspect.getfile(type(author))
    except (TypeError, OSError):
        return ""


def _plain(name: str) -> str:
    return "".join(c if c.isalnum() else "-" for c in name[:40])
