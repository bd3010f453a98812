"""Polycute: C with `spawn` and `sync`, locks, references, and vectors that are values.

The files, in the order of their stages:

    syntax          the tree
    tokens          the lexical rules, the values of literals, and the precedence of operators
    parser          text to tree, with `expression_parser`
    types, core     types, and the typed tree
    declarations    the structs, globals and functions of a file
    checker         statements to the typed tree, with `expressions`, `operators` and `calls`
    memory          how values lie in buffers, and are read, written, copied and locked
    evaluation      expressions to IR, with `arithmetic`, `maths`, `functions` and `printing`
    lowering        statements to IR, with `flow`
    wants           the locks that an `atomic` takes on entry, with `foresight`
    entries         the functions that can be called from outside, with `arrays` and `readers`
"""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from gpuopt.frontends.kit import Diagnostics, TextFrontend
from gpuopt.frontends.polycute.checker import check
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
