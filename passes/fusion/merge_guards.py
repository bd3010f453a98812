from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region
from xdsl.passes import ModulePass

from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.analysis.numbering import Numbering
from gpuopt.passes.fusion.launches import fused_kernels
from gpuopt.passes.fusion.turns import is_counting, may_alternate
from gpuopt.passes.rewriting import erase, move_before, splice, terminator
from gpuopt.passes.scalar.simplify import simplify


@dataclass(frozen=True)
class MergeGuards(ModulePass):
    """Make one conditional of those in a fused kernel that follow each other and test the same.

    It does the same to loops that count alike, if each turn needs only the same turn before it.

        scf.if %inside { A }  %j = arith.addi %i, %c1  scf.if %inside { B }

    becomes

        %j = arith.addi %i, %c1  scf.if %inside { A  B }
    """

    name = "merge-guards"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function, kernels in fused_kernels(op).items():
            for kernel in kernels:
                _merge(kernel.body.block, kernel)
            simplify(function)


def _merge(block: Block, kernel: Operation) -> None:
    first: Operation | None = None
    between: list[Operation] = []
    for op in list(block.ops):
        if isinstance(op, memref.AllocaOp) or is_speculatable(op):
            between.append(op)
            continue
        if first is not None and _are_alike(first, op, kernel):
            move_before(first, *between)
            body, more = _body(first), _body(op)
            splice(more, body.block.args, terminator(body))
            erase(op)
        else:
            first = op
        between = []
    for op in block.ops:
        if isinstance(op, (scf.IfOp, scf.WhileOp)):
            _merge(_body(op).block, kernel)


def _are_alike(first: Operation, second: Operation, kernel: Operation) -> bool:
    if isinstance(first, scf.IfOp) and isinstance(second, scf.IfOp):
        are_guards = _is_guard(first) and _is_guard(second)
        return are_guards and Numbering().are_equal(first.cond, second.cond)
    if isinstance(first, scf.WhileOp) and isinstance(second, scf.WhileOp):
        return is_counting(first) and is_counting(second) and may_alternate(first, second, kernel)
    return False


def _is_guard(op: scf.IfOp) -> bool:
    return not op.results and all(len(block.ops) == 1 for block in op.false_region.blocks)


def _body(op: Operation) -> Region:
    return op.after_region if isinstance(op, scf.WhileOp) else op.regions[0]
