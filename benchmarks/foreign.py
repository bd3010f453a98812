"""Prepares calls of compiled peers, so that converting their arguments is not timed."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np


def bind(function: Any, *arguments: Any, returns: Any = None) -> Callable[[], Any]:
    """An int becomes an int64_t, a float a float, an array a pointer, and a tuple of arrays an
    array of pointers."""
    converted = tuple(map(_convert, arguments))
    function.restype = returns

    def call(_keep_alive: Any = arguments) -> Any:
        return function(*converted)

    return call


def filling(function: Any, *arguments: Any) -> Callable[[], Any]:
    """The last argument receives the result."""
    call = bind(function, *arguments)

    def run() -> Any:
        call()
        return arguments[-1]

    return run


def _convert(value: Any) -> Any:
    match value:
        case int():
            return ctypes.c_int64(value)
        case float():
            return ctypes.c_float(value)
        case tuple():
            return (ctypes.c_void_p * len(value))(*map(_convert, value))
        case np.ndarray():
            return ctypes.c_void_p(value.ctypes.data)
        case _:
            return ctypes.c_void_p(value.__cuda_array_interface__["data"][0])
