from dataclasses import dataclass
from functools import reduce
from operator import or_

from xdsl.context import Context
from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import check, par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import byte_width
from gpuopt.passes.analysis.effects import is_speculatable, only_reads
from gpuopt.passes.analysis.sharing import Sharing
from gpuopt.passes.bounds.versions import choice_of, is_hot
from gpuopt.passes.rewriting import erase, find
from gpuopt.passes.utils.copies import copy_ops

COARSE = "par.coarse"
"""Marks the groups that this pass has made."""

_MOST_OPS = 160
_MOST_BYTES = {4: 16, 2: 40}
"""For each number of groups that one may stand for, how much an item may load."""
_COSTLY = ("math", "mathx")


@dataclass(frozen=True)
class CoarsenGroups(ModulePass):
    """Let one work-group on the device do the work of up to four, if its items do little.

    An item that makes a few loads and ends keeps too little in flight to fill a GPU's memory bus.
    Here it first makes the loads of all the items that it stands for, and then does the rest. If
    one of them has no work, another takes its place and runs twice, since under a condition LLVM
    would wait for each one's loads in turn.

        par.groups(%n) { ^bb0(%g, ...): scf.if %inside { %x = memref.load ...  memref.store ... } }

    becomes

        par.groups(ceil(%n / 2)) {
          scf.if (%inside[2 * %g] | %inside[2 * %g + 1]) {
            %x = memref.load ...  %y = memref.load ...  memref.store %x ...  memref.store %y ...
          }
        }
    """

    name = "coarsen-groups"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for groups in find(op, par.GroupsOp):
            if groups.on_device and is_hot(groups) and _is_light(groups):
                item = _Item(groups.body.block)
                factor = next((n for n, most in _MOST_BYTES.items() if item.bytes <= most), None)
                if factor and item.can_repeat(Sharing(groups)):
                    _coarsen(groups, item, factor)


def _is_light(groups: par.GroupsOp) -> bool:
    def is_plain(op: Operation) -> bool:
        is_known = only_reads(op) or isinstance(op, (memref.StoreOp, scf.IfOp, check.ThatOp))
        return is_known and op.dialect_name() not in _COSTLY

    ops = nested_ops(groups)
    return COARSE not in groups.attributes and len(ops) <= _MOST_OPS and all(map(is_plain, ops))


class _Item:
    """Its ops, sorted by when they can run."""

    def __init__(self, block: Block):
        self.tests: list[Operation] = []
        """They compute the guards, which say whether it has work."""
        self.guards: list[SSAValue] = []
        while guard := _guard_of(block):
            self.tests += list(block.ops)[:-2]
            self.guards.append(guard.cond)
            block = guard.true_region.block
        self.early: list[Operation] = []
        """The loads that wait for no other and follow no effect, and what they may need."""
        self.late: list[Operation] = []
        self.bytes = 0
        awaited = set[object]()
        for op in list(block.ops)[:-1]:
            is_ready = awaited.isdisjoint(v.owner for inner in op.walk() for v in inner.operands)
            if is_ready and is_speculatable(op):
                self.early.append(op)
                continue
            awaited.add(op)
            if is_ready and isinstance(op, memref.LoadOp) and all(map(only_reads, self.late)):
                self.early.append(op)
                self.bytes += max(byte_width(op.res.type), 4)
            else:
                self.late.append(op)

    def can_repeat(self, sharing: Sharing) -> bool:
        """Whether its late ops do the same when they run again."""
        loads = (
            inner for op in self.late for inner in op.walk() if isinstance(inner, memref.LoadOp)
        )
        return all(sharing.is_read_only(load.memref) for load in loads)


def _guard_of(block: Block) -> scf.IfOp | None:
    """The conditional that holds all the block's effects."""
    match list(block.ops):
        case [*before, scf.IfOp() as guard, _] if all(map(is_speculatable, before)):
            return guard if len(nested_ops(guard.false_region)) <= 1 and not guard.results else None
    return None


def _coarsen(groups: par.GroupsOp, item: _Item, factor: int) -> None:
    count, own = groups.counts[0], groups.group_ids[0]
    b = Builder.before(choice_of(groups) or groups)
    groups.operands[0] = b.ceil_div(b.max(b.value(count), 0), factor).ssa
    groups.attributes[COARSE] = UnitAttr()
    *old, end = groups.body.ops
    b = Builder.before(end)

    def has_work(group: Value) -> Value:
        copies, holds = copy_ops(b, item.tests, {own: group.ssa}), group < b.value(count)
        for guard in item.guards:
            holds = b.select(holds, b.value(copies.get(guard, guard)), 0)
        return holds

    numbers = [b.value(own) * factor + k for k in range(factor)]
    works = list(map(has_work, numbers))
    spare = numbers[0]
    for number, does in zip(numbers[1:], works[1:], strict=True):
        spare = b.select(does, number, spare)
    with b.if_(reduce(or_, works)):
        chosen = (
            b.select(does, number, spare) for number, does in zip(numbers, works, strict=True)
        )
        for copies in [
            copy_ops(b, [*item.tests, *item.early], {own: group.ssa}) for group in chosen
        ]:
            copy_ops(b, item.late, copies)
    for op in reversed(old):
        erase(op)
