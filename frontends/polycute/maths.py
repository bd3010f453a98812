"""C's maths functions. Each takes either float type, and with an `f` after its name, `float 32`."""

import math
from collections.abc import Callable
from typing import NamedTuple

from xdsl.dialects import arith

from gpuopt.dialects import ffi
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.types import f32, i32, i64
from gpuopt.frontends.polycute.types import BOOL, FLOAT32, FLOAT64, INT64, Type

CONSTANTS: dict[str, tuple[Type, float]] = {
    "M_PI": (FLOAT64, math.pi),
    "M_E": (FLOAT64, math.e),
    "INFINITY": (FLOAT32, math.inf),
    "NAN": (FLOAT32, math.nan),
}


class Function(NamedTuple):
    arity: int
    build: Callable[..., Value]
    result: Type | None = None
    """None for the type of the arguments."""


def _op(name: str, arity: int = 1) -> Function:
    return Function(arity, lambda b, *operands: b.math(name, *operands))


def _in_c(name: str, arity: int) -> Function:
    """One that no device has, so that it runs on the host."""

    def build(b: Builder, *operands: Value) -> Value:
        type_ = operands[0].type
        return b.emit(ffi.CallOp(name + "f" * (type_ == f32), unwrap(operands), type_))

    return Function(arity, build)


def _fmod(b: Builder, x: Value, y: Value) -> Value:
    """Long division in binary, in which every step is exact."""
    valid = (abs(x) < math.inf) & (abs(y) > 0)
    rest, unit = b.select(valid, abs(x), 0), b.select(valid, abs(y), 1)

    def double(part: Value) -> list[Value]:
        fits = part * 2 <= rest
        return [fits, b.select(fits, part * 2, part)]

    def subtract(left: Value, part: Value) -> list[Value]:
        return [part > unit, b.select(left >= part, left - part, left), part * 0.5]

    left, _ = b.repeat([rest, *b.repeat([unit], double)], subtract)
    return b.select(valid, b.math("copysign", left, x), math.nan)


def _hypot(b: Builder, x: Value, y: Value) -> Value:
    """A power of two scales the operands exactly, so that their squares stay in range."""
    limit, shift = (2.0**50, 2.0**90) if x.type == f32 else (2.0**450, 2.0**700)
    larger = b.binary(None, arith.MaxnumfOp, abs(x), abs(y))
    scale = b.select(larger < 1 / limit, shift, b.constant(1, x.type))
    scale = b.select(larger > limit, 1 / shift, scale)
    x, y = x * scale, y * scale
    return b.select(larger.eq(math.inf), larger, b.math("sqrt", x * x + y * y) / scale)


def _ldexp(b: Builder, x: Value, exponent: Value) -> Value:
    name = "ldexpf" if x.type == f32 else "ldexp"
    return b.emit(ffi.CallOp(name, unwrap([x, exponent.to(i32)]), x.type))


_SAME_NAME = """sqrt cbrt exp exp2 expm1 log log2 log10 log1p erf floor ceil trunc round
    sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"""

_FUNCTIONS = {
    **{name: _op(name) for name in _SAME_NAME.split()},
    **dict.fromkeys(("rint", "nearbyint"), _op("roundeven")),
    "fabs": _op("absf"),
    "pow": _op("powf", 2),
    "atan2": _op("atan2", 2),
    "copysign": _op("copysign", 2),
    "fma": _op("fma", 3),
    "fmin": Function(2, lambda b, x, y: b.binary(None, arith.MinnumfOp, x, y)),
    "fmax": Function(2, lambda b, x, y: b.binary(None, arith.MaxnumfOp, x, y)),
    "fdim": Function(2, lambda b, x, y: b.select(x <= y, 0, x - y)),
    "fmod": Function(2, _fmod),
    "hypot": Function(2, _hypot),
    "ldexp": Function(2, _ldexp),
    **dict.fromkeys(
        ("lround", "llround"), Function(1, lambda b, x: b.math("round", x).to(i64), INT64)
    ),
    **dict.fromkeys(
        ("lrint", "llrint"), Function(1, lambda b, x: b.math("roundeven", x).to(i64), INT64)
    ),
    "isnan": Function(1, lambda b, x: x.ne(x), BOOL),
    "isinf": Function(1, lambda b, x: abs(x).eq(math.inf), BOOL),
    "isfinite": Function(1, lambda b, x: abs(x) < math.inf, BOOL),
    **{name: _in_c(name, 1) for name in ("erfc", "tgamma", "lgamma", "logb")},
    **{name: _in_c(name, 2) for name in ("remainder", "nextafter")},
}

BY_NAME: dict[str, tuple[Function, Type | None]] = {
    **{f"{name}f": (function, FLOAT32) for name, function in _FUNCTIONS.items()},
    **{name: (function, None) for name, function in _FUNCTIONS.items()},
}
"""Each with the type of its arguments, if its name fixes that."""


def declared_in_c(name: str, result: Type, parameters: tuple[Type, ...]) -> Function | None:
    """The function that an `extern` declaration stands for, if the types suit it."""
    if name in BY_NAME:
        function = BY_NAME[name][0]
        for type_ in (FLOAT32, FLOAT64):
            if (result, parameters) == (function.result or type_, (type_,) * function.arity):
                return function
    return None
