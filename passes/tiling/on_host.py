from collections.abc import Sequence
from dataclasses import dataclass
from math import isqrt

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.place import Space
from gpuopt.passes.cpu import processor
from gpuopt.passes.cpu.chunks import pieces
from gpuopt.passes.cpu.gains import MOST_LANES
from gpuopt.passes.cpu.spread_nests import SETTLED, on_threads
from gpuopt.passes.rewriting import instead_if, remark, require_powers_of_two
from gpuopt.passes.tiling.grids import UNTILED, digits, open_grids, total, with_rows
from gpuopt.passes.tiling.host_products import Blocking, run_in_tiles
from gpuopt.passes.tiling.products import Product, size_of
from gpuopt.passes.tiling.transposes import Transpose
from gpuopt.passes.utils.sequential import independent
from gpuopt.passes.utils.sizes import power_within
from gpuopt.support.choices import offer
from gpuopt.support.errors import CompileError

_DEPTH_BYTES = 1024
"""Of one row's left values in a round."""
_MOST_ROWS, _MOST_BLOCK_WORK = 12, 96
_FEWEST_TERMS, _FEWEST_STEPS = 8, 1 << 14
_MANY = 4096
_TRANSPOSE_BYTES = 32 << 10
_NARROW = 8
"""So few columns, or rows, stay in the cache without being copied."""
_PIECE = 64


@dataclass(frozen=True)
class TileOnHost(ModulePass):
    """Tile for the caches and registers the nests that `tile-on-device` would tile on a device.

    An option of 0 is worked out from this processor and the types. But for `rows`, the others must
    be powers of two.

        par.for %m on host { par.for %n { par.reduce %k { a[i, k] * b[k, j] } ... } }

    becomes, unless the matrix is small or narrow,

        par.for %tiles on host {
          scf.for %round ... {
            pack b
            scf.for %rows ... { pack a  scf.for %lane ... { scf.for %k ... } {llvmx.lanes = 32} }
          }
        }
    """

    name = "tile-on-host"

    vector_bytes: int = 0
    """The size of a vector register."""
    cache_bytes: int = 0
    """What a tile's packed values may take of a core's cache."""
    rows: int = 0
    """Of the block of points in registers."""
    vectors: int = 0
    """The width of that block."""
    depth: int = 0
    """How many terms are packed at a time."""
    cells: int = 0
    """The size of a transpose's tile."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        require_powers_of_two(self, "vector_bytes", "cache_bytes", "vectors", "depth", "cells")
        if not 0 <= self.rows <= 32 or self.cells > 1 << 16:
            raise CompileError("tile-on-host takes at most 32 rows and 65536 cells")
        for grid in open_grids(op, Space.HOST):
            if SETTLED in grid.root.attributes:
                continue
            # With no right values, `lockstep` does the same for a fold that is kept in order.
            product = Product.of(grid)
            if product and (product.right or isinstance(product.fold, par.ReduceOp)):
                self._tile_product(product)
            elif transpose := Transpose.of(grid):
                self._tile_transpose(transpose)

    def _tile_product(self, product: Product) -> None:
        b, blocking = Builder.before(product.grid.root), self._blocking(product)
        lengths, (_, terms) = with_rows(b, product.grid.lengths(b)), product.terms(b)
        points, (rows, columns) = total(b, lengths), lengths[-2:]
        suits = (terms >= _FEWEST_TERMS) & (points >= _FEWEST_STEPS // b.max(terms, 1))
        # Threads had better share the terms of a few long folds.
        suits &= (points >= _MANY) | ((terms <= _MANY) & (points > 0))
        if product.right:
            suits &= (rows >= 4) & (columns >= 8)
        else:
            suits &= (columns >= 4 * MOST_LANES) & (terms >= MOST_LANES)
        if suits.constant != 0:
            remark(product.fold, "tiled for the caches and the registers")
            with instead_if(b, suits, product.grid.root, UNTILED):
                run_in_tiles(b, product, blocking)

    def _blocking(self, product: Product) -> Blocking:
        """The totals take most of the registers, and the panels half of the cache."""
        width, types = self.vector_bytes or processor.vector_bytes(), product.fold.result_types
        kept = len(types) + len(product.held)
        free = processor.vector_registers(width) - 4
        if product.right:
            vectors = self.vectors or 2
            rows = min(free // (vectors * kept), _MOST_BLOCK_WORK // product.work, _MOST_ROWS)
            offer(self.name, {"rows": 6, "vectors": 2}, {"rows": 6, "vectors": 4})
            offer(self.name, {"rows": 8, "vectors": 2}, {"rows": 14, "vectors": 2})
            offer(self.name, *({"cache_bytes": 1 << bits} for bits in range(17, 21)))
            offer(self.name, *({"depth": depth} for depth in (128, 256, 512)))
        else:
            vectors, rows = self.vectors or power_within(min(free // (2 * kept), 4)), 1
            offer(self.name, *({"vectors": vectors} for vectors in (1, 2, 4)))
        rows = max(self.rows or rows, 1) if product.right else 1
        lanes = min(max(vectors * width // max(size_of([t]) for t in types), 2), MOST_LANES)
        left, right = (size_of([v.type for v in side]) for side in (product.left, product.right))
        depth = self.depth or power_within(
            _DEPTH_BYTES // left if right else 16 * _DEPTH_BYTES // left
        )
        room = self.cache_bytes or processor.cache_bytes() // 2
        columns = max(room // (depth * right), lanes) if right else 1024
        return Blocking(rows, lanes, depth, max(min(columns, 512), rows) if right else 1, columns)

    def _tile_transpose(self, transpose: Transpose) -> None:
        offer(self.name, *({"cells": 1 << bits} for bits in range(10, 16)))
        b, types = Builder.before(transpose.grid.root), transpose.types
        cells = self.cells or power_within(_TRANSPOSE_BYTES // size_of(types))
        *batch, rows, columns = transpose.grid.lengths(b)
        suits = (rows > 1) & (columns > _NARROW) & (total(b, [*batch, rows, columns]) >= _MANY)
        if suits.constant == 0:
            return
        remark(transpose.grid.root, "tiled: it is transposed in the cache")
        with instead_if(b, suits, transpose.grid.root, UNTILED):
            height = b.min(rows, b.max(cells // columns, power_within(isqrt(cells))))
            width, pitch = cells // height, height | 1
            counts = [*batch, b.ceil_div(rows, height), b.ceil_div(columns, width)]
            with on_threads(b, total(b, counts)) as number:
                *outer, y, x = digits(number, counts)
                top, start = y * height, x * width
                down, across = b.min(rows - top, height), b.min(columns - start, width)
                _transpose_tile(b, transpose, [*outer, top, start], (down, across), pitch, cells)


def _transpose_tile(
    b: Builder,
    transpose: Transpose,
    corner: Sequence[Value],
    extent: tuple[Value, Value],
    pitch: Value,
    cells: int,
) -> None:
    (*outer, top, start), (down, across) = corner, extent

    def at(i: Value, j: Value) -> list[Value]:
        return [*outer, top + i, start + j]

    with (
        b.if_(down <= _NARROW),
        pieces(b, across, _PIECE) as (first, count),
        b.for_(0, down) as i,
        independent(b, first, first + count) as j,
    ):
        transpose.finish(b, at(i, j), transpose.stage(b, at(i, j)))
    with b.else_():
        tile = b.scratches(transpose.types, cells * 3 // 2 + 1)
        with b.for_(0, across) as j, independent(b, 0, down) as i:
            tile[j * pitch + i] = transpose.stage(b, at(i, j))
        with b.for_(0, down) as i, independent(b, 0, across) as j:
            transpose.finish(b, at(i, j), tile[j * pitch + i])
