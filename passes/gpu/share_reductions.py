from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.passes import ModulePass

from gpuopt.dialects import par, simt
from gpuopt.dialects.builder import Builder
from gpuopt.passes.analysis.loops import LONGEST_NARROW, is_wide
from gpuopt.passes.gpu.nests import Layout, Nest
from gpuopt.passes.rewriting import contains, detach, find, remark
from gpuopt.passes.teams.stages import team_of
from gpuopt.passes.utils.hoisting import hoist_arithmetic
from gpuopt.passes.utils.sequential import run_in_order

SEGMENTED = "gpu.segmented"
"""Marks a loop whose inner reduction is to be shared by threads."""

ENOUGH_THREADS = 192
"""For each multiprocessor. With more results, a thread for each was as fast on an H200."""

_REMARKS = {
    Layout.INNER: "shared by threads that read along a row",
    Layout.OUTER: "shared by threads that read down columns",
    Layout.NEITHER: "shared by threads when there are too few results to fill the device",
}


@dataclass(frozen=True)
class ShareReductions(ModulePass):
    """Have several threads share each reduction in a parallel loop on the device, where that pays.

    It does not if the reductions are short, nor if there are enough to fill the device and sharing
    would not coalesce their loads. The host decides that when it knows the sizes.

        par.for %m on device { ... par.reduce commutative %n ... }

    becomes

        scf.if %pays { par.for %m on device attributes {gpu.segmented} { ... par.reduce ... } }
        else { par.for %m on device { ... scf.for %j = %c0 to %n ... } }
    """

    name = "share-reductions"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in find(op, par.ForOp):
            is_open = SEGMENTED not in loop.attributes and team_of(loop) is None
            if loop.on_device and is_open and contains(loop, par.ReduceOp):
                hoist_arithmetic(loop)
                if nest := segments_of(loop):
                    _share(nest)


def segments_of(loop: par.Loop) -> Nest | None:
    """The nest, if it is a loop around a reduction that threads can share."""
    nest = Nest.of(loop) if isinstance(loop, par.ForOp) else None
    reduces = nest is not None and isinstance(nest.inner, par.ReduceOp) and is_wide(nest.inner)
    return nest if nest and reduces and nest.has_repeatable_prelude() else None


def is_segmented(loop: par.Loop) -> bool:
    return SEGMENTED in loop.attributes and segments_of(loop) is not None


def _share(nest: Nest) -> None:
    loop, layout, b = nest.outer, nest.layout(), Builder.before(nest.outer)
    pays = b.value(nest.inner.length) > LONGEST_NARROW
    if layout is Layout.NEITHER:
        pays &= b.value(loop.length) < b.emit(simt.ComputeUnitsOp()) * ENOUGH_THREADS
    remark(nest.inner, _REMARKS[layout])
    if pays.constant is None:
        with b.if_(pays):
            shared = b.insert(loop.clone())
        with b.else_():
            b.insert(plain := loop.clone())
        run_in_order(plain)
        detach(loop).drop_all_references()
        loop = shared
    loop.attributes[SEGMENTED] = UnitAttr()
