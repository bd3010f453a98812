"""The files that a command writes, each all at once or not at all."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from gpuopt.files import draft_beside, writing
from gpuopt.tools.leftovers import removed_on_signal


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
