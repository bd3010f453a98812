"""Merging independent reductions of one length into a single traversal."""

from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import check, fa
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.regions import inputs_of
from gpuopt.dialects.terminators import keep_condition
from gpuopt.dialects.types import index
from gpuopt.passes.analysis.effects import is_functional
from gpuopt.passes.arrays.fences import Fences
from gpuopt.passes.rewriting import find, move_before, replace
from gpuopt.passes.utils.folds import side_by_side
from gpuopt.passes.utils.remarks import remark_fused
from gpuopt.passes.utils.sides import on_side_of

_FURTHEST = 200
"""How many ops ahead a partner is sought, which keeps the search linear."""
_MOST_ACCUMULATORS = 16


def fuse_reductions(function: Operation, fences: Fences) -> bool:
    fused = False
    for first in find(function, fa.GenerateReduceOp):
        while first.parent is not None and first.associative and (found := _partner(first, fences)):
            first, fused = _merge(first, *found), True
    return fused


def _partner(
    first: fa.GenerateReduceOp, fences: Fences
) -> tuple[fa.GenerateReduceOp, list[Operation]] | None:
    """A later reduction that can wait for `first`, and the ops between that need its results."""
    dependent: set[SSAValue] = set(first.results)
    delayed: list[Operation] = []
    op = first.next_op
    for _ in range(_FURTHEST):
        if op is None or op.next_op is None or op in fences:
            break
        if not dependent.isdisjoint(inputs_of(op)):
            if not (is_functional(type(op)) or isinstance(op, check.ThatOp)):
                break
            dependent.update(op.results)
            delayed.append(op)
        elif isinstance(op, fa.GenerateReduceOp) and _are_alike(first, op):
            return op, delayed
        op = op.next_op
    return None


def _are_alike(first: fa.GenerateReduceOp, second: fa.GenerateReduceOp) -> bool:
    few = len(first.init) + len(second.init) <= _MOST_ACCUMULATORS
    same = first.properties == second.properties and first.attributes == second.attributes
    return few and same and first.length is second.length


def _merge(
    first: fa.GenerateReduceOp, second: fa.GenerateReduceOp, delayed: list[Operation]
) -> fa.GenerateReduceOp:
    remark_fused(first, second)
    b, init, split = Builder.before(second), [*first.init, *second.init], len(first.init)

    def elements(op: fa.GenerateReduceOp, i: Value) -> list[Value]:
        values = b.inline(op.body, i)
        if keep_condition(op.body) is None:
            return values
        pairs = zip(values[1:], b.values(op.init), strict=True)
        return [b.select(values[0], *pair) for pair in pairs]

    merged = fa.GenerateReduceOp(
        first.length,
        init,
        b.region([index], lambda i: elements(first, i) + elements(second, i), fa.YieldOp),
        side_by_side(b, first.combine, second.combine, fa.YieldOp),
        associative=True,
        commutative=first.commutative is not None,
    )
    with on_side_of(b, first):
        results = unwrap(b.emit_all(merged))
    move_before(second, *delayed)
    replace(first, results[:split])
    replace(second, results[split:])
    return merged
