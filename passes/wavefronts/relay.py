"""Computing a tile that lies in local memory, as in a systolic array.

Each lane owns a few rows, and moves along them a block of points at a time, one step behind the
lane above. A block and its margins are in registers. Its left margin is the end of the block
before, and its top margin is what the lane above has just computed. Where there are warps that
comes by a shuffle, so that no step waits for memory; elsewhere, through the tile after a barrier.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import TypeAlias

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import par, simd, simt
from gpuopt.dialects.builder import Builder, Memory, Value
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import byte_width, i32
from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.gpu.kernels import guarded
from gpuopt.passes.gpu.tiles import VECTOR_BYTES
from gpuopt.passes.wavefronts.points import run_point
from gpuopt.passes.wavefronts.staging import RUN, Crew, Frame, Staged
from gpuopt.passes.wavefronts.stencils import Stencil


@dataclass(frozen=True)
class Shape:
    lanes: int
    rows: int
    columns: int
    """Of a block."""
    width: int
    """Of a tile."""

    @property
    def height(self) -> int:
        return self.lanes * self.rows


Point: TypeAlias = tuple[Value, Value]
_Place: TypeAlias = tuple[SSAValue, SSAValue]


class Relay:
    def __init__(
        self,
        crew: Crew,
        op: par.WavefrontOp,
        shape: Shape,
        tiles: Mapping[Stencil, Staged],
        corner: Point,
        *,
        shuffles: bool,
    ):
        self.b, self.crew, self.op, self.shape, self.tiles = crew.b, crew, op, shape, tiles
        self.corner, self.lane, self.row = corner, crew.item, crew.item * shape.rows
        self.written = [stencil for stencil in tiles if stencil.stores]
        reach = max((stencil.margins.top for stencil in self.written), default=0)
        self.shuffles = shuffles and shape.lanes == simt.WARP and reach <= shape.rows
        frames = {s: Frame.around(s, shape.rows, shape.columns) for s in tiles}
        self.blocks = {s: Staged(self.b.scratch(f.element, f.size), f) for s, f in frames.items()}
        self.batons = {
            stencil: self.b.scratch(stencil.element, stencil.margins.top * shape.columns)
            for stencil in self.written
            if self.shuffles and stencil.margins.top
        }
        """The last rows of the block that this lane has just computed."""

    def run(self) -> None:
        b, shape, lane = self.b, self.shape, self.lane
        lanes = b.ceil_div(self.crew.height, shape.rows).to(i32)
        blocks = b.ceil_div(self.crew.width, shape.columns).to(i32)
        own_blocks = b.select(lane < lanes, blocks, 0)
        with b.if_(lane < shape.lanes):
            self._prepare()
        runners = b.if_(lane < shape.lanes) if self.shuffles else nullcontext()
        with runners, b.for_(0, lanes + blocks - 1) as step:
            self._take_batons()
            with b.if_(b.in_range(block := step.to(i32) - lane, own_blocks)):
                self._step(block * shape.columns)
            if not self.shuffles:
                b.barrier()
            elif any(stencil.margins.bottom for stencil in self.written):
                b.insert(simt.SyncWarpOp())

    def _prepare(self) -> None:
        start = self.b.constant(0, i32)
        for stencil in self.written:
            frame = self.blocks[stencil].frame
            self._fetch(stencil, (self.row, start), frame.rows, range(frame.columns.start, 0))
        for stencil, baton in self.batons.items():
            with self._top_margin(stencil) as (number, _, _):
                baton[number] = 0
        if self.shuffles:
            self._fetch_block(start)

    def _step(self, column: Value) -> None:
        b, shape = self.b, self.shape
        if not self.shuffles:
            self._fetch_block(column)
        guarded(b, self.op.body, lambda: self._compute(column), [])
        for stencil, baton in self.batons.items():
            block, frame = self.blocks[stencil]
            with self._top_margin(stencil) as (number, row, at):
                baton[number] = block[frame.position(b, row + shape.rows, at)]
        for stencil in self.written:
            self._put_away(stencil, column)
        if self.shuffles:
            self._fetch_block(b.min(column + shape.columns, shape.width - shape.columns))

    def _take_batons(self) -> None:
        """The first lane keeps the tile's own margin, which all have fetched."""
        b = self.b
        for stencil, baton in self.batons.items():
            block, frame = self.blocks[stencil]
            with self._top_margin(stencil) as (number, row, at):
                up = simt.ShuffleOp(simt.Shuffle.UP, baton[number].ssa, b.constant(1, i32).ssa)
                position = frame.position(b, row, at)
                block[position] = b.select(self.lane.eq(0), block[position], b.emit(up))

    @contextmanager
    def _top_margin(self, stencil: Stencil) -> Iterator[tuple[Value, Value, Value]]:
        columns = self.shape.columns
        with _each(self.b, range(-stencil.margins.top, 0), range(columns)) as (row, column):
            yield (row + stencil.margins.top) * columns + column, row, column

    def _fetch_block(self, column: Value) -> None:
        """All that the block at this column needs, but for what the one before it leaves."""
        corner = self.row, column
        for stencil, (_, frame) in self.blocks.items():
            if stencil not in self.written:
                self._fetch(stencil, corner, frame.rows, frame.columns)
                continue
            above = (self.b.constant(0, i32), column) if self.shuffles else corner
            self._fetch(stencil, above, range(frame.rows.start, 0), range(self.shape.columns))
            if stencil.needs_old:
                self._fetch(stencil, corner, range(frame.rows.stop), range(frame.columns.stop))

    def _fetch(self, stencil: Stencil, corner: Point, rows: range, columns: range) -> None:
        if rows and columns:
            with self._runs(stencil, corner, rows, columns) as (count, in_tile, in_block):
                self.b.insert(simd.CopyOp(count, *in_tile, *in_block))

    def _put_away(self, stencil: Stencil, column: Value) -> None:
        """Store the block, and make its last columns the left margin of the next."""
        b, shape, (block, frame) = self.b, self.shape, self.blocks[stencil]
        own = range(shape.rows), range(shape.columns)
        with self._runs(stencil, (self.row, column), *own) as (count, in_tile, in_block):
            b.insert(simd.CopyOp(count, *in_block, *in_tile))
        with _each(b, frame.rows, range(-stencil.margins.left, 0)) as (row, at):
            block[frame.position(b, row, at)] = block[frame.position(b, row, at + shape.columns)]

    @contextmanager
    def _runs(
        self, stencil: Stencil, corner: Point, rows: range, columns: range
    ) -> Iterator[tuple[int, _Place, _Place]]:
        """Each run of these elements of a block: its length, and its two places."""
        b, tile, block = self.b, self.tiles[stencil], self.blocks[stencil]
        count = min(RUN, VECTOR_BYTES // byte_width(stencil.element)) if stencil.across.terms else 1
        with _each(b, rows, columns[::count]) as (row, at):
            in_tile = tile.frame.position(b, b.index(corner[0]) + row, b.index(corner[1]) + at)
            in_block = block.frame.position(b, row, at)
            yield count, (tile.memory.ssa, in_tile.ssa), (block.memory.ssa, in_block.ssa)

    def _compute(self, first_column: Value) -> list[Value]:
        """Points beyond the tile's edge are computed too if that is harmless, and never stored."""
        b, crew, (top, left) = self.b, self.crew, self.corner
        with _each(b, range(self.shape.rows), range(self.shape.columns)) as (i, j):
            row, column = self.row + i.to(i32), first_column + j.to(i32)
            places: dict[Operation, tuple[Memory, Value]] = {
                access: (block, frame.position(b, i + down, j + across))
                for stencil, (block, frame) in self.blocks.items()
                for access, (down, across) in stencil.offsets.items()
            }
            others = (op for op in nested_ops(self.op) if op not in places)
            is_harmless = all(isinstance(op, scf.IfOp) or is_speculatable(op) for op in others)
            with nullcontext() if is_harmless else b.if_(crew.is_point(row, column)):
                run_point(b, self.op, top + b.index(row), left + b.index(column), places)
        return []


@contextmanager
def _each(b: Builder, rows: range, columns: range) -> Iterator[tuple[Value, Value]]:
    with (
        b.for_(rows.start, rows.stop, rows.step, unroll=True) as row,
        b.for_(columns.start, columns.stop, columns.step, unroll=True) as column,
    ):
        yield row, column
