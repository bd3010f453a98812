"""Conversions and operators to IR, on values that are already at hand."""

from collections.abc import Callable, Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute, Block
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import bit_width, f32, f64, i1, i32, i64, index
from gpuopt.frontends.polycute import core, maths, types
from gpuopt.frontends.polycute.checker.operators import COMPARISONS
from gpuopt.frontends.polycute.types import BOOL, NULL, VOID, Float, Integer, Pointer, Ref, Type

_PLAIN: dict[str, Callable[[Value, Value], Value]] = {
    "+": Value.__add__,
    "-": Value.__sub__,
    "*": Value.__mul__,
    "&": Value.__and__,
    "|": Value.__or__,
    "^": Value.__xor__,
    "<<": Value.__lshift__,
}


def ir_types(*given: Type) -> list[Attribute]:
    """A value travels as its leaves. A ref is a handle and an offset in bytes."""
    found: list[Attribute] = []
    for leaf, _ in (leaf for type_ in given for leaf in types.leaves(type_)):
        match leaf:
            case Integer(bits):
                found.append(IntegerType(bits))
            case Float(bits):
                found.append(f32 if bits == 32 else f64)
            case Ref():
                found += [place.records, index]
            case types.Vector():
                found.append(place.records)
            case _:
                found.append(i1 if leaf == BOOL else index if isinstance(leaf, Pointer) else i32)
    return found


def zeros(b: Builder, given: Sequence[Attribute]) -> list[Value]:
    return [b.emit(place.NullOp()) if t == place.records else b.constant(0, t) for t in given]


def is_set(b: Builder, value: Value) -> Value:
    """Whether a scalar is not 0, or a handle is not null."""
    if value.type != place.records:
        return value.to(i1)
    return ~b.emit(place.SameOp(value.ssa, b.emit(place.NullOp()).ssa))


def to_index(b: Builder, value: Value, type_: Type) -> Value:
    return b.index(value if types.is_signed(type_) else _widened(b, value, i64))


def _widened(b: Builder, value: Value, type_: Attribute) -> Value:
    return value if value.type == type_ else b.emit(arith.ExtUIOp(value.ssa, type_))  # type: ignore[arg-type]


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
    if isinstance(given, Integer) and not given.signed:
        if isinstance(to, Float):
            return [b.emit(arith.UIToFPOp.create(operands=[value.ssa], result_types=[result]))]
        if bit_width(result) > given.bits:
            return [_widened(b, value, i64 if result == index else result).to(result)]
    if isinstance(given, Float) and isinstance(to, Integer) and not to.signed:
        return [b.emit(arith.FPToUIOp.create(operands=[value.ssa], result_types=[result]))]
    return [value.to(result)]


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
        return _PLAIN[operator](x, to_index(b, y, step.right.type) * types.size_of(type_.target))
    if isinstance(step.result, Pointer):
        return y + to_index(b, x, type_) * types.size_of(step.result.target)
    if operator in _PLAIN:
        return _PLAIN[operator](x, y)
    if isinstance(type_, Float):
        return x / y
    if types.is_signed(type_):
        return x >> y if operator == ">>" else b.quot(x, y) if operator == "/" else b.rem(x, y)
    if operator == ">>":
        return b.binary(arith.ShRUIOp, None, x, y & bit_width(x.type) - 1)
    b.check(y.ne(0), "division by zero")
    return b.binary(arith.DivUIOp if operator == "/" else arith.RemUIOp, None, x, y)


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
    if relation in ("eq", "ne") or types.is_signed(type_) or isinstance(type_, Float):
        return b.compare(relation, x, y)
    return b.emit(arith.CmpiOp(x.ssa, y.ssa, f"u{relation}"))


def compute(b: Builder, node: core.Arithmetic, operands: Sequence[Value]) -> Value:
    unsigned = isinstance(node.type, Integer) and not node.type.signed
    match node.name, operands:
        case "-", [x]:
            return -x
        case "~", [x]:
            return ~x
        case "abs", [x]:
            return x if unsigned else abs(x)
        case "min", [x, y]:
            return b.binary(arith.MinUIOp, None, x, y) if unsigned else b.min(x, y)
        case "max", [x, y]:
            return b.binary(arith.MaxUIOp, None, x, y) if unsigned else b.max(x, y)
    return maths.BY_NAME[node.name][0].build(b, *operands)


def constant_value(node: core.Expression) -> int | None:
    """The value of an expression that is made of integer constants, if it is."""
    b = Builder(InsertPoint.at_end(Block()))

    def fold(node: core.Expression) -> Value:
        match node:
            case core.Constant(value=int(number)) if types.is_integral(node.type):
                return b.constant(number, ir_types(node.type)[0])
            case core.Convert() if types.is_integral(node.type):
                return convert(b, [fold(node.operand)], node.operand.type, node.type)[0]
            case core.Arithmetic():
                return compute(b, node, list(map(fold, node.operands)))
            case core.Chain():
                value, type_ = fold(node.first), node.first.type
                for step in node.steps:
                    value, type_ = apply(b, step, [value], type_, [fold(step.right)]), step.result
                return value
            case core.Conditional():
                value = fold(node.otherwise)
                for test, choice in reversed(node.arms):
                    value = b.select(fold(test), fold(choice), value)
                return value
        raise _NotConstant

    try:
        number = fold(node).constant
    except _NotConstant:
        return None
    return None if number is None else int(number)


class _NotConstant(Exception):
    pass
