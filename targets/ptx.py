"""PTX, through LLVM's back end, with the maths of NVIDIA's libdevice."""

import re
from functools import cache
from pathlib import Path

import llvmlite.binding as llvm
from xdsl.dialects.builtin import ModuleOp

from gpuopt.dialects.kernels import arch_of
from gpuopt.support.errors import CompileError
from gpuopt.targets.kernels import kernels_for
from gpuopt.targets.line_tables import LineTable
from gpuopt.targets.llvm_modules import optimized, parse
from gpuopt.targets.llvm_text import NVPTX, export
from gpuopt.targets.ptx_text import spell_out_truncations

_NVPTX = "nvptx64-nvidia-cuda"
_ARCHS = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121}
"""Those that both this LLVM and CUDA 13 know. A later GPU runs the PTX of an earlier one."""
OLDEST_ARCH = min(_ARCHS)
_NO_LIBDEVICE = "this program's maths needs libdevice: install gpuopt with its 'cuda' extra"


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


def emit_ptx(module: ModuleOp, arch: str = "sm_90", table: LineTable | None = None) -> str:
    """The kernels, for the architecture that they were lowered for, or else for `arch`."""
    kernels = kernels_for(module, "sm_")
    machine = _gpu_machine(arch_of(kernels) if kernels else arch)
    code = parse(export(kernels.body.ops if kernels else (), NVPTX, table), machine)
    if any(function.name.startswith("__nv_") for function in code.functions):
        _link_libdevice(code)
    return spell_out_truncations(machine.emit_assembly(optimized(code, machine)))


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
