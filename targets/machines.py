"""LLVM itself: optimising a module for the host or an NVIDIA GPU, and emitting its code."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import llvmlite.binding as llvm
from xdsl.dialects import gpu
from xdsl.dialects.builtin import ModuleOp

from gpuopt.dialects.kernels import arch_of
from gpuopt.support.errors import CompileError
from gpuopt.targets.kernels import kernels_for
from gpuopt.targets.line_tables import LineTable
from gpuopt.targets.llvm_text import HOST, NVPTX, export
from gpuopt.targets.ptx_text import spell_out_truncations

_NVPTX = "nvptx64-nvidia-cuda"
_ARCHS = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121}
"""Those that both this LLVM and CUDA 13 know. A later GPU runs the PTX of an earlier one."""
_MOST_ADDRESSES_REDUCED = 96
"""The time of LLVM's loop strength reduction is about cubic in the addresses of a loop."""


@cache
def host_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        cpu=llvm.get_host_cpu_name(),
        features=llvm.get_host_cpu_features().flatten(),
        opt=3,
        reloc="pic",
        codemodel="small",
    )


@cache
def _gpu_machine(arch: str) -> llvm.TargetMachine:
    number = re.fullmatch(r"sm_(\d{2,4})[af]?", arch)
    if number is None or int(number[1]) < min(_ARCHS):
        raise CompileError(
            f"'{arch}' is not a supported architecture: sm_{min(_ARCHS)} or later is"
        )
    known = max(known for known in _ARCHS if known <= int(number[1]))
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    features = "+ptx80" if known <= 90 and known != 88 else "+ptx90"
    return llvm.Target.from_triple(_NVPTX).create_target_machine(f"sm_{known}", features, opt=3)


def host_code(module: ModuleOp, table: LineTable | None = None) -> llvm.ModuleRef:
    text = export((op for op in module.ops if not isinstance(op, gpu.ModuleOp)), HOST, table)
    return _optimized(_parse(text, host_machine()), host_machine())


def host_object(module: ModuleOp) -> bytes:
    code = host_code(module)
    # LLVM would turn the selects on a loop's longest chain into branches, which data mispredicts.
    options = {"x86-cmov-converter": False}
    if _most_addresses(code) > _MOST_ADDRESSES_REDUCED:
        options["disable-lsr"] = True
    with _set(options):
        return bytes(host_machine().emit_object(code))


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
    builder.getModulePassManager().run(code, builder)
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
