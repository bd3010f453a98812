"""An antidiagonal wavefront as waves of rectangular tiles, which threads share."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product

from xdsl.ir import Operation

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Memory, Value
from gpuopt.dialects.types import is_float
from gpuopt.passes.analysis.loops import is_heavy
from gpuopt.passes.cpu.chunks import chunks
from gpuopt.passes.wavefronts.host_lanes import COLUMNS, ROWS, fits_lanes, run_in_lanes
from gpuopt.passes.wavefronts.points import run_point
from gpuopt.passes.wavefronts.stencils import Region, Stencil, Stencils
from gpuopt.passes.wavefronts.waves import antidiagonals

_NARROWEST = 256
_FEWEST_POINTS = 1 << 14
"""A tile of fewer would not repay handing it to a thread."""
_TILES_PER_THREAD = 2
_ROWS_PER_COLUMN = 16
"""Threads idle in the first and last waves, so there are many more rows of tiles than columns."""


def host_tiles(b: Builder, stencils: Stencils) -> None:
    op = stencils.op
    rows, columns = b.values(op.operands)
    height, width = map(b.index, op.tile.get_values()) if op.tile else _shape(b, rows, columns)
    down, across = b.ceil_div(b.max(rows, 0), height), b.ceil_div(b.max(columns, 0), width)
    chains = {s: stencils.region(b, s) for s in stencils.written if _is_chain(s, op)}
    together = _rows_together(op, chains)
    with antidiagonals(b, down, across) as wave, chunks(b, wave.count, b.index(1)) as (tile, _, _):
        row, column = wave.point(tile)
        top, left = row * height, column * width
        bottom, right = top + b.min(height, rows - top), left + b.min(width, columns - left)
        rest = top
        if chains and fits_lanes(stencils):
            rest = _in_lanes(b, stencils, top, bottom, left, right)
        elif together > 1:
            rest = bottom - (bottom - top) % together
            with b.for_(top, rest, together) as r:
                _run_together(b, op, chains, [r + i for i in range(together)], left, right)
        with b.for_(rest, bottom) as r, b.for_(left, right) as c:
            b.inline(op.body, r, c)


def _in_lanes(
    b: Builder, stencils: Stencils, top: Value, bottom: Value, left: Value, right: Value
) -> Value:
    """Returns the first row that is left over."""
    blocks = (right - left) // COLUMNS
    rest = b.select(blocks < ROWS, top, bottom - (bottom - top) % ROWS)
    with b.for_(top, rest, ROWS) as first:
        run_in_lanes(b, stencils, first, left, blocks)
        with (
            b.for_(first, b.min(first + ROWS, rest)) as r,
            b.for_(left + blocks * COLUMNS, right) as c,
        ):
            b.inline(stencils.op.body, r, c)
    return rest


def _is_chain(stencil: Stencil, op: par.WavefrontOp) -> bool:
    """Whether each point writes its element, and the next in its row reads that."""
    return (0, -1) in stencil.offsets.values() and any(s.parent_op() is op for s in stencil.stores)


def _rows_together(op: par.WavefrontOp, chains: Collection[Stencil]) -> int:
    """Floats take longer to wait for, and leave more registers for addresses."""
    if not chains or is_heavy(op.body):
        return 1
    return 4 if any(is_float(stencil.element) for stencil in chains) else 2


def _run_together(
    b: Builder,
    op: par.WavefrontOp,
    chains: Mapping[Stencil, Region],
    rows: Sequence[Value],
    left: Value,
    right: Value,
) -> None:
    """A point waits for the one to its left, so several rows at once take no longer than one.

    What they write in a column and the one before is kept in registers.
    """
    before, latest = ({s: b.scratch(s.element, len(rows)) for s in chains} for _ in range(2))
    for (stencil, array), (i, row) in product(chains.items(), enumerate(rows)):
        position, before[stencil][i] = array.from_(row, left - 1).corner, 0
        with b.if_(b.in_range(position, array.length)):
            before[stencil][i] = array.memory[position]
    with b.for_(left, right) as column:
        for i, row in enumerate(rows):
            places: dict[Operation, tuple[Memory, Value]] = {
                access: ((before if across else latest)[stencil], b.index(i + down))
                for stencil in chains
                for access, (down, across) in stencil.offsets.items()
                if across in (-1, 0) and down + across < 0 <= i + down
            }
            copies: dict[Operation, tuple[Memory, Value]] = {
                x: (latest[stencil], b.index(i)) for stencil in chains for x in stencil.stores
            }
            run_point(b, op, row, column, places, copies)
        for stencil, i in product(chains, range(len(rows))):
            before[stencil][i] = latest[stencil][i]


def _shape(b: Builder, rows: Value, columns: Value) -> tuple[Value, Value]:
    """Tiles are wide, since the processor prefetches only along a row."""
    across = b.emit(par.ThreadsOp()) * _TILES_PER_THREAD
    width = b.max(b.ceil_div(b.max(columns, 0), across), _NARROWEST)
    lowest = b.ceil_div(_FEWEST_POINTS, b.max(b.min(width, columns), 1))
    height = b.max(b.max(rows, 0) // (across * _ROWS_PER_COLUMN), lowest)
    return b.ceil_div(height, ROWS) * ROWS, b.ceil_div(width, COLUMNS) * COLUMNS
