from collections.abc import Hashable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass

from gpuopt.dialects import check, par, place
from gpuopt.dialects.builder import Builder, unwrap
from gpuopt.dialects.folding import fold
from gpuopt.passes.analysis.effects import is_functional, is_terminator
from gpuopt.passes.arrays.order_effects import OrderEffects
from gpuopt.passes.rewriting import CONSTANTS, detach, replace
from gpuopt.passes.scalar.dead_code import remove_dead_code
from gpuopt.passes.scalar.forwarding import forward_through
from gpuopt.passes.scalar.peepholes import PEEPHOLES


@dataclass(frozen=True)
class Simplify(ModulePass):
    """Fold constants, share equal expressions, bypass joins that change nothing, drop dead code.

    It does the work of xDSL's `canonicalize` and `cse` in one linear sweep that keeps locations.
    An array op whose results are unused goes, with any check inside it.

        %n = fa.length %ys          // %ys = fa.generate %count
        %m = arith.muli %n, %one

    leaves users of `%m` with `%count`.
    """

    name = "simplify"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if place.COUNTED in op.attributes:
            return  # Bypassing a join would unbalance the references that pass through it.
        OrderEffects().apply(ctx, op)
        for function in op.ops:
            if isinstance(function, func.FuncOp) and len(function.body.blocks) == 1:
                simplify(function)


def simplify(function: Operation) -> None:
    body = function.regions[0].block
    _Sweep(body).visit(body)
    remove_dead_code(function)


class _Sweep:
    def __init__(self, entry: Block):
        self.entry = entry
        self.constants: dict[Hashable, Operation] = {}
        self.last_constant: Operation | None = None
        self.available: dict[Hashable, Operation] = {}

    def visit(self, block: Block) -> None:
        outer = len(self.available)
        op = block.first_op
        while op is not None:
            previous, following = op.prev_op, op.next_op
            if self.rewrite(op):
                op = previous.next_op if previous else block.first_op
            else:
                self.visit_inside(op)
                self.share(op)
                op = following
        while len(self.available) > outer:
            self.available.popitem()

    def rewrite(self, op: Operation) -> bool:
        """Replace `op` by something simpler, which is then visited in turn."""
        folded = fold(op)
        if isinstance(folded, int):
            replace(op, [Builder.before(op).constant(folded, op.results[0].type).ssa])
        elif folded is not None:
            replace(op, [folded])
        elif (rule := PEEPHOLES.get(type(op))) and (
            new := rule(Builder.before(op), op)
        ) is not None:
            replace(op, unwrap(new))
        return op.parent is None

    def visit_inside(self, op: Operation) -> None:
        for region in op.regions:
            for block in region.blocks:
                self.visit(block)
        if isinstance(op, (scf.IfOp, scf.ForOp, scf.WhileOp, par.Scope)):
            forward_through(op)

    def share(self, op: Operation) -> None:
        kind = type(op)
        if kind is check.ThatOp and _is_vouched_for(op):
            replace(op, [])
        elif kind is check.ThatOp:
            # Only within a block: a region keeps its own checks, so that it can be moved.
            self._share(op, (op.parent, op.operands[0]), self.available)
        elif is_functional(kind) and not (op.regions or is_terminator(kind)):
            key = (kind, *op.operands, *op.result_types, *op.properties.values())
            if kind not in CONSTANTS:
                self._share(op, key, self.available)
            elif not self._share(op, key, self.constants):
                self._hoist_constant(op)

    @staticmethod
    def _share(op: Operation, key: Hashable, table: dict[Hashable, Operation]) -> bool:
        first = table.setdefault(key, op)
        if first is not op:
            replace(op, first.results)
        return first is not op

    def _hoist_constant(self, op: Operation) -> None:
        detach(op)
        if self.last_constant is None:
            assert self.entry.first_op is not None
            self.entry.insert_op_before(op, self.entry.first_op)
        else:
            self.entry.insert_op_after(op, self.last_constant)
        self.last_constant = op


def _is_vouched_for(that: Operation) -> bool:
    """Whether the check stands directly in the branch that its own condition chooses."""
    choice = that.parent_op()
    is_then = isinstance(choice, scf.IfOp) and that.parent_region() is choice.true_region
    return is_then and choice is not None and choice.operands[0] is that.operands[0]
