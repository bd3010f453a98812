"""The shortest decimal that reads back as a given float, built as IR that any device can run.

This is the free-format algorithm of Steele and White (1990), on long integers of fixed size. The
float is r/s, and its neighbours lie some multiples of m/s away. Digits are taken off until what is
left lies nearer to the float than to a neighbour. Leading zeros cost nothing here, since the digits
gather in one integer, so no logarithm is needed to skip them.
"""

from collections.abc import Sequence

from gpuopt.dialects.builder import Builder, Operand, Value
from gpuopt.dialects.types import i1, i64

_LIMB_BITS = 32
_MOST_SHIFT = 28
_SPARE_LIMBS = 4
"""Room for the mantissa, and for a factor of some hundreds."""


class _Ratio:
    def __init__(self, b: Builder, mantissa: Value, shift: Value, most_shift: int):
        self.b = b
        self.limbs = b.index(shift) // _LIMB_BITS + _SPARE_LIMBS
        self.parts = b.scratches([i64] * 3, most_shift // _LIMB_BITS + _SPARE_LIMBS)
        with b.for_(0, self.limbs) as limb:
            self.parts[limb] = [0, 0, 0]
        self.parts[0] = [mantissa * 4, 4, 1]
        self.scale(1, 1, 1)

    def scale(self, r: Operand, s: Operand, m: Operand, *, less: Operand = 0) -> None:
        """Multiply each part by its factor, and take `less` times the old s from r."""

        def step(limb: Value, *carries: Value) -> Sequence[Value]:
            old = self.parts[limb]
            sums = [x * f + carry for x, f, carry in zip(old, (r, s, m), carries, strict=True)]
            sums[0] -= old[1] * less
            self.parts[limb] = [total & 2**_LIMB_BITS - 1 for total in sums]
            return [total >> _LIMB_BITS for total in sums]

        self.b.accumulate(self.limbs, [self.b.constant(0, i64)] * 3, step)

    def exceeds(self, r: Operand, s: Operand, m: Operand, *, or_equals: Value) -> Value:
        """Whether the sum of the parts, each times its factor, is above zero."""

        def step(limb: Value, carry: Value) -> Sequence[Value]:
            terms = (x * f for x, f in zip(self.parts[limb], (r, s, m), strict=True))
            return [sum(terms, carry) >> _LIMB_BITS]

        return self.b.accumulate(self.limbs, [or_equals.to(i64) - 1], step)[0] >= 0


def shortest_decimal(
    b: Builder, mantissa: Value, exponent: Value, gap_below_is_half: Value, most_shift: int
) -> list[Value]:
    """The digits and the power of ten for `mantissa`, which is not 0, times 2^`exponent`."""
    ratio = _Ratio(b, mantissa, abs(exponent), most_shift)
    zero, even = b.constant(0, i64), (mantissa & 1).eq(0)

    def shift(left: Value) -> list[Value]:
        count = b.min(left, _MOST_SHIFT)
        factor = b.constant(1, i64) << count
        up = b.select(exponent > 0, factor, 1)
        ratio.scale(up, b.select(exponent > 0, 1, factor), up)
        return [left > count, left - count]

    def reaches_one() -> Value:
        return ratio.exceeds(1, -1, 2, or_equals=even)

    def shrink(power: Value) -> list[Value]:
        again = reaches_one()
        ratio.scale(1, b.select(again, b.constant(10, i64), 1), 1)
        return [again, power + again.to(i64)]

    def divide(digit: Value) -> list[Value]:
        more = ratio.exceeds(1, -digit - 1, 0, or_equals=b.constant(1, i1))
        return [more, digit + more.to(i64)]

    def take_digit(digits: Value, power: Value) -> list[Value]:
        ratio.scale(10, 1, 10)
        (digit,) = b.repeat([zero], divide)
        ratio.scale(1, 1, 1, less=digit)
        down = ratio.exceeds(-1, 0, 2 - gap_below_is_half.to(i64), or_equals=even)
        up = reaches_one() & (~down | ratio.exceeds(2, -1, 0, or_equals=(digit & 1).ne(0)))
        return [~(down | up), digits * 10 + digit + up.to(i64), power - 1]

    b.repeat([abs(exponent)], shift)
    return b.repeat([zero, *b.repeat([zero], shrink)], take_digit)
