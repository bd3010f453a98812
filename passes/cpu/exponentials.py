"""The exponential and its kin. Each splits x into n ln 2 + r, and sums a series in r."""

import math
from decimal import Decimal

from gpuopt.dialects.builder import Builder, Value
from gpuopt.passes.cpu.floats import (
    LN2,
    Format,
    clamp,
    exact_product,
    exact_sum,
    nearest,
    polynomial,
    power_of_two,
)

_LN2 = math.log(2)


def exp(b: Builder, x: Value, form: Format) -> Value:
    exponent, high, low = _reduce(b, _within_reach(b, x, form, _LN2), form)
    r = high - low
    return _scale(b, r + _curve(r, form) + 1, exponent, form)


def exp2(b: Builder, x: Value, form: Format) -> Value:
    x = _within_reach(b, x, form, 1)
    n, exponent = nearest(b, x, form)
    r = (x - n) * _LN2
    return _scale(b, r + _curve(r, form) + 1, exponent, form)


def exp10(b: Builder, x: Value, form: Format) -> Value:
    x, (high, low) = _within_reach(b, x, form, math.log10(2)), form.split(Decimal(10).ln())
    product, rest = exact_product(b, x, high)
    return exp_of_sum(b, *exact_sum(product, x * low + rest), form)


def exp_of_sum(b: Builder, x: Value, tiny: Value, form: Format) -> Value:
    """Of `x + tiny`, and so nearly rounded correctly that an exact result comes out exact."""
    near = _within_reach(b, x, form, _LN2)
    exponent, high, low = _reduce(b, near, form)
    r, r_rest = exact_sum(high, b.select(near.eq(x), tiny, 0) - low)
    result, rest = exact_sum(b.constant(1, x.type), r)
    return _scale(b, result + (rest + r_rest * result + _curve(r, form)), exponent, form)


def expm1(b: Builder, x: Value, form: Format) -> Value:
    return _unless_tiny(b, x, _quarter_of_expm1(b, x, form) * 4, form)


def sinh(b: Builder, x: Value, form: Format) -> Value:
    quarter = _quarter_of_expm1(b, abs(x), form)
    size = quarter * 2 + quarter / (quarter * 2 + 0.5)
    return _unless_tiny(b, x, b.math("copysign", size, x), form)


def cosh(b: Builder, x: Value, form: Format) -> Value:
    half = _quarter_of_expm1(b, abs(x), form) * 2 + 0.5
    return half + 0.25 / half


def tanh(b: Builder, x: Value, form: Format) -> Value:
    quarter = _quarter_of_expm1(b, abs(x) * 2, form)
    return _unless_tiny(b, x, b.math("copysign", quarter / (quarter + 0.5), x), form)


def _within_reach(b: Builder, x: Value, form: Format, doubling: float) -> Value:
    """Beyond these the result is 0 or infinite anyway."""
    return clamp(b, x, -(form.bias + form.fraction + 2) * doubling, (form.bias + 2) * doubling)


def _reduce(b: Builder, x: Value, form: Format) -> tuple[Value, Value, Value]:
    """n, and r as the difference of an exact number and a small one."""
    (n, exponent), (ln2_high, ln2_low) = nearest(b, x * (1 / _LN2), form), form.split(LN2)
    return exponent, x - n * ln2_high, n * ln2_low


def _curve(r: Value, form: Format) -> Value:
    """exp(r) - 1 - r."""
    return r * r * polynomial(r, [1 / math.factorial(k) for k in range(2, form.exp_terms + 1)])


def _scale(b: Builder, x: Value, exponent: Value, form: Format) -> Value:
    """Two steps reach the subnormals and infinity, which have no power of two of their own."""
    for part in (exponent >> 1, exponent - (exponent >> 1)):
        x *= power_of_two(b, part, x, form)
    return x


def _quarter_of_expm1(b: Builder, x: Value, form: Format) -> Value:
    """It is finite even where `sinh` just overflows."""
    x = clamp(b, x, -(form.fraction + 4) * _LN2, (form.bias + 2.25) * _LN2)
    exponent, high, low = _reduce(b, x, form)
    r, r_rest = exact_sum(high, -low)
    scale = power_of_two(b, exponent - 2, x, form)
    rest = _curve(r, form._replace(exp_terms=form.exp_terms + 1)) + r_rest
    return scale * r + (scale - 0.25) + scale * rest


def _unless_tiny(b: Builder, x: Value, result: Value, form: Format) -> Value:
    """For a function that starts as x does. This keeps subnormals, and the sign of zero."""
    return b.select(abs(x) < 2.0 ** -(form.fraction + 2), x, result)
