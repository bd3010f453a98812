"""The files that a program imports. A front end reads them here, so that the cache sees them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from gpuopt.support.limits import MAX_SOURCE_BYTES

ABSENT = b"\xffabsent"
"""Stands for the content of a file that was sought in vain, and would change the program."""

_recorder: ContextVar[dict[str, bytes] | None] = ContextVar("imports", default=None)


@contextmanager
def record_imports(known: Iterable[tuple[str, bytes]] = ()) -> Iterator[dict[str, bytes]]:
    """Gather the content of each file that is imported in the block, by its path.

    Those that are `known` are not read again.
    """
    files = dict(known)
    token = _recorder.set(files)
    try:
        yield files
    finally:
        _recorder.reset(token)


def read_import(path: str) -> bytes:
    return _recorded(path, _read)


def find_import(candidates: Iterable[str]) -> tuple[str, bytes] | None:
    """The first of the files that exists, with its content."""
    contents = ((path, _recorded(path, content_or_absent)) for path in candidates)
    return next(((path, data) for path, data in contents if data != ABSENT), None)


def content_or_absent(path: str) -> bytes:
    try:
        return _read(path)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return ABSENT


def _recorded(path: str, read: Callable[[str], bytes]) -> bytes:
    if (files := _recorder.get()) is None:
        return read(path)
    if path not in files:
        files[path] = read(path)
    return files[path]


def _read(path: str) -> bytes:
    """No more than it takes to tell that it is too large."""
    with open(path, "rb") as file:
        return file.read(MAX_SOURCE_BYTES + 1)
