"""How a split array lies in buffers, and how its elements get from rank to rank.

The rows of dense blocks have one shape on all ranks, even where a block is empty: the runtime sees
to that for arguments, and any other shape follows from values that all ranks share.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from gpuopt.dialects import place
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.place import Access
from gpuopt.dialects.types import index
from gpuopt.passes.memory.growth import packed
from gpuopt.passes.memory.views import (
    ENTRY,
    LENGTH,
    START,
    Dense,
    Ragged,
    View,
    allocate,
    set_entry,
    size,
    with_rows,
)
from gpuopt.passes.ranks.blocks import clamp, positions_of


@dataclass(frozen=True)
class Split:
    block: View
    start: Value
    length: Value
    """Of the whole array."""

    def parts(self) -> list[Value]:
        return [*self.block.parts(), self.start, self.length]


def gather(b: Builder, split: Split) -> View:
    zero = b.index(0)
    if isinstance(split.block, Ragged):
        return fetch(b, split, zero, split.length)
    return _collect(b, split.block, split.start, [zero, split.length, zero, zero])


def fetch(b: Builder, split: Split, start: Value, count: Value) -> View:
    if isinstance(split.block, Ragged):
        return _fetch_ragged(b, split.block, split, start, count)
    return _fetch_dense(b, split.block, split.start, start, count)


def total(b: Builder, counts: Dense) -> Dense:
    sums = counts.own(b)
    b.insert(place.AddUpOp(b.acquire(sums.buffer, Access.READWRITE).ssa, sums.length.ssa))
    return sums


def _collect(b: Builder, block: Dense, first: Value, wanted: Sequence[Value]) -> Dense:
    row = size(b, block.shape[1:])
    start, count, *ranges = unwrap(rows * row for rows in (first, block.length, *wanted))
    buffer = b.emit(place.CollectOp(block.buffer.ssa, block.offset.ssa, start, count, ranges))
    return Dense(buffer, b.index(0), [wanted[1] + wanted[3], *block.shape[1:]])


def _fetch_dense(b: Builder, block: Dense, first: Value, start: Value, count: Value) -> Dense:
    """What this rank has already is copied by a loop, so that it can stay on the device."""
    end = start + count
    low, high = (clamp(b, edge, start, end) for edge in (first, first + block.length))
    own = block.slice(b, clamp(b, low - first, 0, block.length), high - low)
    below, above = low - start, end - high
    others = _collect(b, block, first, [start, below, high, above])

    def joined() -> list[Value]:
        whole = allocate(b, [count, *block.shape[1:]], place.element_of(block.buffer.ssa))
        row, position = size(b, block.shape[1:]), b.index(0)
        for piece in (others.slice(b, b.index(0), below), own, others.slice(b, below, above)):
            piece.copy_to(b, b.acquire(whole.buffer, Access.READWRITE), position * row)
            position += piece.length
        return [whole.buffer, whole.offset]

    buffer, offset = b.cases(
        [
            (lambda: others.length.eq(0), lambda: [own.buffer, own.offset]),
            (lambda: own.length.eq(0), lambda: [others.buffer, others.offset]),
        ],
        joined,
    )
    return Dense(buffer, offset, [count, *block.shape[1:]])


def _fetch_ragged(b: Builder, block: Ragged, split: Split, start: Value, count: Value) -> Ragged:
    """Packed rows lie in a split array of lower rank. Their table says what to fetch of that."""
    rows = packed(b, block)
    assert isinstance(rows, Ragged)
    ((first, length),) = positions_of(b, [rows.inner.length])
    everywhere = _moved(b, Dense(rows.table, b.index(0), [rows.length, b.index(ENTRY)]), first)
    table = _fetch_dense(b, everywhere, split.start, start, count)

    def bounds() -> list[Value]:
        entries = b.acquire(table.buffer, Access.READ)
        last = table.offset + (count - 1) * ENTRY
        return [entries[table.offset + START], entries[last + START] + entries[last + LENGTH]]

    low, high = b.if_else(count > 0, bounds, lambda: [first, first])
    inner = fetch(b, Split(rows.inner, first, length), low, high - low)
    return with_rows(b, _moved(b, table, -low).buffer, count, inner)


def _moved(b: Builder, table: Dense, distance: Value) -> Dense:
    """A copy of a table, in which each row starts so much later."""
    moved = allocate(b, table.shape, index)
    old, new = b.acquire(table.buffer, Access.READ), b.acquire(moved.buffer, Access.WRITE)
    with b.for_(0, table.length) as i:
        start, length = (old[table.offset + i * ENTRY + field] for field in (START, LENGTH))
        set_entry(new, i, start + distance, length, length)
    return moved
