"""The maths functions, and those that the specification calls common."""

import math
from collections.abc import Callable

from xdsl.dialects import arith
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Operation

from gpuopt.dialects.builder import Builder, Operand, Value
from gpuopt.dialects.types import i32
from gpuopt.frontends.kit import c_maths
from gpuopt.frontends.kit.c_maths import is_finite
from gpuopt.frontends.opencl.builtins.generics import Meaning, table
from gpuopt.frontends.opencl.types import FLOAT, FLOATS, Scalar

_DIGITS = {32: 24, 64: 53}
_MOST_FACTORS = 8
"""A constant power up to this is a product, which is well within the error that `pow` may have."""
_QUOTIENT_BITS = 7

_OF_ONE = """sqrt rsqrt cbrt exp exp2 exp10 expm1 log log2 log10 log1p logb erf erfc
    tgamma lgamma floor ceil trunc round sin cos tan sinpi cospi asin acos atan
    sinh cosh tanh asinh acosh atanh fabs rint degrees radians"""
_OF_TWO = "atan2 copysign fdim fmod hypot nextafter remainder"
_QUICK = "sqrt rsqrt exp exp2 log log2 log10 sin cos tan"


def named(name: str) -> Callable[..., Value]:
    return lambda b, t, *xs: c_maths.call(b, name, *xs)


def _over_pi(name: str) -> Meaning:
    return lambda b, t, *xs: b.math(name, *xs) / math.pi


def with_sign(b: Builder, size: Operand, sign: Value) -> Value:
    return b.math("copysign", b.operand(size, sign.type), sign)


_fmin, _fmax = named("fmin"), named("fmax")


def _clamp(b: Builder, t: Scalar, x: Value, low: Operand, high: Operand) -> Value:
    return _fmin(b, t, _fmax(b, t, x, low), high)


def _maxmag(b: Builder, t: Scalar, x: Value, y: Value) -> Value:
    return b.select(abs(x) > abs(y), x, b.select(abs(y) > abs(x), y, _fmax(b, t, x, y)))


def _minmag(b: Builder, t: Scalar, x: Value, y: Value) -> Value:
    return b.select(abs(x) < abs(y), x, b.select(abs(y) < abs(x), y, _fmin(b, t, x, y)))


def _sign(b: Builder, t: Scalar, x: Value) -> Value:
    return b.select(abs(x) > 0, with_sign(b, 1, x), b.select(x.eq(0), x, 0))


def _smoothstep(b: Builder, t: Scalar, low: Value, high: Value, x: Value) -> Value:
    part = _clamp(b, t, (x - low) / (high - low), 0, 1)
    return part * part * (3 - 2 * part)


def _nan(b: Builder, t: Scalar, code: Value) -> Value:
    quiet = (1 << t.bits - 1) - (1 << _DIGITS[t.bits] - 2)
    return b.bitcast(code | quiet, t.ir)


def _tanpi(b: Builder, t: Scalar, x: Value) -> Value:
    """Adding zero drops the sign that some drivers give a cosine of zero."""
    return b.math("sinpi", x) / (b.math("cospi", x) + 0)


def _product(b: Builder, x: Value, count: Value) -> Value | None:
    """The power as a product, if it is a small constant."""
    if count.constant not in range(_MOST_FACTORS + 1):
        return None

    def power(n: int) -> Value:
        if n < 2:
            return x if n else b.constant(1, x.type)
        half = power(n // 2)
        return half * half * x if n % 2 else half * half

    return power(int(count.constant or 0))


def _pow(b: Builder, t: Scalar, x: Value, y: Value) -> Value:
    product = _product(b, x, y)
    return b.math("powf", x, y) if product is None else product


def _pown(b: Builder, t: Scalar, x: Value, n: Value) -> Value:
    if (product := _product(b, x, n)) is not None:
        return product
    if t != FLOAT:
        return b.math("powf", x, n.to(t.ir))
    # A float holds any multiple of 256 that an int can. The rest has the same sign.
    rest = b.select(b.in_range(n + 2**24, 2**25), 0, b.rem(n, 256))
    power = b.math("powf", x, (n - rest).to(t.ir))
    return b.if_else(
        rest.eq(0), lambda: [power], lambda: [power * b.math("powf", x, rest.to(t.ir))]
    )[0]


def _powr(b: Builder, t: Scalar, x: Value, y: Value) -> Value:
    """Undefined wherever exp(y log x) is."""
    is_extreme = x.eq(0) | x.eq(math.inf)
    undefined = ~(x >= 0) | y.ne(y) | (is_extreme & y.eq(0)) | (x.eq(1) & ~is_finite(y))
    return b.select(undefined, math.nan, b.math("powf", abs(x), y))


def _rootn(b: Builder, t: Scalar, x: Value, n: Value) -> Value:
    """What rounding takes from 1 / n is put back, since the power magnifies it."""
    degree, is_odd = n.to(t.ir), (n & 1).ne(0)
    inverse = 1 / degree
    lost = b.math("fma", -inverse, degree, b.constant(1, t.ir)) * inverse * b.math("log", abs(x))
    root = b.math("powf", abs(x), inverse) * b.select(is_finite(lost), 1 + lost, 1)
    even = b.select(n.eq(0) | (x < 0), math.nan, root)
    return b.select(is_odd, with_sign(b, root, x), even)


def _ilogb(b: Builder, t: Scalar, x: Value) -> Value:
    return b.select(x.ne(x), 2**31 - 1, b.math("logb", x).to(i32))


def _frexp(b: Builder, t: Scalar, x: Value) -> tuple[Value, Value]:
    scale = b.math("logb", x)
    exponent = b.select(is_finite(scale), scale.to(i32) + 1, 0)
    return b.math("ldexp", x, -exponent), exponent


def _beyond(b: Builder, x: Value, whole: Value) -> Value:
    """A plain difference might be fused with a product that gave `x`, and so change its sign."""
    return b.math("fma", whole, b.constant(-1, x.type), x)


def _fract(b: Builder, t: Scalar, x: Value) -> tuple[Value, Value]:
    whole = b.math("floor", x)
    part = _beyond(b, x, whole)
    part = b.select(part.eq(1), 1 - 2.0 ** -_DIGITS[t.bits], part)
    return b.select(x.eq(0) | abs(x).eq(math.inf), with_sign(b, 0, x), part), whole


def _modf(b: Builder, t: Scalar, x: Value) -> tuple[Value, Value]:
    whole = b.math("trunc", x)
    return with_sign(b, b.select(x.eq(whole), 0, _beyond(b, x, whole)), x), whole


def _remquo(b: Builder, t: Scalar, x: Value, y: Value) -> tuple[Value, Value]:
    """Taking away a multiple of 128 y leaves a quotient small enough to compute."""
    rest, turn = b.math("remainder", x, y), 1 << _QUOTIENT_BITS
    near = with_sign(b, b.math("fmod", x, y * turn), x)
    count = abs(b.math("roundeven", near / y - rest / y)).to(i32) & turn - 1
    return rest, b.select((x < 0) ^ (y < 0), -count, count)


def _lgamma_r(b: Builder, t: Scalar, x: Value) -> tuple[Value, Value]:
    whole = b.math("floor", x)
    is_negative = (x < 0) & (b.math("floor", whole * 0.5) * 2).ne(whole)
    sign = b.select(is_negative, b.constant(-1, i32), 1)
    return b.math("lgamma", x), b.select((x <= 0) & x.eq(whole), 0, sign)


def approximately(result: Value) -> Value:
    """Let a device compute the op that gave this with a quick instruction."""
    op = result.ssa.owner
    assert isinstance(op, Operation)
    op.properties["fastmath"] = arith.FastMathFlagsAttr([FastMathFlag.APPROX_FUNC])
    return result


def _quick(name: str) -> Callable[..., Value]:
    return lambda b, t, x: approximately(b.math(name, x))


_exp2, _log2 = _quick("exp2"), _quick("log2")
_APPROXIMATE = {
    **table("T(T)", [FLOAT], **{name: _quick(name) for name in _QUICK.split()}),
    **table(
        "T(T)",
        [FLOAT],
        exp10=lambda b, t, x: _exp2(b, t, x * math.log2(10)),
        recip=lambda b, t, x: approximately(1 / x),
    ),
    **table(
        "T(T, T)",
        [FLOAT],
        divide=lambda b, t, x, y: approximately(x / y),
        powr=lambda b, t, x, y: _exp2(b, t, y * _log2(b, t, x)),
    ),
}

TABLE = {
    **{f"{kind}_{name}": f for kind in ("native", "half") for name, f in _APPROXIMATE.items()},
    **table("T(T)", FLOATS, **{name: named(name) for name in _OF_ONE.split()}),
    **table("T(T, T)", FLOATS, **{name: named(name) for name in _OF_TWO.split()}),
    **table(
        "T(T)",
        FLOATS,
        **{f"{name}pi": _over_pi(name) for name in ("asin", "acos", "atan")},
        tanpi=_tanpi,
        sign=_sign,
    ),
    **table(
        "T(T, T)",
        FLOATS,
        atan2pi=_over_pi("atan2"),
        maxmag=_maxmag,
        minmag=_minmag,
        pow=_pow,
        powr=_powr,
    ),
    **table(
        "T(T, T) T(T, S)",
        FLOATS,
        fmin=_fmin,
        fmax=_fmax,
        min=lambda b, t, x, y: b.min(x, y),
        max=lambda b, t, x, y: b.max(x, y),
    ),
    **table("T(T, T, T)", FLOATS, fma=named("fma"), mad=lambda b, t, x, y, z: x * y + z),
    **table("T(T, T, T) T(T, S, S)", FLOATS, clamp=_clamp),
    **table("T(T, T, T) T(T, T, S)", FLOATS, mix=lambda b, t, x, y, a: x + (y - x) * a),
    **table("T(T, T, T) T(S, S, T)", FLOATS, smoothstep=_smoothstep),
    **table("T(T, T) T(S, T)", FLOATS, step=lambda b, t, edge, x: (~(x < edge)).to(t.ir)),
    **table("T(T, I)", FLOATS, pown=_pown, rootn=_rootn),
    **table("T(T, I) T(T, int)", FLOATS, ldexp=named("ldexp")),
    **table("I(T)", FLOATS, ilogb=_ilogb),
    **table("T(U)", FLOATS, nan=_nan),
    **table(
        "T(T, *T)",
        FLOATS,
        fract=_fract,
        modf=_modf,
        sincos=lambda b, t, x: (b.math("sin", x), b.math("cos", x)),
    ),
    **table("T(T, *I)", FLOATS, frexp=_frexp, lgamma_r=_lgamma_r),
    **table("T(T, T, *I)", FLOATS, remquo=_remquo),
}
