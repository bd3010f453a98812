"""Tuples and records: finding the fields of an argument, and putting a result's together."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from operator import itemgetter
from typing import Any, ClassVar

import numpy as np

from gpuopt.runtime.conversion import Mismatch, describe, to_numpy
from gpuopt.runtime.device_array import HostArray, Shape
from gpuopt.support.errors import RunError
from gpuopt.support.signature import Record, Tuple


class RecordValue(tuple[Any, ...]):
    """A tuple whose fields can also be read as `record.x` and `record["x"]`."""

    __slots__ = ()
    _name: ClassVar[str]
    _fields: ClassVar[tuple[str, ...]]

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            if key not in self._fields:
                raise KeyError(key)
            key = self._fields.index(key)
        return super().__getitem__(key)

    def __repr__(self) -> str:
        shown = (str(field) if isinstance(field, np.number) else repr(field) for field in self)
        return f"{self._name}({', '.join(shown)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return make_record, (self._name, self._fields, tuple(self))


def make_record(name: str, names: tuple[str, ...], fields: Iterable[Any]) -> RecordValue:
    return _record_class(name, names)(fields)


@cache
def _record_class(name: str, names: tuple[str, ...]) -> type[RecordValue]:
    # Properties, unlike `__getattr__`, let a field be called `count` or `index`.
    getters = {n: property(itemgetter(i)) for i, n in enumerate(names) if not n.startswith("__")}
    members = {**getters, "__slots__": (), "_name": name, "_fields": names}
    return type(name or "record", (RecordValue,), members)


def structured(type_: Tuple, fields: Sequence[HostArray], rank: int) -> HostArray:
    """One array for those of the fields, whose dimensions after `rank` become sub-arrays."""
    names = type_.names if isinstance(type_, Record) else [f"f{i}" for i in range(len(fields))]
    try:
        dtype = np.dtype([_member(*pair, rank) for pair in zip(names, fields, strict=True)])
    except ValueError:
        raise RunError("the result is too large for one record of a structured array") from None
    packed = np.empty(fields[0].shape[:rank], dtype)
    for name, field in zip(names, fields, strict=True):
        packed[name] = field
    return packed


def _member(name: str, field: HostArray, rank: int) -> tuple[Any, ...]:
    return (name, field.dtype, field.shape[rank:]) if field.ndim > rank else (name, field.dtype)


def split(value: Any, type_: Tuple, rank: int) -> Sequence[Any]:
    """The fields of tuples that lie `rank` levels of array deep in `value`.

    A Python tuple always holds fields. A list holds elements, until the tuples are reached.
    """
    count = len(type_.fields)
    fields: Sequence[Any]
    if (named := named_fields(value, type_)) is not None:
        fields = named
    elif isinstance(value, tuple) or (isinstance(value, list) and not rank):
        fields = value
    elif isinstance(value, list):
        rows = [split(element, type_, rank - 1) for element in value]
        fields = [[row[field] for row in rows] for field in range(count)]
    elif (array := to_numpy(value)).dtype.names is not None:
        fields = named_fields(array, type_) or ()
    elif array.ndim > rank:
        fields = list(np.moveaxis(array, rank, 0)) if array.shape[rank] == count else ()
    else:
        fields = [[]] * count if array.shape == (0,) else ()
    if len(fields) != count:
        what = f"{count} arrays, or a list of tuples of {count}" if rank else f"{count}"
        raise Mismatch(f"expected a tuple of {what}, got {describe(value)}")
    return fields


def named_fields(value: Any, type_: Tuple) -> Sequence[Any] | None:
    """The fields of a value that names them: by name for a record, else in their own order."""
    if isinstance(value, np.ndarray | np.void) and value.dtype.names is not None:
        array = to_numpy(value)
        value = {name: array[name] for name in value.dtype.names}
        if not isinstance(type_, Record):
            return list(value.values())
    if not isinstance(type_, Record):
        return None
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        value = dict(zip(value._fields, value, strict=True))
    if not isinstance(value, Mapping):
        return None
    _require_names(value, type_)
    return [value[name] for name in type_.names]


def _require_names(given: Collection[Any], type_: Record) -> None:
    problems = [f"the field '{name}' is missing" for name in type_.names if name not in given]
    problems += [f"there is no field '{name}'" for name in given if name not in type_.names]
    if problems:
        raise Mismatch(f"expected {type_}: {', and '.join(problems)}")


def at_field(mismatch: Mismatch, type_: Tuple, index: int) -> Mismatch:
    if isinstance(type_, Record):
        return Mismatch(f"field '{type_.names[index]}': {mismatch}")
    return mismatch


def require_one_shape(shapes: Collection[Shape]) -> None:
    """For the dimensions that the fields of an array of tuples have in common."""
    if len(set(shapes)) > 1:
        listed = " and ".join(map(str, dict.fromkeys(shapes)))
        raise Mismatch(f"the fields of an array of tuples differ in shape: {listed}")
