"""What a Python value is to the compiler: its type, but not its size or its layout."""

from math import gcd
from typing import Any, TypeAlias

import numpy as np

from gpuopt.runtime.aliasing import AnyArray
from gpuopt.runtime.arguments import locate
from gpuopt.runtime.conversion import Mismatch, describe, to_numpy
from gpuopt.runtime.device_array import DeviceArray, HostArray

Kind: TypeAlias = str | tuple[np.dtype[Any], int]
"""The name of a Python number's type, or else a type of element and a rank."""

_MOST_DIMENSIONS = 3


def kind_of(value: Any) -> Kind:
    if type(value) is np.ndarray or type(value) is DeviceArray:
        return value.dtype, value.ndim
    if isinstance(value, int):
        return "bool" if type(value) is bool else "int32" if -(2**31) <= value < 2**31 else "int64"
    if isinstance(value, np.generic):
        return value.dtype, 0
    if isinstance(value, float):
        return "float"
    array = array_of(value)
    if isinstance(value, list | tuple | range) and _holds_ints(array):
        return np.dtype(np.int32), array.ndim
    return array.dtype, array.ndim


def array_of(value: object) -> AnyArray:
    """The value's own memory, if it has any."""
    if type(value) is np.ndarray:
        return value
    found, _ = locate(value)
    return found if isinstance(found, DeviceArray) else to_numpy(found)


def spell(kind: Kind, value: object) -> str:
    """As the front end reads it, such as `[[float32]]`."""
    if isinstance(kind, str):
        return kind
    dtype, rank = kind
    if not (_is_number(dtype) or (rank and _is_record(dtype))):
        is_numpy = isinstance(value, np.ndarray | np.generic)
        raise Mismatch(f"it holds {dtype}" if is_numpy else f"it is {describe(value)}")
    if rank > _MOST_DIMENSIONS:
        raise Mismatch(f"it has {rank} dimensions, and the limit is {_MOST_DIMENSIONS}")
    return "[" * rank + (_spell_record(dtype) if dtype.names else dtype.name) + "]" * rank


def is_structured(kind: Kind) -> bool:
    return not isinstance(kind, str) and kind[0].names is not None


def as_words(records: HostArray) -> HostArray:
    """A structured array as a program takes it: each record is a row of integers."""
    return np.asarray(records)[..., np.newaxis].view(f"u{_word_size(records.dtype)}")


def _is_number(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biu" or dtype.name in ("float32", "float64")


def _is_record(dtype: np.dtype[Any]) -> bool:
    fields = [(name, dtype[name]) for name in dtype.names or ()]
    return bool(fields) and all(
        name.isidentifier() and _is_number(field.base) and field.base.isnative and field.itemsize
        for name, field in fields
    )


def _spell_record(dtype: np.dtype[Any]) -> str:
    fields = (
        f"{name}:{'*'.join(map(str, (field.base.name, *field.shape)))}@{offset}"
        for name, (field, offset, *_) in (dtype.fields or {}).items()
    )
    return f"{{{' '.join(fields)}}}{dtype.itemsize}/{_word_size(dtype)}"


def _word_size(dtype: np.dtype[Any]) -> int:
    return gcd(dtype.itemsize, max(dtype[name].base.itemsize for name in dtype.names or ()))


def _holds_ints(array: AnyArray) -> bool:
    numbers = np.asarray(array)
    return numbers.dtype == np.int64 and bool((numbers.astype(np.int32) == numbers).all())
