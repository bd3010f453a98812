"""What front ends share, ours and plug-ins alike: lexing, parsing and reporting errors.

A language is a table of lexical rules, a subclass of `Parser`, and a `TextFrontend` that takes the
syntax tree to IR with the `Builder`. A user's mistake is a `CompileError`.

What this file exports is public. These serve only the built-in languages:

    scopes       what names mean, block by block
    jumps        the ways in which a statement may end
    branches     conditionals whose blocks are filled first
    c_tokens     C's operators and literals, as text
    c_operators  C's operators, to IR
    c_maths      C's maths functions, to IR
    printing     how lists and records are shown
"""

from xdsl.dialects.builtin import ModuleOp

from gpuopt.dialects.builder import Builder, Value
from gpuopt.frontends.kit.diagnostics import Diagnostics
from gpuopt.frontends.kit.frontend import TextFrontend
from gpuopt.frontends.kit.generated import GeneratedFunctions
from gpuopt.frontends.kit.lexer import END, Lexer, NestedComment, Reject, Rule, Skip, Token
from gpuopt.frontends.kit.names import Names
from gpuopt.frontends.kit.parser import Chain, Parser
from gpuopt.frontends.kit.precedence import Associativity, Fixity, Operator, parse_infix
from gpuopt.support.errors import CompileError
from gpuopt.support.graphs import strong_components
from gpuopt.support.imports import find_import, read_import
from gpuopt.support.insertions import after, before
from gpuopt.support.source import Position
from gpuopt.support.spelling import did_you_mean

__all__ = [
    "END",
    "Associativity",
    "Builder",
    "Chain",
    "CompileError",
    "Diagnostics",
    "Fixity",
    "GeneratedFunctions",
    "Lexer",
    "ModuleOp",
    "Names",
    "NestedComment",
    "Operator",
    "Parser",
    "Position",
    "Reject",
    "Rule",
    "Skip",
    "TextFrontend",
    "Token",
    "Value",
    "after",
    "before",
    "did_you_mean",
    "find_import",
    "parse_infix",
    "read_import",
    "strong_components",
]
