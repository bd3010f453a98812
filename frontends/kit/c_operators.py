"""C's binary operators, on two scalars of one type."""

import operator
from collections.abc import Callable

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import is_float

COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
"""Each with the builder's name for it."""

_SIGNLESS: dict[str, Callable[[Value, Value], Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
}


def apply(b: Builder, symbol: str, x: Value, y: Value, *, unsigned: bool = False) -> Value:
    """A comparison gives an `i1`. Floats ignore `unsigned`."""
    if symbol in COMPARISONS:
        return b.compare(COMPARISONS[symbol], x, y, unsigned=unsigned)
    match symbol:
        case "/":
            return x / y if is_float(x.type) else b.quot(x, y, unsigned=unsigned)
        case "%":
            return b.rem(x, y, unsigned=unsigned)
        case ">>":
            return b.shift_right(x, y, unsigned=unsigned)
    return _SIGNLESS[symbol](x, y)
