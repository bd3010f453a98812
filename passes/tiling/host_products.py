"""A tiled product on the host, in the manner of Goto and van de Geijn (2008).

A thread takes a tile of points, and keeps their totals in memory of its own. For each round of
terms it packs the tile's right values into *panels* a few vectors wide, which stay in the
second-level cache. For each few rows it then packs the left values, which stay in the first, and
runs down each panel with the totals of that block of points in registers.

Unlike theirs, tiles are not cut along the terms, so any fold stays in order, and the number of
threads changes no result. Points beyond the matrix compute on leftovers, and are dropped.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Attribute

from gpuopt.dialects import llvmx, par
from gpuopt.dialects.builder import Builder, Value, Variables
from gpuopt.dialects.types import i64
from gpuopt.passes.cpu.chunks import pieces, temporary
from gpuopt.passes.cpu.spread_nests import on_threads
from gpuopt.passes.tiling.grids import digits, total, with_rows
from gpuopt.passes.tiling.products import Product
from gpuopt.passes.utils.sequential import independent

_TILES_PER_THREAD = 4
_PADDING = 16
"""Between packed rows, which would otherwise compete for a few places in the cache."""


@dataclass(frozen=True)
class Blocking:
    rows: int
    lanes: int
    """These two give the block that is kept in registers."""
    depth: int
    height: int
    width: int
    """These two are the most for a tile."""


def run_in_tiles(b: Builder, product: Product, blocking: Blocking) -> None:
    """The matrix must have a point."""
    *batch, rows, columns = with_rows(b, product.grid.lengths(b))
    wanted = b.ceil_div(b.emit(par.ThreadsOp()) * _TILES_PER_THREAD, total(b, batch))

    def cut(length: Value, most: int, pieces: Value, grain: int) -> tuple[Value, Value]:
        size = b.ceil_div(length, b.max(b.ceil_div(length, most), pieces) * grain) * grain
        return size, b.ceil_div(length, size)

    # Each cut across the rows packs the right values once more, and each other cut the left ones.
    tallest = b.ceil_div(rows, max(blocking.height // 4, 1))
    width, across = cut(columns, blocking.width, b.ceil_div(wanted, tallest), blocking.lanes)
    height, down = cut(
        rows, blocking.height, b.min(b.ceil_div(wanted, across), tallest), blocking.rows
    )
    counts = [*batch, down, across]
    with on_threads(b, total(b, counts)) as number, ExitStack() as stack:

        def room(types: Sequence[Attribute], length: Value) -> Variables:
            return Variables(
                [stack.enter_context(temporary(b, length, t, zeroed=True)) for t in types]
            )

        *outer, y, x = digits(number, counts)
        top, start = y * height, x * width
        extent = b.min(rows - top, height), b.min(columns - start, width)

        def position(row: Value, column: Value) -> list[Value]:
            return [*outer, top + row, start + column][-len(product.grid.loops) :]

        _Tile(b, product, blocking, position, extent, (height, width), room).work()


class _Tile:
    def __init__(
        self,
        b: Builder,
        product: Product,
        blocking: Blocking,
        position: Callable[[Value, Value], list[Value]],
        extent: tuple[Value, Value],
        padded: tuple[Value, Value],
        room: Callable[[Sequence[Attribute], Value], Variables],
    ):
        self.b, self.product, self.blocking, self.position = b, product, blocking, position
        (self.rows, self.columns), (height, self.width) = extent, padded
        self.pitch = blocking.depth + _PADDING
        self.totals = room(product.fold.result_types, height * self.width)
        self.held = room([value.type for value in product.held], height * self.width)
        self.left = room(
            [value.type for value in product.left], b.index(blocking.rows * self.pitch)
        )
        self.right = room([value.type for value in product.right], self.width * blocking.depth)

    def work(self) -> None:
        b, product, blocking = self.b, self.product, self.blocking
        with b.for_(0, self.rows) as row, independent(b, 0, self.columns) as column:
            at = row * self.width + column
            self.totals[at], self.held[at] = product.begin(b, self.position(row, column))
        first, terms = product.terms(b)
        with pieces(b, terms, blocking.depth) as (done, count):
            self._pack_right(first + done, count)
            with pieces(b, self.rows, blocking.rows) as (top, height):
                self._pack_left(top, height, first + done, count)
                with b.for_(0, self.columns, blocking.lanes) as start:
                    self._block(top, start, first + done, count)
        with b.for_(0, self.rows) as row, independent(b, 0, self.columns) as column:
            product.finish(b, self.position(row, column), self.totals[row * self.width + column])

    def _pack_left(self, top: Value, height: Value, first: Value, count: Value) -> None:
        b, product = self.b, self.product

        def pack(row: Value, k: Value) -> None:
            position = self.position(top + row, b.index(0))
            self.left[row * self.pitch + k] = product.stage(b, product.left, position, first + k)

        if product.lies_along_terms(product.left):
            with b.for_(0, height) as row, independent(b, 0, count) as k:
                pack(row, k)
        else:
            with b.for_(0, count) as k, b.for_(0, height) as row:
                pack(row, k)

    def _pack_right(self, first: Value, count: Value) -> None:
        b, product, lanes = self.b, self.product, self.blocking.lanes

        def pack(start: Value, lane: Value, k: Value) -> None:
            position, at = self.position(b.index(0), start + lane), self._in_panel(start, lane, k)
            self.right[at] = product.stage(b, product.right, position, first + k)

        if product.lies_along_terms(product.right):
            with b.for_(0, self.columns) as column, b.for_(0, count) as k:
                pack(column - column % lanes, column % lanes, k)
        elif product.right:
            with (
                b.for_(0, count) as k,
                pieces(b, self.columns, lanes) as (start, width),
                independent(b, 0, width) as lane,
            ):
                pack(start, lane, k)

    def _in_panel(self, start: Value, lane: Value, k: Value) -> Value:
        return start * self.blocking.depth + k * self.blocking.lanes + lane

    def _block(self, top: Value, start: Value, first: Value, count: Value) -> None:
        b, rows, fields = self.b, range(self.blocking.rows), len(self.totals.fields)
        with independent(b, 0, self.blocking.lanes) as lane:
            places = [(top + row) * self.width + start + lane for row in rows]
            held = [self.held[at] for at in places]

            def by_row(values: Sequence[Value]) -> list[Sequence[Value]]:
                return [values[row * fields : (row + 1) * fields] for row in rows]

            def step(k: Value, *totals: Value) -> list[Value]:
                right, results = self.right[self._in_panel(start, lane, k)], []
                for row, own in enumerate(by_row(totals)):
                    given = [*self.left[k + row * self.pitch], *right, *held[row]]
                    results += self.product.step(b, first + k, own, given)
                return results

            before = [value for at in places for value in self.totals[at]]
            for at, after in zip(places, by_row(b.accumulate(count, before, step)), strict=True):
                self.totals[at] = after
        assert b.previous is not None
        b.previous.attributes[llvmx.LANES] = IntegerAttr(self.blocking.lanes, i64)
