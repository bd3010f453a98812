"""Takes arrays from other libraries, through DLPack and the CUDA array interface.

Host memory, and contiguous device memory, is used where it lies. Strided or misaligned device
memory is brought to the host, where NumPy can rearrange it.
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
_DTYPES = {
    (DLPACK_TYPE_CODES[dtype.kind], 8 * dtype.itemsize): dtype
    for dtype in map(np.dtype, "?bhilBHILefd")
}
_LEGACY_STREAM, _THREAD_STREAM = 1, 2
"""The default streams, as both protocols number them. Ours is the first, and waits for both."""


class Foreign(NamedTuple):
    """Another library's array."""

    owner: object
    device: Device
    address: int
    dtype: np.dtype[Any]
    shape: Shape
    strides: Shape
    """In bytes. It may have none if it is row-major."""
    read_only: bool

    def in_place(self) -> DeviceArray | None:
        """The same memory as one of our arrays, if it is laid out as they are."""
        size = self.dtype.itemsize
        for extent, stride in zip(self.shape[::-1], self.strides[::-1], strict=False):
            if extent > 1 and stride != size and all(self.shape):
                return None
            size *= extent
        if self.address % self.dtype.itemsize or not self.dtype.isnative:
            return None
        return self._borrow(0, self.shape, self.dtype)

    def on_host(self) -> HostArray:
        """A view of all the bytes between the first element and the last, or of a copy of them."""
        if not (self.strides and all(self.shape)):
            return np.asarray(self._borrow(0, self.shape, self.dtype))
        reaches = [(n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True)]
        start = sum(reach for reach in reaches if reach < 0)
        length = sum(map(abs, reaches)) + self.dtype.itemsize
        span = np.asarray(self._borrow(start, (length,), np.dtype(np.uint8)))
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
        return _from_interface(value, interface) if interface else None
    except KeyError as error:
        raise Mismatch(f"the interface of this {type(value).__name__} lacks {error}") from None
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise Mismatch(f"this {type(value).__name__} cannot be shared: {error}") from None


def _from_dlpack(value: Any) -> HostArray | Foreign:
    device_type, index = value.__dlpack_device__()
    if device_type in (DLPACK_CUDA, _DLPACK_MANAGED):
        return _take_tensor(value, open_device(f"cuda:{index}"), stream=_LEGACY_STREAM)
    if device_type not in (DLPACK_CPU, _DLPACK_PINNED):
        raise BufferError(f"it lies on a device of DLPack type {int(device_type)}")
    # NumPy's own importer would let nothing from before DLPack 1.0 be written.
    tensor = _take_tensor(value, open_device("cpu"))
    array = tensor.on_host()
    array.flags.writeable = not tensor.read_only
    return array


def _take_tensor(value: Any, device: Device, **options: int) -> Foreign:
    try:
        capsule = value.__dlpack__(max_version=(1, 0), **options)
    except TypeError:
        # Producers from before DLPack 1.0 do not know that keyword.
        capsule = value.__dlpack__(**options)
    owner, address, code, bits, shape, strides, read_only = _native.take_capsule(capsule)
    if (dtype := _DTYPES.get((code, bits))) is None:
        raise BufferError(f"no program takes its elements (DLPack code {code}, {bits} bits)")
    # CuPy divides a negative stride as if it were unsigned; wrapping to 64 bits undoes that.
    strides = tuple((stride * dtype.itemsize + 2**63) % 2**64 - 2**63 for stride in strides)
    return Foreign(owner, device, address, dtype, shape, strides, read_only)


def _from_interface(value: object, interface: dict[str, Any]) -> Foreign:
    dtype, shape = np.dtype(interface["typestr"]), tuple(interface["shape"])
    if dtype.kind not in DLPACK_TYPE_CODES:
        raise Mismatch(f"expected numbers, got an array of {dtype}")
    if interface.get("mask") is not None:
        raise Mismatch("the array has a mask; fill in the missing elements first")
    address, read_only = interface["data"]
    device = open_device("cuda")
    if all(shape):  # Before version 2, an empty array could have any address.
        device = open_device(f"cuda:{cuda.device_holding(address)}")
    if (stream := interface.get("stream")) and stream not in (_LEGACY_STREAM, _THREAD_STREAM):
        cuda.wait_for_stream(stream)
    strides = tuple(interface.get("strides") or ())
    return Foreign(value, device, address, dtype, shape, strides, read_only)
