"""A tile of a stencil's array in local memory, and the copying of it in and out."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import Attribute

from gpuopt.dialects.builder import Builder, Memory, Operand, Value
from gpuopt.dialects.types import byte_width
from gpuopt.passes.gpu.tiles import VECTOR_BYTES
from gpuopt.passes.wavefronts.stencils import Region, Stencil

RUN = 4
"""Rows of local memory move in runs of so many elements, which are aligned."""


def whole_runs(count: int) -> int:
    return -(-count // RUN) * RUN


@dataclass(frozen=True)
class Frame:
    """Room for a stencil's elements at `height` by `width` points, and for its margins.

    If the stencil does not move down, or across, one row or column serves all the points.
    """

    rows: range
    columns: range
    element: Attribute

    @staticmethod
    def around(stencil: Stencil, height: int, width: int) -> Frame:
        top, left, bottom, right = stencil.margins
        rows = range(-top, height + bottom) if stencil.down else range(1)
        columns = range(-whole_runs(left), width + whole_runs(right))
        return Frame(rows, columns if stencil.across else range(1), stencil.element)

    @property
    def size(self) -> int:
        return len(self.rows) * len(self.columns)

    @property
    def bytes(self) -> int:
        return -(-self.size * byte_width(self.element) // VECTOR_BYTES) * VECTOR_BYTES

    def position(self, b: Builder, row: Operand, column: Operand) -> Value:
        pitch = len(self.columns)
        down = (b.index(row) - self.rows.start) * pitch if len(self.rows) > 1 else b.index(0)
        return down + (b.index(column) - self.columns.start if pitch > 1 else 0)


class Staged(NamedTuple):
    """Where a stencil's elements are held, and how they lie there."""

    memory: Memory
    frame: Frame


class Part(NamedTuple):
    rows: range
    columns: range
    is_there: bool
    """Whether the elements of the tile's points are sure to exist."""


@dataclass(frozen=True)
class Crew:
    """The items of a group, as they copy for a tile that has `height` by `width` points."""

    b: Builder
    item: Value
    items: int
    height: Value
    width: Value

    def fetch(self, copies: Sequence[tuple[Region, Staged, Part]]) -> None:
        """All the loads come before all the stores, so that they are in flight together."""
        for put_down in [self._pick_up(*copy) for copy in copies]:
            put_down()

    def _pick_up(self, source: Region, target: Staged, part: Part) -> Callable[[], None]:
        b, element = self.b, target.frame.element
        held = b.scratch(element, self._turns(part))
        with self._share(source, part) as (turn, row, column, position):
            held[turn] = b.constant(0, element)
            exists = self.is_point(row, column) if part.is_there else None
            with b.if_(b.in_range(position, source.length) if exists is None else exists):
                held[turn] = source.memory[position]

        def put_down() -> None:
            with self._share(source, part) as (turn, row, column, _):
                target.memory[target.frame.position(b, row, column)] = held[turn]

        return put_down

    def write_back(self, source: Staged, target: Region, part: Part) -> None:
        with self._share(target, part) as (_, row, column, position):
            value = source.memory[source.frame.position(self.b, row, column)]
            exists = self.b.in_range(position, target.length)
            is_point = self.is_point(row, column)
            with self.b.if_(is_point if part.is_there else is_point & exists):
                target.memory[position] = value

    def is_point(self, row: Value, column: Value) -> Value:
        return (row < self.height) & (column < self.width)

    def _turns(self, part: Part) -> int:
        return -(-len(part.rows) // (self.items // len(part.columns)))

    @contextmanager
    def _share(self, array: Region, part: Part) -> Iterator[tuple[Value, Value, Value, Value]]:
        """An unrolled loop over this item's elements, in which neighbours take neighbours."""
        b, across = self.b, len(part.columns)
        at_once = min(self.items // across, len(part.rows))
        top, column = self.item // across + part.rows.start, self.item % across + part.columns.start
        first = array.corner + top * array.down + column * array.across
        with b.for_(0, self._turns(part), unroll=True) as turn:
            row = top + turn * at_once
            with b.if_((self.item < at_once * across) & (row < part.rows.stop)):
                yield turn, row, column, first + turn * at_once * array.down
