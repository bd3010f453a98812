"""Giving LLVM the text of a module, and running its optimiser."""

import llvmlite.binding as llvm

from gpuopt.support.errors import CompileError
from gpuopt.support.room import require_room

_LEAST_ROOM, _ROOM_PER_CHARACTER = 64 << 20, 200
"""What LLVM may need for a module. It aborts the process if it runs out."""


def parse(text: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    require_room(_LEAST_ROOM + _ROOM_PER_CHARACTER * len(text))
    head = f'target datalayout = "{machine.target_data}"\ntarget triple = "{machine.triple}"\n'
    try:
        code = llvm.parse_assembly(head + text)
        code.verify()
    except RuntimeError as error:  # xDSL verifies less of hand-written IR than LLVM does.
        raise CompileError(f"LLVM rejects this module: {error}") from error
    return code


def optimized(code: llvm.ModuleRef, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.slp_vectorization = not machine.triple.startswith("nvptx")
    builder = llvm.create_pass_builder(machine, options)
    passes = builder.getModulePassManager()
    passes.run(code, builder)
    # llvmlite never frees it, since `ObjectRef` comes before this among its bases.
    llvm.newpassmanagers.NewPassManager._dispose(passes)
    passes.detach()
    return code
