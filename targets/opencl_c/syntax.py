"""How OpenCL C spells types, literals and operators."""

import math
import re
from typing import NamedTuple

import numpy as np
from xdsl.ir import Attribute

from gpuopt.dialects.types import bit_width, f32, f64, i1, i8, i16, i32, i64, index, is_float
from gpuopt.support.errors import CompileError

_TYPES: dict[Attribute, str] = {
    i1: "bool",
    i8: "uchar",
    i16: "ushort",
    i32: "uint",
    i64: "ulong",
    index: "ulong",
    f32: "float",
    f64: "double",
}

CHOICE, OR, AND, COMPARISON, BITS, SUM, PRODUCT, PREFIX, ATOM = range(9)
_PRECEDENCE = {
    "||": OR,
    "&&": AND,
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), COMPARISON),
    **dict.fromkeys(("&", "|", "^", "<<", ">>"), BITS),
    **dict.fromkeys(("+", "-"), SUM),
    **dict.fromkeys(("*", "/", "%"), PRODUCT),
}
_PLAIN = (OR, AND, SUM, PRODUCT)
"""Around the other operators, any operator gets parentheses: few readers know their precedence."""


class Expression(NamedTuple):
    text: str
    precedence: int = ATOM
    number: int | None = None
    """Its value as a signed integer, if it is a literal."""
    signed: "Expression | None" = None
    """What it is a cast of, if that is the same bits as a signed integer."""

    def __str__(self) -> str:
        return self.text

    def within(self, precedence: int) -> str:
        return self.text if self.precedence >= precedence else f"({self.text})"


def type_name(type_: Attribute) -> str:
    if type_ not in _TYPES:
        raise CompileError(f"values of type {type_} cannot be printed as OpenCL C")
    return _TYPES[type_]


def stored_name(type_: Attribute) -> str:
    """OpenCL gives `bool` no size, so memory and parameters hold bytes."""
    return type_name(i8 if type_ == i1 else type_)


def literal(number: int | float, type_: Attribute) -> Expression:
    if type_ == i1:
        return Expression("true" if number else "false")
    if not is_float(type_):
        number, width = int(number), bit_width(type_)
        if width < 32:
            return Expression(f"({type_name(type_)}){number}", PREFIX, number)
        return Expression(f"{number}{'u' if width == 32 else 'ul'}", PREFIX, number)
    if math.isfinite(number):
        return Expression(
            f"{np.float32(number)!s}f" if type_ == f32 else repr(float(number)), PREFIX
        )
    # NVIDIA's INFINITY and NAN are calls, which a table cannot hold.
    sign, suffix = 0.0 if math.isnan(number) else math.copysign(1, number), "f" * (type_ == f32)
    return Expression(f"({sign}{suffix} / 0.0{suffix})", PREFIX)


def cast(name: str, operand: Expression) -> Expression:
    return Expression(f"({name}){operand.within(PREFIX)}", PREFIX)


def as_signed(operand: Expression, type_: Attribute) -> Expression:
    name = type_name(type_).removeprefix("u")
    if operand.number is None:
        return operand.signed or cast(name, operand)
    if operand.number == -(2 ** (bit_width(type_) - 1)) and name in ("int", "long"):
        return Expression(f"{name.upper()}_MIN")
    spelling = {"int": "{}", "long": "{}l"}.get(name, f"({name}){{}}")
    return Expression(spelling.format(operand.number), PREFIX, operand.number)


def as_unsigned(operand: Expression, type_: Attribute) -> Expression:
    return cast(type_name(type_), operand)._replace(signed=operand)


def bare(operand: Expression) -> Expression:
    """A small literal without its suffix, for where the context gives it its type."""
    small = operand.number is not None and 0 <= operand.number < 2**31
    return Expression(str(operand.number), ATOM, operand.number) if small else operand


def binary(left: Expression, operator: str, right: Expression) -> Expression:
    if left.number is None:
        right = bare(right)
    elif right.number is None and operator not in ("<<", ">>"):
        left = bare(left)
    own = _PRECEDENCE[operator]
    first, second = (own, own + 1) if own in _PLAIN else (PREFIX if own == BITS else SUM,) * 2
    return Expression(f"{left.within(first)} {operator} {right.within(second)}", own)


def prefix(operator: str, operand: Expression) -> Expression:
    return Expression(operator + operand.within(ATOM), PREFIX)


def call(function: str, *arguments: object) -> Expression:
    return Expression(f"{function}({', '.join(map(str, arguments))})")


def comment(text: str) -> str:
    """Only harmless characters are kept: a backslash or a trigraph could swallow the next line."""
    return "// " + re.sub(r"[^\w .,:;'{}()+=<>/-]", "_", text, flags=re.ASCII)
