"""The front end for IR in text form: ours, and what `mlir-opt` 19 prints."""

from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.frontend import Frontend

from gpuopt.frontends.mlir.parser import UpstreamParser
from gpuopt.frontends.mlir.verifier import verify
from gpuopt.support.insertions import before
from gpuopt.support.text import decode_any_size

__all__ = ["MLIRFrontend", "verify"]


@dataclass(frozen=True)
class MLIRFrontend(Frontend):
    """Reads IR, and gives each op that has no location its place in the file."""

    name = "mlir"
    passes = (before("optimize", "import-upstream"), before("optimize", "wrap-integers"))

    no_implicit_module: bool = False
    disable_verify: bool = False

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        text = decode_any_size(input.read(), input_name)
        module = UpstreamParser(ctx, text, input_name).parse_module(not self.no_implicit_module)
        if not self.disable_verify:
            verify(module)
        return module
