"""The types of conversions and operators, which are C's."""

from collections.abc import Sequence

from gpuopt.frontends.kit.c_operators import COMPARISONS
from gpuopt.frontends.polycute import core, types
from gpuopt.frontends.polycute.core import Constant, Expression, Step
from gpuopt.frontends.polycute.types import (
    BOOL,
    FLOAT32,
    INT64,
    NULL,
    VOID,
    Integer,
    Pointer,
    Ref,
    Type,
    is_integral,
    is_nullable,
    is_number,
)
from gpuopt.support.errors import CompileError
from gpuopt.support.reals import single
from gpuopt.support.source import Position

_BITWISE = ("&", "|", "^")
_SHIFTS = ("<<", ">>")
_WRAPPING = ("+", "-", "*", *_BITWISE)


def converts(value: Expression, to: Type) -> bool:
    """Whether the conversion needs no cast."""
    given = value.type
    if given == to or (is_number(given) and is_number(to)):
        return True
    if to == BOOL:
        return is_nullable(given)
    if isinstance(given, Pointer) and isinstance(to, Pointer):
        is_text = isinstance(value, Constant) and isinstance(value.value, str)
        return VOID in (given.target, to.target) or (is_text and to.target == types.UINT8)
    return is_nullable(to) and _is_null(value)


def _is_null(value: Expression) -> bool:
    is_zero = isinstance(value, Constant) and isinstance(value.type, Integer) and value.value == 0
    return is_zero or value.type == NULL


def convert(value: Expression, to: Type, what: str = "this") -> Expression:
    if not converts(value, to):
        advice = ""
        if isinstance(to, Ref) and types.unlocked(to.target) == value.type:
            advice = "; write 'ref' before it"
        elif isinstance(value.type, Ref) and types.unlocked(value.type.target) == to:
            advice = "; write 'deref' before it"
        raise CompileError(f"{what} must be {to}, not {value.type}{advice}", value.position)
    return converted(value, to)


def converted(value: Expression, to: Type) -> Expression:
    if value.type == to:
        return value
    if isinstance(value, Constant) and isinstance(number := value.value, int):
        if isinstance(to, Integer):
            return Constant(value.position, to, to.wrap(number))
        if to == BOOL or (is_nullable(to) and number == 0):
            return Constant(value.position, to, int(number != 0))
        if isinstance(to, types.Float) and single(number) == number:
            return Constant(value.position, to, float(number))
    if isinstance(value, Constant) and isinstance(number := value.value, float) and to == FLOAT32:
        return Constant(value.position, to, single(number))
    return core.Convert(value.position, to, value)


def integral(value: Expression, what: str) -> Expression:
    if not is_integral(value.type):
        raise CompileError(f"{what} must be an integer, not {value.type}", value.position)
    return value


def unary(operator: str, operand: Expression, position: Position) -> Expression:
    if operator == "!":
        return core.Arithmetic(position, BOOL, "~", (convert(operand, BOOL, "the operand of '!'"),))
    if not (is_integral if operator == "~" else is_number)(operand.type):
        raise CompileError(f"'{operator}' does not apply to {operand.type}", position)
    operand = converted(operand, type_ := types.promoted(operand.type))
    if operator == "-" and isinstance(operand, Constant):
        number = operand.value
        assert isinstance(number, (int, float))
        negated = type_.wrap(-int(number)) if isinstance(type_, Integer) else -number
        return Constant(position, type_, negated)
    return operand if operator == "+" else core.Arithmetic(position, type_, operator, (operand,))


def step(left: Expression, operator: str, right: Expression, position: Position) -> Step:
    """Only the type of `left` matters, and whether it is the constant 0."""
    a, b = left.type, right.type

    def at(type_: Type, result: Type | None = None, second: Type | None = None) -> Step:
        return Step(position, operator, type_, converted(right, second or type_), result or type_)

    if operator in COMPARISONS:
        shared = unified(left, right)
        ordered = shared is not None and (is_number(shared) or isinstance(shared, Pointer))
        if shared and (ordered or (is_nullable(shared) and operator in ("==", "!="))):
            return at(shared, BOOL)
    elif operator in (*_BITWISE, *_SHIFTS, "%"):
        if a == b == BOOL and operator in _BITWISE:
            return at(BOOL)
        if is_integral(a) and is_integral(b):
            return at(types.promoted(a) if operator in _SHIFTS else types.common(a, b))
    elif is_number(a) and is_number(b):
        return at(types.common(a, b))
    elif isinstance(a, Pointer) and operator in ("+", "-") and is_integral(b):
        return at(a, second=b)
    elif isinstance(b, Pointer) and operator == "+" and is_integral(a):
        return at(a, b, second=b)
    elif isinstance(a, Pointer) and operator == "-" and a == b:
        return at(a, INT64)
    advice = "; use fmod" if operator == "%" and is_number(a) and is_number(b) else ""
    if isinstance(a, Ref) != isinstance(b, Ref) and (is_number(a) or is_number(b)):
        advice = "; a ref is read with 'deref'"
    raise CompileError(f"'{operator}' does not apply to {a} and {b}{advice}", position)


def update(target: core.Place, operator: str, value: Expression, position: Position) -> Step:
    """The step of `target += value`, in the target's own type wherever that gives the same."""
    found, type_ = step(target, operator, value, position), target.type
    if not converts(Expression(position, found.result), type_):
        raise CompileError(f"'{operator}=' gives {found.result} here, not {type_}", position)
    wraps = isinstance(type_, Integer) and operator in _WRAPPING and is_integral(value.type)
    # A float 64 has over twice the digits of a float 32, so rounding twice does no harm.
    number = value.value if isinstance(value, Constant) else None
    rounds = type_ == FLOAT32 and isinstance(number, float) and single(number) == number
    if wraps or rounds:
        return Step(position, operator, type_, converted(value, type_), type_)
    return found


def unified(a: Expression, b: Expression) -> Type | None:
    """The type in which two values are compared, or chosen between."""
    if a.type == b.type:
        return a.type
    if is_number(a.type) and is_number(b.type):
        return types.common(a.type, b.type)
    options = sorted((a.type, b.type), key=lambda t: (t != Pointer(VOID), t == NULL))
    return next((t for t in options if is_nullable(t) and converts(a, t) and converts(b, t)), None)


def alternatives(values: Sequence[Expression]) -> list[Expression]:
    """The values of `a ? x : b ? y : z`, each converted as the nested conditionals would."""
    *earlier, rest = values
    results: list[Type] = []
    for value in reversed(earlier):
        if (type_ := unified(value, rest)) is None:
            message = f"this is {value.type}, but the other choice is {rest.type}"
            raise CompileError(message, value.position)
        results.append(type_)
        rest = Expression(value.position, type_)
    found, outward = [], list[Type]()
    for value, type_ in zip(values, [*reversed(results), results[0]], strict=True):
        outward = outward if outward[:1] == [type_] else [type_, *outward]
        for wider in outward:
            value = converted(value, wider)
        found.append(value)
    return found
