"""Comparing values of any type without functions. Tuples and lists are ordered as words are."""

from functools import partial

from xdsl.dialects.builtin import TupleType

from gpuopt.dialects import fa
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i1, is_scalar


def all_of(b: Builder, truths: Value) -> Value:
    return b.reduce(lambda x, y: x & y, truths, b.constant(1, i1))


def any_of(b: Builder, truths: Value) -> Value:
    return b.reduce(lambda x, y: x | y, truths, b.constant(0, i1))


def equal(b: Builder, x: Value, y: Value) -> Value:
    if isinstance(x.type, fa.ArrayType):
        same_length = b.length(x).eq(b.length(y))
        return b.and_then(same_length, lambda: all_of(b, b.map(partial(equal, b), x, y)))
    if isinstance(x.type, TupleType):
        result = b.constant(1, i1)
        for left, right in zip(b.fields(x), b.fields(y), strict=True):
            result &= equal(b, left, right)
        return result
    return x.eq(y)


def unequal(b: Builder, x: Value, y: Value) -> Value:
    return x.ne(y) if is_scalar(x.type) else ~equal(b, x, y)


def ordered(relation: str, b: Builder, x: Value, y: Value) -> Value:
    """Whether lt, le, gt or ge holds. The first parts that differ decide."""
    if isinstance(x.type, fa.ArrayType):
        return _lists_ordered(relation, b, x, y)
    if not isinstance(x.type, TupleType):
        return b.compare(relation, x, y)
    result = b.constant(relation in ("le", "ge"), i1)
    for left, right in reversed(list(zip(b.fields(x), b.fields(y), strict=True))):
        result = b.select(equal(b, left, right), result, ordered(relation, b, left, right))
    return result


def _lists_ordered(relation: str, b: Builder, xs: Value, ys: Value) -> Value:
    shared = b.min(b.length(xs), b.length(ys))
    positions = b.generate(shared, lambda position: position)
    differences = b.map(lambda n, x, y: b.select(equal(b, x, y), shared, n), positions, xs, ys)
    first = b.reduce(b.min, differences, shared)
    return b.if_else(
        first < shared,
        lambda: [ordered(relation, b, b.element(xs, first), b.element(ys, first))],
        lambda: [b.compare(relation, b.length(xs), b.length(ys))],
    )[0]


def lesser(b: Builder, x: Value, y: Value) -> Value:
    return b.min(x, y) if is_scalar(x.type) else _choose(b, ordered("le", b, x, y), x, y)


def greater(b: Builder, x: Value, y: Value) -> Value:
    return b.max(x, y) if is_scalar(x.type) else _choose(b, ordered("le", b, x, y), y, x)


def _choose(b: Builder, condition: Value, x: Value, y: Value) -> Value:
    return b.if_else(condition, lambda: [x], lambda: [y])[0]
