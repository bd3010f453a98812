"""LLVM itself: optimising a module for the host or an NVIDIA GPU, and emitting its code."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from pathlib import Path

import llvmlite.binding as llvm
from xdsl.dialects import gpu
from xdsl.dialects.builtin import ModuleOp

from gpuopt.dialects.kernels import arch_of
from gpuopt.support.errors import CompileError
from gpuopt.support.room import require_room
from gpuopt.targets.kernels import kernels_for
from gpuopt.targets.line_tables import LineTable
from gpuopt.targets.llvm_text import HOST, NVPTX, export
from gpuopt.targets.processors import Processor, machine_for, this_processor
from gpuopt.targets.ptx_text import spell_out_truncations

_NVPTX = "nvptx64-nvidia-cuda"
_ARCHS = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121}
"""Those that both this LLVM and CUDA 13 know. A later GPU runs the PTX of an earlier one."""
OLDEST_ARCH = min(_ARCHS)
_MOST_ADDRESSES_REDUCED = 96
"""The time of LLVM's loop strength reduction is about cubic in the addresses of a loop."""
_LEAST_ROOM, _ROOM_PER_CHARACTER = 64 << 20, 200
"""What LLVM may need for a module. It aborts the process if it runs out."""


def arch_number(arch: str) -> int:
    """90 for "sm_90"."""
    number = re.fullmatch(r"sm_([0-9]{2,4})[af]?", arch)
    if number is None or int(number[1]) < OLDEST_ARCH:
        raise CompileError(
            f"'{arch}' is not a supported architecture: sm_{OLDEST_ARCH} or later is"
        )
    return int(number[1])


@cache
def _gpu_machine(arch: str) -> llvm.TargetMachine:
    known = max(known for known in _ARCHS if known <= arch_number(arch))
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    features = "+ptx80" if known <= 90 and known != 88 else "+ptx90"
    return llvm.Target.from_triple(_NVPTX).create_target_machine(f"sm_{known}", features, opt=3)


def host_code(module: ModuleOp, table: LineTable | None = None) -> llvm.ModuleRef:
    machine = machine_for(this_processor())
    return _optimized(_parse(_host_text(module, table), machine), machine)


def host_object(module: ModuleOp, optimize: bool = True) -> bytes:
    """For this process, whose loader is told what each C function's symbol stands for."""
    if optimize:
        return _emit(host_code(module), machine_for(this_processor()))
    machine = machine_for(this_processor(), level=0)
    return bytes(machine.emit_object(_parse(_host_text(module), machine)))


def linkable_object(
    module: ModuleOp, processor: Processor, entry: str, c_names: Mapping[str, str]
) -> tuple[str, bytes]:
    """The one symbol that it defines, for `entry`, and an object that calls C by the `c_names`.

    The symbol is a digest, so that it clashes only with that of the very same code.
    """
    llvm.initialize_native_target()
    llvm.initialize_native_asmparser()
    machine = machine_for(processor)
    aliases = (f'module asm ".set {_word(a)}, {_word(name)}"\n' for a, name in c_names.items())
    text = "".join(aliases) + _host_text(module)
    symbol = f"gpuopt_entry_{sha256(repr((text, processor)).encode()).hexdigest()[:20]}"
    code = _parse(text, machine)
    for defined in (*code.functions, *code.global_variables):
        if defined.name == entry:
            defined.name, defined.visibility = symbol, "hidden"
        elif not defined.is_declaration:
            defined.linkage = "internal"
    return symbol, _emit(_optimized(code, machine), machine)


def _word(name: str) -> str:
    """A symbol in quotes, within a string of LLVM's."""
    if not re.fullmatch(r"[\w.$]+", name):
        raise CompileError(f"'{name}' cannot be linked as the name of a C function")
    return rf"\22{name}\22"


def _host_text(module: ModuleOp, table: LineTable | None = None) -> str:
    return export((op for op in module.ops if not isinstance(op, gpu.ModuleOp)), HOST, table)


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


def ptx(module: ModuleOp, arch: str = "sm_90", table: LineTable | None = None) -> str:
    """The kernels, for the architecture that they were lowered for, or else for `arch`."""
    kernels = kernels_for(module, "sm_")
    machine = _gpu_machine(arch_of(kernels) if kernels else arch)
    code = _parse(export(kernels.body.ops if kernels else (), NVPTX, table), machine)
    if any(function.name.startswith("__nv_") for function in code.functions):
        _link_libdevice(code)
    return spell_out_truncations(machine.emit_assembly(_optimized(code, machine)))


def _parse(text: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    require_room(_LEAST_ROOM + _ROOM_PER_CHARACTER * len(text))
    head = f'target datalayout = "{machine.target_data}"\ntarget triple = "{machine.triple}"\n'
    try:
        code = llvm.parse_assembly(head + text)
        code.verify()
    except RuntimeError as error:  # xDSL verifies less of hand-written IR than LLVM does.
        raise CompileError(f"LLVM rejects this module: {error}") from error
    return code


def _optimized(code: llvm.ModuleRef, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.slp_vectorization = machine.triple != _NVPTX
    builder = llvm.create_pass_builder(machine, options)
    passes = builder.getModulePassManager()
    passes.run(code, builder)
    # llvmlite never frees it, since `ObjectRef` comes before this among its bases.
    llvm.newpassmanagers.NewPassManager._dispose(passes)
    passes.detach()
    return code


def _link_libdevice(code: llvm.ModuleRef) -> None:
    try:
        from cuda.pathfinder import BitcodeLibNotFoundError, find_bitcode_lib
    except ImportError:
        raise CompileError(_NO_LIBDEVICE) from None
    try:
        path = Path(find_bitcode_lib("device"))
    except BitcodeLibNotFoundError:
        raise CompileError(_NO_LIBDEVICE) from None
    library = llvm.parse_bitcode(path.read_bytes())
    library.triple, library.data_layout = code.triple, code.data_layout
    for function in library.functions:
        if not function.is_declaration:
            function.linkage = "linkonce_odr"  # Then only what the kernels use is linked.
    code.link_in(library)


_NO_LIBDEVICE = "this program's maths needs libdevice: install gpuopt with its 'cuda' extra"
