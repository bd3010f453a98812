"""Reading a program's file, and writing a file all at once or not at all."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from gpuopt.support.errors import CompileError, Error


def read_program(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise CompileError(f"cannot read '{path}': {error.strerror}") from None


def draft_beside(path: str) -> str:
    return os.path.join(os.path.dirname(path), f".{os.urandom(8).hex()}.tmp")


@contextmanager
def replacing(path: str, draft: str | None = None) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` if, and when, the block succeeds."""
    draft = draft or draft_beside(path)
    try:
        with open(draft, "xb") as file:
            with suppress(OSError):
                os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode))
            yield file
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


@contextmanager
def writing(path: str, draft: str | None = None) -> Iterator[BinaryIO]:
    """An output that a user has named. A plain file keeps its content if the block fails."""
    try:
        real = os.path.realpath(path)
        with open(path, "ab") if is_stream(path) else replacing(real, draft) as file:
            yield file
    except OSError as error:
        raise Error(f"cannot write '{path}': {error.strerror or error}") from None


def is_stream(path: str) -> bool:
    """A device, a pipe, or a file that the shell has open: none of them may be replaced."""
    names_descriptor = path.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))
    return names_descriptor or (os.path.exists(path) and not os.path.isfile(path))


def stamp(path: str) -> tuple[int, ...] | None:
    """It changes when the file does."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns
