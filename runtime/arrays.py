"""Making arrays on a device."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from math import prod
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from gpuopt.runtime import _native
from gpuopt.runtime.arguments import locate
from gpuopt.runtime.conversion import Mismatch, convert, to_numpy
from gpuopt.runtime.device_array import (
    DLPACK_TYPE_CODES,
    DeviceArray,
    Shape,
    allocate,
    copy_bytes,
    is_too_large,
)
from gpuopt.runtime.devices import Device, open_device
from gpuopt.support.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = ["DeviceArray", "empty", "to_device", "zeros"]


def to_device(xs: object, device: Device | str | None = None) -> DeviceArray:
    """A copy of `xs` on a device, with the element type that NumPy would give it."""
    device = _resolve(device)
    source: _native.Memory | np.ndarray[Any, Any]
    try:
        value, origin = locate(xs)
        if isinstance(value, DeviceArray) and origin is device:
            source, shape, dtype = value._memory, value.shape, value.dtype
        else:
            array = to_numpy(value)
            shape, dtype = array.shape, _element_type(array.dtype)
            source = convert(value if isinstance(value, list | tuple) else array, dtype, array.ndim)
    except Mismatch as mismatch:
        raise InputError(f"argument 'xs': {mismatch}") from None
    except MemoryError:
        raise InputError("argument 'xs': it does not fit in memory") from None
    result = empty(shape, dtype, device)
    copy_bytes(result._memory, source, device)
    return result


def empty(
    shape: SupportsIndex | Iterable[SupportsIndex],
    dtype: DTypeLike,
    device: Device | str | None = None,
) -> DeviceArray:
    """An array whose elements are unspecified."""
    return _new(_extents(shape), _element_type(dtype), _resolve(device), zeroed=False)


def zeros(
    shape: SupportsIndex | Iterable[SupportsIndex],
    dtype: DTypeLike,
    device: Device | str | None = None,
) -> DeviceArray:
    return _new(_extents(shape), _element_type(dtype), _resolve(device), zeroed=True)


def _new(shape: Shape, dtype: np.dtype[Any], device: Device, zeroed: bool) -> DeviceArray:
    if is_too_large(shape, dtype) or len(shape) > _native.MAX_RANK:
        raise InputError(f"the shape {shape} is too large for any array")
    return DeviceArray(allocate(device, prod(shape) * dtype.itemsize, zeroed), shape, dtype, device)


def _resolve(device: Device | str | None) -> Device:
    return device if isinstance(device, Device) else open_device(device)


def _extents(shape: Any) -> Shape:
    try:
        extents = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
    except TypeError:
        raise InputError(f"a shape is an integer or a tuple of integers, not {shape!r}") from None
    if any(extent < 0 for extent in extents):
        raise InputError(f"the shape {extents} has a negative extent")
    return extents


def _element_type(given: DTypeLike) -> np.dtype[Any]:
    try:
        dtype = np.dtype(given)
    except (TypeError, ValueError):
        raise InputError(f"{given!r} is not a NumPy type") from None
    if dtype.kind not in DLPACK_TYPE_CODES or dtype.itemsize > 8:
        message = f"a device holds bools, integers and floats of up to 64 bits, not {dtype}"
        raise InputError(message + "; give each field an array of its own" * bool(dtype.names))
    return dtype.newbyteorder("=")
