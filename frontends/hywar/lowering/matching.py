"""Lowering literals and patterns."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

from xdsl.ir import Attribute

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import wrap
from gpuopt.dialects.types import f32, i1, i32, is_float
from gpuopt.frontends.hywar import syntax
from gpuopt.frontends.hywar.syntax import Pattern, Variable
from gpuopt.support.errors import CompileError
from gpuopt.support.reals import single


def literal(b: Builder, node: syntax.Literal, type_: Attribute) -> Value:
    """A constant. Haskell would wrap one that does not fit, which is never what was meant."""
    if is_float(type_):
        if math.isinf(number := _rounded(node.value, type_)):
            name = "Float" if type_ == f32 else "Double"
            raise CompileError(f"this number is too large for {name}", node.position)
        return b.constant(number, type_)
    if wrap(int(node.value), type_) != node.value:
        name = "Int, which has 32 bits; write ':: Int64'" if type_ == i32 else "Int64"
        raise CompileError(f"{node.value} does not fit in {name}", node.position)
    return b.constant(node.value, type_)


def _rounded(number: float, type_: Attribute) -> float:
    try:
        return single(number) if type_ == f32 else float(number)
    except OverflowError:  # An integer beyond every Double.
        return math.inf


def matches(b: Builder, patterns: Sequence[Pattern], values: Sequence[Value]) -> Value:
    """Whether each value fits its pattern."""
    result = b.constant(1, i1)
    for pattern, value in zip(patterns, values, strict=True):
        if syntax.can_fail(pattern):
            result &= _matches(b, pattern, value)
    return result


def _matches(b: Builder, pattern: Pattern, value: Value) -> Value:
    if isinstance(pattern, syntax.Literal):
        return value.eq(literal(b, pattern, value.type))
    parts_match = partial(_parts_match, b, pattern, value)
    if not isinstance(pattern, syntax.ListPattern):
        return parts_match()
    length, needed = b.length(value), len(pattern.items)
    long_enough = length >= needed if pattern.rest else length.eq(needed)
    if any(map(syntax.can_fail, _parts(pattern))):
        return b.and_then(long_enough, parts_match)
    return long_enough


def _parts_match(b: Builder, pattern: Pattern, value: Value) -> Value:
    return matches(b, _parts(pattern), _split(b, pattern, value))


def destructure(b: Builder, pattern: Pattern, value: Value) -> Iterator[tuple[Variable, Value]]:
    """The variables of a pattern, each with its part of a value that is known to match."""
    if isinstance(pattern, Variable):
        yield pattern, value.named(pattern.text)
    elif syntax.variables_of(pattern):
        for part, piece in zip(_parts(pattern), _split(b, pattern, value), strict=True):
            yield from destructure(b, part, piece)


def _parts(pattern: Pattern) -> list[Pattern]:
    assert isinstance(pattern, syntax.TuplePattern | syntax.ListPattern)
    if isinstance(pattern, syntax.ListPattern) and pattern.rest:
        return [*pattern.items, pattern.rest]
    return pattern.items


def _split(b: Builder, pattern: Pattern, value: Value) -> list[Value]:
    if not isinstance(pattern, syntax.ListPattern):
        return b.fields(value)
    count = len(pattern.items)
    items = [b.element(value, number, checked=False) for number in range(count)]
    return [*items, b.drop(count, value)] if pattern.rest else items
