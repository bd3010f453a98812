"""Logarithms and powers.

With x = 2^n (1 + f) and s = f / (2 + f), log(1 + f) is 2 atanh(s), a series in s^2.
"""

import math
from decimal import Decimal

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import f32, f64, i32
from gpuopt.passes.cpu.exponentials import exp, exp_of_sum
from gpuopt.passes.cpu.floats import (
    FORMATS,
    LN2,
    Format,
    exact_product,
    exact_sum,
    fma,
    is_negative,
    or_library,
    polynomial,
)

_FOR_SINGLES = FORMATS[f64]._replace(exp_terms=8, log_terms=6)
"""Doubles, with only the terms that a power of singles needs."""


def log(b: Builder, x: Value, form: Format, tiny: Value | None = None) -> Value:
    """`tiny` is added before the result is rounded."""
    n, f = _reduce(b, x, form)
    (half_square, tail), (ln2_high, ln2_low) = _series(f, form), form.split(LN2)
    rest = tail + n * ln2_low if tiny is None else tail + (n * ln2_low + tiny)
    return _unless_special(b, x, n * ln2_high + (f - (half_square - rest)))


def log1p(b: Builder, x: Value, form: Format) -> Value:
    rounded = x + 1
    return b.select(rounded.eq(1), x, log(b, rounded, form, (x - (rounded - 1)) / rounded))


def log2(b: Builder, x: Value, form: Format) -> Value:
    return _log_to_base(b, x, form, LN2)


def log10(b: Builder, x: Value, form: Format) -> Value:
    return _log_to_base(b, x, form, Decimal(10).ln())


def power(b: Builder, x: Value, y: Value, form: Format) -> Value:
    """exp(y log |x|), for which the logarithm needs ten more bits than the result."""
    if y.constant == 2:
        return x * x
    if x.type == f32:
        size = exp(b, y.to(f64) * log(b, abs(x).to(f64), _FOR_SINGLES), _FOR_SINGLES).to(f32)
    else:
        logarithm, rest = _long_log(b, abs(x), form)
        product, error = exact_product(b, y, logarithm)
        size = exp_of_sum(b, product, error + y * rest, form)
    size = b.select(x.eq(0), b.select(y < 0, b.constant(math.inf, x.type), 0), size)
    is_whole = b.math("trunc", y).eq(y)
    is_odd = is_whole & b.math("trunc", y * 0.5).ne(y * 0.5)
    signed = b.select(is_odd & is_negative(b, x, form), -size, size)
    result = b.select(y.eq(0), 1, b.select((x < 0) & ~is_whole, math.nan, signed))
    is_finite = (abs(x) < math.inf) & (abs(y) < math.inf)
    return or_library(b, is_finite, result, lambda: b.math("powf", x, y))


def _reduce(b: Builder, x: Value, form: Format) -> tuple[Value, Value]:
    subnormal = x < 2.0 ** (1 - form.bias)
    bits = b.bitcast(b.select(subnormal, x * 2.0**form.fraction, x), form.bits)
    # Counting from the square root of a half keeps 1 + f as close to 1 as can be.
    exponent = (bits - b.bitcast(b.constant(math.sqrt(0.5), x.type), form.bits)) >> form.fraction
    f = b.bitcast(bits - (exponent << form.fraction), x.type) - 1
    return (exponent.to(i32) - subnormal.to(i32) * form.fraction).to(x.type), f


def _series(f: Value, form: Format) -> tuple[Value, Value]:
    """log(1 + f) is f, less the first of these, plus the second."""
    s, half_square = f / (f + 2), f * f * 0.5
    tail = s * s * polynomial(s * s, [2 / (2 * k + 3) for k in range(form.log_terms)])
    return half_square, s * (half_square + tail)


def _unless_special(b: Builder, x: Value, result: Value) -> Value:
    special = b.select(x < 0, math.nan, b.select(x.eq(0), -math.inf, x))
    return b.select((x > 0) & (x < math.inf), result, special)


def _log_to_base(b: Builder, x: Value, form: Format, ln_base: Decimal) -> Value:
    """The leading parts are short, and so multiply exactly. A power of the base comes out whole."""
    n, f = _reduce(b, x, form)
    half_square, tail = _series(f, form)
    leading = b.bitcast(f - half_square, form.bits) & -(1 << form.fraction // 2 + 2)
    high = b.bitcast(leading, x.type)
    low = f - high - half_square + tail
    (two_high, two_low), (e_high, e_low) = form.split(LN2 / ln_base), form.split(1 / ln_base)
    total, rest = exact_sum(n * two_high, high * e_high)
    rest += n * two_low + (high + low) * e_low + low * e_high
    return _unless_special(b, x, total + rest)


def _long_log(b: Builder, x: Value, form: Format) -> tuple[Value, Value]:
    """As the sum of two floats. Up to its cube, s is carried as such a sum too."""
    n, f = _reduce(b, x, form)
    divisor, divisor_rest = exact_sum(b.constant(2, x.type), f)
    inverse = 1 / divisor
    s = fma(b, f, inverse, 0)
    s_rest = (fma(b, -s, divisor, f) - s * divisor_rest) * inverse
    square, square_rest = exact_product(b, s, s)
    cube, cube_rest = exact_product(b, square, s)
    third, third_rest = exact_product(b, cube, 2 / 3)
    third_rest += (cube_rest + square_rest * s) * (2 / 3)
    third_rest += cube * float(Decimal(2) / 3 - Decimal.from_float(2 / 3))
    tail = cube * square * polynomial(square, [2 / (2 * k + 5) for k in range(form.log_terms + 1)])
    ln2_high, ln2_low = form.split(LN2)
    first, first_rest = exact_sum(n * ln2_high, s * 2)
    second, second_rest = exact_sum(first, third)
    rest = first_rest + second_rest + third_rest + s_rest * polynomial(square, [2, 2, 2])
    return exact_sum(second, rest + n * ln2_low + tail)
