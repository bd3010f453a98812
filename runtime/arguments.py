"""Turns a call's arguments into the leaves that the C core takes.

Each parameter's type is walked once, when a program is loaded, to make its reader. So a call whose
arguments already fit runs only a few checks.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from gpuopt.runtime import _native
from gpuopt.runtime.conversion import Mismatch, convert, describe, number_packer
from gpuopt.runtime.device_array import DeviceArray, HostArray, Shape
from gpuopt.runtime.devices import Device
from gpuopt.runtime.interchange import Foreign, import_array
from gpuopt.runtime.records import at_field, require_one_shape, split
from gpuopt.runtime.text import encode_characters, encode_text
from gpuopt.support.errors import InputError
from gpuopt.support.signature import Array, Char, Scalar, Signature, Text, Tuple, Type

ArrayLeaf: TypeAlias = tuple[_native.Memory | HostArray, Shape]
Leaves: TypeAlias = list[bytes | ArrayLeaf]
Reader: TypeAlias = Callable[[Any, Leaves], bool]
"""Appends a value's leaves, and says whether any part of it lay on the program's device."""


def bind(signature: Signature, args: tuple[object, ...], kwargs: dict[str, object]) -> list[object]:
    """The arguments in declared order."""
    names = [parameter.name for parameter in signature.parameters]
    if len(args) > len(names):
        raise InputError(f"too many arguments ({len(args)}) for {signature}")
    later = names[len(args) :]
    for name in kwargs:
        if name not in later:
            problem = "is given twice" if name in names else f"is not a parameter of {signature}"
            raise InputError(f"argument '{name}' {problem}")
    if len(kwargs) < len(later):
        missing = ", ".join(f"'{name}'" for name in later if name not in kwargs)
        raise InputError(f"missing argument {missing} for {signature}")
    return [*args, *(kwargs[name] for name in later)]


def make_reader(type_: Type, device: Device, rank: int = 0) -> Reader:
    """A reader for `rank` levels of array around `type_`."""
    match type_:
        case Text():
            read_rows = make_reader(Scalar("uint8"), device, rank + 1)
            return lambda value, leaves: read_rows(encode_text(value, rank), leaves)
        case Char():
            read_bytes = make_reader(Scalar("uint8"), device, rank)
            return lambda value, leaves: read_bytes(encode_characters(value, rank), leaves)
        case Array(element):
            return make_reader(element, device, rank + 1)
        case Tuple(fields):
            return _tuple_reader(type_, device, rank) if fields else _unit_reader(device, rank)
        case Scalar(name):
            dtype = np.dtype(name)
            return _array_reader(dtype, device, rank) if rank else _scalar_reader(dtype, device)


def locate(value: object) -> tuple[Any, Device | None]:
    """`value` as a DeviceArray or something for NumPy, and the device that it came from."""
    if isinstance(value, DeviceArray):
        return value, value.device
    if isinstance(value, np.ndarray | np.generic | list | tuple | range):
        return value, None
    imported = import_array(value)
    if not isinstance(imported, Foreign):
        return value if imported is None else imported, None
    array = imported.in_place()
    return imported.on_host() if array is None else array, imported.device


def _scalar_reader(dtype: np.dtype[Any], device: Device) -> Reader:
    pack = number_packer(dtype)

    def read(value: Any, leaves: Leaves) -> bool:
        if isinstance(value, (int, float)):
            leaves.append(pack(value))
            return False
        if type(value) is dtype.type:
            leaves.append(bytes(value.data))
            return False
        value, origin = locate(value)
        leaves.append(convert(value, dtype, 0).tobytes())
        return origin is device

    return read


def _array_reader(dtype: np.dtype[Any], device: Device, rank: int) -> Reader:
    def read(value: Any, leaves: Leaves) -> bool:
        if type(value) is np.ndarray and value.dtype == dtype and value.ndim == rank:
            flags = value.flags
            if flags.c_contiguous and flags.aligned:
                leaves.append((value, value.shape))
                return False
        value, origin = locate(value)
        if (
            origin is device
            and type(value) is DeviceArray
            and value._dtype == dtype
            and len(value._shape) == rank
        ):
            leaves.append((value._memory, value._shape))
        else:
            array = convert(value, dtype, rank)
            leaves.append((array, array.shape))
        return origin is device

    return read


def _tuple_reader(type_: Tuple, device: Device, rank: int) -> Reader:
    readers = [make_reader(field, device, rank) for field in type_.fields]

    def read(value: Any, leaves: Leaves) -> bool:
        first = len(leaves)
        value, origin = locate(value)
        resident = origin is device
        for index, field in enumerate(split(value, type_, rank)):
            try:
                resident |= readers[index](field, leaves)
            except Mismatch as mismatch:
                raise at_field(mismatch, type_, index) from None
        require_one_shape([leaf[1][:rank] for leaf in leaves[first:] if isinstance(leaf, tuple)])
        return resident

    return read


def _unit_reader(device: Device, rank: int) -> Reader:
    """An empty tuple crosses as a false bool, so that an array of them has a shape."""
    read_bools = make_reader(Scalar("bool"), device, rank)

    def to_bools(value: Any, depth: int) -> object:
        if isinstance(value, np.ndarray | np.void) and value.dtype.names == ():
            return np.zeros(value.shape, bool)
        if depth and isinstance(value, list):
            return [to_bools(element, depth - 1) for element in value]
        if depth or not isinstance(value, tuple | list | dict) or value:
            raise Mismatch(f"expected {'a list' if depth else '()'}, got {describe(value)}")
        return False

    return lambda value, leaves: read_bools(to_bools(value, rank), leaves)
