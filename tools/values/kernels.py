"""A kernel's arguments from a command line, and the arrays that it writes as its result."""

import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from gpuopt.runtime.conversion import Mismatch
from gpuopt.runtime.device_array import HostArray
from gpuopt.runtime.launches.layouts import DType, convert_array, dtype_of, holds, sole_scalar
from gpuopt.runtime.output import write_text
from gpuopt.support.errors import Error, InputError
from gpuopt.support.launches import (
    Layout,
    Packed,
    Pointer,
    Struct,
    as_given,
    has_union,
    range_of,
    size_of,
)
from gpuopt.support.signature import Array, Parameter, Record, Scalar, Signature, Type
from gpuopt.tools.outputs import open_output
from gpuopt.tools.values.arguments import match_words, read_word, shape_of_zeros
from gpuopt.tools.values.numpy_files import RawByte
from gpuopt.tools.values.printing import format_value, leaf_arrays

_BYTE = Scalar("uint8")
_MOST_DIMENSIONS = 64
"""NumPy's limit."""


def read(words: Sequence[str], signature: Signature) -> list[Any]:
    signature = as_given(signature)
    given = match_words(words, signature)
    return [_read(given[parameter.name], parameter) for parameter in signature.parameters]


def _read(word: str, parameter: Parameter) -> Any:
    try:
        match parameter.type:
            case Pointer(target=target):
                return _read_pointer(word, parameter, target)
            case Packed(layout=layout) if has_union(layout):
                data = _read_array(word, parameter, None).tobytes()
                if len(data) != (size := size_of(layout)):
                    raise Mismatch(f"expected the {size} bytes of {layout}, got {len(data)}")
                return np.frombuffer(data, dtype_of(layout))[0]
            case Packed(layout=layout):
                parameter = replace(parameter, type=written_as(dtype_of(layout), layout))
        return read_word(word, parameter)
    except (Mismatch, ValueError) as error:
        raise InputError(f"argument '{parameter.name}': {error}") from None
    except MemoryError:
        raise InputError(f"argument '{parameter.name}': it does not fit in memory") from None


def _read_pointer(word: str, parameter: Parameter, layout: Layout | None) -> HostArray:
    """A union cannot be written as text, so whatever holds one is given as its bytes."""
    if shape := shape_of_zeros(word):
        return np.zeros(shape, dtype_of(layout or _BYTE))
    value = _read_array(word, parameter, None if layout and has_union(layout) else layout)
    if isinstance(value, np.ndarray):
        value = value.astype(value.dtype.newbyteorder("="), order="C")
    if layout is None or (isinstance(value, np.ndarray) and holds(value.dtype, layout)):
        return np.asarray(value)
    return convert_array(value, layout)


def _read_array(word: str, parameter: Parameter, layout: Layout | None) -> Any:
    """Structs come one by one, and plain numbers as a list, a table or lists of any depth.

    With no layout, the numbers are bytes, and a NumPy file may hold anything.
    """
    type_: Type
    if layout is None:
        type_ = RawByte("uint8")
    elif not isinstance(layout, Struct) and (sole := sole_scalar(layout)):
        type_ = Scalar(sole.name)
    else:
        return read_word(word, replace(parameter, type=Array(written_as(dtype_of(layout), layout))))
    opening = word[: len(word) - len(word.lstrip("[ \t\n"))]
    for _ in range(min(opening.count("["), _MOST_DIMENSIONS) - 1):
        type_ = Array(type_)
    if word.startswith("@") and word != "@-":
        with suppress(InputError):
            return read_word(word, replace(parameter, type=Array(Array(type_))))
    return read_word(word, replace(parameter, type=Array(type_)))


def written_as(dtype: DType, layout: Layout | None = None) -> Type:
    """The type that such a value is written as, if it holds no union."""
    type_: Type = Scalar(dtype.base.name)
    if names := dtype.base.names:
        fields = tuple(written_as(dtype.base[name]) for name in names)
        type_ = Record(fields, names, layout.name if isinstance(layout, Struct) else "")
    for _ in dtype.shape:
        type_ = Array(type_)
    return type_


def require_savable(signature: Signature, path: str) -> None:
    names = [parameter.name for parameter in signature.parameters if parameter.written]
    what = f"the {'kernel' if range_of(signature) else 'function'} '{signature.name}'"
    if not names:
        raise Error(f"{what} writes no array to save")
    if len(names) > 1 and not path.lower().endswith(".npz"):
        raise Error(f"{what} writes {', '.join(names)}; save them as .npz")


def deliver(arguments: Sequence[Any], signature: Signature, path: str | None) -> None:
    written = {p: a for p, a in zip(signature.parameters, arguments, strict=False) if p.written}
    if path is None:
        for parameter, array in written.items():
            write_text(f"{parameter.name} = " * (len(written) > 1))
            _print(array, parameter)
        return
    with open_output(path) as file:
        if path.lower().endswith(".npy"):
            np.save(file, *written.values())
            return
        # `np.savez` cannot take an array called `file`.
        with zipfile.ZipFile(file, "w") as archive:
            for parameter, array in written.items():
                with archive.open(f"{parameter.name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array)


def _print(array: HostArray, parameter: Parameter) -> None:
    layout = parameter.type.target if isinstance(parameter.type, Pointer) else None
    if isinstance(parameter.type, Pointer) and array.dtype.kind == "c":
        array = array[..., np.newaxis].view(array.real.dtype)
    elif isinstance(parameter.type, Pointer) and not _is_numeric(array.dtype):
        array = array[..., np.newaxis].view(np.uint8)
    type_ = written_as(array.dtype, layout)
    for _ in array.shape:
        type_ = Array(type_)
    for piece in format_value(list(leaf_arrays(array, type_)), type_):
        write_text(piece)
    print()


def _is_numeric(dtype: DType) -> bool:
    """Anything else, such as a union, prints as its bytes."""
    fields = [dtype.base[name] for name in dtype.base.names or ()]
    return all(map(_is_numeric, fields)) if fields else dtype.base.kind in "biuf"
