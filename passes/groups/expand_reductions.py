from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import TypeAlias

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.utils import FastMathFlag
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Operand, Value, Variables, unwrap
from gpuopt.dialects.regions import free_values, outwards
from gpuopt.dialects.types import i32, index
from gpuopt.passes.arrays.infer_associativity import prove_associative
from gpuopt.passes.groups.item_loops import linear
from gpuopt.passes.groups.uniformity import Uniformity
from gpuopt.passes.rewriting import defined_in, find, remark, replace
from gpuopt.passes.scalar.fast_math import allow

_Elements: TypeAlias = Callable[[Value], Sequence[Value]]

_FAN = 8
_WIDTHS = (_FAN * _FAN, _FAN, 1)
"""At most how many items work at each level of the tree."""


@dataclass(frozen=True)
class ExpandGroupReductions(ModulePass):
    """Spell out each `par.group_reduce` with local memory and barriers.

    On a device it is a tree of three levels, in which 64 items, then 8, then one combine what the
    level before has left. That takes four barriers, where a binary tree takes one for each level.
    Items take every 64th element if the operator commutes, and else runs of neighbours. On the
    host one item runs one loop. So it does anywhere if the operator is not proved associative.

        %sum = par.group_reduce %n start(%zero) { element } combine { add }

    becomes, on the host,

        par.barrier
        scf.if %is_first { %total = scf.for ... { element  add }  memref.store %total, %cell }
        par.barrier
        %sum = add %zero, (memref.load %cell)
    """

    name = "expand-group-reductions"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for groups in find(op, par.GroupsOp):
            if reductions := find(groups, par.GroupReduceOp):
                facts = Uniformity(groups)
                # The facts are about the IR as it is now.
                for expansion in [_Expansion(each, groups, facts) for each in reductions]:
                    replace(expansion.op, unwrap(expansion.build()))


class _Expansion:
    def __init__(self, op: par.GroupReduceOp, groups: par.GroupsOp, facts: Uniformity):
        self.op, self.groups, self.b = op, groups, Builder.before(op)
        self.inputs_vary = facts.varies(op.length, *free_values(*op.regions))
        self.start_varies = facts.varies(*op.start)
        self.all_come = not any(map(facts.diverges, outwards(op.parent_op(), groups)))

    def build(self) -> list[Value]:
        op, b = self.op, self.b
        start, length = b.values(op.start), b.value(op.length)
        proof = prove_associative(op.combine)
        b.barrier()
        if proof is None:
            remark(op, "runs in sequence: its operator is not known to be associative")
        if self.inputs_vary or (proof is None and self.start_varies):
            remark(op, "runs in each item: the items do not all combine the same values")
            total = self._fold(start, self._element, 0, length)
            b.barrier()
            return total
        if proof is None:
            return self._by_one(lambda: self._fold(start, self._element, 0, length))
        if self.groups.on_device and self.all_come:
            total = self._by_tree(length, commutes=proof.commutative)
        else:
            if proof.commutative:
                allow(op.combine, FastMathFlag.REASSOC)
            total = self._by_one(lambda: self._total(start, length))
        return b.if_else(length > 0, lambda: self._join(start, total), lambda: start)

    def _element(self, position: Value) -> list[Value]:
        return self.b.inline(self.op.body, position)

    def _join(self, left: Sequence[Value], right: Sequence[Value]) -> list[Value]:
        return self.b.inline(self.op.combine, *left, *right)

    def _total(self, if_empty: list[Value], length: Value) -> list[Value]:
        def fold() -> list[Value]:
            return self._fold(self._element(self.b.index(0)), self._element, 1, length)

        return self.b.if_else(length > 0, fold, lambda: if_empty)

    def _fold(self, total: Sequence[Value], element: _Elements, *steps: Operand) -> list[Value]:
        """Over the positions that Python's `range` would give for `steps`."""
        b = self.b
        first, stop, stride = unwrap(map(b.index, (*steps, 1)[:3]))
        body = b.region(
            [index, *self.op.result_types],
            lambda k, *sum_: self._join(sum_, element(k)),
            scf.YieldOp,
        )
        return b.emit_all(scf.ForOp(first, stop, stride, unwrap(total), body))

    def _by_one(self, compute: Callable[[], Sequence[Value]]) -> list[Value]:
        b, cell, item = self.b, self._cells(1), self._item()
        leads = item.eq(0)
        if not self.all_come:
            remark(self.op, "runs in one item: some of the group may not come to it")
            with b.at(InsertPoint.at_start(self.groups.body.block)):
                leader = b.local(i32, 1)
            leader.update(par.Change.REPLACE, 0, item.to(i32))
            b.barrier()
            leads = leader[0].eq(item.to(i32))
        with b.if_(leads):
            cell.set(compute())
        b.barrier()
        return cell.value

    def _by_tree(self, count: Value, *, commutes: bool) -> list[Value]:
        b, item = self.b, self._item()
        # What is the same in all groups is left to the host, divisions above all.
        host = b if defined_in(count.ssa, self.groups) else Builder.before(self.groups)
        size = prod(host.values(self.groups.sizes), start=host.index(1))
        width, count = host.min(size, _WIDTHS[0]), host.max(host.value(count.ssa), 0)
        # An odd length keeps the runs of a warp in different banks.
        run = width if commutes else host.ceil_div(count, width) | 1
        cells = self._cells(_WIDTHS[0])
        workers = host.min(count, width) if commutes else host.ceil_div(count, run)
        with b.if_(item < workers):
            first = item if commutes else item * run
            steps = (
                (first + run, count, run) if commutes else (first + 1, b.min(first + run, count))
            )
            cells[item] = self._fold(self._element(first), self._element, *steps)
        b.barrier()
        for most in _WIDTHS[1:]:
            below, cells, count = cells, self._cells(most), workers
            workers = host.min(count, most) if commutes else host.ceil_div(count, _FAN)
            with b.if_(item < workers):
                first, stride = (item, most) if commutes else (item * _FAN, 1)
                cells[item] = self._gather(below, first, stride, count)
            b.barrier()
        return cells.value

    def _gather(self, cells: Variables, first: Value, stride: int, count: Value) -> list[Value]:
        """Without branches, so that the loads overlap. A proved operator cannot fault."""
        b, left = self.b, (self.b.value(count.ssa) - first).to(i32)

        def step(k: Value, *total: Value) -> list[Value]:
            ahead = (k + 1) * stride
            joined = zip(self._join(total, cells[first + ahead]), total, strict=True)
            return [b.select(ahead.to(i32) < left, new, old) for new, old in joined]

        return b.accumulate(_FAN - 1, cells[first], step, unroll=True)

    def _item(self) -> Value:
        ids, sizes = map(self.b.values, (self.groups.item_ids, self.groups.sizes))
        return linear(ids, sizes)

    def _cells(self, length: int) -> Variables:
        b = self.b
        with b.at(InsertPoint.at_start(self.groups.body.block)):
            return Variables([b.local(type_, length) for type_ in self.op.result_types])
