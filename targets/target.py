"""What `gpu-opt -t` can write."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import IO, ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.target import Target

from gpuopt.dialects import llvmx
from gpuopt.support.errors import CompileError
from gpuopt.targets.host import host_code
from gpuopt.targets.kernels import kernels_for
from gpuopt.targets.line_tables import LineTable, Traced
from gpuopt.targets.opencl_c import print_kernels, trace_kernels
from gpuopt.targets.ptx import arch_number, emit_ptx
from gpuopt.targets.spirv import emit_spirv


@dataclass(frozen=True)
class CodeTarget(Target):
    """A target that knows which pipeline makes IR fit for it."""

    binary: ClassVar[bool] = False

    @abstractmethod
    def pipeline(self) -> str:
        """The passes to run first, if the user names none."""

    @abstractmethod
    def render(self, module: ModuleOp) -> bytes: ...

    def trace(self, module: ModuleOp) -> Traced:
        """About the lines that `render` gives, with their origins. Empty if those are unknown."""
        return []

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        if self.binary:
            raise CompileError(f"'{self.name}' is binary, so only gpu-opt can write it")
        output.write(self.render(module).decode())


@dataclass(frozen=True)
class LLVMIR(CodeTarget):
    """The host's code, after LLVM has optimised it for this machine."""

    name = "llvm-ir"

    def pipeline(self) -> str:
        return "lower-to-cpu"

    def render(self, module: ModuleOp) -> bytes:
        return str(host_code(module)).encode()

    def trace(self, module: ModuleOp) -> Traced:
        table = LineTable()
        return table.read_llvm(str(host_code(module, table)))


@dataclass(frozen=True)
class PTX(CodeTarget):
    """The kernels."""

    name = "ptx"

    arch: str = "sm_90"

    def pipeline(self) -> str:
        arch_number(self.arch)  # A misspelt one is refused before any pass runs.
        return f"lower-to-cuda{{arch={self.arch}}}"

    def render(self, module: ModuleOp) -> bytes:
        return emit_ptx(module, self.arch).encode()

    def trace(self, module: ModuleOp) -> Traced:
        table = LineTable()
        return table.read_ptx(emit_ptx(module, self.arch, table))


@dataclass(frozen=True)
class OpenCLC(CodeTarget):
    """The kernels, as source for any OpenCL driver."""

    name = "opencl-c"

    def pipeline(self) -> str:
        return "lower-to-opencl{spirv=false}"

    def render(self, module: ModuleOp) -> bytes:
        return print_kernels(kernels_for(module, llvmx.OPENCL)).encode()

    def trace(self, module: ModuleOp) -> Traced:
        return trace_kernels(kernels_for(module, llvmx.OPENCL))


@dataclass(frozen=True)
class SPIRV(CodeTarget):
    """The kernels, as a binary module for the OpenCL drivers that take one."""

    name = "spirv"
    binary = True

    def pipeline(self) -> str:
        return "lower-to-opencl"

    def render(self, module: ModuleOp) -> bytes:
        return emit_spirv(kernels_for(module, llvmx.SPIRV))
