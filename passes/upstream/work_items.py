from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.types import index
from gpuopt.passes.rewriting import contains, enclosing, error, find, remark, replace
from gpuopt.passes.upstream import subgroups
from gpuopt.passes.upstream.exchange import Group, groups_of, reduction
from gpuopt.passes.upstream.nests import operator_in, run_in_order
from gpuopt.passes.upstream.shapes import load
from gpuopt.passes.upstream.stage import ImportPass, Rule, given, rewrite_by_name


@dataclass(frozen=True)
class ImportWorkItems(ImportPass):
    """Answer what a work-item asks of `gpu`, and make its subgroups of local memory.

    A parallel loop within a launch, or around one, runs in order.

        par.groups(%n) of(%c64) { ^bb0(%group, %item): %i = gpu.thread_id x  gpu.barrier }

    becomes, with `%item` for `%i`,

        par.groups(%n) of(%c64) { ^bb0(%group, %item): par.barrier }
    """

    name = "import-work-items"

    def convert(self, module: ModuleOp) -> None:
        for loop in reversed(find(module, par.Loop)):
            if holds_launch := contains(loop, par.GroupsOp):
                remark(loop, "runs in sequence: each iteration launches a kernel")
            if holds_launch or enclosing(loop, par.GroupsOp):
                replace(loop, unwrap(run_in_order(Builder.before(loop), loop)))
        for groups in find(module, par.GroupsOp):
            if enclosing(groups, par.GroupsOp):
                raise error(groups, "a launch within a launch is not supported")
        rewrite_by_name(module, _RULES)
        for groups in find(module, par.GroupsOp):
            subgroups.require_convergence(groups)
        rewrite_by_name(module, subgroups.RULES)


def _query(answer: Callable[..., Value], b: Builder, op: Operation) -> list[Value]:
    groups, d = groups_of(op), "xyz".index(given(op, "dimension").data)
    if d >= len(groups.counts):
        return [answer(*map(b.index, (0, 0, 1, 1)))]
    rows = groups.group_ids, groups.item_ids, groups.counts, groups.sizes
    return [answer(*b.values(row[d] for row in rows))]


def _barrier(b: Builder, op: Operation) -> list[Value]:
    groups_of(op)
    b.barrier()
    return []


def _all_reduce(b: Builder, op: Operation) -> list[Value]:
    """Each item leaves its value in local memory, where the group reduces them."""
    group, value = Group(b, op), b.value(op.operands[0])
    kind = given(op, "op")
    operator = operator_in(b, op.regions[0]) if kind is None else reduction(kind.data, value.type)
    values, count = group.publish(value), group.size
    first, others = load(b, values, [b.index(0)]), count - 1
    body = b.region([index], lambda i: [load(b, values, [i + 1])], par.YieldOp)
    combine = b.region([value.type] * 2, lambda x, y: [operator(x, y)], par.YieldOp)
    return b.emit_all(par.GroupReduceOp(others.ssa, [first.ssa], body, combine))


_ANSWERS: dict[str, Callable[..., Value]] = {
    "gpu.block_id": lambda group, item, count, size: group,
    "gpu.thread_id": lambda group, item, count, size: item,
    "gpu.grid_dim": lambda group, item, count, size: count,
    "gpu.block_dim": lambda group, item, count, size: size,
    "gpu.global_id": lambda group, item, count, size: group * size + item,
}
_RULES: dict[str, Rule] = {
    **{name: partial(_query, answer) for name, answer in _ANSWERS.items()},
    "gpu.barrier": _barrier,
    "gpu.all_reduce": _all_reduce,
}
