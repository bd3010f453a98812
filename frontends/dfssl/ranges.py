"""Python's `range`. Its ends may be over 2^63 apart, so distances and positions are unsigned."""

from collections import Counter
from dataclasses import dataclass
from itertools import product
from typing import TypeAlias

from xdsl.dialects import arith
from xdsl.ir import SSAValue

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.frontends.dfssl.conversions import as_integer, staged, value_of
from gpuopt.frontends.dfssl.stager import Stager, builtin
from gpuopt.frontends.dfssl.types import INT
from gpuopt.frontends.dfssl.values import ONE, ZERO, Numeric, Staged

_Polynomial: TypeAlias = Counter[tuple[int, ...]]
"""The coefficient of each product of values."""

_LONGEST = 2**63 - 1
_DEEPEST = 4


@dataclass(frozen=True)
class Steps(Staged):
    noun = "a range"
    start: Numeric
    stop: Numeric
    step: Numeric


@builtin("range")
def _range(s: Stager, first: Staged, second: Staged | None = None, step: Staged = ONE, /) -> Steps:
    ends = (ZERO, first) if second is None else (first, second)
    start, stop, stride = (as_integer(s.b, x, "an argument of 'range'") for x in (*ends, step))
    s.b.check(value_of(s.b, stride).ne(0), "the step of a range cannot be zero")
    return Steps(start, stop, stride)


def count_of(b: Builder, steps: Steps) -> Numeric:
    """If it is negative, there are none. It stops at 2^63 - 1, where no loop gets."""
    low, high, stride = _ends(b, steps)
    if stride.constant == 0:
        return ZERO
    # LLVM unrolls a loop such as that of `range(i - 1, i + 2)` only if it sees that this is 3.
    is_plain = low.constant == 0 or _are_a_constant_apart(low, high)
    if is_plain and stride.constant == 1:
        return staged(high - low)
    count = high - low if stride.constant == 1 else last_of(b, steps) + 1
    if is_plain:
        return staged(b.select(high - low > 0, count, 0))
    return staged(b.select(low < high, b.min(count, _LONGEST, unsigned=True), 0))


def length_of(b: Builder, steps: Steps) -> Numeric:
    count = b.max(value_of(b, count_of(b, steps)), 0)
    if (is_short := count < _LONGEST).constant != 1:
        fits = is_short | b.in_range(last_of(b, steps), _LONGEST)
        b.check(fits, "the length of this range does not fit in 64 bits")
    return staged(count)


def last_of(b: Builder, steps: Steps) -> Value:
    """The position of its last number, if it has any."""
    low, high, stride = _ends(b, steps)
    return (high - low - 1) // stride


def contains(b: Builder, steps: Steps, x: Value) -> Value:
    low, high, stride = _ends(b, steps)
    distance = b.select(value_of(b, steps.step) < 0, high - x, x - low)
    has_any = value_of(b, count_of(b, steps)) > 0
    return has_any & b.in_range(distance, high - low) & (distance % stride).eq(0)


def _ends(b: Builder, steps: Steps) -> tuple[Value, Value, Value]:
    """The lower and the higher, unless it is empty, and the size of a step."""
    start, stop, step = (value_of(b, x) for x in (steps.start, steps.stop, steps.step))
    return b.select(step < 0, stop, start), b.select(step < 0, start, stop), abs(step)


def _are_a_constant_apart(low: Value, high: Value) -> bool:
    distance = _expanded(high.ssa)
    distance.subtract(_expanded(low.ssa))
    return INT.holds(distance.pop((), 0)) and not any(distance.values())


def _expanded(x: SSAValue, depth: int = 0) -> _Polynomial:
    if (number := constant_of(x)) is not None:
        return Counter({(): int(number)})
    op = x.owner
    if depth == _DEEPEST or not isinstance(op, arith.AddiOp | arith.SubiOp | arith.MuliOp):
        return Counter({(id(x),): 1})
    left, right = (_expanded(operand, depth + 1) for operand in op.operands)
    if isinstance(op, arith.MuliOp):
        terms: _Polynomial = Counter()
        for first, second in product(left, right):
            terms[tuple(sorted(first + second))] += left[first] * right[second]
        return terms
    sign = 1 if isinstance(op, arith.AddiOp) else -1
    left.update({term: sign * factor for term, factor in right.items()})
    return left
