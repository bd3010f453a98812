"""Builds a call's result from the leaves that the C core returns, or fills `out=` with them."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from gpuopt.runtime.conversion import Mismatch, describe
from gpuopt.runtime.device_array import DeviceArray, HostArray, Shape, copy_bytes, view
from gpuopt.runtime.devices import Device
from gpuopt.runtime.interchange import Foreign, import_array
from gpuopt.support.signature import Array, Scalar, Tuple, Type, leaves

Builder: TypeAlias = Callable[[Iterator[Any], bool], Any]
"""Takes a value's leaves from an iterator. The flag asks for DeviceArrays."""


def make_builder(type_: Type | None, device: Device, rank: int = 0) -> Builder:
    """A builder for `rank` levels of array around `type_`."""
    match type_:
        case None:
            return lambda parts, resident: None
        case Array(element):
            return make_builder(element, device, rank + 1)
        case Tuple(fields):
            if not fields:
                return lambda parts, resident: _units(next(parts), rank)
            builders = [make_builder(field, device, rank) for field in fields]
            return lambda parts, resident: tuple([build(parts, resident) for build in builders])
        case Scalar(name):
            dtype = np.dtype(name)
            return _array_builder(dtype, device) if rank else _scalar_builder(dtype)


def _scalar_builder(dtype: np.dtype[Any]) -> Builder:
    if dtype.kind == "f" and dtype.itemsize < 8:
        # As a Python float it would print digits that it does not have.
        return lambda parts, resident: np.frombuffer(next(parts), dtype)[0]
    unpack = struct.Struct(dtype.char).unpack
    return lambda parts, resident: unpack(next(parts))[0]


def _array_builder(dtype: np.dtype[Any], device: Device) -> Builder:
    def build(parts: Iterator[Any], resident: bool) -> DeviceArray | HostArray:
        memory, shape = next(parts)
        return DeviceArray(memory, shape, dtype, device) if resident else view(memory, shape, dtype)

    return build


def _units(leaf: Any, rank: int) -> object:
    """Empty tuples have no fields to make arrays of, so they leave as lists."""

    def nest(shape: Shape) -> object:
        return [nest(shape[1:]) for _ in range(shape[0])] if shape else ()

    return nest(leaf[1] if rank else ())


class Output:
    """The arrays given as `out=`. None of them is written unless all of them fit."""

    def __init__(self, out: object, type_: Type | None, device: Device) -> None:
        if type_ is None or not all(leaf.rank for leaf in leaves(type_)):
            raise Mismatch(f"only arrays can be filled, and the result is {type_ or 'nothing'}")
        self._device = device
        self._targets = list(_targets(out, type_))

    def fill(self, parts: tuple[Any, ...]) -> None:
        pairs = list(zip(self._targets, parts, strict=True))
        for target, (_, shape) in pairs:
            if target.shape != shape:
                raise Mismatch(f"it has shape {target.shape}, but the result has shape {shape}")
        for target, (memory, shape) in pairs:
            result = DeviceArray(memory, shape, target.dtype, self._device)
            if isinstance(target, DeviceArray):
                if target._memory.on_device and target.device is not self._device:
                    copy_bytes(target._memory, np.asarray(result), target.device)
                else:
                    copy_bytes(target._memory, memory, self._device)
            elif target.flags.c_contiguous:
                copy_bytes(target, memory, self._device)
            else:
                np.copyto(target, np.asarray(result))


def _targets(out: object, type_: Type) -> Iterator[DeviceArray | HostArray]:
    match type_:
        case Array(element):
            yield from _targets(out, element)
        case Tuple(fields):
            if not isinstance(out, tuple) or len(out) != len(fields) or not fields:
                raise Mismatch(f"expected a tuple of {len(fields)} arrays, got {describe(out)}")
            for part, field in zip(out, fields, strict=True):
                yield from _targets(part, field)
        case Scalar(dtype):
            target = _writable(out)
            if target.dtype != dtype:
                raise Mismatch(f"it holds {target.dtype}, but the result holds {dtype}")
            yield target


def _writable(out: object) -> DeviceArray | HostArray:
    if isinstance(out, DeviceArray):
        return out
    array = out if isinstance(out, np.ndarray) else import_array(out)
    if array is None:
        raise Mismatch(f"expected an array, got {describe(out)}")
    if array.read_only if isinstance(array, Foreign) else not array.flags.writeable:
        raise Mismatch("the array is read-only")
    if not isinstance(array, Foreign):
        return array
    if (target := array.in_place()) is None:
        raise Mismatch("an array on a device must be contiguous and aligned")
    return target
