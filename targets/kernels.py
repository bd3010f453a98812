"""Finding a lowered module's kernels."""

from xdsl.dialects import gpu
from xdsl.dialects.builtin import ModuleOp

from gpuopt.dialects import llvmx
from gpuopt.dialects.kernels import arch_of
from gpuopt.dialects.locations import position_of
from gpuopt.support.errors import CompileError

_PIPELINES = {
    "sm_": "lower-to-cuda",
    llvmx.OPENCL: "lower-to-opencl",
    llvmx.SPIRV: "lower-to-opencl{spirv=true}",
}


def kernels_for(module: ModuleOp, family: str) -> gpu.ModuleOp | None:
    """The `gpu.module` whose architecture starts with `family`, or None if there are no kernels."""
    modules = [op for op in module.ops if isinstance(op, gpu.ModuleOp)]
    found = [kernels for kernels in modules if arch_of(kernels).startswith(family)]
    if len(found) > 1:
        raise CompileError("a program can have only one gpu.module", position_of(found[1]))
    if not modules:
        for op in module.walk():
            if op.dialect_name() in ("fa", "par"):
                message = f"'{op.name}' is not lowered: run {_PIPELINES[family]} first"
                raise CompileError(message, position_of(op))
    elif not found:
        state = f"were lowered for {arch}" if (arch := arch_of(modules[0])) else "are not lowered"
        message = f"these kernels {state}, but this target needs those of {_PIPELINES[family]}"
        raise CompileError(message, position_of(modules[0]))
    return found[0] if found else None
