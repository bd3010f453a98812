"""Values in NumPy's files. A `.npy` has tuples as structured arrays, a `.npz` an array a leaf."""

import os
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from gpuopt.runtime.records import structured
from gpuopt.support.errors import InputError, RunError
from gpuopt.support.signature import Array, Record, Scalar, Text, Tuple, Type, leaves, parts_of

SUFFIXES = (".npy", ".npz")
MAGIC = b"\x93NUMPY"
"""How a `.npy` starts."""
_ALIGNMENT = 64


@dataclass(frozen=True)
class RawByte(Scalar):
    """Of memory that has no one type. A file's one array is taken for it as it is."""


def is_numpy_file(data: bytes) -> bool:
    return data.startswith(MAGIC) or (data.startswith(b"PK\3\4") and b".npy" in data[:512])


def load(data: bytes, type_: Type, path: str) -> Any:
    """The value as the Python API takes it, which also checks its types and ranks."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Of Python's, on a damaged header.
            content = np.load(BytesIO(data), allow_pickle=False)
            arrays = [content] if isinstance(content, np.ndarray) else _in_order(content, type_)
    except Exception as error:
        # A damaged file fails in NumPy, zipfile, zlib or Python's tokenizer.
        raise _unreadable(path, error) from None
    return from_arrays(arrays, type_, path)


def _in_order(archive: Mapping[str, NDArray[Any]], type_: Type) -> list[NDArray[Any]]:
    """Arrays that are named as a record's fields are those fields."""
    while isinstance(type_, Array):
        type_ = type_.element
    names = (
        type_.names if isinstance(type_, Record) and set(type_.names) == set(archive) else archive
    )
    arrays = {name: archive[name] for name in names}
    if others := [name for name, array in arrays.items() if not isinstance(array, np.ndarray)]:
        raise ValueError(f"its member '{others[0]}' is no array")
    return list(arrays.values())


def map_file(path: str) -> NDArray[Any]:
    """The array in a `.npy`, of which only the pages that are used get read."""
    try:
        return np.asarray(np.load(os.path.expanduser(path), mmap_mode="r", allow_pickle=False))
    except Exception as error:
        raise _unreadable(path, error) from None


def _unreadable(path: str, error: Exception) -> InputError:
    cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    if cause.startswith(("mmap length is greater", "EOF: reading array data")):
        cause = "it ends before its last element"
    return InputError(f"cannot read '{path}': {cause}")


def from_arrays(arrays: Sequence[NDArray[Any]], type_: Type, path: str) -> Any:
    if not all(_is_unicode(part) for array in arrays for part in _fields(array)):
        raise InputError(f"cannot read '{path}': its text is not Unicode")
    if len(arrays) == 1 and any(isinstance(part, RawByte) for part in parts_of(type_)):
        return arrays[0]
    has_records = any(isinstance(part, Record) for part in parts_of(type_))
    if has_records and len(arrays) == 1 and arrays[0].dtype.names is not None:
        return arrays[0]  # Its fields go by name.
    parts, wanted = [part for array in arrays for part in _fields(array)], leaves(type_)
    if len(parts) == 1 < len(wanted) and parts[0].shape[wanted[0].rank :] == (len(wanted),):
        parts = [parts[0][..., column] for column in range(len(wanted))]
    if len(parts) != len(wanted):
        raise InputError(f"a {type_} takes {len(wanted)} array(s), but '{path}' holds {len(parts)}")
    return _assemble(iter(parts), type_)


def save(file: IO[bytes], suffix: str, arrays: Sequence[NDArray[Any]], type_: Type) -> None:
    """Write the value whose leaves are `arrays`."""
    if suffix == ".npz":
        np.savez(file, *arrays)
    else:
        np.save(file, pack(arrays, type_))


def pack(arrays: Sequence[NDArray[Any]], type_: Type) -> NDArray[Any]:
    """The one array that a `.npy` has for these leaves."""
    return _pack(iter(arrays), type_, 0)


def header(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    """What precedes the elements of such an array."""
    fields = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
    with suppress(ValueError):
        np.lib.format.write_array_header_1_0(file := BytesIO(), fields)
        return file.getvalue()
    # Version 3 holds any names of fields, but NumPy has no function that writes just its header.
    start, text = MAGIC + b"\3\0", repr(fields).encode()
    text += b" " * (-(len(start) + 4 + len(text) + 1) % _ALIGNMENT) + b"\n"
    return start + len(text).to_bytes(4, "little") + text


def _fields(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    if array.dtype.names is None:
        yield array
    for name in array.dtype.names or ():
        yield from _fields(array[name])


def _is_unicode(array: NDArray[Any]) -> bool:
    """NumPy takes any 32 bits for a character, until it makes a `str` of them."""
    if array.dtype.kind != "U" or not array.nbytes:
        return True
    codes = np.frombuffer(array.tobytes(), np.dtype(np.uint32).newbyteorder(array.dtype.byteorder))
    return bool(codes.max() <= sys.maxunicode)


def _assemble(parts: Iterator[NDArray[Any]], type_: Type) -> Any:
    match type_:
        case Array(element):
            return _assemble(parts, element)
        case Tuple(fields) if fields:
            return tuple(_assemble(parts, field) for field in fields)
    return next(parts)[()]


def _pack(arrays: Iterator[NDArray[Any]], type_: Type, rank: int) -> NDArray[Any]:
    match type_:
        case Scalar() | Text() | Tuple(()):
            return next(arrays)
        case Array(element):
            return _pack(arrays, element, rank + 1)
        case Tuple(fields):
            parts = [_pack(arrays, field, rank) for field in fields]
            try:
                return structured(type_, parts, rank)
            except RunError:
                message = "the result is too large for one record; save it as .npz"
                raise InputError(message) from None
