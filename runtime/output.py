"""Writes what a program prints to `sys.stdout`, in order with what Python prints there."""

import codecs
import re
import sys
import threading
from typing import TextIO

_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


class Writer:
    """One call's output. The first bytes of a character wait here for the rest."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")

    def is_interactive(self) -> bool:
        """Whether somebody may be waiting for each line."""
        stream = sys.stdout
        is_terminal = hasattr(stream, "isatty") and stream.isatty()
        return bool(is_terminal or getattr(stream, "line_buffering", False))

    def write(self, data: bytes) -> None:
        write_text(self._decoder.decode(data))

    def flush(self) -> None:
        """Pass on all that has been written, so that what C prints next comes after it."""
        if hasattr(sys.stdout, "flush"):
            sys.stdout.flush()

    def finish(self) -> None:
        write_text(self._decoder.decode(b"", final=True))


class _ThreadWriter(threading.local, Writer):
    """A writer for each thread."""


_interpreted = _ThreadWriter()


def write_output(data: bytes) -> None:
    """Print for an interpreted program. The same thread calls `finish_output` when that ends."""
    _interpreted.write(data)


def finish_output() -> None:
    _interpreted.finish()


def flush_output() -> None:
    _interpreted.flush()


def write_text(text: str) -> None:
    """Write it as UTF-8, with each lone surrogate as the byte that it stands for."""
    stream: TextIO | None = sys.stdout
    if not text or stream is None:
        return
    if hasattr(stream, "buffer") and not _keeps_bytes(stream, text):
        stream.flush()
        stream.buffer.write(text.encode(errors="surrogateescape"))
        stream.buffer.flush()
    else:
        stream.write(text)


def _keeps_bytes(stream: TextIO, text: str) -> bool:
    """Whether the stream would encode `text` to the bytes that it came from."""
    if text.isascii():
        return True
    encoding = codecs.lookup(getattr(stream, "encoding", None) or "ascii").name
    return encoding == "utf-8" and not _ESCAPED_BYTE.search(text)
