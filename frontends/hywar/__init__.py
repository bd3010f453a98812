"""Hywar: a strict subset of Haskell whose lists are arrays.

The files, in the order of their stages:

    syntax     the tree
    tokens     the lexical rules, and the fixities of operators
    parser     text to tree, with `type_parser` and `pattern_parser`
    names      what each name refers to, and the order in which bindings are made
    types      types, classes and unification
    prelude/   the built-in functions
    checker    Hindley-Milner inference
    lowering/  the typed tree to IR
    entries    the functions that can be called from outside
"""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from gpuopt.frontends.hywar.checker import check
from gpuopt.frontends.hywar.entries import lower
from gpuopt.frontends.hywar.names import resolve
from gpuopt.frontends.hywar.parser import parse
from gpuopt.frontends.kit import TextFrontend


@dataclass(frozen=True)
class HywarFrontend(TextFrontend):
    """Reads a Hywar program."""

    name = "hywar"

    def translate(self, text: str, file: str) -> ModuleOp:
        program = parse(text, file)
        resolve(program)
        check(program)
        return lower(program)
