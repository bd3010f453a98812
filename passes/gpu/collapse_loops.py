from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import memref
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import check, par
from gpuopt.dialects.builder import Builder
from gpuopt.passes.effects import is_functional
from gpuopt.passes.rewriting import defined_in, erase, find, splice, terminator


@dataclass(frozen=True)
class CollapseLoops(ModulePass):
    """Make a rectangular nest of parallel loops on the device one loop, for a thread an element.

        par.for %m on device { ^bb0(%i): ...  par.for %n { ^bb0(%j): ... } }

    becomes

        par.for %mn on device { ^bb0(%k): %i = arith.divui %k, %n  %j = arith.remui %k, %n ... }
    """

    name = "collapse-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in find(op, par.ForOp):
            while loop.on_device and (inner := _only_inner_loop(loop)) is not None:
                _collapse(loop, inner)


def _only_inner_loop(loop: par.ForOp) -> par.ForOp | None:
    """The loop that ends the body, if what precedes it can be repeated for each of its elements."""
    inner = terminator(loop.body).prev_op
    if not isinstance(inner, par.ForOp) or defined_in(inner.length, loop):
        return None
    prelude = list(loop.body.block.ops)[:-2]
    plain = (memref.LoadOp, check.ThatOp)
    if all(isinstance(op, plain) or (is_functional(type(op)) and not op.regions) for op in prelude):
        return inner
    return None


def _collapse(loop: par.ForOp, inner: par.ForOp) -> None:
    b, block = Builder.before(loop), loop.body.block
    width = b.value(inner.length)
    loop.operands[0] = (b.value(loop.length) * width).ssa
    row = block.args[0]
    element = b.value(block.insert_arg(row.type, 0))
    with b.at(InsertPoint.at_start(block)):
        row.replace_all_uses_with((element // width).ssa)
        column = element % width
    block.erase_arg(row)
    splice(inner.body, [column.ssa], inner)
    erase(inner)
