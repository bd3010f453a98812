"""The model's values. Each stands for many at once, one in every lane.

A program runs in one lane, the body of a `map` in a lane for each element, and a branch of an `if`
in the lanes that take it. So NumPy does the looping however deeply lists nest, and nothing is
computed that strict evaluation would not compute.

A scalar is an array with an entry for each lane, and a pair is a tuple of two values.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .signatures import List, Pair, dtype


@dataclass
class Lists:
    """In each lane, the `length` items from `start` on. Lanes may share items."""

    starts: np.ndarray
    lengths: np.ndarray
    items: object

    @classmethod
    def packed(cls, lengths, items):
        lengths = lengths.astype(np.int64)
        return cls(np.cumsum(lengths) - lengths, lengths, items)

    @classmethod
    def tabulate(cls, lengths, element):
        """Lists of `element(lane, position)`, empty where the length is negative."""
        shape = cls.packed(np.maximum(lengths, 0), None)
        return cls.packed(shape.lengths, element(shape.owners, shape.positions))

    @cached_property
    def owners(self):
        """The lane of each element."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @cached_property
    def positions(self):
        """The index of each element in its own list."""
        return np.arange(len(self.owners)) - (np.cumsum(self.lengths) - self.lengths)[self.owners]

    def at(self, lanes, positions):
        return gather(self.items, self.starts[lanes] + positions)

    def elements(self):
        return self.at(self.owners, self.positions)


@dataclass
class Closure:
    """A function. Its code is told which lanes of the scope that made it are calling."""

    lanes: np.ndarray
    code: Callable

    def __call__(self, *arguments):
        return self.code(self.lanes, *arguments)


def gather(value, lanes):
    match value:
        case tuple():
            return tuple(gather(part, lanes) for part in value)
        case Lists():
            return Lists(value.starts[lanes], value.lengths[lanes], value.items)
        case Closure():
            return Closure(value.lanes[lanes], value.code)
    return value[lanes]


def scatter(target, lanes, value):
    if isinstance(target, tuple):
        for target_part, part in zip(target, value, strict=True):
            scatter(target_part, lanes, part)
    else:
        target[lanes] = value


def branch(condition, yes, no):
    """Merges `yes(lanes)` where the condition holds with `no(lanes)` where it does not."""
    taken, others = np.flatnonzero(condition), np.flatnonzero(~condition)
    places = np.where(condition, np.cumsum(condition), len(taken) + np.cumsum(~condition)) - 1
    return gather(_join(yes(taken), no(others)), places)


def _join(left, right):
    match left:
        case tuple():
            return tuple(map(_join, left, right))
        case Lists():
            lengths = _join(left.lengths, right.lengths)
            return Lists.packed(lengths, _join(left.elements(), right.elements()))
        case Closure():
            return _join_closures(left, right)
    return np.concatenate([left, right], casting="no")


def _join_closures(left, right):
    split = len(left.lanes)

    def code(lanes, *arguments):
        return branch(
            lanes < split,
            lambda some: gather(left, lanes[some])(*gather(arguments, some)),
            lambda rest: gather(right, lanes[rest] - split)(*gather(arguments, rest)),
        )

    return Closure(np.arange(split + len(right.lanes)), code)


def constant(type_, number, width):
    """A value made of one number. A list has as many elements as the number's magnitude."""
    match type_:
        case Pair(first, second):
            return constant(first, number, width), constant(second, number, width)
        case List(element):
            length = abs(number)
            return Lists.packed(np.full(width, length), constant(element, number, width * length))
    return np.full(width, number, dtype(type_))
