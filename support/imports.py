"""The files that a program imports. A front end reads them here, so that the cache sees them."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_recorder: ContextVar[dict[str, bytes] | None] = ContextVar("imports", default=None)


@contextmanager
def record_imports() -> Iterator[dict[str, bytes]]:
    """Gather the content of each file that is imported in the block, by its path."""
    files: dict[str, bytes] = {}
    token = _recorder.set(files)
    try:
        yield files
    finally:
        _recorder.reset(token)


def read_import(path: str) -> bytes:
    with open(path, "rb") as file:
        data = file.read()
    if (files := _recorder.get()) is not None:
        files[path] = data
    return data
