from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import prod

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.types import index, is_float
from gpuopt.passes.rewriting import enclosing, error, find, replace
from gpuopt.passes.upstream.nests import operator_in, operator_named, run_in_order
from gpuopt.passes.upstream.shapes import load, store
from gpuopt.passes.upstream.stage import ImportPass, Rule, given, rewrite_by_name


@dataclass(frozen=True)
class ImportWorkItems(ImportPass):
    """Answer what a work-item asks of `gpu`, and run the parallel loops within one in order.

        par.groups(%n) of(%c64) { ^bb0(%group, %item): %i = gpu.thread_id x  gpu.barrier }

    becomes, with `%item` for `%i`,

        par.groups(%n) of(%c64) { ^bb0(%group, %item): par.barrier }
    """

    name = "import-work-items"

    def convert(self, module: ModuleOp) -> None:
        for loop in reversed(find(module, par.Loop)):
            if enclosing(loop, par.GroupsOp):
                replace(loop, unwrap(run_in_order(Builder.before(loop), loop)))
        for groups in find(module, par.GroupsOp):
            if enclosing(groups, par.GroupsOp):
                raise error(groups, "a launch within a launch is not supported")
        rewrite_by_name(module, _RULES)


def _groups_of(op: Operation) -> par.GroupsOp:
    groups = enclosing(op, par.GroupsOp)
    if not isinstance(groups, par.GroupsOp):
        raise error(op, f"'{op.name}' must be in a launch, or in a function that is inlined in one")
    return groups


def _query(answer: Callable[..., Value], b: Builder, op: Operation) -> list[Value]:
    groups, d = _groups_of(op), "xyz".index(given(op, "dimension").data)
    if d >= len(groups.counts):
        return [answer(*map(b.index, (0, 0, 1, 1)))]
    rows = groups.group_ids, groups.item_ids, groups.counts, groups.sizes
    return [answer(*b.values(row[d] for row in rows))]


def _barrier(b: Builder, op: Operation) -> list[Value]:
    _groups_of(op)
    b.barrier()
    return []


def _all_reduce(b: Builder, op: Operation) -> list[Value]:
    """Each item leaves its value in local memory, where the group reduces them."""
    groups, value, kind = _groups_of(op), b.value(op.operands[0]), given(op, "op")
    if kind is None:
        operator = operator_in(b, op.regions[0])
    else:
        name = str(kind.data)
        suffix = "f" if is_float(value.type) else "i"
        operator = operator_named(name + suffix * (name in ("add", "mul", "and", "or", "xor")))
    with b.at(InsertPoint.before(groups)):
        count = prod(b.values(groups.sizes), start=b.index(1))
    with b.at(InsertPoint.at_start(groups.body.block)):
        values = b.local(value.type, count).ssa
    item = b.index(0)
    for number, size in zip(groups.item_ids[::-1], groups.sizes[::-1], strict=True):
        item = item * b.value(size) + b.value(number)
    store(b, values, [item], value)
    b.barrier()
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
