"""The functions of `math`, which work on Python's `float`, and NumPy's, which keep an `f32`."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce
from typing import TypeAlias

import numpy as np

from gpuopt.dialects.builder import Builder, Value
from gpuopt.frontends.dfssl import arithmetic
from gpuopt.frontends.dfssl.conversions import (
    as_index,
    as_integer,
    as_number,
    convert,
    fit,
    staged,
    value_of,
)
from gpuopt.frontends.dfssl.definitions import record
from gpuopt.frontends.dfssl.stager import BUILTINS, Stager, builtin
from gpuopt.frontends.dfssl.types import BOOL, F32, F64, FLOAT, I32, INT, Type, promote
from gpuopt.frontends.dfssl.values import NONE, Cast, Constant, Numeric, Record, Staged, constant
from gpuopt.frontends.kit import c_maths
from gpuopt.support.spelling import counted

_Formula: TypeAlias = Callable[..., Value]
"""It takes the builder, and then floats of one type."""


def _of_c(name: str) -> _Formula:
    return lambda b, *xs: c_maths.call(b, name, *xs)


def _same(names: str) -> dict[str, str]:
    return {name: name for name in names.split()}


_UNARY = """sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh fabs
    degrees radians isnan isinf isfinite"""
_BINARY = "copysign hypot fmod nextafter"
_INVERSES = "asin acos atan asinh acosh atanh"
_ROUNDINGS = _same("floor ceil trunc")
_MATH = {
    1: _same(f"{_UNARY} {_INVERSES} erf erfc lgamma") | {"gamma": "tgamma"},
    2: _same(f"{_BINARY} atan2 pow remainder"),
}
"""By their number of arguments, each with its name in C."""
_NUMPY = {
    1: _same(f"{_UNARY} rint") | _ROUNDINGS | {f"arc{n[1:]}": n for n in _INVERSES.split()},
    2: _same(_BINARY) | {"arctan2": "atan2"},
}


def _numbers(s: Stager, name: str, count: int, given: tuple[Staged, ...]) -> list[Numeric]:
    if len(given) != count:
        raise s.error(f"'{name}' takes {counted(count, 'argument')} here, not {len(given)}")
    return [as_number(s.b, x, f"an argument of '{name}'") for x in given]


def _computed(b: Builder, formula: _Formula, numbers: list[Numeric], type_: Type) -> Numeric:
    result = formula(b, *(value_of(b, convert(b, x, type_)) for x in numbers))
    return staged(result, BOOL if result.type == BOOL.ir else type_)


def _in_python(function: Callable[..., float], numbers: list[Numeric]) -> Constant | None:
    known = [x.number for x in numbers if isinstance(x, Constant)]
    with suppress(ArithmeticError, ValueError):
        return constant(function(*known)) if len(known) == len(numbers) else None
    return None


def _of_math(name: str, count: int, s: Stager, /, *given: Staged) -> Numeric:
    numbers = _numbers(s, name, count, given)
    folded = _in_python(getattr(math, name), numbers)
    return folded or _computed(s.b, _of_c(_MATH[count][name]), numbers, FLOAT)


def _of_numpy(name: str, count: int, s: Stager, /, *given: Staged) -> Numeric:
    numbers = _numbers(s, name, count, given)
    common = reduce(promote, (x.type for x in numbers))
    if not common.is_float and name in _ROUNDINGS:
        return convert(s.b, numbers[0], common.strong)
    if not common.is_float and name == "fmod":
        raise s.error("in a program, NumPy's 'fmod' takes floats; use '%'")
    type_ = F64 if common.is_weak else promote(common, F32)
    return _computed(s.b, _of_c(_NUMPY[count][name]), numbers, type_)


def _rounded(op: str, function: Callable[[float], int], s: Stager, x: Staged, /) -> Numeric:
    number = as_number(s.b, x, "what is rounded")
    if not number.type.is_float:
        return fit(s.b, number, INT)
    whole = _in_python(function, [number]) or _computed(s.b, _of_c(op), [number], number.type)
    return convert(s.b, whole, INT)


BUILTINS |= {
    **{f"math.{name}": partial(_of_math, name, n) for n in _MATH for name in _MATH[n]},
    **{f"numpy.{name}": partial(_of_numpy, name, n) for n in _NUMPY for name in _NUMPY[n]},
    **{f"math.{name}": partial(_rounded, name, getattr(math, name)) for name in _ROUNDINGS},
}


@builtin("round")
def _round(s: Stager, number: Staged, ndigits: Staged = NONE) -> Numeric:
    """With digits, NumPy's floats are scaled, rounded and scaled back. Python's are exact."""
    b = s.b
    if ndigits == NONE:
        return _rounded("roundeven", round, s, number)
    x, digits = as_number(b, number, "what is rounded"), as_integer(b, ndigits, "'ndigits'")
    # To round an integer, Python computes ten to the power of the digits.
    is_modest = isinstance(digits, Constant) and abs(digits.number) <= 1000
    if x.type.is_weak and is_modest and (folded := _in_python(round, [x, digits])):
        return folded
    if not (isinstance(digits, Constant) and x.type.is_float and abs(digits.number) <= 22):
        raise s.error("in a program, 'round' takes a float and a constant number of digits")
    if x.type == FLOAT:
        return _computed(b, partial(_to_digits, int(digits.number)), [x], FLOAT)
    scale, (there, back) = (
        constant(10.0 ** abs(digits.number)),
        "*/" if digits.number >= 0 else "/*",
    )
    whole = _computed(b, _of_c("roundeven"), [arithmetic.binary(b, there, x, scale)], x.type)
    return arithmetic.binary(b, back, whole, scale)


def _to_digits(digits: int, b: Builder, x: Value) -> Value:
    """Scaling may round a number onto a tie. What that has lost says which side it was on."""
    scale = b.constant(10.0 ** abs(digits), x.type)
    scaled = x * scale if digits >= 0 else x / scale
    lost = b.math("fma", x, scale, -scaled) if digits >= 0 else b.math("fma", -scaled, scale, x)
    below = b.math("floor", scaled)
    side = b.select(lost > 0, b.math("ceil", scaled), below)
    whole = b.select(scaled.eq(below + 0.5) & lost.ne(0), side, b.math("roundeven", scaled))
    return b.select(abs(scaled) < 2.0**53, whole / scale if digits >= 0 else whole * scale, x)


@builtin("math.log")
def _log(s: Stager, x: Staged, base: Staged | None = None, /) -> Numeric:
    natural = _of_math("log", 1, s, x)
    return natural if base is None else arithmetic.binary(s.b, "/", natural, _log(s, base))


@builtin("math.hypot")
def _hypot(s: Stager, first: Staged, /, *others: Staged) -> Numeric:
    return reduce(partial(_of_math, "hypot", 2, s), others, _of_math("fabs", 1, s, first))


@builtin("math.ldexp")
def _ldexp(s: Stager, x: Staged, exponent: Staged, /) -> Numeric:
    b = s.b
    power = b.min(b.max(as_index(b, exponent, "an exponent"), -4096), 4096).to(I32.ir)
    return _computed(b, lambda b, x: b.math("ldexp", x, power), [as_number(b, x)], FLOAT)


@builtin("math.gcd")
def _gcd(s: Stager, *given: Staged) -> Numeric:
    b, numbers = s.b, [as_integer(s.b, x, "an argument of 'gcd'") for x in given]

    def euclid(x: Value, y: Value) -> Value:
        return b.while_([x, y], lambda x, y: [y.ne(0), x, y], lambda x, y: [y, x % y])[0]

    magnitudes = (abs(value_of(b, x)) for x in numbers)
    return _in_python(math.gcd, numbers) or staged(reduce(euclid, magnitudes))


@builtin("math.isqrt")
def _isqrt(s: Stager, x: Staged, /) -> Numeric:
    b, number = s.b, as_integer(s.b, x, "the argument of 'isqrt'")
    if folded := _in_python(math.isqrt, [number]):
        return folded
    n = value_of(b, number)
    b.check(n >= 0, "{0} has no integer square root", n)
    near = b.index(b.math("sqrt", n.to(F64.ir)))
    return staged(near - b.index(near * near > n))


@builtin("numpy.finfo")
def _float_limits(s: Stager, type: Staged, /) -> Record:
    if not (isinstance(type, Cast) and type.type.is_float):
        raise s.error(f"'finfo' takes a type of float, not {type}")
    element = type.type.strong
    limits = np.finfo(f"float{element.bits}")
    names = "min", "max", "eps", "tiny"
    return record({n: Constant(element, float(getattr(limits, n))) for n in names}, "a finfo")


@builtin("numpy.iinfo")
def _integer_limits(s: Stager, type: Staged, /) -> Record:
    if not isinstance(type, Cast) or type.type.is_float or type.type == BOOL:
        raise s.error(f"'iinfo' takes a type of integer, not {type}")
    least, most = map(constant, type.type.scalar.limits)
    return record({"min": least, "max": most}, "an iinfo")


def _of_two(symbol: str, s: Stager, x: Staged, y: Staged, /) -> Numeric:
    b = s.b
    first, second = _numbers(s, symbol, 2, (x, y))
    type_ = promote(first.type, second.type).strong
    first, second = fit(b, first, type_), fit(b, second, type_)
    if symbol == "**":
        return arithmetic.binary(b, symbol, first, second)
    left, right = value_of(b, first), value_of(b, second)
    keeps = arithmetic.compare(b, "le" if symbol == "minimum" else "ge", first, second)
    return staged(b.select(keeps | left.ne(left), left, right), type_)


BUILTINS |= {f"numpy.{name}": partial(_of_two, name) for name in ("minimum", "maximum")}
BUILTINS["numpy.power"] = partial(_of_two, "**")
