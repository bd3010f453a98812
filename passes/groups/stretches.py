"""Cutting the body of work-groups at its barriers, for a thread that runs a whole group.

A *stretch* is a run of ops that holds no barrier. Control flow that holds one is the group's.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from xdsl.dialects import arith, memref, scf
from xdsl.ir import Block, Operation, SSAValue

from gpuopt.dialects import check, par, place
from gpuopt.dialects.regions import inputs_of
from gpuopt.dialects.types import is_float
from gpuopt.passes.analysis.effects import is_speculatable, only_reads
from gpuopt.passes.groups.uniformity import Uniformity
from gpuopt.passes.rewriting import contains, defined_in, enclosing, error

_MOST_REPEATED = 32
"""Of the ops that are run again for one value, instead of saving it."""
_CONTROL = (scf.IfOp, scf.ForOp, scf.WhileOp)


@dataclass(eq=False)
class Stretch:
    end: Operation
    """A barrier, control flow that holds one, or the block's terminator."""
    once: list[Operation] = field(default_factory=list)
    """The ops that are alike for all items, and so run first, for the group."""
    each: list[Operation] = field(default_factory=list)


class Stretches:
    def __init__(self, groups: par.GroupsOp):
        self.groups, self.varies = groups, Uniformity(groups).varies
        self.of_block: dict[Block, list[Stretch]] = {}
        self.repeated: dict[Operation, int] = {}
        """The ops that each stretch runs if it needs them, with how many ops that takes."""
        self._of_op: dict[Operation, Stretch] = {}
        self._items_own: set[SSAValue] = set(groups.item_ids)
        """What only exists in a loop over the items, or in an array that one has filled."""
        self._cut(groups.body.block)

    def _cut(self, block: Block) -> None:
        self._items_own.update(filter(self.varies, block.args))
        stretches, pending = self.of_block.setdefault(block, []), []
        for op in block.ops:
            if not (op is block.last_op or isinstance(op, par.BARRIERS) or _holds_barrier(op)):
                pending.append(op)
                continue
            stretches.append(self._stretch(pending, op))
            pending = []
            for inner in (inner for region in op.regions for inner in region.blocks):
                self._cut(inner)
            self._items_own.update(filter(self.varies, op.results))

    def _stretch(self, ops: list[Operation], end: Operation) -> Stretch:
        stretch, only_read = Stretch(end), True
        for op in ops:
            if self._runs_once(op, only_read):
                stretch.once.append(op)
                continue
            self._items_own.update(op.results)
            if (cost := self._cost_of_repeating(op)) is not None:
                self.repeated[op] = cost
            else:
                stretch.each.append(op)
                only_read &= all(map(only_reads, op.walk()))
        self._of_op.update(dict.fromkeys([*stretch.each, end], stretch))
        self._items_own -= {v for op in stretch.each for v in op.results if not self.varies(v)}
        return stretch

    def _runs_once(self, op: Operation, only_read: bool) -> bool:
        """It then overtakes the items, so they must have neither written nor checked anything."""
        if isinstance(op, (par.LocalOp, place.TableOp)):
            return True
        if self.varies(*op.results) or not self._items_own.isdisjoint(inputs_of(op)):
            return False
        harmless = (*_CONTROL, check.ThatOp)
        is_quiet = all(isinstance(inner, harmless) or only_reads(inner) for inner in op.walk())
        return is_quiet and (only_read or is_speculatable(op))

    def _cost_of_repeating(self, op: Operation) -> int | None:
        """Positions are repeated, since a saved one no longer shows how it grows with the item."""
        own = [v for v in op.operands if v in self._items_own and v not in self.groups.item_ids]
        if isinstance(op, (place.WindowOp, memref.AllocaOp)):
            return _MOST_REPEATED
        if op.dialect_name() != "arith" or not is_speculatable(op):
            return None
        if any(map(is_float, op.operand_types)) and not isinstance(op, arith.SelectOp):
            return None
        costs = [
            self.repeated.get(v.owner) if isinstance(v.owner, Operation) else None for v in own
        ]
        total = 1 + sum(_MOST_REPEATED if cost is None else cost for cost in costs)
        return total if total <= _MOST_REPEATED and self.varies(*op.results) else None

    def users(self, value: SSAValue) -> Iterator[Operation]:
        """Also through the windows onto it, or that it places."""
        for use in value.uses:
            if isinstance(use.operation, place.WindowOp):
                yield from self.users(use.operation.result)
            else:
                yield use.operation

    def around(self, op: Operation | None) -> Stretch | None:
        """The stretch in whose loop over the items the op runs, or gets its operands."""
        while op is not None and op.parent not in self.of_block:
            op = op.parent_op()
        return None if op is None else self._of_op.get(op)

    def outlives(self, value: SSAValue, stretch: Stretch) -> bool:
        if not self.varies(value) and stretch.end in self.users(value):
            return True
        return any(self.around(user) is not stretch for user in self.users(value))

    def is_kept(self, array: memref.AllocaOp) -> bool:
        """Whether an item may use in one loop over the items what it stored in an earlier one."""
        match list({self.around(user) for user in self.users(array.memref)}):
            case [Stretch(end=end)]:
                loop = enclosing(end, scf.ForOp, scf.WhileOp)
                return loop is not None and not loop.is_ancestor(array)
            case stretches:
                return bool(stretches)

    def is_needed_after(self, value: SSAValue, stretch: Stretch) -> bool:
        """In the stretch's own block."""
        block, end = stretch.end.parent, stretch.end
        assert block is not None
        tops = (block.find_ancestor_op_in_block(user) for user in self.users(value))
        return any(top is not None and not top.is_before_in_block(end) for top in tops)

    def is_outside(self, value: SSAValue) -> bool:
        return not defined_in(value, self.groups)


def _holds_barrier(op: Operation) -> bool:
    if not (op.regions and contains(op, *par.BARRIERS)):
        return False
    if not isinstance(op, _CONTROL):
        raise error(op, f"a barrier cannot lie in '{op.name}'")
    return True
