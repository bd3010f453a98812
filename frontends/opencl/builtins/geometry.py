"""The geometric functions."""

import math
from collections.abc import Callable, Sequence
from functools import reduce

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import f32
from gpuopt.frontends.kit.c_maths import is_finite
from gpuopt.frontends.opencl.builtins.generics import Generic, Signature
from gpuopt.frontends.opencl.builtins.maths import approximately, with_sign
from gpuopt.frontends.opencl.sites import Site
from gpuopt.frontends.opencl.types import FLOAT, FLOATS, Scalar

Point = Sequence[Value]


def _dot(p: Point, q: Point) -> Value:
    return reduce(Value.__add__, map(Value.__mul__, p, q))


def _difference(p: Point, q: Point) -> Point:
    return list(map(Value.__sub__, p, q))


def _cross(b: Builder, p: Point, q: Point) -> Point:
    product = [p[i] * q[j] - p[j] * q[i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return [*product, b.constant(0, p[0].type)][: len(p)]


def _rescaled(b: Builder, square: Value, p: Point) -> tuple[Point, Value]:
    """For a point whose square is out of range: it times a power of two, and that power."""
    factor = 2.0 ** (90 if square.type == f32 else 600)
    scale = b.select(square < 1, b.constant(factor, square.type), 1 / factor)
    return [x * scale for x in p], scale


def _is_in_range(square: Value) -> Value:
    return (square > 2.0 ** (-100 if square.type == f32 else -960)) & (square < math.inf)


def _length(b: Builder, p: Point) -> Point:
    if len(p) == 1:
        return [abs(p[0])]
    square = _dot(p, p)

    def carefully() -> Point:
        q, scale = _rescaled(b, square, p)
        return [b.math("sqrt", _dot(q, q)) / scale]

    return b.if_else(_is_in_range(square), lambda: [b.math("sqrt", square)], carefully)


def _normalize(b: Builder, p: Point) -> Point:
    """Zero stays zero. If there are infinite components, only they count."""
    square = _dot(p, p)

    def carefully() -> Point:
        q, _ = _rescaled(b, square, p)
        is_infinite = _dot(q, q).eq(math.inf)
        units = [with_sign(b, (~is_finite(x)).to(x.type), x) for x in q]
        q = [b.select(is_infinite, unit, x) for unit, x in zip(units, q, strict=True)]
        new = _dot(q, q)
        return [b.select(new.eq(0), 1, new), *q]

    square, *q = b.if_else(_is_in_range(square), lambda: [square, *p], carefully)
    scale = b.math("rsqrt", square)
    return [x * scale for x in q]


def _fast_length(b: Builder, p: Point) -> Point:
    return [approximately(b.math("sqrt", _dot(p, p)))]


def _fast_normalize(b: Builder, p: Point) -> Point:
    square = _dot(p, p)
    scale = b.select(square.eq(0), 1, approximately(b.math("rsqrt", square)))
    return [x * scale for x in p]


def _of_points(
    form: str,
    elements: Sequence[Scalar],
    meaning: Callable[..., Point],
    widths: Sequence[int] = (1, 2, 3, 4),
) -> Generic:
    def build(site: Site, signature: Signature) -> Point:
        return meaning(site.b, *map(site.values, range(len(signature.parameters))))

    return Generic(form, elements, build, widths)


TABLE = {
    "dot": _of_points("S(T, T)", FLOATS, lambda b, p, q: [_dot(p, q)]),
    "cross": _of_points("T(T, T)", FLOATS, _cross, (3, 4)),
    "length": _of_points("S(T)", FLOATS, _length),
    "distance": _of_points("S(T, T)", FLOATS, lambda b, p, q: _length(b, _difference(p, q))),
    "normalize": _of_points("T(T)", FLOATS, _normalize),
    "fast_length": _of_points("S(T)", [FLOAT], _fast_length),
    "fast_distance": _of_points(
        "S(T, T)", [FLOAT], lambda b, p, q: _fast_length(b, _difference(p, q))
    ),
    "fast_normalize": _of_points("T(T)", [FLOAT], _fast_normalize),
}
