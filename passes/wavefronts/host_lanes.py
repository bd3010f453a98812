"""The rows of a tile in lockstep, each one block of columns behind the row above.

A lane loads its block's inputs and stores its results as whole vectors, so that the only work
across lanes is to transpose those. In step 2 of these three rows, the lanes are at the blocks `2`:

    00000000 11111111 22222222
    11111111 22222222
    22222222
"""

from collections.abc import Mapping

from xdsl.dialects import memref
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Block, Operation, SSAValue

from gpuopt.dialects import llvmx
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import byte_width, i64
from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.analysis.lanes import Lanes
from gpuopt.passes.bounds.polynomials import Polynomial
from gpuopt.passes.utils.sequential import independent
from gpuopt.passes.wavefronts.stencils import Region, Stencil, Stencils

ROWS, COLUMNS = 8, 8
_MOST_OPS = 100


def fits_lanes(stencils: Stencils) -> bool:
    """Whether every point makes the same accesses, and sees nothing that later ones overwrite."""
    op, written = stencils.op, stencils.written
    accesses = {access for stencil in written for access in stencil.offsets}
    others = (inner for inner in op.body.ops if inner not in accesses)
    return (
        _gains(stencils)
        and all(isinstance(other, memref.LoadOp) or is_speculatable(other) for other in others)
        and all(_is_along_rows(s) and max(s.margins.bottom, s.margins.right) <= 0 for s in written)
        and Lanes(op, op.body.block.args[1]).obstacle() is None
    )


def _gains(stencils: Stencils) -> bool:
    """Only words transpose quickly, and only choices take a scalar more than one instruction."""
    ops = nested_ops(stencils.op)
    choices = [op for op in ops if op.name.startswith(("arith.min", "arith.max", "arith.select"))]
    are_words = all(byte_width(stencil.element) == 4 for stencil in stencils.written)
    return are_words and bool(choices) and len(ops) <= _MOST_OPS


def _is_along_rows(stencil: Stencil) -> bool:
    return stencil.across == Polynomial.of(1)


def run_in_lanes(b: Builder, stencils: Stencils, top: Value, left: Value, blocks: Value) -> None:
    moving = [*stencils.written, *filter(_is_along_rows, stencils.read)]
    regions = {stencil: stencils.region(b, stencil) for stencil in moving}
    with b.for_(0, blocks + (ROWS - 1)) as step:
        with independent(b, b.max(step - blocks + 1, 0), b.min(step + 1, ROWS)) as lane:
            _run_block(
                b, stencils.op.body.block, regions, top + lane, left + (step - lane) * COLUMNS
            )
        assert b.previous is not None
        b.previous.attributes[llvmx.LANES] = IntegerAttr(ROWS, i64)


def _run_block(
    b: Builder, body: Block, regions: Mapping[Stencil, Region], row: Value, left: Value
) -> None:
    """Its elements are held by their stencil, and their distances from its first point."""
    places: dict[Operation, tuple[Stencil, int, int]] = {
        op: (stencil, *offset) for stencil in regions for op, offset in stencil.offsets.items()
    }
    starts = {
        (stencil, down): regions[stencil].from_(row + down, left).corner
        for stencil, down in dict.fromkeys(place[:2] for place in places.values())
    }
    read = {
        (stencil, down, across + k): None
        for op, (stencil, down, across) in places.items()
        for k in range(COLUMNS)
        if op.results and not (stencil.stores and down == 0 and 0 <= across + k < k)
    }
    held = {
        (stencil, down, across): b.memory(stencil.memory)[starts[stencil, down] + across].ssa
        for stencil, down, across in sorted(read, key=lambda place: place[2] < 0)
    }
    *ops, _ = body.ops
    for k in range(COLUMNS):
        copies: dict[SSAValue, SSAValue] = {body.args[0]: row.ssa, body.args[1]: (left + k).ssa}
        for op in ops:
            if op not in places:
                b.copy(op, copies)
                continue
            stencil, down, across = places[op]
            if isinstance(op, memref.StoreOp):
                held[stencil, 0, k] = copies.get(op.value, op.value)
            else:
                copies[op.results[0]] = held[stencil, down, across + k]
    for stencil in (stencil for stencil in regions if stencil.stores):
        for k in range(COLUMNS):
            b.memory(stencil.memory)[starts[stencil, 0] + k] = b.value(held[stencil, 0, k])
