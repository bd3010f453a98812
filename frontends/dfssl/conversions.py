"""Between staged numbers and IR values, and from one type of number to another."""

from xdsl.dialects.builtin import StringAttr

from gpuopt.dialects import place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.locations import to_position
from gpuopt.dialects.types import i64, index
from gpuopt.frontends.dfssl.types import BOOL, I64, INT, U8, Type
from gpuopt.frontends.dfssl.values import (
    Constant,
    Handle,
    HandleType,
    Number,
    Numeric,
    Staged,
    String,
    Text,
    constant,
)
from gpuopt.frontends.opencl import arithmetic as c
from gpuopt.support.errors import CompileError

LONE_SURROGATE = "this text has a lone surrogate, which UTF-8 cannot hold"
TEXT_HANDLE = HandleType(U8)
_LARGEST_FLOAT = 2**1024 - 2**970 - 1


def error(b: Builder, message: str) -> CompileError:
    """At what is being staged."""
    return CompileError(message, to_position(b.source_location))


def verbatim(text: str) -> str:
    """For the message of a check whose details are 0 and 1, which then stand for themselves."""
    return text.replace("{0}", "{{0}}").replace("{1}", "{{1}}")


def staged(value: Value, type_: Type = INT) -> Numeric:
    number = c.number_of(value, type_.scalar)
    if number is None:
        return Number(type_, value)
    return Constant(type_, bool(number) if type_ == BOOL else number)


def value_of(b: Builder, x: Numeric) -> Value:
    if isinstance(x, Number):
        return x.value
    if x.type == INT and not INT.holds(x.number):
        raise error(b, f"{_shown(x.number)} does not fit in 64 bits")
    return b.constant(x.number if x.type.is_float else int(x.number), x.type.ir)


def as_number(b: Builder, x: Staged, role: str = "this") -> Numeric:
    if not isinstance(x, Number | Constant):
        raise error(b, f"{role} must be a number, not {x}")
    return x


def as_integer(b: Builder, x: Staged, role: str) -> Numeric:
    """As a Python `int`."""
    if not isinstance(x, Number | Constant) or x.type.is_float:
        raise error(b, f"{role} must be an integer, not {x}")
    return fit(b, x, INT)


def as_index(b: Builder, x: Staged, role: str) -> Value:
    return value_of(b, as_integer(b, x, role))


def as_text(b: Builder, x: Staged, role: str) -> str:
    if not isinstance(x, Text):
        raise error(b, f"{role} must be a constant str, not {x}")
    return x.text


def as_string(b: Builder, x: Staged, role: str = "this") -> String:
    if isinstance(x, String):
        return x
    if not isinstance(x, Text):
        raise error(b, f"{role} must be a str, not {x}")
    try:
        length = len(x.text.encode())
    except UnicodeError:
        raise error(b, LONE_SURROGATE) from None
    handle = Handle(TEXT_HANDLE, b.emit(place.ConstantOp(StringAttr(x.text))))
    return String(handle, constant(length))


def convert(b: Builder, x: Numeric, to: Type) -> Numeric:
    """As a cast does: integers wrap, and floats saturate on their way to an integer."""
    if x.type == to:
        return x
    if isinstance(x, Constant):
        if to.is_float and not x.type.is_float and abs(x.number) > _LARGEST_FLOAT:
            raise error(b, f"{_shown(x.number)} is too large for a float")
        number = c.converted_number(x.number, to.scalar)
        return Constant(to, bool(number) if to == BOOL else number)
    if to == INT and not x.type.is_float:
        return staged(c.to_index(b, x.value, x.type.scalar))
    if x.type == INT:
        return staged(x.value.to(to.ir), to)
    return staged(c.convert(b, x.value, x.type.scalar, to.scalar).to(to.ir), to)


def fit(b: Builder, x: Numeric, to: Type) -> Numeric:
    """The same, but it is a fault if an integer does not keep its value."""
    if x.type == to or x.type.is_float or to.is_float:
        return convert(b, x, to)
    if isinstance(x, Constant):
        if to == INT:
            return constant(int(x.number))
        if not to.holds(x.number):
            # Not an error yet: it may stand where the program never goes.
            b.check(b.constant(0, BOOL.ir), f"{_shown(x.number)} is out of range for {to}")
        return convert(b, x, to)
    (least, most), (low, high) = x.type.scalar.limits, to.scalar.limits
    if least < low or most > high:
        wide = value_of(b, convert(b, x, INT))
        if not I64.holds(most):
            fits = b.in_range(wide, high + 1) if high < 2**63 - 1 else wide >= 0
            b.check(fits, f"this {x.type} is out of range for {to}")
        else:
            fits = b.in_range(wide - low, high - low + 1) if to.bits < 64 else wide >= 0
            b.check(fits, f"{{0}} is out of range for {to}", wide)
    return convert(b, x, to)


def bits_of(b: Builder, x: Numeric) -> Value:
    """Its value as a scalar of fixed width, which an `index` is not."""
    value = value_of(b, x)
    return value.to(i64) if value.type == index else value


def _shown(number: int | float) -> str:
    return str(number) if abs(number) < 10**40 else "this integer"
