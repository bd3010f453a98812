"""From a function on source text to an xDSL `Frontend`."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.frontend import Frontend

from gpuopt.support.errors import CompileError
from gpuopt.support.limits import MAX_NESTING, MAX_SOURCE_BYTES
from gpuopt.support.text import decode

_FRAMES_PER_LEVEL = 200
"""A generous bound on the Python frames that any stage takes for one level of nesting."""


@dataclass(frozen=True)
class TextFrontend(Frontend, ABC):
    """A source language. A subclass has a `name` and `translate`; a dataclass may add options."""

    @abstractmethod
    def translate(self, text: str, file: str) -> ModuleOp:
        """The meaning of `text`, whose lines end in "\\n". A mistake is a `CompileError`."""

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        text = decode(input.read(MAX_SOURCE_BYTES + 1), input_name)
        try:
            with _recursion_limit(MAX_NESTING * _FRAMES_PER_LEVEL):
                return self.translate(text, input_name)
        except CompileError as error:
            error.quoting(input_name, text)
            raise


@contextmanager
def _recursion_limit(at_least: int) -> Iterator[None]:
    """`gpu-opt` and the Python API leave enough room already, but `xdsl-opt` does not."""
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(max(usual, at_least))
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)
