from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import memref
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.passes import ModulePass

from gpuopt.dialects import check, par, place
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.influence import flows, influenced
from gpuopt.passes.rewriting import contains, defined_in, erase, find, move_before, outermost
from gpuopt.passes.tiling.grids import Grid
from gpuopt.passes.tiling.products import Product


@dataclass(frozen=True)
class ForeseeProducts(ModulePass):
    """Ask `prove-ranges` for a version without checks of each nest that could then be tiled.

        par.for %m { par.for %n { par.reduce %k { check.that ...  a[i, k] * b[k, j] } ... } }

    becomes

        par.for %m attributes {check.foresee} { ... }
    """

    name = "foresee-products"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if place.COUNTED in op.attributes:
            return
        for loop in outermost(op, par.Placed):
            is_open = not loop.attributes.keys() & {check.FORESEE, check.FORESEEN}
            is_nest = isinstance(loop, par.ForOp) and contains(loop, par.ForOp)
            if is_open and is_nest and contains(loop, check.ThatOp) and is_checked_product(loop):
                loop.attributes[check.FORESEE] = UnitAttr()


def is_checked_product(outer: par.Placed) -> bool:
    """Whether it is a matrix product, but for checks that need no load and so may be proved."""
    copy = Builder.before(outer).insert(outer.clone())
    loads = [op.res for op in find(copy, memref.LoadOp)]
    loaded = influenced(loads, (flow for op in nested_ops(copy) for flow in flows(op)))
    for that in find(copy, check.ThatOp):
        if that.condition not in loaded:
            erase(that)
    acquires = [op for op in find(copy, place.AcquireOp) if not op.part]
    acquires = [op for op in acquires if not defined_in(op.buffer, copy)]
    move_before(copy, *acquires)  # As `hoist-acquires` will.
    product = Product.of(Grid.of(copy)) if isinstance(copy, par.ForOp) else None
    for op in (copy, *acquires):
        erase(op)
    return product is not None and bool(product.right)
