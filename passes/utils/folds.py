"""Combiners that several passes build."""

from xdsl.ir import Region

from gpuopt.dialects import fa, par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import index


def side_by_side(
    b: Builder, one: Region, other: Region, end: type[fa.YieldOp | par.YieldOp]
) -> Region:
    """The combiner of the fields of one, followed by those of the other."""
    types, split = [value.type for value in (*yielded(one), *yielded(other))], len(yielded(one))

    def combine(*sides: Value) -> list[Value]:
        left, right = sides[: len(types)], sides[len(types) :]
        return [
            *b.inline(one, *left[:split], *right[:split]),
            *b.inline(other, *left[split:], *right[split:]),
        ]

    return b.region(types * 2, combine, end)


def sum_and_maximum(b: Builder) -> Region:
    """The combiner of two lengths. Zero is neutral for both."""

    def combine(total: Value, most: Value, more: Value, other: Value) -> list[Value]:
        return [total + more, b.max(most, other)]

    return b.region([index] * 4, combine, par.YieldOp)
