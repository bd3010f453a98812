"""Polycute: C with `spawn` and `sync`, locks, references, and vectors that are values.

The files, in the order of their stages:

    syntax       the tree
    tokens       the lexical rules, and the values of literals
    parser       text to tree, with `expression_parser`
    types, core  types, and the typed tree
    maths        the built-in functions of numbers
    checker/     the tree to the typed tree
    lowering/    the typed tree to IR
    entries      the functions that can be called from outside, with `arrays` and `readers`
"""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from gpuopt.frontends.kit import Diagnostics, TextFrontend
from gpuopt.frontends.polycute.checker.statements import check
from gpuopt.frontends.polycute.entries import lower
from gpuopt.frontends.polycute.parser import parse


@dataclass(frozen=True)
class PolycuteFrontend(TextFrontend):
    """Reads a Polycute program."""

    name = "polycute"

    def translate(self, text: str, file: str) -> ModuleOp:
        with Diagnostics() as diagnostics:
            program = check(parse(text, file), diagnostics)
        return lower(program)
