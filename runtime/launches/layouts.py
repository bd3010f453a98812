"""C's layouts as NumPy's types, and putting Python's values into them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from gpuopt.runtime.conversion import Mismatch, convert, describe, to_numpy
from gpuopt.runtime.device_array import HostArray
from gpuopt.runtime.records import named_fields
from gpuopt.support.launches import Layout, Row, Struct, scalars_of, size_of
from gpuopt.support.signature import Record, Scalar

DType: TypeAlias = np.dtype[Any]


@lru_cache(1024)
def dtype_of(layout: Layout) -> DType:
    match layout:
        case Scalar(name):
            return np.dtype(name)
        case Row(element, room=room):
            inner = dtype_of(element)
            return np.dtype((inner.base, (room, *inner.shape)))
    if layout.is_union:
        return np.dtype((np.void, layout.size))
    formats = list(map(dtype_of, layout.fields))
    members = {"names": layout.names, "formats": formats, "offsets": layout.offsets}
    return np.dtype({**members, "itemsize": layout.size})  # type: ignore[call-overload, no-any-return]


def sole_scalar(layout: Layout) -> DType | None:
    """The type of all its scalars, if they have one, so that a plain array can hold it."""
    while isinstance(layout, Row):
        layout = layout.element
    if isinstance(layout, Scalar):
        return np.dtype(layout.dtype)
    kinds = set(map(sole_scalar, layout.fields))
    return kinds.pop() if len(kinds) == 1 and not layout.is_union else None


@lru_cache(1024)
def holds(dtype: DType, layout: Layout) -> bool:
    """Whether the bytes of an array of `dtype` mean the same with this layout."""
    if dtype.kind == "c" and dtype.isnative:
        return dtype.itemsize == size_of(layout) and holds(np.finfo(dtype).dtype, layout)
    if dtype.names is None:
        if (sole := sole_scalar(layout)) is not None and dtype == sole:
            return True
        wanted = dtype_of(layout).base
        is_raw = dtype == np.uint8 or dtype == np.dtype((np.void, wanted.itemsize))
        is_member = wanted.names is None and dtype.kind in "iuf" and dtype.isnative
        return wanted.kind == "V" and (is_raw or (is_member and dtype.itemsize == wanted.itemsize))
    if dtype.itemsize != size_of(layout) or dtype.hasobject:
        return False
    given, places = dict(_scalars(dtype, 0)), dict(_named(dtype, "", 0))
    wanted = dtype_of(layout)
    # A union has no scalars here, so it matches anything, and so does padding.
    return all(at in given and given[at] == kind for at, kind in _scalars(wanted, 0)) and all(
        places.get(name, at) == at for name, at in _named(wanted, "", 0)
    )


def _scalars(dtype: DType, start: int) -> Iterator[tuple[int, DType]]:
    if dtype.shape:
        for at in range(start, start + dtype.itemsize, dtype.base.itemsize or 1):
            yield from _scalars(dtype.base, at)
    elif dtype.fields is not None:
        for name in dtype.names or ():
            yield from _scalars(dtype[name], start + dtype.fields[name][1])
    elif dtype.kind != "V":
        yield start, dtype


def _named(dtype: DType, prefix: str, start: int) -> Iterator[tuple[str, int]]:
    for name, (field, offset, *_) in (dtype.base.fields or {}).items():
        yield prefix + name, start + offset
        yield from _named(field, f"{prefix}{name}.", start + offset)


def pack(value: object, layout: Layout) -> list[bytes]:
    """The scalars of one vector or struct."""
    packed = np.zeros((), dtype_of(layout))
    _assign(packed, value, layout, 0)
    data = packed.tobytes()
    return [data[at : at + size_of(scalar)] for at, scalar in scalars_of(layout)]


def convert_array(value: Any, layout: Layout) -> HostArray:
    """A new array with this layout and the same values.

    For structs, a list holds elements, and a tuple or a dict an array for each field.
    """
    if isinstance(layout, Struct) and isinstance(value, tuple | Mapping) and value:
        column = next(iter(value.values() if isinstance(value, Mapping) else value))
        while isinstance(column, tuple) and column:
            column = column[0]
        packed = np.zeros(to_numpy(column).shape[:1], dtype_of(layout))
        _assign(packed, value, layout, 1)
        return packed
    is_listed = isinstance(layout, Struct) and isinstance(value, list)
    if is_listed and all(isinstance(item, tuple | Mapping | np.void) for item in value):
        packed = np.zeros(len(value), dtype_of(layout))
        for place, item in enumerate(value):
            _assign(packed[place, ...], item, layout, 0)
        return packed
    array, sole = to_numpy(value), sole_scalar(layout)
    if array.dtype.names is not None and not isinstance(layout, Scalar):
        packed = np.zeros(array.shape, dtype_of(layout))
        _assign(packed, array, layout, array.ndim)
        return packed
    if sole is None:
        raise Mismatch(f"expected a structured array of {dtype_of(layout)}, got {array.dtype}")
    return convert(value, sole, array.ndim)


def _assign(target: HostArray, value: Any, layout: Layout, rank: int) -> None:
    """`target` has `rank` dimensions around the layout's own."""
    if isinstance(layout, Scalar):
        target[...] = _shaped(convert(value, target.dtype, rank), target)
    elif isinstance(layout, Row):
        _assign_row(target, value, layout, rank)
    elif isinstance(value, np.ndarray | np.generic) and (
        layout.is_union or (value.dtype.names and holds(value.dtype, layout))
    ):
        if value.nbytes != target.nbytes or value.dtype.hasobject:
            raise Mismatch(f"expected the {layout.size} bytes of {layout}, got {describe(value)}")
        raw = np.dtype((np.void, layout.size))
        target.view(raw)[...] = np.frombuffer(value.tobytes(), raw).reshape(target.shape)
    elif layout.is_union:
        raise Mismatch(f"expected a NumPy value with the bytes of {layout}, got {describe(value)}")
    else:
        _assign_fields(target, value, layout, rank)


def _assign_row(target: HostArray, value: Any, row: Row, rank: int) -> None:
    if isinstance(row.element, Scalar) and getattr(getattr(value, "dtype", None), "names", None):
        value = _side_by_side(value, dtype_of(row.element))  # As pyopencl's.
    is_listed = isinstance(value, list | tuple) and not rank
    shape = (len(value),) if is_listed else to_numpy(value).shape
    if len(shape) <= rank or shape[rank] not in (row.length, row.room):
        raise Mismatch(f"expected {row.length} values for {row}, got {describe(value)}")
    if is_listed:
        for place, item in enumerate(value):
            _assign(target[place, ...], item, row.element, 0)
    else:
        part = target[(slice(None),) * rank + (slice(shape[rank]),)]
        _assign(part, to_numpy(value), row.element, rank + 1)


def _side_by_side(records: Any, dtype: DType) -> HostArray:
    """The fields as one more dimension. Each is converted alone, so that none rounds another."""
    columns = []
    for name in records.dtype.names:
        try:
            columns.append(convert(records[name], dtype, records.ndim))
        except Mismatch as mismatch:
            raise Mismatch(f"field '{name}': {mismatch}") from None
    return np.stack(columns, axis=-1)


def _assign_fields(target: HostArray, value: Any, layout: Struct, rank: int) -> None:
    # Only the names matter to `named_fields`, and to its messages.
    record = Record(tuple(Scalar(str(field)) for field in layout.fields), layout.names, layout.name)
    fields = named_fields(value, record) or (value if isinstance(value, tuple | list) else ())
    if len(fields) != len(layout.names):
        raise Mismatch(f"expected {record}, got {describe(value)}")
    for name, field, inner in zip(layout.names, fields, layout.fields, strict=True):
        try:
            _assign(target[name], field, inner, rank)
        except Mismatch as mismatch:
            raise Mismatch(f"field '{name}': {mismatch}") from None


def _shaped(array: HostArray, target: HostArray) -> HostArray:
    if array.shape != target.shape:
        raise Mismatch(f"expected the shape {target.shape}, got {array.shape}")
    return array
