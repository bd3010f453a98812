"""C's functions, in this process or in a shared library."""

import ctypes
import os
from functools import cache
from typing import Any

from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

_versions: dict[str, tuple[int, int]] = {}
"""Of the libraries that were loaded by path."""


@cache
def _load(library: str | None) -> ctypes.CDLL:
    return ctypes.CDLL(library)


def load_library(library: str, position: Position | None = None) -> ctypes.CDLL:
    """One that `dlopen` finds under this name or path. Its symbols stay apart from others'."""
    try:
        if not library:
            raise OSError("it has no name")
        loaded = _load(library)
    except (OSError, ValueError) as error:
        reason = str(error).removeprefix(f"{library}: ")
        raise CompileError(f"cannot load the library '{library}': {reason}", position) from None
    if os.sep in library and os.path.exists(library):
        status = os.stat(library)
        version = status.st_ino, status.st_mtime_ns
        if _versions.setdefault(library, version) != version:
            message = f"the library '{library}' has changed since it was loaded; restart Python"
            raise CompileError(message, position)
    return loaded


def c_function(name: str, library: str | None = None) -> Any:
    """A ctypes function of its own, whose types the caller may set; or None."""
    try:
        return _load(library)[name] if name and "\0" not in name else None
    except (AttributeError, UnicodeError):
        return None


def require_c_function(name: str, library: str | None, position: Position | None = None) -> Any:
    if library is not None:
        load_library(library, position)
    if (found := c_function(name, library)) is None:
        where = "the loaded libraries" if library is None else f"the library '{library}'"
        raise CompileError(f"there is no C function '{name}' in {where}", position)
    return found


def address_of(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0
