"""Saving a build's files: all of them, or none."""

import os
import re
import stat
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from gpuopt.files import is_stream
from gpuopt.support.errors import Error
from gpuopt.targets.standalone.c_interface import MARK
from gpuopt.tools.outputs import writing_output


class Output(NamedTuple):
    path: str
    content: bytes
    is_runnable: bool = False


def library_name(path: str) -> str:
    """That of `out/libsums.so.1` is `sums`."""
    stem = re.sub(r"\.(a|so(\.[0-9]+)*)$", "", os.path.basename(path))
    return stem.removeprefix("lib") or stem or "library"


def header_paths(library: str) -> list[str]:
    return [
        os.path.join(os.path.dirname(library), library_name(library) + s) for s in (".h", ".hpp")
    ]


def require_replaceable(path: str, headers: Sequence[str], sources: Iterable[str]) -> None:
    """No source is lost, and no header that the user did not name and gpu-build did not write."""
    if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
        problem = "it is a folder" if os.path.isdir(path) else "there is no such folder"
        raise Error(f"cannot write '{path}': {problem}")
    if headers and (is_stream(path) or path.endswith((".h", ".hpp"))):
        raise Error(f"'{path}' cannot be a library, with headers beside it; name a .so or a .a")
    for source in sources:
        with suppress(OSError):
            if os.path.samefile(path, source):
                raise Error(f"'{path}' is a source of the program; name another output")
    for header in headers:
        with suppress(FileNotFoundError), open(header, "rb") as file:
            if file.read(len(MARK)) != MARK.encode():
                raise Error(
                    f"'{header}' was not written by gpu-build; move it, or rename the library"
                )


def save(outputs: Iterable[Output]) -> None:
    """Each takes its place only once all have been written."""
    with ExitStack() as stack:
        for path, content, is_runnable in outputs:
            file = stack.enter_context(writing_output(path))
            file.write(content)
            file.flush()
            if is_runnable and stat.S_ISREG(mode := os.fstat(file.fileno()).st_mode):
                os.fchmod(file.fileno(), stat.S_IMODE(mode) | (mode & 0o444) >> 2)
