"""Scalars: their representation, and the arithmetic that Python and NumPy do not have ready."""

import ctypes
import math
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from xdsl.ir import Attribute

from gpuopt.dialects.types import bit_width, i1, is_float
from gpuopt.support.c_functions import c_function


@cache
def dtype_of(type_: Attribute) -> np.dtype[Any]:
    if type_ == i1:
        return np.dtype(bool)
    return np.dtype(f"{'float' if is_float(type_) else 'int'}{bit_width(type_)}")


def from_numpy(array: np.ndarray[Any, Any]) -> list[Any]:
    """The elements, in row-major order."""
    flat = array.ravel()
    return list(flat) if flat.dtype.kind == "f" else list(flat.astype(np.int64).tolist())


def from_bytes(data: bytes) -> list[int]:
    return from_numpy(np.frombuffer(data, np.int8))


def scalar(number: int | float, type_: Attribute) -> Any:
    if is_float(type_):
        return dtype_of(type_).type(number)
    return wrapped(int(number), bit_width(type_))


def wrapped(number: int, width: int) -> int:
    if width == 1:
        return number & 1
    half = 1 << width - 1
    return (number + half & 2 * half - 1) - half


def signed(number: int, width: int) -> int:
    return -number if width == 1 else number


def unsigned(number: int, width: int) -> int:
    return number & (1 << width) - 1


def quotient(a: int, b: int) -> int:
    """Rounded towards zero."""
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def saturated(x: Any, low: int, high: int) -> int:
    if math.isnan(x):
        return 0
    return max(low, min(high, int(x))) if math.isfinite(x) else high if x > 0 else low


def minimum(x: Any, y: Any) -> Any:
    """NaN if either is, and -0.0 is less than 0.0."""
    if x == y:
        return x if np.signbit(x) else y
    return x if x < y or math.isnan(x) else y


def maximum(x: Any, y: Any) -> Any:
    return -minimum(-x, -y)


def round_away(x: Any) -> Any:
    whole = np.trunc(x)
    return whole + np.sign(x) if abs(x - whole) >= 0.5 else whole


def sinpi(x: Any) -> Any:
    turn = np.fmod(abs(x), 2)
    nearest = np.rint(turn)
    sine = np.sin(np.pi * (turn - nearest)) * (-1 if nearest == 1 else 1) + 0.0
    return -sine if np.signbit(x) else sine


def cospi(x: Any) -> Any:
    turn = np.fmod(abs(x), 2)
    return sinpi(0.5 - min(turn, 2 - turn))


def in_c(name: str, *xs: Any) -> float:
    """For the functions that NumPy lacks, and of which Python's raise errors."""
    function = c_function(name)
    function.restype = ctypes.c_double
    result: float = function(*map(ctypes.c_double, xs))
    return result


def fused_multiply_add(x: Any, y: Any, z: Any) -> Any:
    if not (math.isfinite(x) and math.isfinite(y)):
        return x * y + z
    if not math.isfinite(z):
        return z
    exact = Fraction(float(x)) * Fraction(float(y)) + Fraction(float(z))
    if not exact:
        return x * y + z  # This has the right sign.
    try:
        return rounded_to_odd(exact) if isinstance(x, np.float32) else float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


def rounded_to_odd(exact: Fraction | Decimal) -> float:
    """This keeps a second rounding, to 32 bits, from meeting a false tie."""
    nearest = float(exact)
    if nearest == exact or np.float64(nearest).view(np.int64) & 1:
        return nearest
    return math.nextafter(nearest, math.inf if exact > nearest else -math.inf)
