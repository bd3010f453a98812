"""An antidiagonal wavefront as waves of rectangular tiles, which threads share."""

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.passes.cpu.chunks import chunks
from gpuopt.passes.wavefronts.waves import antidiagonals

_NARROWEST = 256
_FEWEST_POINTS = 1 << 14
"""A tile of fewer would not repay handing it to a thread."""
_TILES_PER_THREAD = 2
_ROWS_PER_COLUMN = 16
"""Threads idle in the first and last waves, so there are many more rows of tiles than columns."""


def host_tiles(b: Builder, op: par.WavefrontOp) -> None:
    """Within a tile, points run row by row, as the memory lies."""
    rows, columns = b.values(op.operands)
    height, width = map(b.index, op.tile.get_values()) if op.tile else _shape(b, rows, columns)
    down, across = b.ceil_div(b.max(rows, 0), height), b.ceil_div(b.max(columns, 0), width)
    with antidiagonals(b, down, across) as wave, chunks(b, wave.count, b.index(1)) as (tile, _, _):
        row, column = wave.point(tile)
        top, left = row * height, column * width
        bottom, right = top + b.min(height, rows - top), left + b.min(width, columns - left)
        with b.for_(top, bottom) as r, b.for_(left, right) as c:
            b.inline(op.body, r, c)


def _shape(b: Builder, rows: Value, columns: Value) -> tuple[Value, Value]:
    """Tiles are wide, since the processor prefetches only along a row."""
    across = b.emit(par.ThreadsOp()) * _TILES_PER_THREAD
    width = b.max(b.ceil_div(b.max(columns, 0), across), _NARROWEST)
    lowest = b.ceil_div(_FEWEST_POINTS, b.max(b.min(width, columns), 1))
    return b.max(b.max(rows, 0) // (across * _ROWS_PER_COLUMN), lowest), width
