"""The prelude's list functions that take more than one call of the builder."""

from collections.abc import Callable
from functools import partial

from xdsl.dialects.builtin import TupleType
from xdsl.ir import Attribute

from gpuopt.dialects import fa, rec
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i32, i64, is_float, is_integer
from gpuopt.frontends.hywar.lowering.functions import Function
from gpuopt.frontends.hywar.prelude import comparison

_LARGEST_INT = 2**31 - 1
_LARGEST_INT64 = 2**63 - 1


def reduce(b: Builder, operator: Function, xs: Value) -> Value:
    return b.reduce(operator, xs, associative=operator.associative)


def plow(b: Builder, operator: Function, xs: Value) -> Value:
    return b.scan(operator, xs, associative=operator.associative)


def scanl(b: Builder, operator: Function, initial: Value, xs: Value) -> Value:
    return plow(b, operator, cons(b, initial, xs))


def foldl(b: Builder, operator: Function, initial: Value, xs: Value) -> Value:
    associative = operator.associative and initial.type == fa.element_of(xs.type)
    return b.reduce(operator, xs, initial, associative=associative)


def foldr(b: Builder, operator: Function, initial: Value, xs: Value) -> Value:
    associative = operator.associative and initial.type == fa.element_of(xs.type)
    return b.reduce(lambda y, x: operator(x, y), b.reverse(xs), initial, associative=associative)


def sum_(b: Builder, xs: Value) -> Value:
    return b.reduce(lambda x, y: x + y, xs, b.constant(0, fa.element_of(xs.type)))


def product(b: Builder, xs: Value) -> Value:
    return b.reduce(lambda x, y: x * y, xs, b.constant(1, fa.element_of(xs.type)))


def extreme(choose: Callable[[Builder, Value, Value], Value], b: Builder, xs: Value) -> Value:
    """`minimum` or `maximum`. No pass can tell that tuples have a total order, so this says so."""
    element = fa.element_of(xs.type)
    total = isinstance(element, TupleType) and all(map(is_integer, rec.fields_of(element)))
    return b.reduce(partial(choose, b), xs, associative=total)


def elem(b: Builder, x: Value, xs: Value) -> Value:
    return comparison.any_of(b, b.map(partial(comparison.equal, b, x), xs))


def histogram(b: Builder, bins: Value, keys: Value, result: Attribute) -> Value:
    return b.histogram(bins, keys, fa.element_of(result))


def length(b: Builder, xs: Value, result: Attribute) -> Value:
    count = b.length(xs)
    if result == i32:
        b.check(count <= _LARGEST_INT, "the length {0} does not fit in Int; use Int64", count)
    return count.to(result)


def head(b: Builder, xs: Value) -> Value:
    _require_elements(b, xs, "head")
    return b.element(xs, 0, checked=False)


def last(b: Builder, xs: Value) -> Value:
    return b.element(xs, _require_elements(b, xs, "last") - 1, checked=False)


def tail(b: Builder, xs: Value) -> Value:
    _require_elements(b, xs, "tail")
    return b.drop(1, xs)


def init(b: Builder, xs: Value) -> Value:
    return b.take(_require_elements(b, xs, "init") - 1, xs)


def _require_elements(b: Builder, xs: Value, function: str) -> Value:
    count = b.length(xs)
    b.check(count > 0, f"'{function}' of an empty list")
    return count


def split_at(b: Builder, count: Value, xs: Value) -> Value:
    return b.record(b.take(count, xs), b.drop(count, xs))


def cons(b: Builder, x: Value, xs: Value) -> Value:
    return b.concat(b.array([x], x.type), xs)


def zip_(b: Builder, *lists: Value) -> Value:
    return b.map(b.record, *lists)


def unzip(b: Builder, tuples: Value) -> Value:
    count = len(rec.fields_of(fa.element_of(tuples.type)))
    return b.record(*[b.map(partial(b.field, number=n), tuples) for n in range(count)])


def from_to(b: Builder, first: Value, limit: Value) -> Value:
    if is_float(first.type):
        count = _float_count(b, limit - first)
    else:
        count = b.select(first <= limit, _distance(b, first, limit) + 1, 0)
    return b.generate(count, lambda number: first + number.to(first.type))


def from_then_to(b: Builder, first: Value, second: Value, limit: Value) -> Value:
    step, rising = second - first, second >= first
    b.check(second.ne(first) | (first > limit), "this range has a step of 0, and never ends")
    if is_float(first.type):
        # The list may be built ahead of the check, if it does not depend on a loop around it.
        count = b.select(step.eq(0), 0, _float_count(b, (limit - first) / step))
    else:
        low, high = b.select(rising, first, limit), b.select(rising, limit, first)
        stride = _distance(b, b.min(first, second), b.max(first, second))
        count = b.select(low <= high, b.quot(_distance(b, low, high), b.max(stride, 1)) + 1, 0)
    return b.generate(count, lambda number: first + number.to(first.type) * step)


def _float_count(b: Builder, steps: Value) -> Value:
    """Haskell's ranges of floats go on to half a step past their limit."""
    return b.math("floor", steps + 1.5).to(i64)


def _distance(b: Builder, low: Value, high: Value) -> Value:
    """`high - low` in 64 bits, with room to add one, unless `low` is the greater."""
    distance = high.to(i64) - low.to(i64)
    if low.type == i64:
        fits = b.in_range(distance, _LARGEST_INT64)
        b.check(fits | (low > high), "the ends of this range are too far apart")
    return distance
