"""Subgroups of 32 consecutive items, whatever the device has. They talk through local memory.

That takes barriers, at which the whole work-group waits. So items may go different ways around
such an op only if those that leave it out have no other barrier before them.
"""

from collections.abc import Callable
from functools import partial

from xdsl.dialects import scf
from xdsl.ir import Operation, Region

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.simt import WARP
from gpuopt.passes.analysis.influence import flows, influenced, steering
from gpuopt.passes.rewriting import error
from gpuopt.passes.upstream.exchange import Group, reduction
from gpuopt.passes.upstream.shapes import load
from gpuopt.passes.upstream.stage import Rule, given, named

_EXCHANGES = ("gpu.shuffle", "gpu.subgroup_reduce")
_WAITS = (*_EXCHANGES, *(kind.name for kind in par.BARRIERS))
_ALIKE_DIALECTS = ("arith", "math", "mathx", "scf")
_ALIKE_OPS = ("memref.dim", "gpu.subgroup_size", "gpu.num_subgroups", "par.group_reduce")
"""These give every item the same results for the same operands."""


def require_convergence(groups: par.GroupsOp) -> None:
    if not (exchanges := named(groups, *_EXCHANGES)):
        return
    ops = nested_ops(groups)
    own = (op for op in ops if op.dialect_name() not in _ALIKE_DIALECTS)
    seeds = (result for op in own if op.name not in _ALIKE_OPS for result in op.results)
    varying = influenced([*groups.item_ids, *seeds], (flow for op in ops for flow in flows(op)))
    for exchange in exchanges:
        path = _path(exchange, groups)
        for depth, op in enumerate(path):
            if depth and not varying.isdisjoint(steering(op)) and not _waits_last(path[depth:]):
                raise error(
                    exchange,
                    f"'{exchange.name}' is not supported here: items that leave it out "
                    "may reach a barrier, a shuffle or a reduction",
                )


def _path(op: Operation, groups: par.GroupsOp) -> list[Operation]:
    """The op, and those around it in the body of the groups."""
    path = [op]
    while (outer := path[-1].parent_op()) is not groups and outer is not None:
        path.append(outer)
    return path


def _waits_last(path: list[Operation]) -> bool:
    """Whether an item that does not wait in the first of these ops never waits again."""
    if isinstance(path[0], scf.IfOp) and all(map(_waits, path[0].regions)):
        return False
    if not all(isinstance(outer, scf.IfOp) for outer in path[1:]):
        return False
    for op in path:
        later = op.next_op
        while later is not None:
            if _waits(later):
                return False
            later = later.next_op
    return True


def _waits(part: Operation | Region) -> bool:
    return any(op.name in _WAITS for op in part.walk())


def _lanes(group: Group) -> tuple[Value, Value]:
    """The first item of the subgroup, and how many it has."""
    first = group.item & -WARP
    return first, group.b.min(group.size - first, WARP)


_SOURCES: dict[str, Callable[[Value, Value], Value]] = {
    "xor": Value.__xor__,
    "up": Value.__sub__,
    "down": Value.__add__,
    "idx": lambda lane, offset: offset,
}


def _shuffle(b: Builder, op: Operation) -> list[Value]:
    group, (value, offset, width) = Group(b, op), b.values(op.operands)
    first, count = _lanes(group)
    lane = group.item - first
    source = _SOURCES[given(op, "mode").data](lane, b.index(offset))
    is_valid = b.in_range(source, count) & (source < b.index(width))
    found = load(b, group.publish(value), [first + b.select(is_valid, source, lane)])
    b.barrier()
    return [found, is_valid]


def _reduce(b: Builder, op: Operation) -> list[Value]:
    group, value = Group(b, op), b.value(op.operands[0])
    operator, (first, count) = reduction(given(op, "op").data, value.type), _lanes(group)
    values = group.publish(value)

    def step(i: Value, total: Value) -> list[Value]:
        return [operator(total, load(b, values, [first + i + 1]))]

    totals = b.accumulate(count - 1, [load(b, values, [first])], step)
    b.barrier()
    return totals


def _query(answer: Callable[[Group], Value], b: Builder, op: Operation) -> list[Value]:
    return [answer(Group(b, op))]


RULES: dict[str, Rule] = {
    "gpu.shuffle": _shuffle,
    "gpu.subgroup_reduce": _reduce,
    "gpu.lane_id": partial(_query, lambda group: group.item % WARP),
    "gpu.subgroup_id": partial(_query, lambda group: group.item // WARP),
    "gpu.subgroup_size": partial(_query, lambda group: group.b.index(WARP)),
    "gpu.num_subgroups": partial(_query, lambda group: group.b.ceil_div(group.size, WARP)),
}
