"""Buffers as a program sees them, and the parts of them that a task may touch."""

from __future__ import annotations

from dataclasses import dataclass, replace

from gpuopt.frontends.dfssl.types import Type
from gpuopt.frontends.dfssl.values import ONE, TRUE, Handle, Numeric, Staged


@dataclass(frozen=True)
class Span(Staged):
    """`length` elements from `start` on, all inside their buffer.

    Of each `stride` of them, only the first `columns` count.
    """

    writes: Numeric
    start: Numeric
    length: Numeric
    columns: Numeric = ONE
    stride: Numeric = ONE

    @property
    def is_tile(self) -> bool:
        return self.columns != self.stride


@dataclass(frozen=True)
class View(Staged):
    """A `Buffer`: `length` elements of a buffer of `place`, from `start` on."""

    handle: Handle
    start: Numeric
    length: Numeric
    spans: tuple[Span, ...] | None = None
    """What the running task has declared of the buffer. None if there is no need to."""

    def __str__(self) -> str:
        return f"a Buffer[{self.element}]"

    @property
    def element(self) -> Type:
        return self.handle.type.element

    @property
    def whole(self) -> Span:
        return Span(TRUE, self.start, self.length)

    def like(self, other: Staged) -> View:
        if not isinstance(other, View) or other.spans is None or self.spans == ():
            return self
        if not other.spans:
            return replace(self, spans=())
        spans = self.spans or (self.whole,)
        return replace(self, spans=spans + spans[-1:] * (len(other.spans) - len(spans)))


@dataclass(frozen=True)
class Array(Staged):
    """A NumPy array that the program has found outside. It is a buffer that cannot be written."""

    element: Type
    content: bytes

    def __str__(self) -> str:
        return f"a constant array of {self.element}"

    @property
    def count(self) -> int:
        return len(self.content) // self.element.scalar.size

    def sliced(self, part: slice) -> Array:
        size = self.element.scalar.size
        starts = range(0, len(self.content), size)[part]
        return Array(self.element, b"".join(self.content[k : k + size] for k in starts))
