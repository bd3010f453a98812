"""The forms that a value has in lockstep: a scalar, a vector, or a start and a stride."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from xdsl.dialects import arith, llvm
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute, Operation, SSAValue

from gpuopt.dialects import check
from gpuopt.dialects.types import i32
from gpuopt.passes.lanes import Lanes
from gpuopt.passes.llvm.vectors import Vectors
from gpuopt.passes.rewriting import users
from gpuopt.passes.strides import widens

Values: TypeAlias = Sequence[SSAValue]

_WRAPPING: dict[type[Operation], type[Operation]] = {
    arith.AddiOp: llvm.AddOp,
    arith.SubiOp: llvm.SubOp,
    arith.MuliOp: llvm.MulOp,
}
_LONGEST_NARROWED = 4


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
            arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data] == "ult"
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
        if stride := self.strides.of(value):
            return f.binary(llvm.AddOp, v.splat(f[value]), self._steps(f[value], stride))
        return v.splat(f[value])

    def narrow(self, value: SSAValue, depth: int = _LONGEST_NARROWED) -> SSAValue:
        """The vector of the lowest 32 bits of an `index`, for which its terms need no more."""
        f, v, op = self.f, self.v, value.owner
        if not self.is_vector(value):
            first = f.resize(f[value], i32)
            return f.binary(llvm.AddOp, v.splat(first), v.numbers(i32, self.strides.of(value) or 0))
        if depth and isinstance(op, Operation) and type(op) in _WRAPPING:
            terms = [self.narrow(operand, depth - 1) for operand in op.operands]
            return f.binary(_WRAPPING[type(op)], *terms)
        return f.op(llvm.TruncOp, v.type(i32), self.vector(value))

    def _steps(self, like: SSAValue, stride: int) -> SSAValue:
        assert isinstance(like.type, IntegerType)
        return self.v.numbers(like.type, stride)

    def run_of(self, mask: SSAValue, value: SSAValue) -> Run:
        """For a value that has a stride."""
        f, v, stride = self.f, self.v, self.strides.of(value)
        assert stride is not None
        if not self.is_vector(value):
            return Run(f[value], stride, [])
        if value not in self.strides.derived:
            steps = self._steps(f.constant(0, f.lowering.type(value.type, self.lanes.loop)), stride)
            starts = f.binary(llvm.SubOp, f[value], steps)
            first = v.first(mask, starts)
            strays = v.where(mask, f.compare("ne", starts, v.splat(first)))
            return Run(first, stride, [f.compare("eq", v.any(strays), 0)])
        op = value.owner
        assert isinstance(op, Operation)
        runs = [self.run_of(mask, operand) for operand in op.operands]
        conditions = [condition for run in runs for condition in run.conditions]
        if widens(op) and stride:
            order = "ule" if isinstance(op, arith.ExtUIOp) else "sle"
            conditions.append(f.compare(order, *self.ends(runs[0])))
        return Run(self.first_lane(op, [run.first for run in runs]), stride, conditions)

    def ends(self, run: Run) -> Values:
        """The lowest and the highest, unless the run wraps."""
        last = self.f.binary(llvm.AddOp, run.first, run.stride * (self.v.width - 1))
        return (run.first, last) if run.stride >= 0 else (last, run.first)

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
