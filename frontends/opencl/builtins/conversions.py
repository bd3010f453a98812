"""`convert_T`, with its saturation and its ways of rounding, and `as_T`."""

import operator
from collections.abc import Sequence
from functools import partial, reduce

from xdsl.dialects.builtin import IntegerType

from gpuopt.dialects.builder import Builder, Value
from gpuopt.frontends.opencl import types
from gpuopt.frontends.opencl.arithmetic import compare, convert
from gpuopt.frontends.opencl.builtins.generics import ALL_WIDTHS, NUMBERS, Generic, Signature, each
from gpuopt.frontends.opencl.builtins.integers import maximum, minimum
from gpuopt.frontends.opencl.builtins.maths import bits_of
from gpuopt.frontends.opencl.sites import Site
from gpuopt.frontends.opencl.types import BOOL, Numeric, Scalar, integer

_TO_WHOLE = {"_rte": "roundeven", "_rtp": "ceil", "_rtn": "floor"}
_ROUNDINGS = ("", "_rte", "_rtz", "_rtp", "_rtn")


def _convert(to: Scalar, saturates: bool, rounding: str, b: Builder, t: Scalar, x: Value) -> Value:
    if to.is_float:
        is_exact = t.bits < to.bits or t == to
        is_nearest = is_exact or rounding in ("", "_rte")
        return convert(b, x, t, to) if is_nearest else _directed(b, x, t, to, rounding)
    if t.is_float and rounding in _TO_WHOLE:
        x = b.math(_TO_WHOLE[rounding], x)
    elif saturates and not t.is_float:
        (low, high), (least, most) = to.limits, t.limits
        x = maximum(b, t, x, low) if low > least else x
        x = minimum(b, t, x, high) if high < most else x
    return convert(b, x, t, to)


def _directed(b: Builder, x: Value, t: Scalar, to: Scalar, rounding: str) -> Value:
    """The nearest float, or its neighbour if that lies on the wrong side of `x`."""
    near = convert(b, x, t, to)
    back, bits = convert(b, near, to, t), bits_of(b, to, near)
    is_above, is_below = compare(b, "gt", back, x, t), compare(b, "lt", back, x, t)
    if not t.is_float:
        is_above |= near >= float(t.limits[1] + 1)  # It saturated on its way back.
    upward = bits >> to.bits - 1 | 1
    if rounding == "_rtp":
        bits = b.select(is_below, bits + upward, bits)
    elif rounding == "_rtn":
        bits = b.select(is_above, bits - upward, bits)
    else:
        bits -= b.select(bits < 0, is_below, is_above).to(bits.type)
    return b.bitcast(bits, to.ir)


def _reinterpret(site: Site, signature: Signature) -> Sequence[Value]:
    """The lowest bytes come first. The fourth component of a vector of three counts as zero."""
    b, given, to = site.b, signature.type.element, signature.result
    assert isinstance(to, Numeric)
    if given.bits == to.element.bits:
        words = list(site.values(0))
    else:
        words = [bits_of(b, given, x) for x in site.values(0)]
    if len(words) == 3 and to.width * to.element.bits > 3 * given.bits:
        words.append(b.constant(0, words[0].type))
    if given.bits > to.element.bits:
        shifts = range(0, given.bits, to.element.bits)
        words = [(word >> n).to(IntegerType(to.element.bits)) for word in words for n in shifts]
    elif (count := to.element.bits // given.bits) > 1:
        words = [_joined(b, words[k * count :][:count], given.bits) for k in range(to.width)]
    return [b.bitcast(word, to.element.ir) for word in words[: to.width]]


def _joined(b: Builder, parts: Sequence[Value], bits: int) -> Value:
    narrow, wide = integer(bits, signed=False), integer(bits * len(parts), signed=False)
    return reduce(
        operator.or_, (convert(b, part, narrow, wide) << bits * k for k, part in enumerate(parts))
    )


TABLE = {
    f"convert_{types.numeric(to, width)}{saturation}{rounding}": Generic(
        f"{types.numeric(to, width)}(T)",
        NUMBERS,
        each(partial(_convert, to, bool(saturation), rounding)),
        [width],
    )
    for to in NUMBERS
    for width in ALL_WIDTHS
    for saturation in ([""] if to.is_float else ["", "_sat"])
    for rounding in _ROUNDINGS
} | {
    f"as_{name}": Generic(f"{name}(T)", NUMBERS, _reinterpret, converts=False, size=to.size)
    for name, to in types.BY_NAME.items()
    if isinstance(to, Numeric) and to != BOOL and not name.startswith("cl_")
}
