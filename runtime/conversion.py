"""Gives numbers and host arrays the type that a parameter asks for, where that keeps their values.

A float may round to a narrower float, but may not overflow it, and never becomes an integer. An
integer has to be exact in its new type. False and True are the integers 0 and 1, in both
directions.
"""

from __future__ import annotations

import math
import reprlib
import struct
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from gpuopt.runtime.device_array import HostArray

_MOST_DIMENSIONS = 64
"""NumPy's limit."""


class Mismatch(Exception):
    """A value does not fit. Whoever knows its name turns this into an InputError."""


def describe(value: object) -> str:
    if isinstance(value, int) and value.bit_length() > 128:
        return f"an integer of {value.bit_length()} bits"
    if isinstance(value, tuple | list):
        return f"a {type(value).__name__} of length {len(value)}"
    if value is None or isinstance(value, int | float | complex | str | bytes):
        return reprlib.repr(value)
    if isinstance(shape := getattr(value, "shape", None), tuple) and shape:
        return f"an array of shape {tuple(shape)}"
    return f"a value of type {type(value).__name__}"


@cache
def number_packer(dtype: np.dtype[Any]) -> Callable[[object], bytes]:
    """A function from a Python number to its bytes in `dtype`."""
    # `struct` checks a float's range in its standard modes only, and there "l" has 32 bits.
    code = dtype.char.replace("l", "q").replace("L", "Q")
    layout, is_float, is_bool = struct.Struct("=" + code), dtype.kind == "f", dtype.kind == "b"

    def pack(number: object) -> bytes:
        if isinstance(number, float):
            if not is_float:
                raise Mismatch(f"expected {dtype}, got the float {number}")
        elif not isinstance(number, int):
            raise Mismatch(f"expected {dtype}, got {describe(number)}")
        elif is_bool and number not in (0, 1):
            raise Mismatch(f"expected bool, got {describe(number)}")
        try:
            packed = layout.pack(number)
        except (struct.error, OverflowError):
            raise Mismatch(f"{describe(number)} is out of range for {dtype}") from None
        if is_float and isinstance(number, int) and layout.unpack(packed)[0] != number:
            raise Mismatch(f"{describe(number)} is not exact in {dtype}; pass a float to round it")
        return packed

    return pack


def require_unmasked(value: object) -> None:
    # There are no masked arrays until somebody has imported their module, which is slow to load.
    if "numpy.ma" in sys.modules and _is_masked(value, _MOST_DIMENSIONS):
        raise Mismatch("the array has masked elements; fill them in first")


def _is_masked(value: object, depth: int) -> bool:
    if isinstance(value, np.ma.MaskedArray):
        # The mask of a structured array is structured too, with a byte for each scalar.
        return bool(np.ascontiguousarray(np.ma.getmask(value)).view(np.uint8).any())
    if not (depth and isinstance(value, list | tuple) and value) or np.isscalar(value[0]):
        return False
    return any(_is_masked(row, depth - 1) for row in value)


def to_numpy(value: object) -> HostArray:
    """`value` as an array of whatever type NumPy finds for it, with no copy if it is one."""
    require_unmasked(value)
    try:
        return _from_range(value) if isinstance(value, range) else np.asarray(value)
    except (ValueError, TypeError, OverflowError, RuntimeError) as error:
        if "inhomogeneous" in str(error):
            raise Mismatch("the lists are ragged: their lengths or depths differ") from None
        raise Mismatch(f"cannot make an array of {describe(value)}: {error}") from None


def _from_range(numbers: range) -> HostArray:
    if max(map(abs, (numbers.start, numbers.stop, numbers.step))) >= 2**62:
        return np.array(numbers)
    return numbers.start + numbers.step * np.arange(len(numbers))


def convert(value: object, dtype: np.dtype[Any], rank: int) -> HostArray:
    """`value` as a contiguous, aligned array of `dtype`, with no copy if it is one already."""
    array = to_numpy(value)
    is_sequence = isinstance(value, list | tuple | range)
    if is_sequence and not array.size:
        # Empty lists cannot show the dimensions inside them.
        array = array.reshape(array.shape + (0,) * (rank - array.ndim))
    if array.ndim != rank:
        wanted = f"an array of {rank} dimension{'s' * (rank > 1)}" if rank else f"a single {dtype}"
        raise Mismatch(f"expected {wanted}, got {describe(array if array.ndim else value)}")
    if not array.size:
        return np.empty(array.shape, dtype)
    if array.dtype.kind == "O" or (is_sequence and _may_hide_integers(array, dtype)):
        return _convert_each(np.array(value, dtype=object), dtype)
    return _convert_all(array, dtype)


def _may_hide_integers(array: HostArray, dtype: np.dtype[Any]) -> bool:
    """NumPy makes floats of a list that mixes kinds of number. Could that matter for `dtype`?"""
    if array.dtype.kind != "f":
        return False
    if dtype.kind != "f":
        return True
    magnitudes = np.abs(array)
    first_gap = np.float64(2.0 ** (np.finfo(dtype).nmant + 1))
    return bool(((magnitudes >= first_gap) & (magnitudes < math.inf)).any())


def _convert_each(objects: HostArray, dtype: np.dtype[Any]) -> HostArray:
    pack = number_packer(dtype)
    numbers = (x.item() if getattr(x, "shape", None) == () else x for x in objects.ravel())
    return np.frombuffer(bytearray().join(map(pack, numbers)), dtype).reshape(objects.shape)


def _convert_all(array: HostArray, dtype: np.dtype[Any]) -> HostArray:
    source = array.dtype
    if source.kind not in "biuf" or (source.kind == "f" and dtype.kind != "f"):
        got = "text" if source.kind in "SUT" else "records" if source.names else source.name
        raise Mismatch(f"expected {dtype}, got {got}")
    with np.errstate(all="ignore"):
        result: HostArray = array.astype(dtype, order="C", copy=not array.flags.aligned)
        lost = _find_lost(array, result)
    if lost is not None:
        if source.kind != "f":
            number_packer(dtype)(int(lost))  # Raises, and says why.
        raise Mismatch(f"{lost} is out of range for {dtype}")
    return result


def _find_lost(array: HostArray, result: HostArray) -> Any:
    """An element of `array` that `result` does not keep, or None."""
    source, target = array.dtype, result.dtype
    if source.kind == "b" or (source.kind == target.kind and source.itemsize <= target.itemsize):
        return None
    if source.kind == "f":
        lost = np.isinf(result)
        if lost.any():
            lost &= np.isfinite(array)
    else:
        low, high = _exact_range(target)
        beyond = [x for x in (int(array.min()), int(array.max())) if not low <= x <= high]
        if not beyond or target.kind != "f":
            return next(iter(beyond), None)
        # Casting back proves nothing for a float that has rounded out of the integer's range.
        escaped = np.isinf(result) | (result >= np.float64(np.iinfo(source).max + 1))
        lost = escaped | (result.astype(source) != array)
    return array.flat[lost.argmax()] if lost.any() else None


def _exact_range(dtype: np.dtype[Any]) -> tuple[int, int]:
    """The integers that `dtype` holds without a gap."""
    if dtype.kind == "b":
        return 0, 1
    if dtype.kind == "f":
        limit = 2 ** (np.finfo(dtype).nmant + 1)
        return -limit, limit
    return np.iinfo(dtype).min, np.iinfo(dtype).max
