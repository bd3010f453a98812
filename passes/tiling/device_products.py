"""The kernel of a tiled product: a tile of points for each work-group, a block for each thread.

The group takes the terms `depth` at a time. It stages their left and right values in shared memory,
and for each term a thread reads a few of each into registers and steps all pairs of them. While it
does, the values for the next terms are already on their way into its registers. The two halves of
the shared memory are used in turn, so a round needs one barrier.

The last round stages the last `depth` terms, and skips those that are done, so the main loop has
nothing to test. Points beyond the matrix repeat its edge, and are dropped at the end.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import SSAValue

from gpuopt.dialects import simd
from gpuopt.dialects.builder import Builder, Operand, Value, Variables
from gpuopt.passes.gpu.kernels import Kernels, Thread, guarding
from gpuopt.passes.gpu.tree import shared_bytes
from gpuopt.passes.tiling.grids import digits, total, with_rows
from gpuopt.passes.tiling.products import Product
from gpuopt.passes.utils.sizes import power_within

_RUN = 4
"""How many values a thread reads from shared memory at once."""
_MOST_UNROLLED_WORK = 4096


class Side(NamedTuple):
    """The rows or the columns of a tile."""

    threads: int
    own: int
    """How many each thread has. They lie `threads` apart, so that results are stored coalesced."""

    @property
    def extent(self) -> int:
        return self.threads * self.own

    @property
    def run(self) -> int:
        return min(self.own, _RUN)

    @property
    def pitch(self) -> int:
        """Between terms in shared memory. The padding spreads one row's terms over the banks."""
        return self.extent + self.run * (self.extent > 1)


@dataclass(frozen=True)
class Tile:
    rows: Side
    columns: Side
    depth: int
    resident: int | None = None

    @property
    def threads(self) -> int:
        return self.rows.threads * self.columns.threads

    def shared_bytes(self, product: Product) -> int:
        sides = (product.left, self.rows), (product.right, self.columns)
        return sum(
            shared_bytes([value.type for value in values], 2 * self.depth * side.pitch)
            for values, side in sides
        )

    def counts(self, b: Builder, lengths: Sequence[Value]) -> list[Value]:
        """How many tiles there are along each loop."""
        *batch, rows, columns = lengths
        return [
            *batch,
            b.ceil_div(rows, self.rows.extent),
            b.ceil_div(columns, self.columns.extent),
        ]


def product_kernel(b: Builder, kernels: Kernels, product: Product, tile: Tile) -> None:
    """The matrix must have a point, and the fold a term."""
    lengths = with_rows(b, product.grid.lengths(b))
    counts, (first, terms) = tile.counts(b, lengths), product.terms(b)
    with kernels.launch(b, "product", total(b, counts), tile.threads, tile.resident) as t:
        _Block(t, product, tile, lengths, digits(t.group, counts)).work(first, terms)


class _Block:
    """One thread's points."""

    def __init__(
        self, t: Thread, product: Product, tile: Tile, lengths: list[Value], place: list[Value]
    ):
        b = self.b = t.b
        self.t, self.product, self.tile = t, product, tile
        self.batch, (self.height, self.width) = place[:-2], lengths[-2:]
        self.top = (place[-2] * tile.rows.extent).named("top")
        self.start = (place[-1] * tile.columns.extent).named("start")
        self.y, self.x = t.number // tile.columns.threads, t.number % tile.columns.threads
        points = tile.rows.own * tile.columns.own
        self.totals = b.scratches(product.fold.result_types, points).named("totals")
        self.held = b.scratches([value.type for value in product.held], points).named("held")
        self.left = _Panel(self, product.left, tile.rows, lambda k: self.position(k, 0))
        self.right = _Panel(self, product.right, tile.columns, lambda k: self.position(0, k))

    def position(self, row: Operand, column: Operand) -> list[Value]:
        """In the nest, of the point that is nearest to this one of the tile."""
        b, loops = self.b, len(self.product.grid.loops)
        inside = b.min(self.top + row, self.height - 1), b.min(self.start + column, self.width - 1)
        return [*self.batch, *inside][-loops:]

    @contextmanager
    def _each_point(self) -> Iterator[tuple[Value, Value, Value]]:
        b, rows, columns = self.b, self.tile.rows.own, self.tile.columns.own
        with b.for_(0, rows, unroll=True) as r, b.for_(0, columns, unroll=True) as c:
            yield r, c, r * columns + c

    def _in_tile(self, r: Value, c: Value) -> tuple[Value, Value]:
        return self.y + r * self.tile.rows.threads, self.x + c * self.tile.columns.threads

    def work(self, first: Value, terms: Value) -> None:
        b, depth, panels = self.b, self.tile.depth, (self.left, self.right)
        with self._each_point() as (r, c, own):
            position = self.position(*self._in_tile(r, c))
            self.totals[own], self.held[own] = self.product.begin(b, position)
        rounds = ((terms - 1) // depth).named("rounds")
        last = b.max(terms - depth, 0).named("last")

        def share(half: Value) -> None:
            for panel in panels:
                panel.park(half)
            self.t.barrier()

        for panel in panels:
            panel.fetch(lambda k: first + b.min(k, terms - 1))
        share(b.index(0))
        with b.for_(0, rounds) as number:
            next_ = first + b.min((number + 1) * depth, last)
            for panel in panels:
                panel.fetch(lambda k: next_ + k)
            together = self._unrolled()
            with b.for_(0, depth, together) as k, b.for_(0, together, unroll=True) as ahead:
                self._step(number & 1, k + ahead, first + number * depth + k + ahead)
            share((number + 1) & 1)
        with b.for_(rounds * depth - last, terms - last) as k:
            self._step(rounds & 1, k, first + last + k)
        with guarding(b, self.product.grid.root.body), self._each_point() as (r, c, own):
            row, column = self._in_tile(r, c)
            with b.if_((self.top + row < self.height) & (self.start + column < self.width)):
                position = [*self.batch, self.top + row, self.start + column]
                self.product.finish(b, position[-len(self.product.grid.loops) :], self.totals[own])

    def _unrolled(self) -> int:
        work = self.product.work * self.tile.rows.own * self.tile.columns.own
        return min(power_within(_MOST_UNROLLED_WORK // work), self.tile.depth, 16)

    def _step(self, half: Value, k: Value, term: Value) -> None:
        left, right = self.left.read(half, k, self.y), self.right.read(half, k, self.x)
        with self._each_point() as (r, c, own):
            given = [*left[r], *right[c], *self.held[own]]
            self.totals[own] = self.product.step(self.b, term, self.totals[own], given)


class _Panel:
    """One side's values for a round. In shared memory, each run of a thread's lies together."""

    def __init__(
        self,
        block: _Block,
        values: Sequence[SSAValue],
        side: Side,
        position: Callable[[Value], list[Value]],
    ):
        self.t, self.product, self.depth = block.t, block.product, block.tile.depth
        self.values, self.side, self.position = values, side, position
        b, self.types = self.t.b, [value.type for value in values]
        self.share = max(side.extent * self.depth // self.t.threads, 1)
        self.fetched = b.scratches(self.types, self.share).named("fetched")
        self.shared = b.scratches(self.types, 2 * self.depth * side.pitch, shared=True)
        self.along_terms = self.product.lies_along_terms(values)

    def _cell(self, number: Value) -> tuple[Value, Value]:
        """The term and the slot that this thread fills. Neighbours read neighbouring memory.

        If there are more threads than cells, several store the same value.
        """
        threads, extent = self.t.threads, self.side.extent
        inner, outer = (self.depth, extent) if self.along_terms else (extent, self.depth)
        if inner <= threads:
            fast, slow = self.t.number % inner, self.t.number // inner + number * (threads // inner)
        else:
            fast = self.t.number + number % (inner // threads) * threads
            slow = number // (inner // threads)
        slow = slow if inner * outer >= threads else slow % outer
        return (fast, slow) if self.along_terms else (slow, fast)

    def fetch(self, term_of: Callable[[Value], Value]) -> None:
        b, (threads, _), run = self.t.b, self.side, self.side.run
        if self.values:
            with b.for_(0, self.share, unroll=True) as number:
                k, slot = self._cell(number)
                own = slot // (threads * run) * run + slot % run
                position = self.position(slot // run % threads + own * threads)
                self.fetched[number] = self.product.stage(b, self.values, position, term_of(k))

    def park(self, half: Value) -> None:
        if self.values:
            with self.t.b.for_(0, self.share, unroll=True) as number:
                k, slot = self._cell(number)
                self.shared[(half * self.depth + k) * self.side.pitch + slot] = self.fetched[number]

    def read(self, half: Value, k: Value, thread: Value) -> Variables:
        """A thread's own values for one term."""
        b, side = self.t.b, self.side
        own = b.scratches(self.types, side.own)
        for source, target in zip(self.shared.fields, own.fields, strict=True):
            with b.for_(0, side.own, side.run, unroll=True) as first:
                slot = first * side.threads + thread * side.run
                at = (half * self.depth + k) * side.pitch + slot
                b.insert(simd.CopyOp(side.run, source.ssa, at.ssa, target.ssa, first.ssa))
        return own
