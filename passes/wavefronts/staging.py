"""A tile of a stencil's array in local memory, and the copying of it in and out."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import Attribute

from gpuopt.dialects.builder import Builder, Memory, Operand, Value
from gpuopt.dialects.types import byte_width, i32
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
        rows = range(-top, height + bottom) if stencil.down.terms else range(1)
        columns = range(-whole_runs(left), width + whole_runs(right))
        return Frame(rows, columns if stencil.across.terms else range(1), stencil.element)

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
    """The items of a group, as they copy for a tile that has `height` by `width` points.

    Numbers within a tile are `i32`, which a GPU computes with at twice the speed.
    """

    b: Builder
    item: Value
    items: int
    height: Value
    width: Value

    def is_point(self, row: Value, column: Value) -> Value:
        return (row < self.height) & (column < self.width)

    def pick_up(self, source: Region, target: Staged, part: Part) -> Callable[[], None]:
        """Load now, and store when the result is called, so that many loads can be in flight."""
        b, share = self.b, _Share(self, part)
        held = b.scratch(target.frame.element, share.turns)
        with b.for_(0, share.turns, unroll=True) as turn:
            held[turn] = 0

        def load(turn: Value, position: Value) -> None:
            held[turn] = source.memory[position]

        def put_down() -> None:
            with b.for_(0, share.turns, unroll=True) as turn, b.if_(share.has(turn)):
                target.memory[target.frame.position(b, *share.element(turn))] = held[turn]

        share.visit(source, load, only_points=part.is_there)
        return put_down

    def write_back(self, source: Staged, target: Region, part: Part) -> None:
        share = _Share(self, part)

        def store(turn: Value, position: Value) -> None:
            own = source.frame.position(self.b, *share.element(turn))
            target.memory[position] = source.memory[own]

        share.visit(target, store, only_points=True)


class _Share:
    """An item's elements of a part: some of one column. Neighbouring items have neighbours."""

    def __init__(self, crew: Crew, part: Part):
        self.b, self.crew, self.part, across = crew.b, crew, part, len(part.columns)
        self.at_once = min(crew.items // across, len(part.rows))
        self.turns = -(-len(part.rows) // self.at_once)
        item = self.b.index(crew.item)
        self.top = (item // across + part.rows.start).to(i32)
        self.column = (item % across + part.columns.start).to(i32)
        self.takes_part = crew.item < self.at_once * across

    def element(self, turn: Value) -> tuple[Value, Value]:
        return self.top + turn.to(i32) * self.at_once, self.column

    def has(self, turn: Value) -> Value:
        return self.takes_part & (self.element(turn)[0] < self.part.rows.stop)

    def visit(
        self, array: Region, act: Callable[[Value, Value], None], *, only_points: bool
    ) -> None:
        """Act on each turn's position, if it is in the array. Most items need test only once."""
        b, first = self.b, array.from_(self.b.index(self.top), self.b.index(self.column)).corner

        def position(turn: Value) -> Value:
            return first + turn * self.at_once * array.down

        def is_wanted(turn: Value) -> Value:
            wanted = self.has(turn)
            if only_points:
                wanted &= self.crew.is_point(*self.element(turn))
            return (
                wanted if self.part.is_there else wanted & b.in_range(position(turn), array.length)
            )

        def each(*, testing: bool) -> None:
            with (
                b.for_(0, self.turns, unroll=True) as turn,
                b.if_(is_wanted(turn)) if testing else nullcontext(),
            ):
                act(turn, position(turn))

        if self.turns == 1:
            each(testing=True)
            return
        with b.if_(is_wanted(b.index(0)) & is_wanted(b.index(self.turns - 1))):
            each(testing=False)
        with b.else_():
            each(testing=True)
