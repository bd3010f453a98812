"""Sizes that are powers of two, known to the compiler or to the host."""

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i64


def power_within(most: int) -> int:
    """The largest that is at most this, or 1."""
    return 1 << max(most, 1).bit_length() - 1


def bits_for(b: Builder, count: Value, most: int) -> Value:
    """The logarithm of the least that is at least `count`, but no more than `most`."""
    below = (b.max(count, 1) - 1).to(i64)
    return b.min(64 - b.index(b.math("ctlz", below)), most)
