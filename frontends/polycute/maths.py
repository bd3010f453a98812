"""C's maths functions. Each takes either float type, and with an `f` after its name, `float 32`."""

import math
from collections.abc import Callable
from typing import NamedTuple

from gpuopt.dialects.builder import Value
from gpuopt.dialects.types import i32, i64
from gpuopt.frontends.kit import c_maths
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


def _named(names: str, arity: int, result: Type | None = None) -> dict[str, Function]:
    def function(name: str) -> Function:
        return Function(arity, lambda b, *operands: c_maths.call(b, name, *operands), result)

    return {name: function(name) for name in names.split()}


def _to_integer(rounding: str) -> Function:
    return Function(1, lambda b, x: c_maths.call(b, rounding, x).to(i64), INT64)


_OF_ONE = """sqrt cbrt exp exp2 expm1 log log2 log10 log1p erf floor ceil trunc round rint nearbyint
    sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erfc tgamma lgamma logb fabs"""
_FUNCTIONS = {
    **_named(_OF_ONE, 1),
    **_named("pow atan2 copysign fmod hypot remainder nextafter fmin fmax fdim", 2),
    **_named("fma", 3),
    **_named("isnan isinf isfinite", 1, BOOL),
    **dict.fromkeys(("lround", "llround"), _to_integer("round")),
    **dict.fromkeys(("lrint", "llrint"), _to_integer("rint")),
    "ldexp": Function(2, lambda b, x, exponent: b.math("ldexp", x, exponent.to(i32))),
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
