"""The readers of `text.open`."""

import codecs
import math
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from xdsl.ir import Operation

from gpuopt.dialects import text
from gpuopt.dialects.types import bit_width, f32, i8, is_float
from gpuopt.interpreter.buffers import Buffer
from gpuopt.interpreter.faults import fault
from gpuopt.interpreter.numbers import rounded_to_odd, scalar

_INTEGER = re.compile(rb"[-+]?\d+")
_FLOAT = re.compile(rb"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)", re.IGNORECASE)


class Reader(Buffer):
    """As a buffer, it has no elements."""

    def __init__(self, op: Operation, path: bytes, files: ExitStack):
        super().__init__(i8, [])
        self._path = path.decode(errors="replace")
        if b"\0" in path:
            raise fault(op, "a path cannot hold a zero")
        with self._reading(op):
            # A regular file is read at once, so that any number of readers can be alive.
            if os.path.isfile(path):
                self._rest = _words([Path(os.fsdecode(path)).read_bytes()])
            else:
                self._rest = _words(files.enter_context(open(path, "rb")))  # noqa: SIM115

    @contextmanager
    def _reading(self, op: Operation) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise fault(op, f"cannot read '{self._path}': {error.strerror}") from None

    def read(self, op: text.ReadOp) -> Any:
        type_, bits = op.number.type, bit_width(op.number.type)
        name = f"{'f' if is_float(type_) else 'u' if op.unsigned else 'i'}{bits}"
        with self._reading(op):
            line, word = next(self._rest, (0, b""))
        if not word:
            raise fault(op, f"expected a number of type {name}, but '{self._path}' has ended")
        where = f"'{_quoted(word)}' on line {line} of '{self._path}'"
        form = _FLOAT if is_float(type_) else _INTEGER
        if len(word) > text.LONGEST_WORD or not form.fullmatch(word):
            raise fault(op, f"{where} is not a number of type {name}")
        if is_float(type_):
            number = _single(word) if type_ == f32 else np.float64(float(word))
            fits = not math.isinf(number) or b"i" in word.lower()
        else:
            low = 0 if op.unsigned else -(2 ** (bits - 1))
            number, fits = scalar(int(word), type_), low <= int(word) < low + 2**bits
        if not fits:
            raise fault(op, f"{where} does not fit {name}")
        return number


def _words(pieces: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each with the number of its line."""
    for number, line in enumerate(chain.from_iterable(map(bytes.splitlines, pieces)), 1):
        for word in line.removeprefix(codecs.BOM_UTF8 * (number == 1)).split():
            yield number, word


def _single(word: bytes) -> Any:
    nearest = float(word)
    is_exact = not (math.isfinite(nearest) and nearest)
    return np.float32(nearest if is_exact else rounded_to_odd(Decimal(word.decode())))


def _quoted(word: bytes) -> str:
    shown = (chr(c) if 0x20 < c < 0x7F else f"\\x{c:02x}" for c in word[: text.LONGEST_QUOTE])
    return "".join(shown) + "..." * (len(word) > text.LONGEST_QUOTE)
