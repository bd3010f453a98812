"""The integer functions."""

from gpuopt.dialects.builder import Builder, Operand, Value
from gpuopt.frontends.opencl.arithmetic import compare, convert, join
from gpuopt.frontends.opencl.builtins.generics import table
from gpuopt.frontends.opencl.types import INT, INTEGERS, LONG, UINT, Scalar, integer


def minimum(b: Builder, t: Scalar, x: Value, y: Operand) -> Value:
    return b.min(x, y, unsigned=t.is_unsigned)


def maximum(b: Builder, t: Scalar, x: Value, y: Operand) -> Value:
    return b.max(x, y, unsigned=t.is_unsigned)


def _unsigned(t: Scalar) -> Scalar:
    return integer(t.bits, signed=False)


def _doubled(t: Scalar) -> Scalar:
    return integer(2 * t.bits, signed=t.is_signed)


def _shifted(b: Builder, t: Scalar, x: Value, count: Operand) -> Value:
    return b.shift_right(x, count, unsigned=t.is_unsigned)


def _extreme(b: Builder, t: Scalar, side: Value) -> Value:
    """The least signed integer if `side` is negative, else the greatest."""
    return (side >> t.bits - 1) ^ t.limits[1]


def _add_sat(b: Builder, t: Scalar, x: Value, y: Value) -> Value:
    if not t.is_signed:
        return minimum(b, t, x, ~y) + y
    total = x + y
    return b.select((total ^ x) & (total ^ y) < 0, _extreme(b, t, x), total)


def _sub_sat(b: Builder, t: Scalar, x: Value, y: Value) -> Value:
    if not t.is_signed:
        return maximum(b, t, x, y) - y
    difference = x - y
    return b.select((x ^ y) & (difference ^ x) < 0, _extreme(b, t, x), difference)


def _mul_hi(b: Builder, t: Scalar, x: Value, y: Value) -> Value:
    if t.bits == LONG.bits:
        return b.math("mulhisi" if t.is_signed else "mulhiui", x, y)
    product = convert(b, x, t, _doubled(t)) * convert(b, y, t, _doubled(t))
    return (product >> t.bits).to(t.ir)


def _mad_sat(b: Builder, t: Scalar, x: Value, y: Value, z: Value) -> Value:
    """The sum is made in two halves. It fits if the upper one only extends the lower."""
    low = x * y + z
    high = _mul_hi(b, t, x, y) + compare(b, "lt", low, z, _unsigned(t)).to(t.ir)
    if not t.is_signed:
        return b.select(high.eq(0), low, -1)
    high += z >> t.bits - 1
    return b.select(high.eq(low >> t.bits - 1), low, _extreme(b, t, high))


def _upsample(b: Builder, t: Scalar, high: Value, low: Value) -> Value:
    return join(b, [low, high], _doubled(t))


TABLE = {
    **table("U(T)", INTEGERS, abs=lambda b, t, x: abs(x) if t.is_signed else x),
    **table(
        "U(T, T)", INTEGERS, abs_diff=lambda b, t, x, y: maximum(b, t, x, y) - minimum(b, t, x, y)
    ),
    **table(
        "T(T)",
        INTEGERS,
        clz=lambda b, t, x: b.math("ctlz", x),
        popcount=lambda b, t, x: b.math("ctpop", x),
    ),
    **table(
        "T(T, T)",
        INTEGERS,
        add_sat=_add_sat,
        sub_sat=_sub_sat,
        hadd=lambda b, t, x, y: (x & y) + _shifted(b, t, x ^ y, 1),
        rhadd=lambda b, t, x, y: (x | y) - _shifted(b, t, x ^ y, 1),
        mul_hi=_mul_hi,
        rotate=lambda b, t, x, count: x << count | _shifted(b, _unsigned(t), x, -count),
    ),
    **table("T(T, T) T(T, S)", INTEGERS, min=minimum, max=maximum),
    **table(
        "T(T, T, T) T(T, S, S)",
        INTEGERS,
        clamp=lambda b, t, x, low, high: minimum(b, t, maximum(b, t, x, low), high),
    ),
    **table(
        "T(T, T, T)",
        INTEGERS,
        mad_hi=lambda b, t, x, y, z: _mul_hi(b, t, x, y) + z,
        mad_sat=_mad_sat,
    ),
    **table("W(T, U)", [t for t in INTEGERS if t.bits < LONG.bits], upsample=_upsample),
    **table("T(T, T)", [INT, UINT], mul24=lambda b, t, x, y: x * y),
    **table("T(T, T, T)", [INT, UINT], mad24=lambda b, t, x, y, z: x * y + z),
}
