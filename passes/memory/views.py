"""How arrays lie in buffers. A view exists only while compiling: its parts are SSA values.

A rectangular array is `Dense`. One whose rows may differ in length is `Ragged`: the rows lie in an
array of lower rank, beside a table of where each is.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add, mul
from typing import TypeAlias

from xdsl.ir import Attribute

from gpuopt.dialects import place
from gpuopt.dialects.builder import Builder, Memory, Value
from gpuopt.dialects.place import Access
from gpuopt.dialects.types import index

_MOST_ELEMENTS = 2**62
_LEAST_LIMIT = 256

ENTRY = 3
START, LENGTH, ROOM = range(ENTRY)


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

    def ragged(self, b: Builder) -> View:
        if len(self.shape) == 1:
            return self
        rows, width, *rest = self.shape
        table = b.alloc(rows * ENTRY, index)
        entries = b.acquire(table, Access.WRITE)
        with b.for_(0, rows) as i:
            set_entry(entries, i, i * width, width, width)
        inner = Dense(self.buffer, self.offset, (rows * width, *rest))
        return with_rows(b, table, rows, inner.ragged(b))

    def own(self, b: Builder) -> Dense:
        own = place.OwnOp(self.buffer.ssa, self.offset.ssa, size(b, self.shape).ssa)
        return Dense(b.emit(own), b.index(0), self.shape)

    def store(self, b: Builder, i: Value, element: Value) -> None:
        b.acquire(self.buffer, Access.READWRITE)[self.offset + i] = element

    def append(self, b: Builder, element: Value) -> Dense:
        b.insert(place.ResizeOp(self.buffer.ssa, (self.offset + self.length + 1).ssa))
        self.store(b, self.length, element)
        return Dense(self.buffer, self.offset, [self.length + 1])

    def extend(self, b: Builder, more: Dense) -> Dense:
        end = self.offset + self.length
        b.insert(place.ResizeOp(self.buffer.ssa, (end + more.length).ssa))
        more.copy_to(b, b.acquire(self.buffer, Access.READWRITE), end)
        return Dense(self.buffer, self.offset, [self.length + more.length])

    def copy_to(self, b: Builder, target: Memory, start: Value) -> None:
        with b.parallel_for(size(b, self.shape)) as i:
            target[start + i] = b.acquire(self.buffer, Access.READ)[self.offset + i]


@dataclass(frozen=True)
class Ragged:
    """Entries of a table from `first` on. Each says where in `inner` its row starts, how long it is
    and how long it may grow there. What lies between the rows is garbage.
    """

    table: Value
    first: Value
    length: Value
    limit: Value
    """How large the buffers may grow before the garbage is worth clearing away."""
    inner: View

    def parts(self) -> list[Value]:
        return [self.table, self.first, self.length, self.limit, *self.inner.parts()]

    def at(self, b: Builder, i: Value) -> View:
        table, entry = b.acquire(self.table, Access.READ), (self.first + i) * ENTRY
        return self.inner.slice(b, table[entry + START], table[entry + LENGTH])

    def slice(self, b: Builder, start: Value, length: Value) -> Ragged:
        return replace(self, first=self.first + start, length=length)

    def width(self, b: Builder, complaint: str) -> Value:
        """The common length of the rows. If they have none, fault with the complaint."""
        (first,) = b.if_else(
            self.length.eq(0), lambda: [self.length], lambda: [self.at(b, b.index(0)).length]
        )
        with b.for_(1, self.length) as i:
            length = self.at(b, i).length
            message = f"{complaint}: it is ragged, with rows of length {{0}} and {{1}}"
            b.check(length.eq(first), message, first, length)
        return first

    def ragged(self, b: Builder) -> Ragged:
        return self

    def overwrite(self, b: Builder, i: Value, row: Dense) -> None:
        """Replace a row of scalars by one for which it has room."""
        assert isinstance(self.inner, Dense)
        table, entry = b.acquire(self.table, Access.READWRITE), (self.first + i) * ENTRY
        table[entry + LENGTH] = row.length
        start = self.inner.offset + table[entry + START]
        row.copy_to(b, b.acquire(self.inner.buffer, Access.READWRITE), start)

    def own(self, b: Builder) -> Ragged:
        table = Dense(self.table, self.first * ENTRY, [self.length * ENTRY]).own(b)
        return replace(self, table=table.buffer, first=table.offset, inner=self.inner.own(b))


View: TypeAlias = Dense | Ragged


def with_rows(b: Builder, table: Value, length: Value, inner: View) -> Ragged:
    """A new array. Pushing once onto each row triples its size, which must not get it tidied."""
    return Ragged(table, b.index(0), length, (length + extent(inner)) * 4 + _LEAST_LIMIT, inner)


def set_entry(table: Memory, row: Value, start: Value, length: Value, room: Value) -> None:
    entry = row * ENTRY
    table[entry + START], table[entry + LENGTH], table[entry + ROOM] = start, length, room


def levels(view: View) -> list[View]:
    return [view, *levels(view.inner)] if isinstance(view, Ragged) else [view]


def extent(view: View) -> Value:
    """How many rows and elements it has at all levels, garbage included."""
    return reduce(add, (level.length for level in levels(view)))


def part_types(rank: int, element: Attribute, *, ragged: bool) -> list[Attribute]:
    if ragged and rank > 1:
        return [place.BufferType(index), *[index] * 3, *part_types(rank - 1, element, ragged=True)]
    return [place.BufferType(element), index, *[index] * rank]


def from_parts(rank: int, parts: Sequence[Value], *, ragged: bool) -> View:
    if ragged and rank > 1:
        table, first, length, limit, *rest = parts
        return Ragged(table, first, length, limit, from_parts(rank - 1, rest, ragged=True))
    return Dense(parts[0], parts[1], parts[2:])


def size(b: Builder, shape: Sequence[Value]) -> Value:
    return reduce(mul, shape, b.index(1))


def allocate(
    b: Builder, shape: Sequence[Value], element: Attribute, *, zeroed: bool = False
) -> Dense:
    count = shape[0]
    for factor in shape[1:]:
        fits = count <= b.index(_MOST_ELEMENTS) // b.max(factor, 1)
        b.check(fits, "out of memory for an array of {0} by {1} elements", count, factor)
        count = count * factor
    return Dense(b.alloc(count, element, zeroed=zeroed), b.index(0), shape, whole=True)
