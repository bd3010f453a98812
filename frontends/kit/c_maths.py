"""Maths functions on floats of one type, under the names that C gives them."""

import math
from collections.abc import Callable

from xdsl.dialects import arith

from gpuopt.dialects.builder import Builder, Value

_OTHER_NAMES = {"fabs": "absf", "pow": "powf", "rint": "roundeven", "nearbyint": "roundeven"}
_FORMULAS: dict[str, Callable[..., Value]] = {
    "fmin": lambda b, x, y: b.binary(None, arith.MinnumfOp, x, y),
    "fmax": lambda b, x, y: b.binary(None, arith.MaxnumfOp, x, y),
    "fdim": lambda b, x, y: b.select(x <= y, 0, x - y),
    "isnan": lambda b, x: x.ne(x),
    "isinf": lambda b, x: abs(x).eq(math.inf),
    "isfinite": lambda b, x: is_finite(x),
    "degrees": lambda b, x: x * (180 / math.pi),
    "radians": lambda b, x: x * (math.pi / 180),
}


def is_finite(x: Value) -> Value:
    return abs(x) < math.inf


def call(b: Builder, name: str, *operands: Value) -> Value:
    """Most are the op of `math` or `mathx` that has the same name. A test gives an `i1`."""
    if name in _FORMULAS:
        return _FORMULAS[name](b, *operands)
    return b.math(_OTHER_NAMES.get(name, name), *operands)
