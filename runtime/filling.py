"""The caller's arrays that a call fills: those given as `out=`, and written arguments."""

from __future__ import annotations

from array import ArrayType
from collections.abc import Iterator
from itertools import combinations
from typing import Any, TypeVar

import numpy as np

from gpuopt.runtime import text
from gpuopt.runtime.aliasing import overlap
from gpuopt.runtime.conversion import Mismatch, convert, describe, require_unmasked
from gpuopt.runtime.device_array import DeviceArray, HostArray, Shape, copy_bytes, view
from gpuopt.runtime.devices import Device
from gpuopt.runtime.interchange import Foreign, import_array
from gpuopt.runtime.records import at_field, named_fields
from gpuopt.support.signature import Array, Char, Scalar, Text, Tuple, Type, leaves

_Array = TypeVar("_Array", bound=DeviceArray | HostArray)
_BYTE = np.dtype(np.uint8)
_BUFFERS = (np.ndarray, bytearray, memoryview, ArrayType)


class Target:
    """Where one leaf goes: an array of the leaf's own type."""

    def __init__(self, array: DeviceArray | HostArray) -> None:
        self.array = array

    def read(self) -> HostArray:
        """What it holds, as a leaf on the host that shares no memory with it."""
        return np.array(self.array, order="C")

    def prepare(self, device: Device, memory: Any, shape: Shape) -> Any:
        """What `store` takes for a leaf; or a mismatch, which completes "it has"."""
        _require_shape(self.array.shape, shape)
        if isinstance(memory, np.ndarray):
            return memory
        return DeviceArray(memory, self.array.shape, self.array.dtype, device)

    def store(self, source: DeviceArray | HostArray) -> None:
        array = self.array
        if not array.size:
            return
        if isinstance(array, DeviceArray):
            if isinstance(source, DeviceArray) and source.device is array.device:
                copy_bytes(array._memory, source._memory, array.device)
            else:
                copy_bytes(array._memory, np.ascontiguousarray(source), array.device)
        elif isinstance(source, DeviceArray) and array.flags.c_contiguous:
            copy_bytes(array, source._memory, source.device)
        else:
            np.copyto(array, np.asarray(source))


class _Rows(Target):
    """Bytes that stand for an array of text, which may be padded wider than it has to be."""

    def prepare(self, device: Device, memory: Any, shape: Shape) -> Any:
        spare = self.array.shape[-1] - shape[-1] if self.array.ndim == len(shape) else 0
        if spare <= 0:
            return super().prepare(device, memory, shape)
        _require_shape(self.array.shape[:-1], shape[:-1])
        return np.pad(
            bytes_on_host(memory, shape, device), [*[(0, 0)] * (len(shape) - 1), (0, spare)]
        )


class _Strings(Target):
    """A NumPy array of strings: each is a character, or else a row of the leaf."""

    def __init__(self, array: HostArray, holds_characters: bool) -> None:
        super().__init__(array)
        self._holds_characters = holds_characters

    def read(self) -> HostArray:
        rank = self.array.ndim
        if not self.array.size:
            return np.empty(self.array.shape + (0,) * (not self._holds_characters), _BYTE)
        if self._holds_characters:
            return convert(text.encode_characters(self.array, rank), _BYTE, rank).copy()
        return convert(text.encode_text(self.array, rank), _BYTE, rank + 1).copy()

    def prepare(self, device: Device, memory: Any, shape: Shape) -> Any:
        rows = bytes_on_host(memory, shape, device)
        rows = rows[..., np.newaxis] if self._holds_characters else rows
        _require_shape(self.array.shape, rows.shape[:-1])
        dtype = self.array.dtype
        strings = text.as_bytes(rows) if dtype.kind == "S" else text.decode_rows(rows)
        fitted = strings.astype(dtype)
        if dtype.kind in "SU" and (cut := fitted != strings).any():
            culprit = describe(strings.flat[cut.argmax()].item())
            raise Mismatch(f"strings of type {dtype}, which is too short for {culprit}")
        return fitted


def bytes_on_host(memory: Any, shape: Shape, device: Device) -> HostArray:
    if isinstance(memory, np.ndarray):
        return memory
    return np.asarray(DeviceArray(memory, shape, _BYTE, device))


def _require_shape(actual: Shape, wanted: Shape) -> None:
    # The dimensions inside an empty one mean nothing, and a program need not keep them.
    end = actual.index(0) + 1 if 0 in actual else len(actual)
    if len(actual) != len(wanted) or actual[:end] != wanted[:end]:
        raise Mismatch(f"shape {actual}, but the program gives shape {wanted}")


class Output:
    """The arrays given as `out=`. None of them is written unless all of them fit."""

    def __init__(self, out: object, type_: Type | None, device: Device) -> None:
        if type_ is None or not all(leaf.rank for leaf in leaves(type_)):
            raise Mismatch(f"only arrays can be filled, and the result is {type_ or 'nothing'}")
        self._device = device
        self._targets = list(targets_in(out, type_))
        if any(overlap(a.array, b.array) for a, b in combinations(self._targets, 2)):
            raise Mismatch("its arrays overlap")

    def fill(self, parts: tuple[Any, ...]) -> None:
        pairs = zip(self._targets, parts, strict=True)
        try:
            sources = [target.prepare(self._device, *leaf) for target, leaf in pairs]
        except Mismatch as mismatch:
            raise Mismatch(f"it has {mismatch}") from None
        for target, source in zip(self._targets, sources, strict=True):
            target.store(source)


def targets_in(value: object, type_: Type, rank: int = 0) -> Iterator[Target]:
    """One for each leaf of `rank` levels of array around `type_`."""
    match type_:
        case Text() | Char():
            array = writable(value)
            if isinstance(array, np.ndarray) and array.dtype.kind in "SUTO":
                yield _Strings(_of_rank(array, rank), isinstance(type_, Char))
            elif isinstance(type_, Char):
                yield Target(_exact(array, "uint8", rank))
            else:
                yield (_Rows if rank else Target)(_exact(array, "uint8", rank + 1))
        case Scalar(dtype):
            yield Target(_exact(writable(value), dtype, rank))
        case Array(element):
            yield from targets_in(value, element, rank + 1)
        case Tuple(()) if isinstance(value, np.ndarray) and value.dtype.names == ():
            yield Target(_of_rank(np.zeros(value.shape, bool), rank))
        case Tuple(fields):
            parts = named_fields(value, type_) or (value if isinstance(value, tuple) else ())
            if len(parts) != len(fields) or not fields:
                wanted = f"a tuple of {len(fields)} arrays or a structured array"
                raise Mismatch(f"expected {wanted}, got {describe(value)}")
            for index, (part, field) in enumerate(zip(parts, fields, strict=True)):
                try:
                    yield from targets_in(part, field, rank)
                except Mismatch as mismatch:
                    raise at_field(mismatch, type_, index) from None


def _exact(array: DeviceArray | HostArray, dtype: str, rank: int) -> DeviceArray | HostArray:
    if array.dtype != dtype:
        raise Mismatch(f"it holds {array.dtype}, but the program writes {dtype}")
    return _of_rank(array, rank)


def _of_rank(array: _Array, rank: int) -> _Array:
    if array.ndim != rank:
        wanted = f"{rank} dimension{'s' * (rank != 1)}"
        raise Mismatch(f"it has shape {array.shape}, but the program writes {wanted}")
    return array


def writable(value: object) -> DeviceArray | HostArray:
    """Host memory always comes as a NumPy array."""
    if isinstance(value, DeviceArray):
        return value if value._memory.on_device else view(value._memory, value.shape, value.dtype)
    require_unmasked(value)
    array = np.asanyarray(value) if isinstance(value, _BUFFERS) else import_array(value)
    if array is None:
        raise Mismatch(f"expected an array that can be written, got {describe(value)}")
    if array.read_only if isinstance(array, Foreign) else not array.flags.writeable:
        raise Mismatch("the array is read-only")
    if not isinstance(array, Foreign):
        return array
    if (target := array.in_place()) is None:
        raise Mismatch("an array on a device must be contiguous and aligned")
    return target
