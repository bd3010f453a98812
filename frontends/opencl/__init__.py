"""OpenCL C 1.2: kernels that run once for each work-item of a range.

The files, in the order of their stages:

    syntax        the tree
    tokens        the lexical rules
    preprocessor  directives, with `macros`, `conditions` and `predefined`
    parser        tokens to tree, with the parsers of declarations, types and expressions
    types, core   types, and the typed tree
    builtins/     the built-in functions, with `work_items` and `printing`; called at `sites`
    checker/      the tree to the typed tree
    lowering/     the typed tree to IR, with `arithmetic`
    entries       the functions that can be called from outside, which launch kernels

The first stages are not pcpp and pycparser. pcpp expands macros within numbers (`1.0f`, if `f` is
one), and pycparser gives the vector `(float2)(a, b)` the tree of the cast `(float2)((a, b))`.
"""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from gpuopt.frontends.kit import TextFrontend
from gpuopt.frontends.opencl.checker import check
from gpuopt.frontends.opencl.entries import lower
from gpuopt.frontends.opencl.parser import parse
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position


@dataclass(frozen=True)
class OpenCLFrontend(TextFrontend):
    """Reads OpenCL C. The first two options are what `-D` and `-I` give."""

    name = "opencl"

    defines: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    only: str | None = None
    """The one kernel to lower, where the others are known to be valid, and are not needed."""

    def translate(self, text: str, file: str) -> ModuleOp:
        kernels = check(parse(text, file, self.defines, self.include_dirs)).kernels
        if not kernels:
            message = "there is no kernel here; one starts with 'kernel void'"
            raise CompileError(message, Position(file, 1, 1))
        return lower([kernel for kernel in kernels if self.only in (None, kernel.name)])
