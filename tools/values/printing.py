"""Values as text: `42`, `true`, `1.5`, `[1, 2]`, `[(1, 2), (3, 4)]`, `Point(1, 2)`."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuopt.support.signature import Array, Char, Record, Scalar, Text, Tuple, Type, leaves

_SCALARS_AT_ONCE = 1 << 16


def leaf_arrays(value: Any, type_: Type, rank: int = 0) -> Iterator[NDArray[Any]]:
    """A result of the Python API, as an array for each leaf of its type.

    Characters and text stay strings, so text has one dimension less than in the program.
    """
    match type_:
        case Char() | Text():
            yield np.asarray(value, str)
        case Scalar(dtype):
            yield np.asarray(value, dtype)
        case Array(element):
            yield from leaf_arrays(value, element, rank + 1)
        case Tuple(()):
            yield np.zeros((*np.shape(value), *[0] * rank)[:rank], bool)
        case Tuple(fields):
            parts = [value[n] for n in value.dtype.names] if hasattr(value, "dtype") else value
            for part, field in zip(parts, fields, strict=True):
                yield from leaf_arrays(part, field, rank)


def format_value(arrays: Sequence[NDArray[Any]], type_: Type) -> Iterator[str]:
    """The text of the value whose leaves are `arrays`, in pieces of moderate size."""
    match type_:
        case Scalar() | Text():
            yield from _format_all(arrays, type_, 0)
        case Tuple(fields):
            yield f"{_name_of(type_)}("
            for index, (field, part) in enumerate(
                zip(fields, _by_field(arrays, type_), strict=True)
            ):
                yield ", " * (index > 0)
                yield from format_value(part, field)
            yield ")"
        case Array(element):
            length = len(arrays[0])
            step = max(_SCALARS_AT_ONCE // max(prod(arrays[0].shape[1:]), 1), 1)
            yield "["
            for start in range(0, length, step):
                part = [array[start : start + step] for array in arrays]
                yield ", " * (start > 0) + ", ".join(_format_all(part, element, 1))
            yield "]"


def _format_all(arrays: Sequence[NDArray[Any]], type_: Type, rank: int) -> list[str]:
    """The text of every value along the first `rank` dimensions. Whole columns go at once."""
    count = prod(arrays[0].shape[:rank])
    match type_:
        case Char():
            return [character or "\0" for character in arrays[0].ravel().tolist()]
        case Text():
            return list(arrays[0].ravel().tolist())
        case Scalar():
            return _format_scalars(arrays[0].ravel())
        case Tuple(()):
            return [f"{_name_of(type_)}()"] * count
        case Tuple(fields):
            parts = zip(_by_field(arrays, type_), fields, strict=True)
            columns = [_format_all(part, field, rank) for part, field in parts]
            name = _name_of(type_)
            return [f"{name}({', '.join(row)})" for row in zip(*columns, strict=True)]
        case Array(element):
            items, n = _format_all(arrays, element, rank + 1), arrays[0].shape[rank]
            return [f"[{', '.join(items[i * n : (i + 1) * n])}]" for i in range(count)]


def _name_of(type_: Tuple) -> str:
    return type_.name if isinstance(type_, Record) else ""


def _by_field(arrays: Sequence[NDArray[Any]], type_: Tuple) -> Iterator[Sequence[NDArray[Any]]]:
    for field in type_.fields:
        count = len(leaves(field))
        yield arrays[:count]
        arrays = arrays[count:]


def _format_scalars(values: NDArray[Any]) -> list[str]:
    if values.dtype == np.bool_:
        return ["true" if value else "false" for value in values.tolist()]
    if values.dtype.kind == "f" and values.dtype != np.float64:
        # NumPy finds the shortest digits for the narrow type; Python decides on the exponent.
        return [repr(float(text)) if "e" in text else text for text in map(str, values)]
    return list(map(repr, values.tolist()))
