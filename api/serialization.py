"""Compiled programs as JSON. Unlike a pickle, it can name only the record types listed here."""

import json
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any

from gpuopt.request import Compiled
from gpuopt.support.choices import Setting
from gpuopt.support.executable import CFunction, Executable, Kernel, Site
from gpuopt.support.launches import Local, Packed, Pointer, Range, Row, Struct
from gpuopt.support.remarks import Remark
from gpuopt.support.signature import Array, Char, Parameter, Record, Scalar, Signature, Text, Tuple
from gpuopt.support.source import Position

_RECORDS = (
    Compiled,
    Executable,
    CFunction,
    Kernel,
    Site,
    Remark,
    Setting,
    Position,
    Signature,
    Parameter,
    Scalar,
    Array,
    Tuple,
    Char,
    Text,
    Record,
    *(Row, Struct, Pointer, Local, Packed, Range),
)

_CONSTRUCTORS: dict[str, Callable[..., object]] = {
    "bytes": a2b_base64,
    "tuple": lambda *items: items,
    **{record.__name__: record for record in _RECORDS},
}


def dumps(value: object) -> bytes:
    return json.dumps(_encode(value), separators=(",", ":")).encode()


def loads(data: bytes) -> Any:
    return json.loads(data, object_hook=_decode)


def _encode(value: object) -> object:
    """Whatever is not a JSON scalar becomes `{constructor: [arguments]}`."""
    parts: tuple[object, ...]
    if isinstance(value, bytes):
        parts = (b2a_base64(value, newline=False).decode(),)
    elif isinstance(value, tuple):
        parts = value
    elif is_dataclass(value):
        parts = tuple(getattr(value, field.name) for field in fields(value))
    else:
        return value
    if type(value).__name__ not in _CONSTRUCTORS:
        raise TypeError(f"{type(value).__name__} is not among the records that can be cached")
    return {type(value).__name__: [_encode(part) for part in parts]}


def _decode(call: dict[str, list[object]]) -> object:
    [(constructor, arguments)] = call.items()
    return _CONSTRUCTORS[constructor](*arguments)
