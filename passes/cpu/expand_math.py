import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute
from xdsl.passes import ModulePass

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import f32, f64, i32, i64
from gpuopt.passes.rewriting import replace
from gpuopt.passes.symbols import Functions


@dataclass(frozen=True)
class ExpandMath(ModulePass):
    """Write the host's `exp` and `log` as arithmetic without branches, so that loops vectorise.

    Results are within 2 units in the last place, subnormals included.

        %y = math.exp %x : f32

    becomes a split of `%x` into n ln 2 + r, a polynomial in r, and a scaling by 2 to the n.
    """

    name = "expand-math"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in Functions(op).values():
            for inner in nested_ops(function):
                expand = _EXPANSIONS.get(inner.name)
                if expand is not None and (form := _FORMATS.get(inner.results[0].type)):
                    b = Builder.before(inner)
                    replace(inner, [expand(b, b.value(inner.operands[0]), form).ssa])


class _Format(NamedTuple):
    bits: Attribute
    fraction: int
    """The number of bits below the exponent."""
    bias: int
    exp_terms: int
    log_terms: int
    """With these, what a series leaves out is below a tenth of a unit in the last place."""

    def ln2(self) -> tuple[float, float]:
        """In two parts, the first so short that its product with any exponent is exact."""
        scale = 2 ** (self.fraction // 2)
        high = round(math.log(2) * scale) / scale
        return high, float(Decimal(2).ln() - Decimal(high))


_FORMATS: dict[Attribute, _Format] = {
    f32: _Format(i32, fraction=23, bias=127, exp_terms=7, log_terms=4),
    f64: _Format(i64, fraction=52, bias=1023, exp_terms=13, log_terms=10),
}


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """By Horner's rule. The constant term comes first."""
    total = x * coefficients[-1] + coefficients[-2]
    for coefficient in reversed(coefficients[:-2]):
        total = total * x + coefficient
    return total


def _exp(b: Builder, x: Value, form: _Format) -> Value:
    # Beyond these the result is 0 or infinite anyway. NaN fails both tests, and so goes through.
    low, high = -(form.bias + form.fraction + 2) * math.log(2), (form.bias + 2) * math.log(2)
    x = b.select(x < low, low, b.select(x > high, high, x))
    # Adding this rounds to a whole number, and leaves that in the low bits.
    rounder = b.constant(1.5 * 2**form.fraction, x.type)
    shifted = x * (1 / math.log(2)) + rounder
    n, exponent = shifted - rounder, b.bitcast(shifted, form.bits) - b.bitcast(rounder, form.bits)
    ln2_high, ln2_low = form.ln2()
    r = x - n * ln2_high - n * ln2_low
    tail = _polynomial(r, [1 / math.factorial(k) for k in range(2, form.exp_terms + 1)])
    result = r + r * r * tail + 1
    # Two steps reach the subnormals and infinity, which have no power of two of their own.
    for part in (exponent >> 1, exponent - (exponent >> 1)):
        result *= b.bitcast((part + form.bias) << form.fraction, x.type)
    return result


def _log(b: Builder, x: Value, form: _Format) -> Value:
    """With x = 2^n (1 + f) and s = f / (2 + f), log(1 + f) is 2 atanh(s), a series in s^2."""
    subnormal = x < 2.0 ** (1 - form.bias)
    bits = b.bitcast(b.select(subnormal, x * 2.0**form.fraction, x), form.bits)
    # Counting from the square root of a half keeps 1 + f as close to 1 as can be.
    exponent = (bits - b.bitcast(b.constant(math.sqrt(0.5), x.type), form.bits)) >> form.fraction
    f = b.bitcast(bits - (exponent << form.fraction), x.type) - 1
    n = (exponent.to(i32) - subnormal.to(i32) * form.fraction).to(x.type)
    s, half_square = f / (f + 2), f * f * 0.5
    tail = s * s * _polynomial(s * s, [2 / (2 * k + 3) for k in range(form.log_terms)])
    ln2_high, ln2_low = form.ln2()
    result = n * ln2_high + (f - (half_square - (s * (half_square + tail) + n * ln2_low)))
    special = b.select(x < 0, math.nan, b.select(x.eq(0), -math.inf, x))
    return b.select((x > 0) & (x < math.inf), result, special)


_EXPANSIONS = {"math.exp": _exp, "math.log": _log}
