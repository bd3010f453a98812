"""Characters and text, to and from the bytes that programs see.

Text is UTF-8, and a byte that is not becomes a lone surrogate, as in Python's file names. In an
array of text, each row is padded with NUL bytes to one width.
"""

from typing import Any

import numpy as np

from gpuopt.runtime.conversion import Mismatch, describe
from gpuopt.runtime.device_array import HostArray

_ASCII_END = 128


def encode(text: object) -> bytes:
    if isinstance(text, bytes | bytearray):
        return bytes(text)
    if not isinstance(text, str):
        raise Mismatch(f"expected text, got {describe(text)}")
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError as error:
        raise Mismatch(f"UTF-8 has no character {text[error.start]!a}") from None


def decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def encode_text(value: Any, rank: int) -> Any:
    """Text that lies `rank` levels of array deep, as rows of bytes. Numbers stay as they are."""
    if isinstance(value, str | bytes | bytearray) and not rank:
        return np.frombuffer(encode(value), np.uint8)
    if (strings := _strings(value, rank)) is None:
        return value
    if strings.dtype.kind == "U":
        codes = _units(strings.astype(strings.dtype.newbyteorder("="), copy=False), np.uint32)
        if codes.max(initial=0) < _ASCII_END:
            return _trimmed(codes.astype(np.uint8))
    if strings.dtype.kind != "S":
        encoded = list(map(encode, strings.ravel().tolist()))
        strings = np.array(encoded, bytes).reshape(strings.shape)
    return _trimmed(_units(strings, np.uint8))


def encode_characters(value: Any, rank: int) -> Any:
    """Characters that lie `rank` levels of array deep, as bytes. Numbers stay as they are."""
    if isinstance(value, str | bytes | bytearray) and not isinstance(value, np.generic):
        data = encode(value)
        if rank:
            return np.frombuffer(data, np.uint8)
        if len(data) != 1:
            raise Mismatch(f"expected a character of one byte, got {describe(value)}")
        return data[0]
    if (strings := _strings(value, rank)) is None:
        return value
    rows = encode_text(strings, rank)
    if rows.shape[-1] > 1:
        culprit = strings.flat[rows[..., 1:].any(axis=-1).argmax()]
        raise Mismatch(f"expected a character of one byte, got {decode(encode(culprit))!r}")
    # NumPy shows a NUL character as an empty string.
    return rows[..., 0] if rows.shape[-1] else np.zeros(strings.shape, np.uint8)


def decode_rows(rows: HostArray) -> HostArray:
    """An array of Unicode strings, with one dimension less."""
    shape, width = rows.shape[:-1], rows.shape[-1]
    if not rows.size:
        return np.zeros(shape, "U1")
    if rows.max() < _ASCII_END:
        return rows.astype(np.uint32, order="C").view(f"U{width}").reshape(shape)
    return np.array(list(map(decode, as_bytes(rows).ravel().tolist())), str).reshape(shape)


def as_bytes(rows: HostArray) -> HostArray:
    """An array of byte strings, with one dimension less."""
    if not rows.size:
        return np.zeros(rows.shape[:-1], "S1")
    return np.ascontiguousarray(rows).view(f"S{rows.shape[-1]}").reshape(rows.shape[:-1])


def _strings(value: Any, rank: int) -> HostArray | None:
    """`value` as an array of `rank` dimensions, if it holds strings."""
    if isinstance(value, str | bytes | list | tuple) and not isinstance(value, np.generic):
        try:
            value = np.array(value, object)
        except ValueError:
            return None
    if not isinstance(value, np.ndarray | np.generic):
        return None
    array = np.asarray(value)
    if array.dtype.kind == "O":
        is_empty = not array.size and array.ndim == rank
        if not is_empty and not any(isinstance(item, str | bytes) for item in array.flat):
            return None
    elif array.dtype.kind not in "SUT":
        return None
    if array.ndim != rank:
        wanted = f"strings in {rank} dimension{'s' * (rank > 1)}" if rank else "a single string"
        raise Mismatch(f"expected {wanted}, got {describe(array if array.ndim else array.item())}")
    return array


def _units(strings: HostArray, unit: type[np.generic]) -> HostArray:
    """The code units of fixed-width strings, along a new last axis."""
    width = strings.itemsize // np.dtype(unit).itemsize
    if not width:
        return np.zeros((*strings.shape, 0), unit)
    return np.ascontiguousarray(strings).view(unit).reshape(*strings.shape, width)


def _trimmed(rows: HostArray) -> HostArray:
    """Without the padding that every row has."""
    used = np.flatnonzero(rows.any(axis=tuple(range(rows.ndim - 1))))
    return rows[..., : used[-1] + 1 if used.size else 0]
