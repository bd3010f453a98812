"""Builds a call's result from the leaves that the C core returns."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from gpuopt.runtime.device_array import DeviceArray, HostArray, Shape, is_too_large, view
from gpuopt.runtime.devices import Device
from gpuopt.runtime.records import make_record, structured
from gpuopt.runtime.text import decode, decode_rows
from gpuopt.support.signature import Array, Char, Record, Scalar, Text, Tuple, Type

Builder: TypeAlias = Callable[[Iterator[Any], bool], Any]
"""Takes a value's leaves from an iterator. The flag asks for DeviceArrays."""


def make_builder(type_: Type | None, device: Device, rank: int = 0, packs: bool = False) -> Builder:
    """A builder for `rank` levels of array around `type_`.

    Within an array of records it `packs`: any tuple on the host becomes a structured array.
    """
    match type_:
        case None:
            return lambda parts, resident: None
        case Text():
            return _text_builder(device, rank)
        case Char():
            return _character_builder(device, rank)
        case Array(element):
            return make_builder(element, device, rank + 1, packs)
        case Tuple():
            packs |= rank > 0 and isinstance(type_, Record)
            return _tuple_builder(type_, device, rank, packs)
        case Scalar(name):
            dtype = np.dtype(name)
            return _array_builder(dtype, device) if rank else _scalar_builder(dtype)


def _tuple_builder(type_: Tuple, device: Device, rank: int, packs: bool) -> Builder:
    builders = [make_builder(field, device, rank, packs) for field in type_.fields]

    def build(parts: Iterator[Any], resident: bool) -> object:
        fields = [build_field(parts, resident) for build_field in builders]
        if not fields:
            leaf = next(parts)
            if rank:
                return np.empty(leaf[1], []) if packs else _units(leaf[1])
        if packs and not resident:
            return structured(type_, fields, rank)
        if isinstance(type_, Record):
            return make_record(type_.name, type_.names, fields)
        return tuple(fields)

    return build


def _text_builder(device: Device, rank: int) -> Builder:
    """Strings exist only on the host, so text always comes there."""
    build_bytes = _array_builder(np.dtype(np.uint8), device)

    def build(parts: Iterator[Any], resident: bool) -> str | HostArray:
        rows = np.asarray(build_bytes(parts, True))
        return decode_rows(rows) if rank else decode(rows.tobytes())

    return build


def _character_builder(device: Device, rank: int) -> Builder:
    if not rank:
        return lambda parts, resident: decode(next(parts))
    build_bytes = _array_builder(np.dtype(np.uint8), device)

    def build(parts: Iterator[Any], resident: bool) -> object:
        codes = build_bytes(parts, resident)
        return codes if resident else decode_rows(codes[..., np.newaxis])

    return build


def _scalar_builder(dtype: np.dtype[Any]) -> Builder:
    if dtype.kind == "f" and dtype.itemsize < 8:
        # As a Python float it would print digits that it does not have.
        return lambda parts, resident: np.frombuffer(next(parts), dtype)[0]
    unpack = struct.Struct(dtype.char).unpack
    return lambda parts, resident: unpack(next(parts))[0]


def _array_builder(dtype: np.dtype[Any], device: Device) -> Builder:
    def build(parts: Iterator[Any], resident: bool) -> DeviceArray | HostArray:
        memory, shape = next(parts)
        if 0 in shape and is_too_large(shape, dtype):
            raise MemoryError
        return DeviceArray(memory, shape, dtype, device) if resident else view(memory, shape, dtype)

    return build


def _units(shape: Shape) -> object:
    """Empty tuples have no fields to make arrays of, so they leave as lists."""
    return [_units(shape[1:]) for _ in range(shape[0])] if shape else ()
