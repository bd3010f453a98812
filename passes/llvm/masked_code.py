"""The body of a loop whose iterations run in lockstep, as vectors under masks.

This is the scheme of SPMD compilers. A uniform value stays a scalar, and a varying one becomes a
vector. Where the lanes part, the code of both ways runs, each under a mask of the lanes that take
it, and a loop goes on until its last lane is done. Code that could fault or take long never runs
under an empty mask, so what is uniform needs none.
"""

from collections.abc import Callable, Iterator
from functools import partial

from xdsl.dialects import arith, llvm, memref, scf, ub
from xdsl.ir import Block, Operation, Region, SSAValue

from gpuopt.dialects import check, par
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.regions import direct_ops, nested_ops
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import i1
from gpuopt.passes.analysis.accesses import ACCESSES
from gpuopt.passes.analysis.channels import alternatives
from gpuopt.passes.analysis.comparisons import comparison, parts
from gpuopt.passes.analysis.effects import is_trivial
from gpuopt.passes.cpu.work import divides
from gpuopt.passes.llvm.lane_memory import LaneMemory
from gpuopt.passes.llvm.lane_moves import mostly
from gpuopt.passes.llvm.lane_values import Values
from gpuopt.passes.llvm.scalars import library_function
from gpuopt.passes.llvm.stopping import end_turn

_MOST_OPS_UNTESTED = 24
"""Of a branch that takes less time to run than to find that no lane wants it."""


def _is_cheap(branch: Region) -> bool:
    """Whether it may as well run with no lane on."""
    return is_trivial(*direct_ops(branch)) and not any(map(library_function, nested_ops(branch)))


def _runs_untested(branch: Region) -> bool:
    """Whether no jump goes round it, so that what it computes is known after it."""
    return _is_cheap(branch) and len(nested_ops(branch)) <= _MOST_OPS_UNTESTED


class MaskedCode(LaneMemory):
    def run(self, mask: SSAValue, region: Region) -> None:
        outer = dict(self.runs)
        for op in list(region.ops)[:-1]:
            self.f.location = op.location
            if not any(map(self.is_put_off, op.results)):
                self.bind(op.results, self._lower(mask, op))
        self.runs = outer

    def _lower(self, mask: SSAValue, op: Operation) -> Values:
        f, lanes = self.f, self.lanes
        match op:
            case scf.IfOp():
                runs_both = lanes.diverges(op) or self._is_conjunction(op)
                return self._divergent(mask, op) if runs_both else self._either(mask, op)
            case scf.ForOp():
                return self._for(mask, op)
            case scf.WhileOp():
                return self._while(mask, op)
            case memref.AllocaOp():
                return self.private_array(op)
            case par.UpdateOp():
                return self.update(mask, op)
        if not lanes.varies(*op.operands, *op.results) and lanes.private.isdisjoint(op.operands):
            return f.lower(op)
        if isinstance(op, check.ThatOp):
            return self.check(mask, op)
        if isinstance(op, ACCESSES):
            return self.access(mask, op)
        if self.is_vector(op.results[0]):
            return self._compute(mask, op)
        return [self.first_lane(op, f.operands(op))]

    def _compute(self, mask: SSAValue, op: Operation) -> Values:
        def in_each_lane() -> Values:
            return [self.v.compute(mask, op, list(map(self.vector, op.operands)))]

        if not (divides(op) and self.shows_at_ends(op)):
            return in_each_lane()
        first, stride, conditions = self.run_of(mask, op.results[0])
        return mostly(self.v, conditions, lambda: [self.spread(first, stride)], in_each_lane)

    def _is_conjunction(self, op: scf.IfOp) -> bool:
        """Whether it is `a && b`, for a short and varying `b`."""
        if op.result_types != (i1,):
            return False
        second, otherwise = alternatives(op.results[0])
        is_short = all(map(_runs_untested, op.regions))
        return is_short and self.lanes.varies(second) and constant_of(otherwise) == 0

    def _conjuncts(self, condition: SSAValue) -> list[SSAValue]:
        op = condition.owner
        if isinstance(op, scf.IfOp) and self._is_conjunction(op):
            return [*self._conjuncts(op.cond), *self._conjuncts(yielded(op.true_region)[0])]
        if isinstance(op, arith.AndIOp):
            return [*self._conjuncts(op.lhs), *self._conjuncts(op.rhs)]
        return [condition]

    def _branch(self, mask: SSAValue, op: scf.IfOp, region: Region) -> Values:
        if not region.blocks:
            return []
        self.run(mask, region)
        return self.passed(yielded(region), op.results)

    def _either(self, mask: SSAValue, op: scf.IfOp) -> Values:
        f = self.f
        branches, after = (Block(), Block()), Block(arg_types=self.types(op, op.results))
        f.branch(f[op.cond], *branches)
        for block, region in zip(branches, op.regions, strict=True):
            f.start(block)
            f.jump(after, *self._branch(mask, op, region))
        f.start(after)
        return after.args

    def _divergent(self, mask: SSAValue, op: scf.IfOp) -> Values:
        """Most batches lie on one side of an edge. If masks cost, those get a copy with none."""
        is_wanted = mask is self.v.all_lanes() and not self.f.lowering.has_masks
        if is_wanted and not all(map(_is_cheap, op.regions)):
            for region, holds in zip(op.regions, (True, False), strict=True):
                if region.blocks and (conditions := self._all_agree(mask, op.cond, holds)):
                    ways = partial(self._branch, mask, op, region), partial(self._both, mask, op)
                    return mostly(self.v, conditions, *ways)
        return self._both(mask, op)

    def _all_agree(self, mask: SSAValue, condition: SSAValue, holds: bool) -> Values:
        """Conditions on scalars under which all lanes get this outcome, if that is likely."""
        conditions, tests = [], []
        for part, outcome in parts(condition, holds):
            test = comparison(part, outcome, lambda value: not self.lanes.varies(value))
            if not self.lanes.varies(part):
                conditions.append(self.f.compare("eq", self.f[part], int(outcome)))
            elif test and test.relation != "eq" and self.strides.of(test.number) is not None:
                tests.append(test)
            else:
                return []
        return conditions + [c for test in tests for c in self.holds_throughout(mask, test)]

    def _both(self, mask: SSAValue, op: scf.IfOp) -> Values:
        condition = self.vector(op.cond)
        then = self._if_any(self.v.where(mask, condition), op, op.true_region)
        otherwise = self._if_any(self.v.unless(mask, condition), op, op.false_region)

        def join(result: SSAValue, *pair: SSAValue) -> SSAValue:
            unused = [isinstance(value.owner, ub.PoisonOp) for value in alternatives(result)]
            return pair[unused[0]] if any(unused) else self.v.select(condition, *pair)

        return list(map(join, op.results, then, otherwise))

    def _if_any(self, mask: SSAValue, op: scf.IfOp, region: Region) -> Values:
        if _runs_untested(region):
            return self._branch(mask, op, region)
        f, taken, after = self.f, Block(), Block(arg_types=self.types(op, op.results))
        zeros = list(map(self.v.zeros, after.arg_types))
        f.put(llvm.CondBrOp(self.v.any(mask), taken, [], after, zeros))
        f.start(taken)
        f.jump(after, *self._branch(mask, op, region))
        f.start(after)
        return after.args

    def _for(self, mask: SSAValue, op: scf.ForOp) -> Values:
        f, (counter, *carried) = self.f, op.body.block.args

        def test(mask: SSAValue) -> tuple[Values, Values]:
            form = self.vector if self.lanes.diverges(op) else f.__getitem__
            return [f.compare("slt", form(counter), form(op.ub))], carried

        def step(mask: SSAValue) -> Values:
            self.run(mask, op.body)
            following = f.binary(llvm.AddOp, f[counter], *self.passed([op.step], [counter]))
            return [following, *self.passed(yielded(op.body), carried)]

        return self._loop(mask, op, [op.lb, *op.iter_args], test, step)

    def _while(self, mask: SSAValue, op: scf.WhileOp) -> Values:
        before, after = op.regions
        condition, *onward = yielded(before)

        def test(mask: SSAValue) -> tuple[Values, Values]:
            self.run(mask, before)
            return [self.f[part] for part in self._conjuncts(condition)], onward

        def step(mask: SSAValue) -> Values:
            self.bind(after.block.args, self.passed(onward, after.block.args))
            self.run(mask, after)
            return self.passed(yielded(after), before.block.args)

        return self._loop(mask, op, op.operands, test, step)

    def _loop(
        self,
        mask: SSAValue,
        op: Operation,
        initial: Values,
        test: Callable[[SSAValue], tuple[Values, Values]],
        step: Callable[[SSAValue], Values],
    ) -> Values:
        """`test` gives the conditions for going on, and the results if one of them fails.

        A lane that is done runs on unheeded, and its results are kept aside.
        """
        f, v, diverges = self.f, self.v, self.lanes.diverges(op)
        state, masks = op.regions[0].block.args, v.split(mask) if diverges else []
        kept = list(map(v.zeros, self.types(op, op.results))) if diverges else []
        entering = [*self.passed(initial, state), *masks, *kept]
        head, after = Block(arg_types=[value.type for value in entering]), Block()
        f.jump(head, *entering)
        f.start(head)
        arguments: Iterator[SSAValue] = iter(head.args)
        current, masks, kept = ([next(arguments) for _ in group] for group in (state, masks, kept))
        self.bind(state, current)
        conditions, values = test(v.join(masks) if diverges else mask)
        results = self.passed(values, op.results)
        if diverges:
            results = kept = list(map(partial(v.select, v.join(masks)), results, kept))
            for varying in (condition for condition in conditions if condition.type != i1):
                masks = list(map(v.where, masks, v.split(varying)))
            mask, conditions = v.join(masks), [*conditions, v.any(*masks)]
        for condition in (condition for condition in conditions if condition.type == i1):
            f.branch(condition, onward := Block(), after)
            f.start(onward)
        following = step(mask)
        end_turn(f, op)
        f.jump(head, *following, *masks, *kept)
        f.start(after)
        return results
