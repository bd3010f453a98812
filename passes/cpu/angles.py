"""Sines, cosines, tangents, and back to angles."""

import math
from fractions import Fraction

from gpuopt.dialects.builder import Builder, Value
from gpuopt.passes.cpu.floats import (
    Format,
    exact_product,
    exact_sum,
    fma,
    is_negative,
    nearest,
    or_library,
    polynomial,
)

_HALF_PI = Fraction("1.570796326794896619231321691639751442098584699687552910487472296")


def sin(b: Builder, x: Value, form: Format) -> Value:
    quadrant, sine, cosine = _in_quadrant(b, x, form)
    return _unless_huge(b, "sin", x, b.select(x.eq(0), x, _turn(b, quadrant, sine, cosine)), form)


def cos(b: Builder, x: Value, form: Format) -> Value:
    quadrant, sine, cosine = _in_quadrant(b, x, form)
    return _unless_huge(b, "cos", x, _turn(b, quadrant + 1, sine, cosine), form)


def tan(b: Builder, x: Value, form: Format) -> Value:
    quadrant, sine, cosine = _in_quadrant(b, x, form)
    is_even = (quadrant & 1).eq(0)
    ratio = b.select(is_even, sine, -cosine) / b.select(is_even, cosine, sine)
    return _unless_huge(b, "tan", x, b.select(x.eq(0), x, ratio), form)


def sinpi(b: Builder, x: Value, form: Format) -> Value:
    sine = _turn(b, *_in_half_turns(b, x, form))
    return b.select(sine.eq(0), b.math("copysign", sine, x), sine)


def cospi(b: Builder, x: Value, form: Format) -> Value:
    quadrant, sine, cosine = _in_half_turns(b, x, form)
    return _turn(b, quadrant + 1, sine, cosine) + 0


def atan(b: Builder, x: Value, form: Format) -> Value:
    return _angle(b, x, b.constant(1, x.type), form)


def atan2(b: Builder, y: Value, x: Value, form: Format) -> Value:
    is_usual = abs(x) + abs(y) < math.inf
    return or_library(b, is_usual, _angle(b, y, x, form), lambda: b.math("atan2", y, x))


def _half_pi(form: Format, count: int) -> list[float]:
    """As a sum of floats of this format, the largest first."""
    parts, rest = [], _HALF_PI
    for _ in range(count):
        unit = Fraction(2) ** (math.frexp(rest)[1] - 1 - form.fraction)
        parts.append(float(round(rest / unit) * unit))
        rest -= Fraction(parts[-1])
    return parts


def _in_quadrant(b: Builder, x: Value, form: Format) -> tuple[Value, Value, Value]:
    """With x = n pi / 2 + r: n, and the sine and the cosine of r."""
    n, quadrant = nearest(b, x * (2 / math.pi), form)
    first, second, third = _half_pi(form, 3)
    correction, correction_rest = exact_product(b, n, -second)
    # The first difference is a multiple of the correction's last place, so it counts as larger.
    r, rest = exact_sum(fma(b, n, -first, x), correction)
    rest += fma(b, n, -third, correction_rest)
    return quadrant, *_sine_and_cosine(r, rest, form)


def _in_half_turns(b: Builder, x: Value, form: Format) -> tuple[Value, Value, Value]:
    """Likewise for x = n / 2 + r / pi, which is exact however large x is."""
    x -= b.math("trunc", x * 0.5) * 2
    n, quadrant = nearest(b, x * 2, form)
    turn, (high, low) = x * 2 - n, _half_pi(form, 2)
    r, rest = exact_product(b, turn, high)
    return quadrant, *_sine_and_cosine(r, turn * low + rest, form)


def _sine_and_cosine(r: Value, rest: Value, form: Format) -> tuple[Value, Value]:
    square, terms = r * r, range(1, form.sin_terms + 1)
    odd = polynomial(square, [(-1) ** k / math.factorial(2 * k + 1) for k in terms])
    even = polynomial(square, [(-1) ** k / math.factorial(2 * k) for k in terms])
    return r + (r * square * odd + rest), square * even - r * rest + 1


def _turn(b: Builder, quadrant: Value, sine: Value, cosine: Value) -> Value:
    size = b.select((quadrant & 1).eq(0), sine, cosine)
    return b.select((quadrant & 2).eq(0), size, -size)


def _unless_huge(b: Builder, name: str, x: Value, result: Value, form: Format) -> Value:
    """Beyond 2^17, or 2^39 for doubles, three floats of pi are too few."""
    is_huge = abs(x) > 2.0 ** (form.fraction * 3 // 4)
    return or_library(b, ~is_huge, result, lambda: b.math(name, x))


def _angle(b: Builder, y: Value, x: Value, form: Format) -> Value:
    """The nearest multiple of pi / 4, and a series for the turn from there."""
    is_steep, is_left = abs(y) > abs(x), is_negative(b, x, form)
    short, long = b.select(is_steep, abs(x), abs(y)), b.select(is_steep, abs(y), abs(x))
    is_diagonal = short * (1 + math.sqrt(2)) > long
    divisor = b.select(is_diagonal, short + long, b.select(long.eq(0), 1, long))
    t = b.select(is_diagonal, short - long, short) / divisor
    t = b.select(is_steep ^ is_left, -t, t)
    eighths = is_diagonal.to(x.type)
    eighths = b.select(is_steep, 2 - eighths, eighths)
    eighths = b.select(is_left, 4 - eighths, eighths)
    terms = [(-1) ** k / (2 * k + 1) for k in range(1, form.atan_terms + 1)]
    high, low = (part / 2 for part in _half_pi(form._replace(fraction=form.fraction - 2), 2))
    size = eighths * high + t + (t * (t * t) * polynomial(t * t, terms) + eighths * low)
    return b.math("copysign", size, y)
