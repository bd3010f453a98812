"""One number or truth value, from its text, exactly or not at all."""

import math
import re
from collections.abc import Callable
from functools import cache

import numpy as np

from gpuopt.support.reals import Real, single

Parser = Callable[[str], bool | int | float]
"""Raises a `ValueError` whose message completes a sentence that starts with the text."""

NUMBER = re.compile(
    r"[-+]?(?:(?:[0-9]++\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity|nan)", re.IGNORECASE
)
TRUTH_VALUES = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}

_LONGEST_INTEGER = 20
"""The digits of the largest 64-bit value."""


@cache
def scalar_parser(dtype: str) -> Parser:
    match np.dtype(dtype).kind:
        case "b":
            return _parse_truth_value
        case "f":
            return _float_parser(dtype)
        case _:
            return _integer_parser(dtype)


def _parse_truth_value(text: str) -> bool:
    if (value := TRUTH_VALUES.get(text.lower())) is None:
        raise ValueError("is not true or false")
    return value


def _float_parser(dtype: str) -> Parser:
    def parse(text: str) -> float:
        if not NUMBER.fullmatch(text):
            raise ValueError("is not a number")
        value = single(Real(text)) if dtype == "float32" else float(text)
        if math.isinf(value) and "inf" not in text.lower():
            raise ValueError(f"is out of range for {dtype}")
        return value

    return parse


def _integer_parser(dtype: str) -> Parser:
    lowest, highest = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)

    def parse(text: str) -> int:
        if not NUMBER.fullmatch(text):
            raise ValueError("is not a number")
        is_plain = len(text) <= _LONGEST_INTEGER and text.lstrip("+-").isdigit()
        value = int(text) if is_plain else _whole_number(text)
        if not lowest <= value <= highest:
            raise ValueError(f"is out of range for {dtype} ({lowest} to {highest})")
        return int(value)

    return parse


def _whole_number(text: str) -> int | float:
    """The value of "3.0" or "1e3", or infinity if it is huge. A float would lose digits."""
    mantissa, _, exponent = text.lower().lstrip("+-").partition("e")
    whole, _, fraction = mantissa.partition(".")
    if not (digits := whole + fraction).isdigit():
        raise ValueError("is not an integer")
    if not (significant := digits.strip("0")):
        return 0
    zeros = float(exponent or 0) - len(fraction) + len(digits) - len(digits.rstrip("0"))
    if zeros < 0:
        raise ValueError("is not an integer")
    if len(significant) + zeros > _LONGEST_INTEGER:
        return math.inf
    return int(significant + "0" * int(zeros)) * (-1 if text[0] == "-" else 1)
