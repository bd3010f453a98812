"""Integers that are a linear function of the counters of a nest of loops."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.types import bit_width
from gpuopt.passes.analysis.induction import bounds_of, counts_by_one, limits_of
from gpuopt.passes.rewriting import defined_in

BEYOND_I32 = 2**31

_MOST_REACH = 2**56
"""Of one loop. Sums of these cannot overflow."""
_LONGEST_CHAIN = 10
_CASTS = (arith.IndexCastOp, arith.TruncIOp)


def counter_of(loop: Operation) -> SSAValue:
    return loop.regions[0].block.args[0]


def nests_around(op: Operation) -> list[list[Operation]]:
    """The rectangular nests, outer loops first, whose every point runs `op`. Larger ones lead."""
    nests: list[list[Operation]] = [[]]
    while (
        (loop := op.parent_op()) and counts_by_one(loop) and op.parent_region() is loop.regions[0]
    ):
        if any(defined_in(value, loop) for inner in nests[0] for value in limits_of(inner)):
            break
        nests.insert(0, [op := loop, *nests[0]])
    return nests[:-1]


class Linear(NamedTuple):
    """`base`, plus each counter times its stride. The arithmetic wraps."""

    base: Value
    strides: Sequence[Value]


def is_linear(value: SSAValue, nest: Sequence[Operation]) -> bool:
    return _degree(value, nest, _LONGEST_CHAIN) <= 1


def _degree(value: SSAValue, nest: Sequence[Operation], room: int) -> int:
    if not defined_in(value, nest[0]) or constant_of(value) is not None:
        return 0
    if value in map(counter_of, nest):
        return 1
    op = value.owner
    if room and isinstance(op, (arith.AddiOp, arith.SubiOp, arith.MuliOp)):
        degrees = (_degree(operand, nest, room - 1) for operand in op.operands)
        return sum(degrees) if isinstance(op, arith.MuliOp) else max(degrees)
    if room and isinstance(op, _CASTS) and bit_width(op.input.type) >= bit_width(value.type):
        return _degree(op.input, nest, room)
    return 2


def as_linear(b: Builder, value: SSAValue, nest: Sequence[Operation]) -> Linear:
    """Built before the nest, for a value that `is_linear`."""
    if (number := constant_of(value)) is not None or not defined_in(value, nest[0]):
        base = b.value(value) if number is None else b.constant(number, value.type)
        return Linear(base, [b.constant(0, value.type)] * len(nest))
    op = value.owner
    if not isinstance(op, Operation):
        return Linear(b.index(0), [b.index(int(value is counter_of(loop))) for loop in nest])
    left, *rest = (as_linear(b, operand, nest) for operand in op.operands)
    if not rest:
        return Linear(left.base.to(value.type), [s.to(value.type) for s in left.strides])
    right, pairs = rest[0], zip(left.strides, rest[0].strides, strict=True)
    if isinstance(op, arith.MuliOp):
        return Linear(left.base * right.base, [x * right.base + left.base * y for x, y in pairs])
    join: Callable[[Value, Value], Value] = (
        Value.__add__ if isinstance(op, arith.AddiOp) else Value.__sub__
    )
    return Linear(join(left.base, right.base), [join(x, y) for x, y in pairs])


def at_start(b: Builder, form: Linear, nest: Sequence[Operation]) -> Value:
    """In the first iteration."""
    starts = (bounds_of(b, loop)[0].to(form.base.type) for loop in nest)
    return sum((s * start for s, start in zip(form.strides, starts, strict=True)), form.base)


def widened(b: Builder, value: SSAValue, nest: Sequence[Operation]) -> Linear:
    """An `index` that starts as a linear 32-bit integer does, and moves in the same strides.

    The two are equal throughout the nest if either stays from 0 to below `BEYOND_I32`.
    """
    narrow = as_linear(b, value, nest)
    moves = Linear(b.index(0), [b.index(stride) for stride in narrow.strides])
    return moves._replace(base=b.index(at_start(b, narrow, nest)) - at_start(b, moves, nest))


def at_counters(b: Builder, form: Linear, nest: Sequence[Operation]) -> Value:
    """In the iteration in which `b` stands."""
    terms = (
        b.value(counter_of(loop)) * b.value(s.ssa)
        for s, loop in zip(form.strides, nest, strict=True)
    )
    return sum(terms, b.value(form.base.ssa))


def stays_below(b: Builder, form: Linear, nest: Sequence[Operation], limit: Value) -> Value:
    """Whether an `index` is sure to be from 0 to below the limit, in a nest that is not empty."""
    least = most = at_start(b, form, nest)
    modest = b.in_range(least, _MOST_REACH)
    for stride, loop in zip(form.strides, nest, strict=True):
        if stride.constant != 0:
            start, stop = bounds_of(b, loop)
            steps = stop - start - 1
            if stride.constant is None:
                modest &= b.in_range(steps | abs(stride), int(_MOST_REACH**0.5))
            else:
                modest &= b.in_range(steps, _MOST_REACH // abs(int(stride.constant)))
            least, most = least + b.min(steps * stride, 0), most + b.max(steps * stride, 0)
    return modest & b.in_range(least, limit) & b.in_range(most, limit)
