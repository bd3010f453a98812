"""Links object code into the process with LLVM's ORC, against the C core and C libraries."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import count
from typing import Any

import llvmlite.binding as llvm

from gpuopt.runtime import _native
from gpuopt.support.c_functions import address_of, require_c_function
from gpuopt.support.errors import CompileError
from gpuopt.support.executable import CFunction
from gpuopt.support.forks import Work, await_before_fork, require_whole_process
from gpuopt.support.room import has_room

_LIBRARIES_PER_LINKER = 16
"""A linker keeps some 10 KB of each that it has unloaded, until it goes itself."""
_ROOM_TO_LINK = 8 << 20

_serial_numbers = count()

await_before_fork(Work.LLVM, llvm.ffi.lib._lock._lock)


@lru_cache(1)
def _linker(generation: int) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # JITLink keeps an object's sections together, as their 32-bit references to each other need.
    return llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)


def load(
    object_code: bytes, symbol: str, c_functions: Iterable[CFunction] = ()
) -> tuple[int, object]:
    """The address of `symbol`, and an object that keeps the code loaded for as long as it lives."""
    require_whole_process()
    if not has_room(_ROOM_TO_LINK + 4 * len(object_code)):
        raise CompileError("cannot load the compiled program: out of memory")
    builder = llvm.JITLibraryBuilder().add_object_img(object_code).add_current_process()
    for name, address in _native.symbols().items():
        builder.import_symbol(name, address)
    for alias, name, source in c_functions:
        builder.import_symbol(alias, address_of(require_c_function(name, source)))
    linker = _linker((number := next(_serial_numbers)) // _LIBRARIES_PER_LINKER)
    try:
        library = builder.export_symbol(symbol).link(linker, f"gpuopt{number}")
    except RuntimeError as error:
        raise CompileError(f"cannot load the compiled program: {error}") from None
    return library[symbol], (library, linker)
