"""FuGL: a functional language with records, closures, `mutable` variables and explicit kernels.

The files, in the order of their stages:

    syntax        the tree
    tokens        the lexical rules, and the precedence of operators
    parser        text to tree
    modules       imports and namespaces
    prelude.fugl  the standard library
    types, core   types, and the typed tree
    checker/      the tree to the typed tree
    lowering/     the typed tree to IR
    entries       the functions that can be called from outside, with `padding`
"""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from gpuopt.frontends.fugl.checker.expressions import check
from gpuopt.frontends.fugl.checker.kernels import check_kernels
from gpuopt.frontends.fugl.entries import lower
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
