"""Links object code into the process with LLVM's ORC, against the C core and C libraries."""

from collections.abc import Iterable
from functools import cache
from itertools import count
from typing import Any

import llvmlite.binding as llvm

from gpuopt.runtime import _native
from gpuopt.support.c_functions import address_of, require_c_function
from gpuopt.support.errors import CompileError
from gpuopt.support.executable import CFunction

_serial_numbers = count()


@cache
def _linker() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    # JITLink keeps an object's sections together, as their 32-bit references to each other need.
    return llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)


def load(
    object_code: bytes, symbol: str, c_functions: Iterable[CFunction] = ()
) -> tuple[int, object]:
    """The address of `symbol`, and an object that keeps the code loaded for as long as it lives."""
    builder = llvm.JITLibraryBuilder().add_object_img(object_code).add_current_process()
    for name, address in _native.symbols().items():
        builder.import_symbol(name, address)
    for alias, name, source in c_functions:
        builder.import_symbol(alias, address_of(require_c_function(name, source)))
    try:
        library = builder.export_symbol(symbol).link(_linker(), f"gpuopt{next(_serial_numbers)}")
    except RuntimeError as error:
        raise CompileError(f"cannot load the compiled program: {error}") from None
    return library[symbol], library
