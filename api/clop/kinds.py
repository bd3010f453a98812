"""What a Python value is to the compiler: its type, but not its size or its layout."""

from functools import lru_cache
from math import gcd
from typing import Any, TypeAlias

import numpy as np

from gpuopt.runtime.arguments import locate
from gpuopt.runtime.conversion import Mismatch, describe, to_numpy
from gpuopt.runtime.device_array import DeviceArray, HostArray

Operand: TypeAlias = int | float | np.generic | HostArray | DeviceArray
Kind: TypeAlias = str | tuple[np.dtype[Any], int]
"""The name of a Python number's type, or else a type of element and a rank."""

INTS = range(-(2**31), 2**31)

_MOST_DIMENSIONS = 3
_PLAIN = (int, float, np.ndarray, DeviceArray, np.number)


def operand_of(value: object) -> Operand:
    """A number or an array, in the value's own memory if it has any."""
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    found, _ = locate(value)
    if isinstance(found, DeviceArray):
        return found
    array = to_numpy(found)
    if array.dtype.kind in "OU":
        raise Mismatch(f"it is {describe(value)}")
    return _narrowed(array) if isinstance(value, list | tuple | range) else array


def kind_of(operand: Operand) -> Kind:
    if isinstance(operand, (np.ndarray, DeviceArray, np.generic)):
        return operand.dtype, operand.ndim
    if isinstance(operand, float):
        return "float"
    return "bool" if type(operand) is bool else "int32" if int(operand) in INTS else "int64"


def spell(kind: Kind) -> str:
    """As the front end reads it, such as `[[float32]]`."""
    if isinstance(kind, str):
        return kind
    dtype, rank = kind
    if not (_is_number(dtype) or (rank and _is_record(dtype))):
        raise Mismatch(f"it holds {dtype}")
    if rank > _MOST_DIMENSIONS:
        raise Mismatch(f"it has {rank} dimensions, and the limit is {_MOST_DIMENSIONS}")
    return "[" * rank + (_spell_record(dtype) if dtype.names else dtype.name) + "]" * rank


def is_structured(kind: Kind) -> bool:
    return not isinstance(kind, str) and kind[0].names is not None


def as_words(records: HostArray) -> HostArray:
    """A structured array as a program takes it: each record is a row of integers."""
    return np.asarray(records)[..., np.newaxis].view(_word(records.dtype))


def _narrowed(numbers: HostArray) -> HostArray:
    """Python's integers are `int`s in a list too, unless one is too large."""
    if numbers.dtype != np.int64:
        return numbers
    narrow = numbers.astype(np.int32)
    return numbers if np.count_nonzero(narrow != numbers) else narrow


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
    return f"{{{' '.join(fields)}}}{dtype.itemsize}/{_word(dtype).itemsize}"


@lru_cache
def _word(record: np.dtype[Any]) -> np.dtype[Any]:
    widest = max(record[name].base.itemsize for name in record.names or ())
    return np.dtype(f"u{gcd(record.itemsize, widest)}")
