"""Whether two arrays, on the host or on a device, lie in the same memory."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from gpuopt.runtime import _native
from gpuopt.runtime.device_array import DeviceArray, HostArray

AnyArray: TypeAlias = DeviceArray | HostArray


def overlap(a: AnyArray, b: AnyArray) -> bool:
    """Whether some byte belongs to an element of each."""
    if type(a) is np.ndarray and type(b) is np.ndarray:
        # An array with no base has memory of its own.
        return (a is b or a.base is not None or b.base is not None) and np.shares_memory(a, b)
    if isinstance(a, DeviceArray) and isinstance(b, DeviceArray):
        return _native.overlap(a._memory, b._memory)
    a, b = _plain(a), _plain(b)
    return isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and np.shares_memory(a, b)


def same_array(a: AnyArray, b: AnyArray) -> bool:
    """Whether each element of one is that same element of the other."""
    return a is b or (a.dtype == b.dtype and a.shape == b.shape and _place(a) == _place(b))


def _plain(array: AnyArray) -> AnyArray:
    """Host memory always comes as a NumPy array."""
    is_wrapped = isinstance(array, DeviceArray) and not array._memory.on_device
    return np.asarray(array) if is_wrapped else array


def _place(array: AnyArray) -> object:
    if isinstance(array := _plain(array), DeviceArray):
        return array.device, array._memory.share()
    steps = [
        stride for stride, extent in zip(array.strides, array.shape, strict=True) if extent > 1
    ]
    return array.ctypes.data, steps
