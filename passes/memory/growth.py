"""Adding to ragged arrays and replacing their rows, in amortised constant time an element.

Nothing is ever moved aside. A new row goes to the end of its level's buffer, and so does a row that
outgrows its room, which doubles. When the buffers have grown fourfold, the rows are packed again.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from xdsl.ir import Attribute

from gpuopt.dialects import place
from gpuopt.dialects.builder import Builder, Memory, Value
from gpuopt.dialects.place import Access
from gpuopt.dialects.types import index
from gpuopt.passes.memory.views import (
    ENTRY,
    LENGTH,
    ROOM,
    START,
    Dense,
    Ragged,
    View,
    extent,
    from_parts,
    levels,
    set_entry,
    with_rows,
)


class Appender:
    """A ragged array in buffers that grow: a table for each level of rows, then the elements."""

    def __init__(self, b: Builder, buffers: Sequence[Value]):
        self.b, self.buffers = b, buffers

    @staticmethod
    def empty(b: Builder, rank: int, element: Attribute) -> Appender:
        return Appender(b, [b.alloc(0, type_) for type_ in [*[index] * (rank - 1), element]])

    @staticmethod
    def resume(b: Builder, owned: View) -> Appender:
        """Go on with an array whose buffers may have room to spare."""
        appender = Appender(b, [level.parts()[0] for level in levels(owned)])
        for number, level in enumerate(levels(owned)):
            appender._resize(number, level.length)
        return appender

    def append(self, item: Value | View, path: Sequence[Value] = ()) -> None:
        """At the end of the row that `path` leads to."""
        b, level = self.b, len(path)
        if not path:
            self._put(0, self._grow(0, b.index(1)), item)
            return
        row = self._locate(path)
        start, length, room = (self._read(level - 1, row, field) for field in (START, LENGTH, ROOM))

        def relocate() -> list[Value]:
            doubled = length * 2 + 2
            return [self._relocate(level, start, length, doubled), doubled]

        start, room = b.if_else(length < room, lambda: [start, room], relocate)
        set_entry(self._memory(level - 1), row, start, length + 1, room)
        self._put(level, start + length, item)

    def extend(self, more: View) -> None:
        with self.b.for_(0, more.length) as i:
            self.append(more.at(self.b, i))

    def replace(self, item: Value | View, path: Sequence[Value]) -> None:
        self._put(len(path) - 1, self._locate(path), item)

    def make_room(self, row: Value, room: Value) -> None:
        """The table is only read if there is enough, so that a device keeps its copy."""
        table = self.b.acquire(self.buffers[0], Access.READ)
        with self.b.if_(table[row * ENTRY + ROOM] < room):
            start, length = (self._read(0, row, field) for field in (START, LENGTH))
            set_entry(self._memory(0), row, self._relocate(1, start, length, room), length, room)

    def finish(self, level: int = 0) -> View:
        buffer, count = self.buffers[level], self._count(level)
        if level == len(self.buffers) - 1:
            return Dense(buffer, self.b.index(0), [count])
        return with_rows(self.b, buffer, count, self.finish(level + 1))

    def tidied(self, limit: Value) -> View:
        """Like `finish`, but without the garbage if the array has grown beyond `limit`."""
        b, view = self.b, self.finish()
        assert isinstance(view, Ragged)
        kept = Ragged(view.table, view.first, view.length, limit, view.inner)
        parts = b.if_else(extent(view) > limit, lambda: packed(b, view).parts(), kept.parts)
        return from_parts(len(self.buffers), parts, ragged=True)

    def _put(self, level: int, position: Value, item: Value | View) -> None:
        b = self.b
        if isinstance(item, Value):
            self._memory(level)[position] = item
            return
        start = self._grow(level + 1, item.length)
        with b.for_(0, item.length) as i:
            self._put(level + 1, start + i, item.at(b, i))
        set_entry(self._memory(level), position, start, item.length, item.length)

    def _relocate(self, level: int, start: Value, length: Value, room: Value) -> Value:
        new, unit = self._grow(level, room), self._unit(level)
        memory = self._memory(level)
        with self.b.for_(0, length * unit) as i:
            memory[new * unit + i] = memory[start * unit + i]
        return new

    def _locate(self, path: Sequence[Value]) -> Value:
        """The position, in its level's buffer, of what the path leads to."""
        position = path[0]
        for level, step in enumerate(path[1:]):
            position = self._read(level, position, START) + step
        return position

    def _read(self, level: int, row: Value, field: int) -> Value:
        return self._memory(level)[row * ENTRY + field]

    def _memory(self, level: int) -> Memory:
        return self.b.acquire(self.buffers[level], Access.READWRITE)

    def _unit(self, level: int) -> int:
        return 1 if level == len(self.buffers) - 1 else ENTRY

    def _count(self, level: int) -> Value:
        return self.b.emit(place.LengthOp(self.buffers[level].ssa)) // self._unit(level)

    def _resize(self, level: int, count: Value) -> None:
        self.b.insert(place.ResizeOp(self.buffers[level].ssa, (count * self._unit(level)).ssa))

    def _grow(self, level: int, more: Value) -> Value:
        old = self._count(level)
        self._resize(level, old + more)
        return old


def reserve(b: Builder, owned: Ragged, room: Value) -> Ragged:
    """The same rows, each with that much room, which does not count as garbage."""
    appender = Appender.resume(b, owned)
    with b.for_(0, owned.length) as row:
        appender.make_room(row, room)
    view = appender.finish()
    assert isinstance(view, Ragged)
    return replace(view, limit=b.max(owned.limit, owned.length * (room + 1) * 4))


def packed(b: Builder, view: Ragged) -> View:
    """A copy whose rows lie end to end."""
    inner = levels(view)
    copy = Appender.empty(b, len(inner), place.element_of(inner[-1].parts()[0].ssa))
    copy.extend(view)
    return copy.finish()


def dense(b: Builder, view: View, complaint: str) -> Dense:
    """The same array as a rectangle. If it is none, fault with the complaint."""
    if isinstance(view, Dense):
        return view
    *tables, elements = levels(packed(b, view))
    assert isinstance(elements, Dense)
    widths = [table.width(b, complaint) for table in tables]
    return Dense(elements.buffer, elements.offset, [view.length, *widths])
