"""Counting the turns of loops and the points of nests, so that no count is negative or wraps.

A count that is too large for an `index` becomes the largest. A loop of that length still starts as
it should, and may fault, but no program lives to see it end.
"""

from collections.abc import Iterable

from xdsl.ir import SSAValue

from gpuopt.dialects.builder import Builder, Value

MOST_TURNS = 2**63 - 1


def extents_of(b: Builder, lengths: Iterable[SSAValue]) -> list[Value]:
    """A parallel op takes a negative length for 0."""
    return [b.max(length, 0) for length in b.values(lengths)]


def turns_between(b: Builder, start: Value, stop: Value) -> Value:
    """Of a loop that counts by one."""
    span = b.max(stop, start) - start
    return span if start.constant == 0 else b.min(span, MOST_TURNS, unsigned=True)


def points_in(b: Builder, extents: Iterable[Value]) -> Value:
    """The product of extents that are not negative."""
    total, *others = [extent for extent in extents if extent.constant != 1] or [b.index(1)]
    for extent in others:
        total = b.select(total <= MOST_TURNS // b.max(extent, 1), total * extent, MOST_TURNS)
    return total
