"""Between the leaves that cross a call's boundary and the interpreter's values.

An entry point's own types say which stage it is at: an array of tuples may have been split into
arrays, and each of those may have become a buffer with its extents.
"""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any, TypeAlias

import numpy as np
from xdsl.dialects.builtin import TupleType
from xdsl.ir import Attribute, Operation

from gpuopt.dialects import fa, place
from gpuopt.dialects.types import f32, f64, i1, i8, i16, i32, i64
from gpuopt.interpreter.arrays import common_length
from gpuopt.interpreter.buffers import Buffer
from gpuopt.interpreter.numbers import dtype_of, from_numpy
from gpuopt.interpreter.records import RecordBuffer, contents
from gpuopt.runtime.device_array import is_too_large
from gpuopt.support.signature import Leaf
from gpuopt.support.source import Position

Array: TypeAlias = np.ndarray[Any, Any]
"""A leaf. A scalar has no dimensions."""
_TYPES = {dtype_of(type_): type_ for type_ in (i1, i8, i16, i32, i64, f32, f64)}


def held_as(leaf: Leaf) -> np.dtype[Any]:
    """The interpreter holds every integer signed, characters too."""
    return np.dtype(leaf.dtype.removeprefix("u"))


def to_arguments(types: Sequence[Attribute], leaves: Iterator[Array]) -> list[Any]:
    arguments: list[Any] = []
    while len(arguments) < len(types):
        type_ = types[len(arguments)]
        if isinstance(type_, place.BufferType):
            leaf = next(leaves)
            arguments += [_to_buffer(type_, leaf), *leaf.shape]
        else:
            arguments.append(_join(type_, leaves, 0))
    return arguments


def _to_buffer(type_: place.BufferType, leaf: Array) -> Buffer:
    if type_ == place.records:
        return RecordBuffer.of(leaf)
    return Buffer(type_.element, from_numpy(leaf), valid={place.Space.HOST})


def _join(type_: Attribute, leaves: Iterator[Array], depth: int) -> Any:
    """A value of the type, inside `depth` levels of array."""
    if isinstance(type_, fa.ArrayType):
        return _join(type_.element, leaves, depth + 1)
    if not isinstance(type_, TupleType):
        leaf = next(leaves)
        return _nest(from_numpy(leaf), leaf.shape)
    if not type_.types:
        leaf = next(leaves)
        return _nest([()] * leaf.size, leaf.shape)
    return _zip([_join(field, leaves, depth) for field in type_.types], depth)


def _nest(flat: list[Any], shape: Sequence[int]) -> Any:
    for axis in reversed(range(len(shape))):
        width = shape[axis]
        flat = [flat[row * width : (row + 1) * width] for row in range(prod(shape[:axis]))]
    return flat[0]


def _zip(fields: Sequence[Any], depth: int) -> Any:
    return [_zip(row, depth - 1) for row in zip(*fields, strict=True)] if depth else tuple(fields)


def from_results(
    entry: Operation,
    typed: Iterator[tuple[Attribute, Any]],
    leaves: Sequence[Leaf],
    at: Position | None,
) -> list[Array]:
    arrays: list[Array] = []
    for type_, value in typed:
        if isinstance(type_, place.BufferType):
            leaf = leaves[len(arrays)]
            offset, *shape = (next(typed)[1] for _ in range(1 + leaf.rank))
            elements = contents(entry, value, _TYPES[held_as(leaf)])
            parts = [(elements.read(entry, offset, prod(shape)), shape)]
        else:
            parts = list(_split(type_, [value], [], at))
        for flat, shape in parts:
            if is_too_large(shape, dtype := held_as(leaves[len(arrays)])):
                raise MemoryError("the result does not fit")
            arrays.append(np.array(flat, dtype).reshape(shape))
    return arrays


def _split(
    type_: Attribute, flat: list[Any], shape: list[int], at: Position | None
) -> Iterator[tuple[list[Any], list[int]]]:
    """The elements and the shape of each leaf, given an array of values of the type."""
    if isinstance(type_, fa.ArrayType):
        width = common_length(flat, "cannot return this array", at)
        yield from _split(type_.element, [x for row in flat for x in row], [*shape, width], at)
    elif not isinstance(type_, TupleType):
        yield flat, shape
    elif not type_.types:
        yield [0] * len(flat), shape
    else:
        for number, field in enumerate(type_.types):
            yield from _split(field, [record[number] for record in flat], shape, at)
