"""C's maths functions. Each takes either float type, and with an `f` after its name, `float 32`."""

import math
from collections.abc import Callable
from typing import NamedTuple

from xdsl.dialects import arith

from gpuopt.dialects.builder import Value
from gpuopt.dialects.types import i32, i64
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


_SAME_NAME = """sqrt cbrt exp exp2 expm1 log log2 log10 log1p erf floor ceil trunc round
    sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erfc tgamma lgamma logb"""

_FUNCTIONS = {
    **{name: _op(name) for name in _SAME_NAME.split()},
    **dict.fromkeys(("rint", "nearbyint"), _op("roundeven")),
    "fabs": _op("absf"),
    "pow": _op("powf", 2),
    **{n: _op(n, 2) for n in ("atan2", "copysign", "fmod", "hypot", "remainder", "nextafter")},
    "fma": _op("fma", 3),
    "fmin": Function(2, lambda b, x, y: b.binary(None, arith.MinnumfOp, x, y)),
    "fmax": Function(2, lambda b, x, y: b.binary(None, arith.MaxnumfOp, x, y)),
    "fdim": Function(2, lambda b, x, y: b.select(x <= y, 0, x - y)),
    "ldexp": Function(2, lambda b, x, exponent: b.math("ldexp", x, exponent.to(i32))),
    **dict.fromkeys(
        ("lround", "llround"), Function(1, lambda b, x: b.math("round", x).to(i64), INT64)
    ),
    **dict.fromkeys(
        ("lrint", "llrint"), Function(1, lambda b, x: b.math("roundeven", x).to(i64), INT64)
    ),
    "isnan": Function(1, lambda b, x: x.ne(x), BOOL),
    "isinf": Function(1, lambda b, x: abs(x).eq(math.inf), BOOL),
    "isfinite": Function(1, lambda b, x: abs(x) < math.inf, BOOL),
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
