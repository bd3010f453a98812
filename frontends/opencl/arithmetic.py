"""Conversions and operators on scalars, to IR. Constants fold, floats among them."""

import math
import operator
from collections.abc import Sequence
from functools import reduce

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerType

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import bit_width, i1, index
from gpuopt.frontends.kit import c_operators
from gpuopt.frontends.opencl.types import BOOL, FLOAT, LONG, Scalar, integer
from gpuopt.support.reals import single


def number_of(value: Value, type_: Scalar) -> int | float | None:
    """What C takes a constant to be."""
    number = value.constant
    return number % 2**type_.bits if isinstance(number, int) and not type_.is_signed else number


def converted_number(number: int | float, to: Scalar) -> int | float:
    if to == BOOL:
        return int(number != 0)
    if to.is_float:
        return single(number) if to == FLOAT else float(number)
    least, most = to.limits
    if isinstance(number, float):
        return 0 if math.isnan(number) else int(min(max(number, least), most))
    return (number - least) % (1 << to.bits) + least


def convert(b: Builder, value: Value, given: Scalar, to: Scalar) -> Value:
    """As a cast does: integers wrap, and floats saturate on their way to an integer."""
    if given == to or (value.type == to.ir):
        return value
    if (number := number_of(value, given)) is not None:
        return b.constant(converted_number(number, to), to.ir)
    source = value.ssa.owner
    if to == BOOL and isinstance(source, arith.ExtUIOp) and source.input.type == i1:
        return b.value(source.input)
    is_narrowing = not to.is_float and BOOL.bits < to.bits < given.bits
    if is_narrowing and isinstance(source, arith.IndexCastOp):
        value = b.value(source.input)
    return b.convert(value, to.ir, unsigned=(to if given.is_float else given).is_unsigned)


def bits_of(b: Builder, value: Value) -> Value:
    return b.bitcast(value, IntegerType(bit_width(value.type)))


def cut(b: Builder, value: Value, count: int) -> list[Value]:
    """Its bits as `count` integers, the lowest first. A value that stays whole keeps its type."""
    if count == 1:
        return [value]
    word, bits = bits_of(b, value), bit_width(value.type) // count
    return [(word >> k * bits).to(IntegerType(bits)) for k in range(count)]


def join(b: Builder, pieces: Sequence[Value], type_: Scalar) -> Value:
    """The opposite of `cut`."""
    if len(pieces) == 1:
        return b.bitcast(pieces[0], type_.ir)
    whole, piece = (integer(type_.bits // n, signed=False) for n in (1, len(pieces)))
    words = (convert(b, bits_of(b, value), piece, whole) for value in pieces)
    placed = (word << k * piece.bits for k, word in enumerate(words))
    return b.bitcast(reduce(Value.__or__, placed), type_.ir)


def to_index(b: Builder, value: Value, type_: Scalar) -> Value:
    return (value if type_.is_signed else convert(b, value, type_, LONG)).to(index)


def negate(b: Builder, value: Value) -> Value:
    number = value.constant
    return b.constant(-number, value.type) if number is not None else -value


def compare(b: Builder, relation: str, x: Value, y: Value, type_: Scalar) -> Value:
    """One of eq, ne, lt, le, gt and ge, as an `i1`."""
    if type_.is_float and x.constant is not None and y.constant is not None:
        return b.constant(getattr(operator, relation)(x.constant, y.constant), i1)
    return b.compare(relation, x, y, unsigned=type_.is_unsigned)


def binary(b: Builder, symbol: str, x: Value, y: Value, type_: Scalar) -> Value:
    """An operator that is not a comparison, on two values of this type."""
    if type_.is_float and x.constant is not None and y.constant is not None:
        number = _fold(symbol, x.constant, y.constant)
        return b.constant(converted_number(number, type_), x.type)
    return c_operators.apply(b, symbol, x, y, unsigned=type_.is_unsigned)


def _fold(symbol: str, x: float, y: float) -> float:
    if symbol == "/":
        return x / y if y else x * math.copysign(math.inf, y)
    return x + y if symbol == "+" else x - y if symbol == "-" else x * y
