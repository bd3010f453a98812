import math
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import check, par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.accesses import ACCESSES, bytes_of
from gpuopt.passes.analysis.lanes import Lanes
from gpuopt.passes.analysis.loops import is_long_loop
from gpuopt.passes.cpu.gains import MOST_LANES
from gpuopt.passes.cpu.work import is_little, work_of_iteration
from gpuopt.passes.groups.to_loops import STACK_BYTES
from gpuopt.passes.rewriting import contains, detach, erase, find, replace, substitute, users
from gpuopt.passes.utils.extents import extents_of, points_in

_LONG_ROW = 1024


@dataclass(frozen=True)
class MergeGroups(ModulePass):
    """Choose the host's own width for work-groups that cannot tell how wide they are.

    Those share no memory, and know only their global position in the first dimension. Rows are long
    if the items just stream through memory. Else they are one batch of lanes, so that the rows of a
    group find each other's data in the cache.

        par.groups(%count) of(%c4) on host { %x = %group * 4 + %item ... }

    becomes

        par.groups(ceil(%count * 4 / 1024)) of(1024) on host {
          %x = %group * 1024 + %item
          scf.if (%item < %count * 4 - %group * 1024) { ... }
        }
    """

    name = "merge-groups"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for groups in find(op, par.GroupsOp):
            if groups.on_device or check.COLD in groups.attributes:
                continue
            if not _needs_room(groups) and (sum_ := _global_id(groups)):
                _merge(groups, sum_)


def _needs_room(groups: par.GroupsOp) -> bool:
    """Whether the memory that a group takes may depend on its size."""
    private = sum(map(bytes_of, find(groups, memref.AllocaOp)))
    return private > STACK_BYTES or contains(groups, par.LocalOp, *par.BARRIERS)


def _global_id(groups: par.GroupsOp) -> arith.AddiOp | None:
    """If nothing else uses the group's number or the item's."""
    first, item, size = groups.group_ids[0], groups.item_ids[0], groups.sizes[0]
    if constant_of(size) != 1:
        match users(first):
            case [arith.MuliOp() as product] if set(product.operands) == {first, size}:
                first = product.result
            case _:
                return None
    match users(first):
        case [arith.AddiOp() as sum_] if users(item) == [sum_]:
            return sum_
    return None


def _merge(groups: par.GroupsOp, global_id: arith.AddiOp) -> None:
    b, (group, item) = Builder.before(groups), (groups.group_ids[0], groups.item_ids[0])
    items = math.prod(b.values(groups.operands), start=b.index(1))
    is_alone = is_little(b, items, work_of_iteration(b, groups))
    replace(global_id, [item])
    for product in users(group):
        erase(product)
    count, *others = extents_of(b, groups.counts)
    total, best = points_in(b, [count, b.value(groups.sizes[0])]), _best_width(groups, item)

    def alone() -> list[Value]:
        return [b.ceil_div(total, best), b.min(b.max(total, 1), best)]

    def shared() -> list[Value]:
        """Each thread is to get a group."""
        rest = b.max(math.prod(others, start=b.index(1)), 1)
        widest = b.ceil_div(total, b.ceil_div(b.emit(par.ThreadsOp()), rest))
        width = b.min(b.max(widest, 1), best)
        return [b.ceil_div(total, width), width]

    count, width = b.if_else(is_alone, alone, shared)
    groups.operands[0], groups.operands[len(others) + 1] = count.ssa, width.ssa

    *ops, end = groups.body.ops
    b = Builder(InsertPoint.before(end), groups.location)
    first = b.value(group) * width
    position = first + b.value(item)
    with b.if_(b.value(item) < b.value(total.ssa) - first):
        for op in (op for op in ops if not isinstance(op, memref.AllocaOp)):
            b.insert(detach(op))
    assert b.previous is not None
    substitute(b.previous, {item: position.ssa})


def _best_width(groups: Operation, item: SSAValue) -> int:
    lanes, ops = Lanes(groups, item), nested_ops(groups)
    scatters = any(type(op) in ACCESSES and lanes.scatters(op) for op in ops)
    return MOST_LANES if scatters or any(map(is_long_loop, ops)) else _LONG_ROW
