"""SPIR-V, through LLVM's back end.

That back end miscompiles some valid IR and aborts the process on more, and LLVM's optimiser makes
such IR by itself. So nothing is optimised, which the driver does anyway; only a subset that is
known to be safe gets through; and the back end runs in a child process.
"""

import os
import subprocess
import sys
from pathlib import Path

import llvmlite
from xdsl.dialects import gpu, llvm
from xdsl.dialects.builtin import VectorType
from xdsl.ir import Attribute, Operation

from gpuopt.dialects.locations import position_of
from gpuopt.dialects.types import f32, f64, i1, i8, i16, i32, i64
from gpuopt.dialects.upstream.llvm_atomics import AtomicRMWOp, CompareExchangeOp
from gpuopt.support.errors import CompileError, InternalError
from gpuopt.targets.llvm_text import SPIR, export

_SCALARS = (i1, i8, i16, i32, i64, f32, f64)
_UNSAFE = (llvm.CallIntrinsicOp, AtomicRMWOp, CompareExchangeOp, llvm.ShuffleVectorOp)

_BACK_END = """
import sys
sys.path.insert(0, sys.argv[1])
import llvmlite.binding as llvm

llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()
machine = llvm.Target.from_triple("spirv64v1.2-unknown-unknown").create_target_machine(opt=0)
head = f'target datalayout = "{machine.target_data}"\\ntarget triple = "{machine.triple}"\\n'
module = llvm.parse_assembly(head + sys.stdin.read())
module.verify()
sys.stdout.buffer.write(machine.emit_object(module))
"""


def emit_spirv(kernels: gpu.ModuleOp | None) -> bytes:
    if kernels is not None:
        for op in kernels.body.walk():
            _require_safe(op)
    text = export(kernels.body.ops if kernels else (), SPIR)
    # Isolated, so that no file in the user's folder is taken for a module.
    command = [sys.executable, "-I", "-c", _BACK_END, str(Path(llvmlite.__file__).parents[1])]
    try:
        child = subprocess.run(command, input=text.encode(), capture_output=True)
    except OSError as error:
        raise CompileError(f"cannot start the SPIR-V back end: {error}") from None
    if child.returncode:
        lines = child.stderr.decode(errors="replace").splitlines()
        said = next((line for line in lines if "error" in line.lower()), child.returncode)
        raise InternalError(
            f"internal error: the SPIR-V back end failed ({said}); "
            "GPUOPT_OPENCL_FORMAT=c does without it"
        )
    if os.environ.get("GPUOPT_VALIDATE_SPIRV"):
        _validate(child.stdout)
    return child.stdout


def _validate(module: bytes) -> None:
    try:
        done = subprocess.run(["spirv-val", "-"], input=module, capture_output=True)
    except OSError as error:
        raise CompileError(f"GPUOPT_VALIDATE_SPIRV needs spirv-val: {error.strerror}") from None
    if done.returncode:
        raise InternalError(
            f"internal error: invalid SPIR-V: {done.stderr.decode(errors='replace')}"
        )


def _require_safe(op: Operation) -> None:
    if isinstance(op, _UNSAFE):
        raise CompileError(f"'{op.name}' is not safe to compile to SPIR-V", position_of(op))
    moves_vectors = isinstance(op, (llvm.LoadOp, llvm.StoreOp))
    arguments = [arg for region in op.regions for block in region.blocks for arg in block.args]
    for value in (*op.operands, *op.results, *arguments):
        if not (_is_plain(value.type) or (moves_vectors and _is_plain_vector(value.type))):
            message = f"a value of type {value.type} is not safe to compile to SPIR-V"
            raise CompileError(message, position_of(op))


def _is_plain(type_: Attribute) -> bool:
    return type_ in _SCALARS or isinstance(type_, llvm.LLVMPointerType)


def _is_plain_vector(type_: Attribute) -> bool:
    return (
        isinstance(type_, VectorType)
        and type_.element_type in _SCALARS[1:]
        and type_.element_count() in (2, 4, 8, 16)
    )
