"""How arrays lie in buffers. A view exists only while compiling: its parts are SSA values.

A rectangular array is `Dense`. One whose rows may differ in length is `Ragged`: the rows lie end to
end in an array of lower rank, beside a table of where each starts.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import mul
from typing import TypeAlias

from xdsl.ir import Attribute

from gpuopt.dialects import place
from gpuopt.dialects.builder import Builder, Memory, Value
from gpuopt.dialects.place import Access
from gpuopt.dialects.types import index

_MOST_ELEMENTS = 2**62


@dataclass(frozen=True)
class Dense:
    """Contiguous and row-major, from `offset` on."""

    buffer: Value
    offset: Value
    shape: Sequence[Value]
    whole: bool = False
    """Whether it is known to fill its buffer."""

    @property
    def length(self) -> Value:
        return self.shape[0]

    def parts(self) -> list[Value]:
        return [self.buffer, self.offset, *self.shape]

    def at(self, b: Builder, i: Value) -> Value | Dense:
        start = self.offset + i * size(b, self.shape[1:])
        if len(self.shape) == 1:
            return b.acquire(self.buffer, Access.READ)[start]
        return Dense(self.buffer, start, self.shape[1:])

    def slice(self, b: Builder, start: Value, length: Value) -> Dense:
        offset = self.offset + start * size(b, self.shape[1:])
        return Dense(self.buffer, offset, (length, *self.shape[1:]))

    def width(self, b: Builder, complaint: str) -> Value:
        return b.select(self.length.eq(0), 0, self.shape[1])

    def dense(self, b: Builder, complaint: str) -> Dense:
        return self

    def ragged(self, b: Builder) -> View:
        if len(self.shape) == 1:
            return self
        rows, width, *rest = self.shape
        starts = b.alloc(rows + 1, index)
        table = b.acquire(starts, Access.WRITE)
        with b.for_(0, rows + 1) as i:
            table[i] = i * width
        inner = Dense(self.buffer, self.offset, (rows * width, *rest))
        return Ragged(Dense(starts, b.index(0), (rows,)), inner.ragged(b))

    def own(self, b: Builder) -> Dense:
        own = place.OwnOp(self.buffer.ssa, self.offset.ssa, size(b, self.shape).ssa)
        return Dense(b.emit(own), b.index(0), self.shape)

    def store(self, b: Builder, i: Value, element: Value) -> None:
        b.acquire(self.buffer, Access.READWRITE)[self.offset + i] = element

    def append(self, b: Builder, element: Value) -> Dense:
        b.insert(place.ResizeOp(self.buffer.ssa, (self.offset + self.length + 1).ssa))
        self.store(b, self.length, element)
        return Dense(self.buffer, self.offset, [self.length + 1])

    def copy_to(self, b: Builder, target: Memory, start: Value) -> None:
        with b.parallel_for(size(b, self.shape)) as i:
            target[start + i] = b.acquire(self.buffer, Access.READ)[self.offset + i]


@dataclass(frozen=True)
class Ragged:
    """Row `i` is the part of `inner` from `starts[i]` up to `starts[i + 1]`."""

    starts: Dense
    inner: View

    @property
    def length(self) -> Value:
        return self.starts.length

    def parts(self) -> list[Value]:
        return [*self.starts.parts(), *self.inner.parts()]

    def start(self, b: Builder, i: Value) -> Value:
        return b.acquire(self.starts.buffer, Access.READ)[self.starts.offset + i]

    def at(self, b: Builder, i: Value) -> View:
        start = self.start(b, i)
        return self.inner.slice(b, start, self.start(b, i + 1) - start)

    def slice(self, b: Builder, start: Value, length: Value) -> Ragged:
        return Ragged(self.starts.slice(b, start, length), self.inner)

    def width(self, b: Builder, complaint: str) -> Value:
        """The common length of the rows. If they have none, fault with the complaint."""
        first = self.start(b, b.min(self.length, 1)) - self.start(b, b.index(0))
        with b.for_(1, self.length) as i:
            length = self.at(b, i).length
            message = f"{complaint}: it is ragged, with rows of length {{0}} and {{1}}"
            b.check(length.eq(first), message, first, length)
        return first

    def dense(self, b: Builder, complaint: str) -> Dense:
        width = self.width(b, complaint)
        rows = self.inner.slice(b, self.start(b, b.index(0)), self.length * width)
        flat = rows.dense(b, complaint)
        return Dense(flat.buffer, flat.offset, (self.length, width, *flat.shape[1:]))

    def ragged(self, b: Builder) -> Ragged:
        return self

    def own(self, b: Builder) -> Ragged:
        table = Dense(self.starts.buffer, self.starts.offset, [self.length + 1]).own(b)
        return Ragged(table.slice(b, b.index(0), self.length), self.inner.own(b))


View: TypeAlias = Dense | Ragged


def part_types(rank: int, element: Attribute, *, ragged: bool) -> list[Attribute]:
    if ragged and rank > 1:
        return [place.BufferType(index), index, index, *part_types(rank - 1, element, ragged=True)]
    return [place.BufferType(element), index, *[index] * rank]


def from_parts(rank: int, parts: Sequence[Value], *, ragged: bool) -> View:
    if ragged and rank > 1:
        starts = Dense(parts[0], parts[1], parts[2:3])
        return Ragged(starts, from_parts(rank - 1, parts[3:], ragged=True))
    return Dense(parts[0], parts[1], parts[2:])


def size(b: Builder, shape: Sequence[Value]) -> Value:
    return reduce(mul, shape, b.index(1))


def allocate(
    b: Builder, shape: Sequence[Value], element: Attribute, *, zeroed: bool = False
) -> Dense:
    count = shape[0]
    for extent in shape[1:]:
        fits = count <= b.index(_MOST_ELEMENTS) // b.max(extent, 1)
        b.check(fits, "out of memory for an array of {0} by {1} elements", count, extent)
        count = count * extent
    return Dense(b.alloc(count, element, zeroed=zeroed), b.index(0), shape, whole=True)


class Appender:
    """Builds a ragged array row by row, in buffers that grow."""

    def __init__(self, b: Builder, levels: Sequence[Value]):
        self.b = b
        self.levels = levels

    @staticmethod
    def empty(b: Builder, rank: int, element: Attribute) -> Appender:
        tables = [b.alloc(1, index, zeroed=True) for _ in range(rank - 1)]
        return Appender(b, [*tables, b.alloc(0, element)])

    @staticmethod
    def resume(b: Builder, owned: View) -> Appender:
        """Go on after the last row of an array, whose buffers may have room to spare."""
        levels, view = [], owned.ragged(b)
        count = view.length
        while isinstance(view, Ragged):
            levels.append(view.starts.buffer)
            b.insert(place.ResizeOp(levels[-1].ssa, (count + 1).ssa))
            count, view = view.start(b, count), view.inner
        b.insert(place.ResizeOp(view.buffer.ssa, count.ssa))
        return Appender(b, [*levels, view.buffer])

    def append(self, row: View, level: int = 0) -> None:
        b = self.b
        if isinstance(row, Dense) and len(row.shape) == 1:
            memory, start = self._grow(level + 1, row.length)
            row.copy_to(b, memory, start)
        else:
            with b.for_(0, row.length) as i:
                inner = row.at(b, i)
                assert not isinstance(inner, Value)
                self.append(inner, level + 1)
        end = self._count(level + 1)
        starts, position = self._grow(level, b.index(1))
        starts[position] = end

    def finish(self, level: int = 0) -> View:
        own = Dense(self.levels[level], self.b.index(0), (self._count(level),))
        return own if level == len(self.levels) - 1 else Ragged(own, self.finish(level + 1))

    def _count(self, level: int) -> Value:
        length = self.b.emit(place.LengthOp(self.levels[level].ssa))
        return length if level == len(self.levels) - 1 else length - 1

    def _grow(self, level: int, more: Value) -> tuple[Memory, Value]:
        buffer = self.levels[level]
        old = self.b.emit(place.LengthOp(buffer.ssa))
        self.b.insert(place.ResizeOp(buffer.ssa, (old + more).ssa))
        return self.b.acquire(buffer, Access.READWRITE), old
