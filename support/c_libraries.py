"""Finding the shared library that a name stands for, and the one that has a function."""

import ctypes
import os
import re
from collections.abc import Sequence
from ctypes.util import find_library

from gpuopt.support.c_functions import address_of, c_function, load_library
from gpuopt.support.errors import CompileError
from gpuopt.support.paths import is_path
from gpuopt.support.source import Position

_IN_LINKER_SCRIPT = re.compile(rb"(?:GROUP|INPUT)\s*\(\s*([^\s()]+\.so[.0-9]*)")


def find(name: str, folder: str, position: Position) -> str:
    """What `dlopen` calls the library with this path, or with this name after a linker's `-l`."""
    file = name if os.sep in name or ".so" in name else f"lib{name}.so"
    paths = os.path.join(folder, file), file
    if path := next(filter(os.path.isfile, paths), None):
        library = _through_script(os.path.abspath(path))
    elif os.sep in name or not name or not is_path(name):
        raise CompileError(f"there is no library '{os.path.join(folder, name)}'", position)
    elif _can_load(file):
        library = file
    # Only a linker may know the plain name: libm.so is a script, or is not installed.
    elif not (library := find_library(name) or ""):
        where = f"in '{folder}', on LD_LIBRARY_PATH or among the system's"
        raise CompileError(f"there is no library '{name}' {where}", position)
    load_library(library, position)
    return library


def _can_load(library: str) -> bool:
    try:
        load_library(library)
    except CompileError:
        return False
    return True


def _through_script(path: str) -> str:
    if not os.access(path, os.R_OK):
        return path
    with open(path, "rb") as file:
        start = file.read(4096)
    found = None if start.startswith(b"\x7fELF") else _IN_LINKER_SCRIPT.search(start)
    return os.fsdecode(found[1]) if found else path


def provider(function: str, libraries: Sequence[str]) -> str | None:
    """The first library that defines the function, or else the first that depends on one such."""
    reaching = [library for library in libraries if c_function(function, library) is not None]
    defining = (library for library in reaching if _defines(library, function))
    return next(defining, next(iter(reaching), None))


def _defines(library: str, function: str) -> bool:
    facts = (ctypes.c_char_p * 4)()  # The first field of a Dl_info is the file.
    address = ctypes.c_void_p(address_of(c_function(function, library)))
    if not c_function("dladdr")(address, facts) or not (file := facts[0]):
        return False
    return ctypes.CDLL(os.fsdecode(file))._handle == ctypes.CDLL(library)._handle
