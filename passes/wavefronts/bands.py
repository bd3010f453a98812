"""A horizontal wavefront as bands of rows, each in two rounds of independent tiles.

If points that share an element are at most `reach` columns apart, a tile can run several rows
without its neighbours, as long as it gives up `reach` columns on either side in each. The second
round fills the triangles that this leaves between the tiles, and the one round the edges.

    AAAAAAAABBBBBBBB
    3AAAAAA44BBBBBB3
    33AAAA4444BBBB33

This is split tiling. Unlike overlapping tiles it computes no point twice, which a store might show.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Operand, Value
from gpuopt.passes.analysis.loops import is_heavy
from gpuopt.passes.cpu.chunks import chunks
from gpuopt.passes.utils.sequential import independent
from gpuopt.passes.wavefronts.waves import beside

_HOST_ROWS, _DEVICE_ROWS = 64, 32
_NARROWEST, _NARROWEST_HEAVY, _WIDEST = 2048, 16, 16384
"""On the host. The rows before should still be in the cache."""
_MOST_ITEMS = 512


@dataclass(frozen=True)
class _Round:
    b: Builder
    top: Value
    bottom: Value
    tiles: Value
    columns: Value
    is_second: Value
    reach: Value

    @contextmanager
    def rows_of(self, tile: Value) -> Iterator[tuple[Value, Value, Value]]:
        """Each row, and where the tile starts and stops in it. Column -1 is the last."""
        b = self.b
        left, right = (number * self.columns // self.tiles for number in (tile, tile + 1))
        right = b.select(self.is_second, left, right)
        slope = b.select(self.is_second, -self.reach, self.reach)
        with b.for_(self.top, self.bottom) as row:
            inset = (row - self.top) * slope
            yield row, left + inset, right - inset


@contextmanager
def _rounds(
    b: Builder, op: par.WavefrontOp, reach: Value, height: int, width: Operand
) -> Iterator[_Round]:
    """A lone tile needs no triangles. With a long reach, the bands come down to single rows."""
    rows, columns = b.values(op.operands)
    tiles = b.ceil_div(b.max(columns, 0), width)
    reach = b.select(tiles > 1, reach, 0)
    narrowest = b.max(columns, 0) // b.max(tiles, 1)
    height_ = b.select(
        reach > 0, b.min(narrowest // b.max(reach * 2, 1) + 1, height), b.max(rows, 1)
    )
    with b.for_(0, b.select(tiles > 0, rows, 0), height_) as top:
        bottom = top + b.min(height_, rows - top)
        with b.for_(0, b.select((reach > 0) & (bottom - top > 1), b.index(2), 1)) as number:
            yield _Round(b, top, bottom, tiles, columns, number.eq(1), reach)


def host_bands(b: Builder, op: par.WavefrontOp, reach: Value) -> None:
    columns = b.value(op.columns)
    share = b.min(b.ceil_div(b.max(columns, 0), b.emit(par.ThreadsOp())), _WIDEST)
    narrowest = _NARROWEST_HEAVY if is_heavy(op.body) else _NARROWEST
    height, width = op.tile.get_values() if op.tile else (_HOST_ROWS, b.max(share, narrowest))
    with (
        _rounds(b, op, reach, int(height), width) as round_,
        chunks(b, round_.tiles, b.index(1)) as (tile, _, _),
        round_.rows_of(tile) as (row, start, stop),
        b.for_(b.select(start < 0, b.index(0), 1), 2) as side,
    ):
        is_wrapped = side.eq(0)
        first = b.select(is_wrapped, start + columns, b.max(start, 0))
        with independent(b, first, b.select(is_wrapped, columns, stop)) as column:
            b.inline(op.body, row, column)


def device_bands(b: Builder, op: par.WavefrontOp, reach: Value, threads: int) -> None:
    """An item takes one point of each row."""
    height, width = map(int, op.tile.get_values()) if op.tile else (_DEVICE_ROWS, _MOST_ITEMS)
    width = min(width, threads, _MOST_ITEMS)
    with _rounds(b, op, reach, height, width) as round_:
        base = round_.reach * 2 * (round_.bottom - round_.top - 1)
        with (
            beside(b, op),
            b.groups([round_.tiles], [b.select(round_.is_second, base, width)]) as (
                (tile,),
                (item,),
            ),
            round_.rows_of(tile) as (row, start, stop),
        ):
            with b.if_((column := start + item) < stop):
                b.inline(op.body, row, b.select(column < 0, column + round_.columns, column))
            b.barrier()
