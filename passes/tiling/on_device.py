from collections.abc import Iterator
from dataclasses import dataclass, replace

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects import simt
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.place import Space
from gpuopt.passes.gpu.kernels import Kernels
from gpuopt.passes.gpu.share_reductions import ENOUGH_THREADS
from gpuopt.passes.rewriting import instead_if, remark, require_powers_of_two
from gpuopt.passes.tiling.device_products import Side, Tile, product_kernel
from gpuopt.passes.tiling.device_transposes import room_for, transpose_kernel
from gpuopt.passes.tiling.grids import UNTILED, open_grids, total, with_rows
from gpuopt.passes.tiling.products import Product, size_of
from gpuopt.passes.tiling.transposes import Transpose
from gpuopt.passes.utils.sizes import power_within
from gpuopt.support.choices import offer

_THREADS = 256
_BLOCK_BYTES = 256
"""What a thread's points may take of its registers."""
_LIGHT_STEP = 8
"""With more work in a step than this, reading its operands matters little."""
_FEWEST_SHARED_TERMS = 64
_FEWEST_CELLS = 1 << 12


@dataclass(frozen=True)
class TileOnDevice(ModulePass):
    """Make tiled kernels of the nests whose folds share inputs, or that load against the grain.

    That covers matrix products with any operators, sums over all pairs, and transposes. The host
    picks a tile when it knows the sizes, or runs the nest as it was. An option of 0 is worked out
    from the device and the types; the others must be powers of two.

        par.for %m on device { par.for %n { par.reduce %k { a[i, k] * b[k, j] } ... } }

    becomes

        scf.if %large { gpu.launch_func @kernels::@product ... }          // 128 x 128 points
        else { scf.if %medium { gpu.launch_func @kernels::@product_1 ... }   // 64 x 64
        else { par.for %m on device attributes {tiling.untiled} { ... } } }
    """

    name = "tile-on-device"

    threads: int = 1024
    """The most items that a work-group may have."""
    local_bytes: int = 48 << 10
    """The local memory that a work-group may use."""
    rows: int = 0
    """Of a matrix product's points, how many rows a thread has."""
    columns: int = 0
    """And how many columns. A sum over all pairs has only these."""
    depth: int = 0
    """How many terms are staged at a time."""
    resident: int = 0
    """How many work-groups must fit in a multiprocessor's registers."""
    cells: int = 0
    """The size of a transpose's tile."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        require_powers_of_two(self, "rows", "columns", "depth", "resident", "cells")
        kernels = Kernels(op)
        for grid in open_grids(op, Space.DEVICE):
            if product := Product.of(grid):
                self._tile_product(kernels, product)
            elif transpose := Transpose.of(grid):
                self._tile_transpose(kernels, transpose)

    def _tile_product(self, kernels: Kernels, product: Product) -> None:
        root = product.grid.root
        tiles = list(self._matrix_tiles(product) if product.right else self._line_tiles(product))
        for tile in tiles:
            while tile.shared_bytes(product) > self.local_bytes and tile.depth > 1:
                tile = replace(tile, depth=tile.depth // 2)
            b = Builder.before(root)
            suits = _suits(b, product, tile, is_last=tile.columns == tiles[-1].columns)
            if tile.shared_bytes(product) <= self.local_bytes and suits.constant != 0:
                remark(product.fold, "tiled: its inputs are shared through local memory")
                with instead_if(b, suits, root, UNTILED):
                    product_kernel(b, kernels, product, tile)

    def _matrix_tiles(self, product: Product) -> Iterator[Tile]:
        """The largest that the registers allow, then a smaller one, of which there are more."""
        threads = power_within(min(self.threads, _THREADS))
        across = 1 << threads.bit_length() // 2
        points = power_within(_BLOCK_BYTES // size_of(product.fold.result_types))
        points = min(points, 16) if product.work > _LIGHT_STEP or product.held else points
        columns = 1 << points.bit_length() // 2
        rows, columns = self.rows or points // columns, self.columns or columns
        offer(self.name, *({"depth": depth} for depth in (8, 16, 32)))
        offer(self.name, *({"rows": r, "columns": c} for r, c in ((4, 4), (8, 4), (8, 8), (16, 8))))
        offer(self.name, {"resident": 1}, {"resident": 2})
        resident = self.resident or (2 if rows * columns <= 64 else 1)
        yield Tile(Side(threads // across, rows), Side(across, columns), self.depth or 8, resident)
        if rows > 2 and columns > 2:
            yield Tile(Side(threads // across, rows // 2), Side(across, columns // 2), 16)

    def _line_tiles(self, product: Product) -> Iterator[Tile]:
        offer(self.name, *({"columns": columns} for columns in (1, 2, 4)))
        threads = power_within(min(self.threads, _THREADS // 2))
        yield Tile(Side(1, 1), Side(threads, self.columns or 1), self.depth or 2 * threads)

    def _tile_transpose(self, kernels: Kernels, transpose: Transpose) -> None:
        offer(self.name, *({"cells": 1 << bits} for bits in (10, 11, 12)))
        cells = self.cells or power_within((16 << 10) // size_of(transpose.types))
        while room_for(transpose, cells) > self.local_bytes and cells > 1:
            cells //= 2
        root, b = transpose.grid.root, Builder.before(transpose.grid.root)
        *_, rows, columns = transpose.grid.lengths(b)
        suits = (rows > 1) & (columns > 1) & (rows * columns >= min(cells, _FEWEST_CELLS) // 4)
        if suits.constant != 0:
            remark(root, "tiled: it is transposed in local memory")
            with instead_if(b, suits, root, UNTILED):
                threads = power_within(min(self.threads, _THREADS, cells))
                transpose_kernel(b, kernels, transpose, threads, cells)


def _suits(b: Builder, product: Product, tile: Tile, *, is_last: bool) -> Value:
    """Whether tiles of this size are mostly full, and keep the device busy."""
    lengths = with_rows(b, product.grid.lengths(b))
    counts, (_, terms) = tile.counts(b, lengths), product.terms(b)
    tiles, units = total(b, counts), b.emit(simt.ComputeUnitsOp())
    points, room = total(b, lengths[-2:]), total(b, counts[-2:])
    room *= tile.rows.extent * tile.columns.extent
    if not product.right:
        enough = total(b, lengths) >= units * ENOUGH_THREADS
        return (terms >= _FEWEST_SHARED_TERMS) & enough & (points * 2 > room)
    if is_last:  # If long folds are few, threads had better share them.
        return (terms > 0) & (points * 8 > room) & ((tiles * 8 >= units) | (terms <= 512))
    return (terms > 0) & (points * 3 > room * 2) & (tiles * 4 >= units * 3)
