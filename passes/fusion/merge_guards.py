from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass

from gpuopt.passes.effects import is_speculatable
from gpuopt.passes.fusion.launches import fused_kernels
from gpuopt.passes.numbering import Numbering
from gpuopt.passes.rewriting import erase, move_before, splice, terminator
from gpuopt.passes.scalar.simplify import simplify


@dataclass(frozen=True)
class MergeGuards(ModulePass):
    """Make one conditional of those in a fused kernel that follow each other and test the same.

        scf.if %inside { A }  %j = arith.addi %i, %c1  scf.if %inside { B }

    becomes

        %j = arith.addi %i, %c1  scf.if %inside { A  B }
    """

    name = "merge-guards"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function, kernels in fused_kernels(op).items():
            for kernel in kernels:
                _merge(kernel.body.block, Numbering())
            simplify(function)


def _merge(block: Block, numbering: Numbering) -> None:
    first: scf.IfOp | None = None
    between: list[Operation] = []
    for op in list(block.ops):
        if isinstance(op, memref.AllocaOp) or is_speculatable(op):
            between.append(op)
            continue
        if not isinstance(op, scf.IfOp) or not _is_guard(op):
            first = None
        elif first is not None and numbering.are_equal(first.cond, op.cond):
            move_before(first, *between)
            splice(op.true_region, [], terminator(first.true_region))
            erase(op)
        else:
            first = op
        between = []
    for op in block.ops:
        if isinstance(op, scf.IfOp):
            _merge(op.true_region.block, numbering)


def _is_guard(op: scf.IfOp) -> bool:
    return not op.results and all(len(block.ops) == 1 for block in op.false_region.blocks)
