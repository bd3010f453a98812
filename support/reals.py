"""Decimal literals, rounded only once whichever floating type they turn out to have."""

import math
import struct
from decimal import Decimal


class Real(float):
    """The nearest double, which remembers how it was written."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __neg__(self) -> "Real":
        return Real(self.text[1:] if self.text.startswith("-") else f"-{self.text}")


def single(literal: float) -> float:
    """The nearest float of 32 bits.

    The double on the way there could fall on a tie that the literal is only close to. So one that
    is inexact is made odd, which no tie is.
    """
    number = float(literal)
    if number == 0 or not math.isfinite(number):
        return number
    exact = Decimal(literal.text) if isinstance(literal, Real) else literal
    if number != exact and number / math.ulp(number) % 2 == 0:
        number = math.nextafter(number, math.inf if exact > number else -math.inf)
    try:
        return float(struct.unpack("<f", struct.pack("<f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)
