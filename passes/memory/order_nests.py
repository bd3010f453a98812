from collections.abc import Sequence
from dataclasses import dataclass
from math import log2

from xdsl.context import Context
from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.accesses import origin
from gpuopt.passes.rewriting import contains, defined_in, enclosing, find, remark, substitute
from gpuopt.support.capabilities import DEEPEST_GROUP

_ACCESSES = (memref.LoadOp, memref.StoreOp)
_UNKNOWN = 1024
"""The guess for an extent that is not a constant."""
_TURNS = 8
"""The guess for how often a loop in the body runs."""
_STORE = 2
"""What a store out of line costs, in loads."""
_MUCH = 3
"""How many times cheaper an order must be to replace the one that a work-group was given."""
_LONGEST_CHAIN = 24


@dataclass(frozen=True)
class OrderNests(ModulePass):
    """Order a perfect nest of parallel loops so that the innermost takes the shortest strides.

    Likewise the dimensions of work-groups whose items do not work together, if it gains much.
    Dimensions of size 1 go last even if they do, since the items of a group keep their order.

        par.for %w { ^bb0(%x): par.for %h { ^bb0(%y): ... %a[%y * %w + %x] } }

    becomes

        par.for %h { ^bb0(%y): par.for %w { ^bb0(%x): ... %a[%y * %w + %x] } }
    """

    name = "order-nests"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in find(op, par.Placed):
            if loop.space is None and enclosing(loop, par.Placed) is None:
                if isinstance(loop, par.ForOp):
                    _order_loops(nest_in(loop))
                elif isinstance(loop, par.GroupsOp):
                    _order_dimensions(loop)


def nest_in(outer: par.ForOp) -> list[par.ForOp]:
    nest = [outer]
    while isinstance(inner := nest[-1].body.block.first_op, par.ForOp):
        if not isinstance(inner.next_op, par.YieldOp) or defined_in(inner.length, outer):
            break
        nest.append(inner)
    return nest


def _order_loops(nest: Sequence[par.ForOp]) -> None:
    if len(nest) == 1:
        return
    counters, lengths = [loop.body.block.args[0] for loop in nest], [loop.length for loop in nest]
    costs = [_cost(counter, nest[0]) for counter in counters]
    order = sorted(range(len(nest)), key=lambda level: -costs[level])
    if all(costs) and order != sorted(order):
        _permute(nest[0], counters, order)
        for loop, level in zip(nest, order, strict=True):
            loop.operands[0] = lengths[level]
        remark(nest[0], "the loops are reordered, so that the innermost moves along memory")


def _order_dimensions(groups: par.GroupsOp) -> None:
    rank = len(groups.sizes)
    wide = [k for k in range(rank) if constant_of(groups.sizes[k]) != 1]
    if not wide or rank == 1:
        return
    ids = [groups.item_ids[k] if k in wide else groups.group_ids[k] for k in range(rank)]
    cost = [_cost(id_, groups) for id_ in ids].__getitem__
    gains_much = 0 < min(map(cost, wide)) < cost(wide[0]) / _MUCH
    if gains_much and not contains(groups, par.LocalOp, *par.BARRIERS):
        ranked = sorted(wide, key=cost)
        fits = all(constant_of(groups.sizes[k]) in range(DEEPEST_GROUP + 1) for k in ranked[2:])
        wide = ranked if fits else sorted(wide[:2], key=cost) + wide[2:]
    order = wide + sorted(set(range(rank)) - set(wide), key=cost)
    if order[0] != 0 and cost(order[0]) <= cost(0):
        order += [rank + k for k in order]
        _permute(groups, groups.body.block.args, order)
        groups.operands = [groups.operands[k] for k in order]
        remark(groups, "the dimensions are reordered, so that neighbouring items move along memory")


def _permute(root: Operation, counters: Sequence[SSAValue], order: Sequence[int]) -> None:
    """Counter `k` takes the part of counter `order[k]`."""
    hints = [counter.name_hint for counter in counters]
    for counter, old in zip(counters, order, strict=True):
        counter.name_hint = hints[old]
    substitute(root, {counters[old]: counters[new] for new, old in enumerate(order)})


def _cost(counter: SSAValue, root: Operation) -> float:
    """Of the accesses to buffers, if this counter moves fastest."""
    total, known = 0.0, {counter: 1.0}
    for op in nested_ops(root):
        if isinstance(op, _ACCESSES) and isinstance(origin(op.memref).owner, place.AcquireOp):
            weight = _STORE if isinstance(op, memref.StoreOp) else 1
            loop = enclosing(op, scf.ForOp, scf.WhileOp)
            weight *= _TURNS if loop and root.is_ancestor(loop) else 1
            total += weight * log2(1 + _stride(op.indices[0], known))
    return total


def _stride(value: SSAValue, known: dict[SSAValue, float], depth: int = 0) -> float:
    """A guess at how far the value moves for each step of the counter that `known` starts with."""
    if value in known:
        return known[value]
    op, stride = value.owner, 0.0
    if isinstance(op, Operation) and op.dialect_name() == "arith" and depth < _LONGEST_CHAIN:
        strides = [_stride(operand, known, depth + 1) for operand in op.operands]
        stride = max(strides, default=0.0)
        if isinstance(op, (arith.MuliOp, arith.ShLIOp)):
            factor = constant_of(op.rhs if strides[0] else op.lhs)
            stride *= abs(factor) if factor and isinstance(op, arith.MuliOp) else _UNKNOWN
    known[value] = stride
    return stride
