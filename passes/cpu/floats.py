"""What the expansions of mathematical functions share: formats, series and exact steps."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, Operation

from gpuopt.dialects.builder import Builder, Operand, Value
from gpuopt.dialects.types import f32, f64, i32, i64

FROM_LIBRARY = "cpu.from_library"
"""Marks the op on the slow path of an expansion, which stays a call."""

LN2 = Decimal(2).ln()


class Format(NamedTuple):
    bits: Attribute
    fraction: int
    """The number of bits below the exponent."""
    bias: int
    exp_terms: int
    log_terms: int
    sin_terms: int
    atan_terms: int
    """With these, what a series leaves out is below a tenth of a unit in the last place."""

    def split(self, number: Decimal) -> tuple[float, float]:
        """In two parts, the first so short that its product with any exponent is exact."""
        scale = 2 ** (self.fraction // 2)
        high = round(number * scale) / scale
        return high, float(number - Decimal(high))


FORMATS: dict[Attribute, Format] = {
    f32: Format(i32, 23, 127, exp_terms=7, log_terms=4, sin_terms=5, atan_terms=9),
    f64: Format(i64, 52, 1023, exp_terms=13, log_terms=10, sin_terms=8, atan_terms=20),
}


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """By Horner's rule. The constant term comes first."""
    total = x * coefficients[-1] + coefficients[-2]
    for coefficient in reversed(coefficients[:-2]):
        total = total * x + coefficient
    return total


def nearest(b: Builder, x: Value, form: Format) -> tuple[Value, Value]:
    """The nearest whole number, as a float and as an integer. It must be far below 2^fraction."""
    # Adding this rounds to a whole number, and leaves that in the low bits.
    rounder = b.constant(1.5 * 2**form.fraction, x.type)
    shifted = x + rounder
    return shifted - rounder, b.bitcast(shifted, form.bits) - b.bitcast(rounder, form.bits)


def power_of_two(b: Builder, exponent: Value, like: Value, form: Format) -> Value:
    return b.bitcast((exponent + form.bias) << form.fraction, like.type)


def clamp(b: Builder, x: Value, low: float, high: float) -> Value:
    """NaN fails both tests, and so goes through."""
    return b.select(x < low, low, b.select(x > high, high, x))


def fma(b: Builder, x: Value, y: Operand, z: Operand) -> Value:
    return b.math("fma", x, b.operand(y, x.type), b.operand(z, x.type))


def exact_sum(larger: Value, smaller: Value) -> tuple[Value, Value]:
    """The rounded sum, and what rounding left out."""
    total = larger + smaller
    return total, larger - total + smaller


def exact_product(b: Builder, x: Value, y: Operand) -> tuple[Value, Value]:
    """Likewise. A plain product might be fused with its user, and so not be the rounded one."""
    product = fma(b, x, y, 0)
    return product, fma(b, x, y, -product)


def is_negative(b: Builder, x: Value, form: Format) -> Value:
    """By its sign bit, so -0.0 is."""
    return b.bitcast(x, form.bits) < 0


def or_library(b: Builder, is_usual: Value, result: Value, call: Callable[[], Value]) -> Value:
    """The result, or in the rare cases that it does not cover, the C library's."""

    def slow_path() -> list[Value]:
        answer = call()
        assert isinstance(answer.ssa.owner, Operation)
        answer.ssa.owner.attributes[FROM_LIBRARY] = UnitAttr()
        return [answer]

    return b.if_else(is_usual, lambda: [result], slow_path)[0]
