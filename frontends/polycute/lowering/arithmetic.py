"""Conversions and operators to IR, on values that are already at hand."""

from collections.abc import Sequence

from gpuopt.dialects import place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i1, i64
from gpuopt.frontends.kit import c_operators
from gpuopt.frontends.kit.c_operators import COMPARISONS
from gpuopt.frontends.polycute import core, maths, types
from gpuopt.frontends.polycute.lowering.representation import ir_types, is_set, zeros
from gpuopt.frontends.polycute.types import BOOL, NULL, VOID, Float, Pointer, Ref, Type


def to_index(b: Builder, value: Value, type_: Type) -> Value:
    return b.index(value, unsigned=types.is_unsigned(type_))


def convert(b: Builder, values: Sequence[Value], given: Type, to: Type) -> list[Value]:
    if given == to:
        return list(values)
    if given == NULL or to == VOID:
        return zeros(b, ir_types(to))
    value, (result,) = values[0], ir_types(to)
    if to == BOOL:
        return [is_set(b, value)]
    if isinstance(given, Ref):
        start = b.if_else(
            is_set(b, value), lambda: [b.emit(place.PinOp(value.ssa))], lambda: [b.index(0)]
        )
        return [start[0] + values[1]]
    unsigned = types.is_unsigned(to if isinstance(given, Float) else given)
    return [b.convert(value, result, unsigned=unsigned)]


def apply(
    b: Builder, step: core.Step, left: Sequence[Value], given: Type, right: Sequence[Value]
) -> Value:
    """The result of a step, whose left operand is so far of the type `given`."""
    operator, type_ = step.operator, step.left
    left = convert(b, left, given, type_)
    if operator in COMPARISONS:
        return _compare(b, COMPARISONS[operator], left, right, type_)
    (x,), (y,) = left, right
    if isinstance(type_, Pointer):
        if step.right.type == type_:
            return b.quot((x - y).to(i64), types.size_of(type_.target))
        distance = to_index(b, y, step.right.type) * types.size_of(type_.target)
        return c_operators.apply(b, operator, x, distance)
    if isinstance(step.result, Pointer):
        return y + to_index(b, x, type_) * types.size_of(step.result.target)
    return c_operators.apply(b, operator, x, y, unsigned=types.is_unsigned(type_))


def _compare(
    b: Builder, relation: str, left: Sequence[Value], right: Sequence[Value], type_: Type
) -> Value:
    if type_ == NULL:
        return b.constant(int(relation == "eq"), i1)
    x, y = left[0], right[0]
    if isinstance(type_, Ref):
        same = b.emit(place.SameOp(x.ssa, y.ssa))
        if not any(isinstance(handle.ssa.owner, place.NullOp) for handle in (x, y)):
            same &= left[1].eq(right[1])
        return same if relation == "eq" else ~same
    return b.compare(
        relation, x, y, unsigned=types.is_unsigned(type_) or isinstance(type_, Pointer)
    )


def compute(b: Builder, node: core.Arithmetic, operands: Sequence[Value]) -> Value:
    unsigned = types.is_unsigned(node.type)
    match node.name, operands:
        case "-", [x]:
            return -x
        case "~", [x]:
            return ~x
        case "abs", [x]:
            return x if unsigned else abs(x)
        case "min", [x, y]:
            return b.min(x, y, unsigned=unsigned)
        case "max", [x, y]:
            return b.max(x, y, unsigned=unsigned)
    return maths.BY_NAME[node.name][0].build(b, *operands)
