"""Turns a call's arguments into the leaves that the C core takes.

Each parameter's type is walked once, when a program is loaded, to make its reader. So a call whose
arguments already fit runs only a few checks.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from gpuopt.runtime import _native
from gpuopt.runtime.conversion import Mismatch, convert, describe, number_packer, to_numpy
from gpuopt.runtime.device_array import DeviceArray, HostArray, Shape
from gpuopt.runtime.devices import Device
from gpuopt.runtime.interchange import Foreign, import_array
from gpuopt.support.errors import InputError
from gpuopt.support.signature import Array, Scalar, Signature, Tuple, Type

Leaves: TypeAlias = list[bytes | tuple[_native.Memory | HostArray, Shape]]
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
        case Array(element):
            return make_reader(element, device, rank + 1)
        case Tuple(fields):
            if not fields:
                return _unit_reader(device, rank)
            return _tuple_reader(
                [make_reader(field, device, rank) for field in fields], device, rank
            )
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
    return imported.gather() if array is None else array, imported.device


def _scalar_reader(dtype: np.dtype[Any], device: Device) -> Reader:
    pack = number_packer(dtype)

    def read(value: Any, leaves: Leaves) -> bool:
        if isinstance(value, (int, float)):
            leaves.append(pack(value))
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


def _tuple_reader(readers: list[Reader], device: Device, rank: int) -> Reader:
    def read(value: Any, leaves: Leaves) -> bool:
        first = len(leaves)
        value, origin = locate(value)
        fields = _split(value, len(readers), rank)
        resident = [reader(field, leaves) for reader, field in zip(readers, fields, strict=True)]
        shapes = [leaf[1][:rank] for leaf in leaves[first:] if isinstance(leaf, tuple)]
        if len(set(shapes)) > 1:
            listed = " and ".join(map(str, dict.fromkeys(shapes)))
            raise Mismatch(f"the fields of an array of tuples differ in shape: {listed}")
        return any(resident) or origin is device

    return read


def _split(value: Any, count: int, rank: int) -> Sequence[Any]:
    """The fields of tuples that lie `rank` levels of array deep in `value`.

    A Python tuple always holds fields. A list holds elements, until the tuples are reached.
    """
    fields: Sequence[Any]
    if isinstance(value, tuple) or (isinstance(value, list) and not rank):
        fields = value
    elif isinstance(value, list):
        rows = [_split(element, count, rank - 1) for element in value]
        fields = [[row[field] for row in rows] for field in range(count)]
    else:
        array = to_numpy(value)
        if array.dtype.names is not None:
            fields = [array[name] for name in array.dtype.names]
        elif array.ndim > rank:
            fields = list(np.moveaxis(array, rank, 0)) if array.shape[rank] == count else ()
        else:
            fields = [[]] * count if array.shape == (0,) else ()
    if len(fields) != count:
        what = f"{count} arrays, or a list of tuples of {count}" if rank else f"{count}"
        raise Mismatch(f"expected a tuple of {what}, got {describe(value)}")
    return fields


def _unit_reader(device: Device, rank: int) -> Reader:
    """An empty tuple crosses as a false bool, so that an array of them has a shape."""
    read_bools = make_reader(Scalar("bool"), device, rank)

    def to_bools(value: Any, depth: int) -> object:
        if depth and isinstance(value, list):
            return [to_bools(element, depth - 1) for element in value]
        if depth or not isinstance(value, tuple | list) or value:
            raise Mismatch(f"expected {'a list' if depth else '()'}, got {describe(value)}")
        return False

    return lambda value, leaves: read_bools(to_bools(value, rank), leaves)
