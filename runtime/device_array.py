"""Arrays that stay on a device between calls."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from math import prod
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from gpuopt.runtime import _native
from gpuopt.runtime.devices import Device, open_device
from gpuopt.runtime.failures import explain

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

HostArray: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Shape: TypeAlias = tuple[int, ...]

DLPACK_CPU, DLPACK_CUDA, DLPACK_OPENCL = 1, 2, 4
DLPACK_TYPE_CODES = {"i": 0, "u": 1, "f": 2, "b": 6}
"""By NumPy's `dtype.kind`. These are also the kinds of element that an array may have."""


class DeviceArray:
    """A contiguous, row-major array in a device's memory. No work on it is ever pending."""

    __slots__ = ("__weakref__", "_device", "_dtype", "_memory", "_shape")

    def __init__(
        self, memory: _native.Memory, shape: Shape, dtype: np.dtype[Any], device: Device
    ) -> None:
        self._memory = memory
        self._shape = shape
        self._dtype = dtype
        self._device = device

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def device(self) -> Device:
        return self._device

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return prod(self._shape)

    @property
    def nbytes(self) -> int:
        return self.size * self._dtype.itemsize

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("an array with no dimensions has no length")
        return self._shape[0]

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self._shape}, dtype={self._dtype}, device='{self._device}')"

    def numpy(self) -> HostArray:
        """A copy on the host."""
        memory = allocate(None, self.nbytes)
        copy_bytes(memory, self._memory, self._device)
        return view(memory, self._shape, self._dtype)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        if not self._memory.on_device:
            return np.array(view(self._memory, self._shape, self._dtype), dtype, copy=copy)
        if copy is False:
            raise ValueError(f"an array on {self._device} cannot reach NumPy without a copy")
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        if not self._memory.on_device:
            return DLPACK_CPU, 0
        return DLPACK_CUDA if self._device.kind == "cuda" else DLPACK_OPENCL, self._device.index

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """No work is pending, so the consumer's `stream` has nothing to wait for."""
        here = self.__dlpack_device__()
        there = dl_device or here
        to_host = there == (DLPACK_CPU, 0)
        if there != here and not to_host:
            raise BufferError(f"an array on {self._device} cannot move to device {dl_device}")
        if there != here and copy is False:
            raise BufferError(f"an array on {self._device} cannot reach the host uncopied")
        if there[0] == DLPACK_OPENCL:
            raise BufferError(f"no other library can use memory on {self._device}; call numpy()")
        memory = self._memory
        if is_copy := bool(copy) or there != here:
            memory = allocate(None if to_host else self._device, self.nbytes)
            copy_bytes(memory, self._memory, self._device)
        code, bits = DLPACK_TYPE_CODES[self._dtype.kind], 8 * self._dtype.itemsize
        is_versioned = max_version is not None and max_version[0] >= 1
        return _native.make_capsule(
            memory, memory.share(), there, code, bits, self._shape, is_versioned, is_copy
        )

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        if self.__dlpack_device__()[0] != DLPACK_CUDA:
            raise AttributeError(f"an array on {self._device} has no __cuda_array_interface__")
        return {
            "version": 3,
            "shape": self._shape,
            "typestr": self._dtype.str,
            "data": (self._memory.share(), False),
            "strides": None,
            "stream": None,
        }


def is_too_large(shape: Sequence[int], dtype: np.dtype[Any]) -> bool:
    """NumPy needs the strides of an array to fit, even if it has no elements."""
    return prod(filter(None, shape)) * dtype.itemsize > sys.maxsize


def allocate(device: Device | None, size: int, zeroed: bool = False) -> _native.Memory:
    """Pooled memory on a device, or on the host."""
    try:
        return _native.allocate(device.handle if device else None, size, zeroed)
    except _native.Failure as failure:
        raise explain(failure, [device or open_device("cpu")]) from None


def copy_bytes(
    to: _native.Memory | HostArray, source: _native.Memory | HostArray, device: Device
) -> None:
    """Each of the two is contiguous, and lies on the host or on `device`."""
    try:
        _native.copy(to, source)
    except _native.Failure as failure:
        raise explain(failure, [device]) from None


def view(memory: _native.Memory, shape: Shape, dtype: np.dtype[Any]) -> HostArray:
    """Host memory as an array, which keeps it alive."""
    return np.ndarray(shape, dtype, memory)  # type: ignore[arg-type, unused-ignore]
