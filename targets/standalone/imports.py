"""C functions that a program takes from a library that it names.

A linker would bind such a call to the first function of that name in the whole process. So it goes
to a stub, which jumps to an address that `dlsym` has found in that very library.
"""

from collections.abc import Iterable
from hashlib import sha256

import llvmlite.binding as llvm

from gpuopt.support.executable import CFunction
from gpuopt.targets.processors import PORTABLE, find_processors, machine_for

_STUB = """
@{0}_address = hidden global ptr null
define hidden void @{0}(...) nounwind "thunk" {{
  %function = load ptr, ptr @{0}_address
  musttail call void (...) %function(...)
  ret void
}}
"""
"""Such a call passes on every argument and result, whatever their types."""


def linked_name(function: CFunction) -> str:
    """Of the stub, or of the function itself if it is the process's."""
    if function.library is None:
        return function.name
    return f"gpuopt_import_{sha256(repr(function[1:]).encode()).hexdigest()[:20]}"


def imports_among(functions: Iterable[CFunction]) -> dict[str, CFunction]:
    """By the names of their stubs."""
    return {linked_name(f): f for f in functions if f.library is not None}


def stubs_object(names: Iterable[str]) -> bytes:
    machine = machine_for(find_processors(PORTABLE)[-1])
    return bytes(machine.emit_object(llvm.parse_assembly("".join(map(_STUB.format, names)))))
