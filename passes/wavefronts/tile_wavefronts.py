from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import DenseArrayBase, ModuleOp, UnitAttr, i64
from xdsl.passes import ModulePass

from gpuopt.dialects import check, par
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.bounds.polynomials import Polynomial
from gpuopt.passes.rewriting import erase, find, remark, substitute
from gpuopt.passes.utils.hoisting import hoist_from
from gpuopt.passes.wavefronts.accesses import Untiled
from gpuopt.passes.wavefronts.bands import device_bands, host_bands
from gpuopt.passes.wavefronts.device_tiles import Plan, device_tiles
from gpuopt.passes.wavefronts.host_tiles import host_tiles
from gpuopt.passes.wavefronts.reach import Reach
from gpuopt.passes.wavefronts.stencils import Stencils
from gpuopt.support.capabilities import Capabilities

UNTILED = "par.untiled"
"""Marks a wavefront that is to run wave by wave."""


@dataclass(frozen=True)
class TileWavefronts(ModulePass):
    """Run each placed wavefront in tiles, if its dependences allow, so that it waits less often.

    An antidiagonal one becomes waves of rectangles, and a horizontal one bands of trapezoids. On
    the device a tile is a work-group, within `threads` and `local_bytes`. With `warps` it may use
    what only CUDA has: shuffles, and launches that overlap.

        par.wavefront antidiagonal %rows, %columns on host { ... }

    becomes

        scf.if %rows_do_not_overlap {
          scf.for %wave { par.chunks %tiles { scf.for %r { scf.for %c { ... } } } }
        } else { the wavefront as it was }
    """

    name = "tile-wavefronts"

    threads: int = Capabilities().threads
    """The most items that a work-group may have."""
    local_bytes: int = Capabilities().local_bytes
    """The local memory that a work-group may use."""
    warps: bool = False
    """Whether the device is CUDA's."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for wavefront in find(op, par.WavefrontOp):
            if wavefront.space is None or {UNTILED, check.COLD} & wavefront.attributes.keys():
                continue
            hoist_from(wavefront, nested_ops(wavefront))
            is_horizontal = wavefront.waves.data is par.Waves.HORIZONTAL
            try:
                (self._in_bands if is_horizontal else self._in_rectangles)(wavefront)
            except Untiled as why:
                remark(wavefront, f"runs one wave at a time: {why}")

    def _in_bands(self, op: par.WavefrontOp) -> None:
        b = Builder.before(op)
        reach = Reach(op).emit(b)
        if op.on_device:
            device_bands(b, op, reach, self.threads)
        else:
            host_bands(b, op, reach)
        remark(op, "tiled: bands of rows run as trapezoids")
        erase(op)

    def _in_rectangles(self, op: par.WavefrontOp) -> None:
        stencils = Stencils(op)
        if stencils.written and stencils.written[0].down == Polynomial.of(1):
            _transpose(op)
            stencils = Stencils(op)
        plan = Plan.within(stencils, self.threads, self.local_bytes) if op.on_device else None
        b = Builder.before(op)
        with b.if_(stencils.allow_tiles(b)):
            if plan is None:
                host_tiles(b, stencils)
                remark(op, "tiled: threads share each wave of tiles")
            else:
                device_tiles(b, plan, warps=self.warps)
                remark(op, f"tiled: {plan.shape.height} x {plan.shape.width} points a work-group")
        with b.else_():
            b.insert(op.clone()).attributes[UNTILED] = UnitAttr()
        erase(op)


def _transpose(op: par.WavefrontOp) -> None:
    """The antidiagonals stay the same, and the memory then lies along the rows."""
    row, column = op.body.block.args
    substitute(op, {row: column, column: row})
    op.operands = [op.columns, op.rows]
    if op.tile is not None:
        op.tile = DenseArrayBase.from_list(i64, op.tile.get_values()[::-1])
