"""Takes arrays from other libraries, through DLPack and the CUDA array interface.

Contiguous device memory is used where it lies. Strided or misaligned device memory is brought to
the host, where NumPy can rearrange it.
"""

from __future__ import annotations

from math import prod
from typing import Any, NamedTuple

import numpy as np

from gpuopt.runtime import _native, cuda
from gpuopt.runtime.conversion import Mismatch
from gpuopt.runtime.device_array import (
    DLPACK_CPU,
    DLPACK_CUDA,
    DLPACK_TYPE_CODES,
    DeviceArray,
    HostArray,
    Shape,
)
from gpuopt.runtime.devices import Device, open_device

_DLPACK_PINNED, _DLPACK_MANAGED = 3, 13
_KINDS = {code: kind for kind, code in DLPACK_TYPE_CODES.items()}
_OUR_STREAM = 1
"""CUDA's legacy default stream, as both protocols number it."""


class Foreign(NamedTuple):
    """Another library's array on a device."""

    owner: object
    device: Device
    address: int
    dtype: np.dtype[Any]
    shape: Shape
    strides: Shape | None
    """In bytes; None if it is row-major."""
    read_only: bool

    def in_place(self) -> DeviceArray | None:
        """The same memory as one of our arrays, if it is laid out as they are."""
        size = self.dtype.itemsize
        for extent, stride in zip(self.shape[::-1], (self.strides or ())[::-1], strict=False):
            if extent > 1 and stride != size and all(self.shape):
                return None
            size *= extent
        if self.address % self.dtype.itemsize or not self.dtype.isnative:
            return None
        return self._borrow(0, self.shape, self.dtype)

    def gather(self) -> HostArray:
        """A copy on the host, made from all the bytes between the first element and the last."""
        if self.strides is None or not all(self.shape):
            return self._borrow(0, self.shape, self.dtype).numpy()
        reaches = [(n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True)]
        start = sum(reach for reach in reaches if reach < 0)
        length = sum(map(abs, reaches)) + self.dtype.itemsize
        span = self._borrow(start, (length,), np.dtype(np.uint8)).numpy()
        return np.ndarray(self.shape, self.dtype, span, -start, self.strides)

    def _borrow(self, offset: int, shape: Shape, dtype: np.dtype[Any]) -> DeviceArray:
        size = prod(shape) * dtype.itemsize
        memory = _native.borrow(self.device.handle, self.address + offset, size, self.owner)
        return DeviceArray(memory, shape, dtype, self.device)


def import_array(value: Any) -> HostArray | Foreign | None:
    """`value`'s own memory, ready for our queue to use; None if it speaks neither protocol."""
    try:
        if hasattr(value, "__dlpack_device__"):
            return _from_dlpack(value)
        interface = getattr(value, "__cuda_array_interface__", None)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise Mismatch(f"this {type(value).__name__} cannot be shared: {error}") from None
    return _from_interface(value, interface) if interface else None


def _from_dlpack(value: Any) -> HostArray | Foreign:
    device_type, index = value.__dlpack_device__()
    if device_type in (DLPACK_CPU, _DLPACK_PINNED):
        return np.from_dlpack(value)
    if device_type not in (DLPACK_CUDA, _DLPACK_MANAGED):
        raise BufferError(f"it lies on a device of DLPack type {int(device_type)}")

    device = open_device(f"cuda:{index}")
    try:
        capsule = value.__dlpack__(stream=_OUR_STREAM, max_version=(1, 0))
    except TypeError:
        # Producers from before DLPack 1.0 do not know that keyword.
        capsule = value.__dlpack__(stream=_OUR_STREAM)
    address, code, bits, shape, strides, read_only = _native.read_capsule(capsule)
    if code not in _KINDS or bits % 8:
        raise BufferError(f"NumPy has no type for its elements (DLPack code {code}, {bits} bits)")
    dtype = np.dtype(f"{_KINDS[code]}{bits // 8}")
    if strides:
        # CuPy divides a negative stride as if it were unsigned; wrapping to 64 bits undoes that.
        strides = tuple((stride * dtype.itemsize + 2**63) % 2**64 - 2**63 for stride in strides)
    return Foreign(capsule, device, address, dtype, shape, strides or None, read_only)


def _from_interface(value: object, interface: dict[str, Any]) -> Foreign:
    dtype = np.dtype(interface["typestr"])
    if dtype.kind not in DLPACK_TYPE_CODES:
        raise Mismatch(f"expected numbers, got an array of {dtype}")
    if interface.get("mask") is not None:
        raise Mismatch("the array has a mask; fill in the missing elements first")
    address, read_only = interface["data"]
    device = open_device(f"cuda:{cuda.device_holding(address) if address else 0}")
    if interface.get("stream") not in (None, _OUR_STREAM):
        cuda.wait_for_stream(interface["stream"])
    shape, strides = tuple(interface["shape"]), tuple(interface.get("strides") or ()) or None
    return Foreign(value, device, address, dtype, shape, strides, read_only)
