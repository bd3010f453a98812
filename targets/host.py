"""Host code, as LLVM optimises it and as an object for this process or for a linker."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256

import llvmlite.binding as llvm
from xdsl.dialects import gpu
from xdsl.dialects.builtin import ModuleOp

from gpuopt.support.errors import CompileError
from gpuopt.targets.line_tables import LineTable
from gpuopt.targets.llvm_modules import optimized, parse
from gpuopt.targets.llvm_text import HOST, export
from gpuopt.targets.processors import Processor, machine_for, this_processor

_MOST_ADDRESSES_REDUCED = 96
"""The time of LLVM's loop strength reduction is about cubic in the addresses of a loop."""
_MOST_CHECKS_SUNK_PAST = 400
"""LLVM sinks a sum past the checks of its terms one block at a time, and then tries to vectorise
the scrambled result. That takes more than quadratic time."""


def host_code(module: ModuleOp, table: LineTable | None = None) -> llvm.ModuleRef:
    machine = machine_for(this_processor())
    return _optimized(parse(_host_text(module, table), machine), machine)


def host_object(module: ModuleOp, optimize: bool = True) -> bytes:
    """For this process, whose loader is told what each C function's symbol stands for."""
    if optimize:
        return _emit(host_code(module), machine_for(this_processor()))
    machine = machine_for(this_processor(), level=0)
    return bytes(machine.emit_object(parse(_host_text(module), machine)))


def linkable_object(
    module: ModuleOp, processor: Processor, entry: str, c_names: Mapping[str, str], optimize: bool
) -> tuple[str, bytes]:
    """The one symbol that it defines, for `entry`, and an object that calls C by the `c_names`.

    The symbol is a digest, so that it clashes only with that of the very same code.
    """
    llvm.initialize_native_target()
    llvm.initialize_native_asmparser()
    machine = machine_for(processor) if optimize else machine_for(processor, level=0)
    aliases = (f'module asm ".set {_word(a)}, {_word(name)}"\n' for a, name in c_names.items())
    text = "".join(aliases) + _host_text(module)
    symbol = f"gpuopt_entry_{sha256(repr((text, processor, optimize)).encode()).hexdigest()[:20]}"
    code = parse(text, machine)
    for defined in (*code.functions, *code.global_variables):
        if defined.name == entry:
            defined.name, defined.visibility = symbol, "hidden"
        elif not defined.is_declaration:
            defined.linkage = "internal"
    return symbol, _emit(_optimized(code, machine) if optimize else code, machine)


def _word(name: str) -> str:
    """A symbol in quotes, within a string of LLVM's."""
    if not re.fullmatch(r"[\w.$]+", name):
        raise CompileError(f"'{name}' cannot be linked as the name of a C function")
    return rf"\22{name}\22"


def _host_text(module: ModuleOp, table: LineTable | None = None) -> str:
    return export((op for op in module.ops if not isinstance(op, gpu.ModuleOp)), HOST, table)


def _optimized(code: llvm.ModuleRef, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    checks = max(function.count("@gpuopt_fault(") for function in str(code).split("\ndefine "))
    with _set({"instcombine-code-sinking": False} if checks > _MOST_CHECKS_SUNK_PAST else {}):
        return optimized(code, machine)


def _emit(code: llvm.ModuleRef, machine: llvm.TargetMachine) -> bytes:
    # LLVM would turn the selects on a loop's longest chain into branches, which data mispredicts.
    options = {"x86-cmov-converter": False}
    if _most_addresses(code) > _MOST_ADDRESSES_REDUCED:
        options["disable-lsr"] = True
    with _set(options):
        return bytes(machine.emit_object(code))


def _most_addresses(code: llvm.ModuleRef) -> int:
    """That one block computes. An empty line ends each."""
    return max(block.count(" = getelementptr ") for block in str(code).split("\n\n"))


@contextmanager
def _set(options: Mapping[str, bool]) -> Iterator[None]:
    """They are the whole process's, so they are put back for other users of llvmlite."""
    for name, value in options.items():
        llvm.set_option("", f"-{name}={value:d}")
    try:
        yield
    finally:
        for name, value in options.items():
            llvm.set_option("", f"-{name}={not value:d}")
