"""The kernel of a tiled transpose: it fills a tile down the columns, and empties it along the rows.

A tile has a fixed number of cells, and the host gives it a shape to suit the matrix: square if that
can be, and else as flat or as narrow as the matrix is.
"""

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i32
from gpuopt.passes.gpu.kernels import Kernels, guarding
from gpuopt.passes.gpu.tree import shared_bytes
from gpuopt.passes.tiling.grids import digits, total
from gpuopt.passes.tiling.transposes import Transpose
from gpuopt.passes.utils.sizes import bits_for


def room_for(transpose: Transpose, cells: int) -> int:
    return shared_bytes(transpose.types, _padded(cells))


def _padded(cells: int) -> int:
    """Columns lie an odd distance apart, to avoid bank conflicts. Those of 2 cells take 3."""
    return cells * 3 // 2


def transpose_kernel(
    b: Builder, kernels: Kernels, transpose: Transpose, threads: int, cells: int
) -> None:
    """The matrix must have a point. `threads` and `cells` are powers of two."""
    *batch, rows, columns = transpose.grid.lengths(b)
    bits, each = cells.bit_length() - 1, cells // threads
    tallest = b.max(bits - bits_for(b, columns, bits), bits // 2)
    down = b.min(bits_for(b, rows, bits), tallest).named("down")
    height, width = b.index(1) << down, b.index(cells) >> down
    counts = [*batch, b.ceil_div(rows, height), b.ceil_div(columns, width)]
    with kernels.launch(b, "transpose", total(b, counts), threads) as t:
        *outer, y, x = digits(t.group, counts)
        top, start = (y * height).named("top"), (x * width).named("start")
        # Within a tile 32 bits will do, and take half the instructions.
        last_row = (b.min(rows - top, height) - 1).to(i32)
        last_column = (b.min(columns - start, width) - 1).to(i32)
        pitch = (height | 1).to(i32)

        def cell(number: Value, inner_bits: Value) -> tuple[Value, Value]:
            place, shift = (t.number + number * threads).to(i32), inner_bits.to(i32)
            return place & ((1 << shift) - 1), place >> shift

        def position(row: Value, column: Value) -> list[Value]:
            return [*outer, top + b.index(row), start + b.index(column)]

        tile = b.scratches(transpose.types, _padded(cells), shared=True).named("tile")
        fetched = b.scratches(transpose.types, each).named("fetched")
        with b.for_(0, each, unroll=True) as number:
            row, column = cell(number, down)
            nearest = position(b.min(row, last_row), b.min(column, last_column))
            fetched[number] = transpose.stage(b, nearest)
        with b.for_(0, each, unroll=True) as number:
            row, column = cell(number, down)
            tile[column * pitch + row] = fetched[number]
        t.barrier()
        with guarding(b, transpose.grid.loops[-1].body), b.for_(0, each, unroll=True) as number:
            column, row = cell(number, bits - down)
            with b.if_((row <= last_row) & (column <= last_column)):
                transpose.finish(b, position(row, column), tile[column * pitch + row])
