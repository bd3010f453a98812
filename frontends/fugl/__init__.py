"""FuGL: a functional language with records, closures, `mutable` variables and explicit kernels.

The files, in the order of their stages:

    syntax        the tree
    tokens        the lexical rules, and the precedence of operators
    parser        text to tree
    modules       imports and namespaces
    prelude.fugl  the standard library
    types, core   types, and the typed tree
    annotations   the types that a program writes, and its records
    checker       expressions to the typed tree, with `operators`, `calls` and `coercion`
    program       an instance of each function for each use, with `generics`
    kernels       what only the host, or only a kernel, may do
    lowering      the typed tree to IR, with `representation`, `primitives`, `derived`, `tables`
    entries       the functions that can be called from outside
"""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from gpuopt.frontends.fugl.checker import check
from gpuopt.frontends.fugl.entries import lower
from gpuopt.frontends.fugl.kernels import check_kernels
from gpuopt.frontends.fugl.modules import Sources
from gpuopt.frontends.kit import Diagnostics, TextFrontend


@dataclass(frozen=True)
class FuGLFrontend(TextFrontend):
    """Reads a FuGL program."""

    name = "fugl"

    def translate(self, text: str, file: str) -> ModuleOp:
        with Sources() as sources, Diagnostics() as diagnostics:
            top = sources.load(text, file, diagnostics)
            instances = check(top, diagnostics)
            check_kernels(instances, diagnostics)
        return lower(instances, top.main)
