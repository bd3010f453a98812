"""Python's operators on numbers. Those on two of Python's own constants are left to Python."""

import math
import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i1
from gpuopt.frontends.dfssl.conversions import convert, error, fit, staged, value_of
from gpuopt.frontends.dfssl.types import BOOL, F64, FLOAT, I64, INT, U64, Type, promote
from gpuopt.frontends.dfssl.values import Constant, Numeric, constant
from gpuopt.frontends.opencl import arithmetic as c

IN_PYTHON: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
}
_UNARY: dict[str, Callable[[Any], Any]] = {"-": operator.neg, "~": operator.invert, "abs": abs}
_BITWISE = ("&", "|", "^")
_SHIFTS = ("<<", ">>")
_MOST_BITS = 1 << 16
"""Of a constant."""


def binary(b: Builder, symbol: str, x: Numeric, y: Numeric) -> Numeric:
    type_ = promote(x.type, y.type)
    if type_.is_float and symbol in (*_BITWISE, *_SHIFTS):
        raise error(b, f"'{symbol}' does not apply to {x} and {y}")
    if (folded := _in_python(b, symbol, x, y)) is not None:
        return folded
    if type_ == BOOL and symbol not in _BITWISE:
        type_ = INT
    is_inverse = symbol == "**" and isinstance(y, Constant) and y.number < 0 and type_ == INT
    if (symbol == "/" or is_inverse) and not type_.is_float:
        type_ = FLOAT if type_.is_weak else F64
    left, right = (value_of(b, fit(b, side, type_)) for side in (x, y))
    return staged(_apply(b, symbol, left, right, type_), type_)


def _in_python(b: Builder, symbol: str, x: Numeric, y: Numeric) -> Constant | None:
    if not (isinstance(x, Constant) and isinstance(y, Constant)):
        return None
    if not (x.type.is_weak and y.type.is_weak):
        return None
    if isinstance(x.number, int) and isinstance(y.number, int):
        bits = abs(x.number).bit_length()
        sizes = {"<<": y.number, "**": (bits - 1) * y.number, "*": bits + y.number.bit_length()}
        if sizes.get(symbol, 0) > _MOST_BITS:
            raise error(b, "this constant is too large")
    # What Python refuses is a fault or has an IEEE result, as it would with any other operands.
    with suppress(ArithmeticError, ValueError):
        if not isinstance(result := IN_PYTHON[symbol](x.number, y.number), complex):
            return constant(result)
    return None


def _apply(b: Builder, symbol: str, x: Value, y: Value, type_: Type) -> Value:
    if symbol == "**":
        return _float_power(b, x, y) if type_.is_float else _integer_power(b, x, y, type_)
    if symbol in _SHIFTS:
        return _shift(b, symbol, x, y, type_)
    if symbol not in ("//", "%"):
        return c.binary(b, symbol, x, y, type_.scalar)
    if type_.is_float:
        return _float_division(b, symbol, x, y)
    if type_.is_signed:
        return b.div(x, y) if symbol == "//" else b.mod(x, y)
    return c.binary(b, symbol[0], x, y, type_.scalar)


def _shift(b: Builder, symbol: str, x: Value, count: Value, type_: Type) -> Value:
    """Bits that are shifted out are gone, however large the count."""
    if type_.is_signed:
        b.check(count >= 0, "negative shift count")
    is_within = b.in_range(count, type_.bits)
    if symbol == ">>" and type_.is_signed:
        return x >> b.select(is_within, count, type_.bits - 1)
    return b.select(is_within, c.binary(b, symbol, x, count, type_.scalar), 0)


def _float_division(b: Builder, symbol: str, x: Value, y: Value) -> Value:
    """The quotient is worked out from the remainder, so that the two always agree."""
    rest = b.math("fmod", x, y)
    is_over = rest.ne(0) & ((rest < 0) ^ (y < 0))
    zero = b.constant(0, x.type)
    if symbol == "%":
        return b.select(rest.eq(0), b.math("copysign", zero, y), b.select(is_over, rest + y, rest))
    near = (x - rest) / y - is_over.to(x.type)
    whole = b.math("floor", near)
    whole = b.select(near - whole > 0.5, whole + 1, whole)
    return b.select(y.eq(0), x / y, b.select(near.eq(0), b.math("copysign", zero, x / y), whole))


def _float_power(b: Builder, x: Value, y: Value) -> Value:
    match y.constant:
        case 1:
            return x
        case 2:
            return x * x
        case -1:
            return 1 / x
    return b.math("powf", x, y)


def _integer_power(b: Builder, x: Value, y: Value, type_: Type) -> Value:
    one = b.constant(1, x.type)
    if type_.is_signed:
        b.check(y >= 0, "an integer cannot be raised to a negative power")
    if isinstance(known := c.number_of(y, type_.scalar), int):
        power = one
        for bit in f"{abs(known):b}":
            power = power * power * (x if bit == "1" else one)
        return power

    def step(power: Value, square: Value, bits: Value) -> list[Value]:
        rest = b.shift_right(bits, 1, unsigned=True)
        return [rest.ne(0), power * b.select((bits & 1).ne(0), square, 1), square * square, rest]

    return b.repeat([one, x, y], step)[0]


def unary(b: Builder, symbol: str, x: Numeric) -> Numeric:
    """One of `-`, `+`, `~` and `abs`."""
    if symbol == "~" and (x.type.is_float or x.type == BOOL):
        raise error(b, f"'~' does not apply to {x}" + "; use 'not'" * (x.type == BOOL))
    x = convert(b, x, INT) if x.type == BOOL else x
    if symbol == "+" or (symbol == "abs" and not (x.type.is_signed or x.type.is_float)):
        return x
    function = _UNARY[symbol]
    if isinstance(x, Constant):
        exact = constant(function(x.number))
        return convert(b, exact, x.type)
    return staged(function(x.value), x.type)


def compare(b: Builder, relation: str, x: Numeric, y: Numeric) -> Value:
    """One of eq, ne, lt, le, gt and ge.

    Integers compare by their values, whatever their types, and so do Python's own numbers.
    """
    holds: Callable[[float, float], bool] = getattr(operator, relation)
    type_ = promote(x.type, y.type)
    is_exact = type_.is_weak or not (x.type.is_float or y.type.is_float)
    if isinstance(x, Constant) and isinstance(y, Constant) and is_exact:
        return b.constant(holds(x.number, y.number), i1)
    if {x.type, y.type} == {INT, FLOAT} and not (_is_modest(x) or _is_modest(y)):
        return _compare_exactly(b, relation, x, y)
    if x.type.is_float or y.type.is_float:
        return _compare_as(b, relation, x, y, type_)
    (x_least, x_most), (y_least, y_most) = _limits(x), _limits(y)
    if x_most < y_least or y_most < x_least:
        return b.constant(holds(x_least, y_least), i1)
    for candidate in (type_, INT, U64):
        if not candidate.is_float and all(map(candidate.holds, (x_least, x_most, y_least, y_most))):
            return _compare_as(b, relation, x, y, candidate)
    signed, outcome = (x, holds(-1, 0)) if x_least < 0 else (y, holds(0, -1))
    is_negative = value_of(b, convert(b, signed, I64)) < 0
    return b.select(is_negative, int(outcome), _compare_as(b, relation, x, y, U64))


def _is_modest(x: Numeric) -> bool:
    """Whether it is known to lie where every integer is a float, or not to be finite."""
    return isinstance(x, Constant) and not 2**53 <= abs(x.number) < math.inf


def _compare_exactly(b: Builder, relation: str, x: Numeric, y: Numeric) -> Value:
    """An `int` and a `float`. Rounding keeps their order, unless it makes them equal."""
    whole, real = (x, y) if x.type == INT else (y, x)

    def with_real_as(near: Numeric) -> Value:
        return compare(b, relation, x, near) if whole is x else compare(b, relation, near, y)

    def tied() -> list[Value]:
        if isinstance(whole, Constant):
            return [with_real_as(convert(b, whole, FLOAT))]
        # An `int` may round up to 2^63, which only a `u64` holds.
        signed, unsigned = (with_real_as(convert(b, real, type_)) for type_ in (INT, U64))
        return [b.select(value_of(b, real) < 0, signed, unsigned)]

    is_tie = _compare_as(b, "eq", x, y, FLOAT)
    return b.if_else(is_tie, tied, lambda: [_compare_as(b, relation, x, y, FLOAT)])[0]


def _compare_as(b: Builder, relation: str, x: Numeric, y: Numeric, type_: Type) -> Value:
    left, right = (value_of(b, convert(b, side, type_)) for side in (x, y))
    return c.compare(b, relation, left, right, type_.scalar)


def _limits(x: Numeric) -> tuple[float, float]:
    return (x.number, x.number) if isinstance(x, Constant) else x.type.scalar.limits
