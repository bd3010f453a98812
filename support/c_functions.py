"""The C functions that this process has loaded."""

import ctypes
from functools import cache
from typing import Any


@cache
def _process() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def c_function(name: str) -> Any:
    """A ctypes function of its own, whose types the caller may set; or None."""
    try:
        return _process()[name] if name and "\0" not in name else None
    except AttributeError:
        return None


def missing(name: str) -> str:
    return f"there is no C function '{name}' in the loaded libraries"
