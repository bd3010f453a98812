"""`convert_T`, with its saturation and its ways of rounding, and `as_T`."""

from collections.abc import Sequence
from functools import partial

from gpuopt.dialects.builder import Builder, Value
from gpuopt.frontends.opencl import types
from gpuopt.frontends.opencl.arithmetic import bits_of, compare, convert, cut, join
from gpuopt.frontends.opencl.builtins.generics import ALL_WIDTHS, NUMBERS, Generic, Signature, each
from gpuopt.frontends.opencl.builtins.integers import maximum, minimum
from gpuopt.frontends.opencl.sites import Site
from gpuopt.frontends.opencl.types import BOOL, Numeric, Scalar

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
    back, bits = convert(b, near, to, t), bits_of(b, near)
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
    count = max(given.bits // to.element.bits, 1)
    pieces = [piece for x in site.values(0) for piece in cut(b, x, count)]
    each_takes = max(to.element.bits // given.bits, 1)
    pieces += [b.constant(0, pieces[0].type)] * (to.width * each_takes - len(pieces))
    return [join(b, pieces[k * each_takes :][:each_takes], to.element) for k in range(to.width)]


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
