"""The forms that a value has in lockstep: a scalar, a vector, or a start and a stride."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from xdsl.dialects import arith, llvm
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute, Operation, SSAValue

from gpuopt.dialects import check
from gpuopt.dialects.folding import DIVISIONS
from gpuopt.dialects.types import i1, i32
from gpuopt.passes.analysis.arithmetic import relation_of, widens
from gpuopt.passes.analysis.comparisons import Comparison
from gpuopt.passes.analysis.lanes import Lanes
from gpuopt.passes.llvm.vectors import Vectors
from gpuopt.passes.rewriting import users

Values: TypeAlias = Sequence[SSAValue]

_WRAPPING: dict[type[Operation], type[Operation]] = {
    arith.AddiOp: llvm.AddOp,
    arith.SubiOp: llvm.SubOp,
    arith.MuliOp: llvm.MulOp,
}
_LONGEST_NARROWED, _LONGEST_LINE = 4, 6
_UNSIGNED = (
    arith.ExtUIOp,
    arith.MinUIOp,
    arith.MaxUIOp,
    arith.DivUIOp,
    arith.RemUIOp,
    arith.ShRUIOp,
)
_SIGNED = (arith.MinSIOp, arith.MaxSIOp, arith.DivSIOp, arith.RemSIOp, arith.ShRSIOp)
_NEVER_STEEPER = (*_UNSIGNED[1:], *_SIGNED)
"""A lane in which one of these leaves its stride cannot be made up for by another."""


class Run(NamedTuple):
    """If all the conditions hold, each lane that is on has `first` plus its number of strides."""

    first: SSAValue
    stride: int
    conditions: list[SSAValue]


class LaneValues:
    """A uniform value is a scalar, and one with an exact stride is that of its first lane.

    The vector of a position whose stride is derived is *put off*: computed anew wherever it is
    needed. Mostly that is only on the side paths that are taken if the stride does not hold.
    """

    def __init__(self, v: Vectors, lanes: Lanes):
        self.f, self.v, self.lanes, self.strides = v.f, v, lanes, lanes.strides
        self.runs: dict[tuple[SSAValue, SSAValue], Run] = {}
        """Those that have been found in the regions around, by their mask and value."""

    def is_vector(self, value: SSAValue) -> bool:
        return self.lanes.varies(value) and value not in self.strides.exact

    def is_put_off(self, value: SSAValue) -> bool:
        return value in self.strides.derived or self.is_bounds_test(value)

    def is_bounds_test(self, condition: SSAValue) -> bool:
        """Whether it only checks a position that has a stride against a uniform length."""
        op = condition.owner
        if not isinstance(op, arith.CmpiOp) or self.lanes.varies(op.rhs):
            return False
        return (
            relation_of(op) == "ult"
            and self.lanes.varies(op.lhs)
            and self.strides.of(op.lhs) is not None
            and all(isinstance(user, check.ThatOp) for user in users(condition))
        )

    def vector(self, value: SSAValue) -> SSAValue:
        f, v = self.f, self.v
        if self.is_put_off(value):
            assert isinstance(value.owner, Operation)
            return v.compute(
                v.all_lanes(), value.owner, list(map(self.vector, value.owner.operands))
            )
        if self.is_vector(value):
            return f[value]
        return self.spread(f[value], self.strides.of(value) or 0)

    def spread(self, first: SSAValue, stride: int) -> SSAValue:
        same = self.v.splat(first)
        return self.f.binary(llvm.AddOp, same, self._steps(first, stride)) if stride else same

    def narrow(self, value: SSAValue, depth: int = _LONGEST_NARROWED) -> SSAValue:
        """The vector of the lowest 32 bits of an `index`, for which its terms need no more."""
        f, v, op = self.f, self.v, value.owner
        if not self.is_vector(value):
            return self.spread(f.resize(f[value], i32), self.strides.of(value) or 0)
        if depth and isinstance(op, Operation) and type(op) in _WRAPPING:
            terms = [self.narrow(operand, depth - 1) for operand in op.operands]
            return f.binary(_WRAPPING[type(op)], *terms)
        return f.op(llvm.TruncOp, v.type(i32), self.vector(value))

    def line(self, value: SSAValue, depth: int = _LONGEST_LINE) -> Values | None:
        """The first lane's `index` and the step to the next, which need not be a constant."""
        f, op = self.f, value.owner
        if not self.is_vector(value):
            return f[value], f.constant(self.strides.of(value) or 0)
        if not (depth and isinstance(op, Operation) and type(op) in _WRAPPING):
            return None
        left, right = (self.line(operand, depth - 1) for operand in op.operands)
        if left is None or right is None:
            return None
        if isinstance(op, arith.MuliOp):
            if not self.lanes.varies(op.lhs):
                left = [f[op.lhs]] * 2
            elif not self.lanes.varies(op.rhs):
                right = [f[op.rhs]] * 2
            else:
                return None
        return list(map(partial(f.binary, _WRAPPING[type(op)]), left, right))

    def _steps(self, like: SSAValue, stride: int) -> SSAValue:
        assert isinstance(like.type, IntegerType)
        return self.v.numbers(like.type, stride)

    def run_of(self, mask: SSAValue, value: SSAValue) -> Run:
        """For a value that has a stride."""
        if (mask, value) not in self.runs:
            stride = self.strides.of(value)
            assert stride is not None
            first, *conditions = self._start(mask, value, stride)
            self.runs[mask, value] = Run(first, stride, list(dict.fromkeys(conditions)))
        return self.runs[mask, value]

    def _start(self, mask: SSAValue, value: SSAValue, stride: int) -> Values:
        """What the first lane holds, and then the conditions."""
        op = value.owner
        if not self.is_vector(value):
            return [self.f[value]]
        if isinstance(op, Operation) and value in self.strides.derived:
            return self._derived(mask, op)
        if isinstance(op, Operation) and self.shows_at_ends(op):
            return self._by_ends(mask, op, stride)
        if isinstance(op, arith.SelectOp):
            return self._chosen(mask, op, stride)
        f, v = self.f, self.v
        steps = self._steps(f.constant(0, f.lowering.type(value.type, self.lanes.loop)), stride)
        starts = f.binary(llvm.SubOp, f[value], steps)
        first = v.first(mask, starts)
        return [first, v.none(v.where(mask, f.compare("ne", starts, v.splat(first))))]

    def _derived(self, mask: SSAValue, op: Operation) -> Values:
        runs = [self.run_of(mask, operand) for operand in op.operands]
        conditions = [condition for run in runs for condition in run.conditions]
        if widens(op) and runs[0].stride:
            conditions.append(self._does_not_wrap(runs[0], not isinstance(op, _UNSIGNED)))
        return [self.first_lane(op, [run.first for run in runs]), *conditions]

    def shows_at_ends(self, op: Operation) -> bool:
        """Whether it has its likely stride throughout a batch if it has from end to end."""
        varying = list(filter(self.lanes.varies, op.operands))
        has_stride = isinstance(op, _NEVER_STEEPER) and bool(self.strides.of(varying[0]))
        return has_stride and len(varying) == 1 and op.results[0] in self.strides.likely

    def _by_ends(self, mask: SSAValue, op: Operation, stride: int) -> Values:
        f, (moving, fixed) = self.f, sorted(op.operands, key=self.lanes.varies, reverse=True)
        run, other = self.run_of(mask, moving), f[fixed]
        conditions = [*run.conditions, self._does_not_wrap(run, isinstance(op, _SIGNED))]
        if type(op) in DIVISIONS:  # A lane that is off must not trap.
            conditions.append(f.compare("sgt", other, 0))
            other = f.intrinsic("smax", other.type, other, f.constant(1, other.type))
        first, last = (
            self.first_lane(op, [end if operand is moving else other for operand in op.operands])
            for end in (run.first, self._last(run))
        )
        return [first, *conditions, f.compare("eq", last, self._last(Run(first, stride, [])))]

    def _chosen(self, mask: SSAValue, op: arith.SelectOp, stride: int) -> Values:
        """All the lanes must make one choice, of a value that has the stride."""
        f, v, condition = self.f, self.v, self.vector(op.cond)
        first, holds = f.constant(0, f.lowering.type(op.result.type, op)), f.constant(0, i1)
        for option, others in ((op.lhs, v.unless), (op.rhs, v.where)):
            if self.strides.of(option) == stride:
                run = self.run_of(mask, option)
                is_it = f.all([v.none(others(mask, condition)), *run.conditions])
                first, holds = v.select(is_it, run.first, first), f.binary(llvm.OrOp, holds, is_it)
        return [first, holds]

    def holds_throughout(self, mask: SSAValue, test: Comparison) -> Values:
        """Conditions on scalars, for a number that has a stride."""
        f, run, limit = self.f, self.run_of(mask, test.number), self.f[test.limit]
        low, high = self.ends(run)
        if test.relation == "ne":
            distances = (f.binary(llvm.SubOp, end, low) for end in (limit, high))
            return [*run.conditions, f.compare("ugt", *distances)]
        at_ends = (f.compare(test.predicate, end, limit) for end in (low, high))
        return [*run.conditions, self._does_not_wrap(run, test.is_signed), *at_ends]

    def _does_not_wrap(self, run: Run, is_signed: bool) -> SSAValue:
        return self.f.compare("sle" if is_signed else "ule", *self.ends(run))

    def _last(self, run: Run) -> SSAValue:
        return self.f.binary(llvm.AddOp, run.first, run.stride * (self.v.width - 1))

    def ends(self, run: Run) -> Values:
        """The lowest and the highest, unless the run wraps."""
        return [run.first, self._last(run)][:: -1 if run.stride < 0 else 1]

    def first_lane(self, op: Operation, operands: Values) -> SSAValue:
        """That lane may be off, and so wrap where no other does."""
        (result,) = self.for_one_lane(op, operands)
        if isinstance(result.owner, llvm.ArithmeticBinOpOverflow):
            result.owner.overflowFlags = None
        return result

    def for_one_lane(self, op: Operation, operands: Values) -> Values:
        """Run the op on these scalars."""
        f, known = self.f, self.f.known
        f.known = dict(zip(op.operands, operands, strict=True))
        results = f.lower(op)
        f.known = known
        return results

    def passed(self, values: Values, targets: Values) -> list[SSAValue]:
        """The values, each in the form of the one that it flows into."""
        pairs = zip(values, targets, strict=True)
        return [self.vector(v) if self.is_vector(target) else self.f[v] for v, target in pairs]

    def types(self, op: Operation, values: Values) -> list[Attribute]:
        scalars = [(self.f.lowering.type(v.type, op), self.is_vector(v)) for v in values]
        return [self.v.type(type_) if is_vector else type_ for type_, is_vector in scalars]

    def bind(self, values: Values, lowered: Values) -> None:
        self.f.known.update(zip(values, lowered, strict=True))
