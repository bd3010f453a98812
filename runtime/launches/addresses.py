"""Where the caller's arrays lie, for a kernel that compares pointers into different ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuopt.runtime.aliasing import same_array
from gpuopt.runtime.device_array import DeviceArray

_FIRST_COPY = 1 << 58
"""No memory has so high an address."""
_ROOM = 1 << 44


class Seen(NamedTuple):
    """An array or a list, and what its values are converted to, if they are."""

    value: object
    conversion: object = None


def addresses_of(arrays: Sequence[Seen]) -> list[int]:
    """What is not a row of bytes at an address lies apart from all but itself."""
    return [
        _address(seen) or _FIRST_COPY + _ROOM * [_is_same(seen, x) for x in arrays].index(True)
        for seen in arrays
    ]


def _address(seen: Seen) -> int | None:
    array = seen.value
    if seen.conversion is not None:
        return None
    if isinstance(array, DeviceArray):
        # OpenCL has only handles.
        return None if array.device.kind == "opencl" else array._memory.share()
    return array.ctypes.data if isinstance(array, np.ndarray) and array.flags.c_contiguous else None


def _is_same(x: Seen, y: Seen) -> bool:
    a, b = x.value, y.value
    if x.conversion != y.conversion:
        return False
    if isinstance(a, DeviceArray) and isinstance(b, DeviceArray):
        return a._memory is b._memory
    return same_array(a, b) if isinstance(a, np.ndarray) and isinstance(b, np.ndarray) else a is b
