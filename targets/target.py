"""What `gpu-opt -t` can write."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.target import Target

from gpuopt.targets import machines


@dataclass(frozen=True)
class CodeTarget(Target):
    """A target that knows which pipeline makes IR fit for it."""

    @abstractmethod
    def pipeline(self) -> str:
        """The passes to run first, if the user names none."""

    @abstractmethod
    def render(self, module: ModuleOp) -> bytes: ...

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        output.write(self.render(module).decode())


@dataclass(frozen=True)
class LLVMIR(CodeTarget):
    """The host's code, after LLVM has optimised it for this machine."""

    name = "llvm-ir"

    def pipeline(self) -> str:
        return "lower-to-cpu"

    def render(self, module: ModuleOp) -> bytes:
        return str(machines.host_code(module)).encode()


@dataclass(frozen=True)
class PTX(CodeTarget):
    """The kernels."""

    name = "ptx"

    arch: str = "sm_90"

    def pipeline(self) -> str:
        return f"lower-to-cuda{{arch={self.arch}}}"

    def render(self, module: ModuleOp) -> bytes:
        return machines.ptx(module, self.arch).encode()
