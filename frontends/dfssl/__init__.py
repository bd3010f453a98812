"""DFSSL: Python functions that launch kernels and make tasks, staged into one module.

Its source is the description that `gpuopt.dfssl` gathers. The stager runs the functions on values
that stand for what they will be, and builds IR for whatever is not known yet. Start with `values`
and `statements`.

What a value is meanwhile:
    values, types, views    numbers, strings and tuples; the types of numbers; buffers
    definitions, closures   functions, and what a call of one starts with
    loans                   functions whose copies of variables may go stale
    outside                 the constants that the description holds

Control flow:
    patterns, flow          what values, and then all variables, have in common where paths meet
    names                   which variables still matter there
    paths, loops            branches and jumps; loops
    program, boundary       a function of the module for each kind of call; what passes in and out
    nonlocals, streams      the variables that go along with every call
    entries                 the function that Python calls

Python, on the `stager`, whose built-in functions `prelude` lists:
    statements, expressions its syntax, with `comprehensions`
    calls, operators        on any value; `arithmetic` and `conversions` on numbers
    sequences, ranges       what can be iterated over
    reductions              `sum` and its kin
    python, maths           its other functions

DFSSL's own:
    buffers, spans          elements and views; directions, and what a task may touch
    tasks, maps, kernels    each a `par.task`
    containers, signatures  the kernels of a file, and their arguments
    printing, files         output and input
    randomness              `rand`
    libraries, c_calls      C's symbols and functions
"""

import json
from dataclasses import dataclass
from importlib import import_module
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.frontend import Frontend

from gpuopt.support.errors import CompileError


@dataclass(frozen=True)
class DFSSLFrontend(Frontend):
    """Reads the description of a function that `gpuopt.dfssl.program` has made a program."""

    name = "dfssl"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        from gpuopt.frontends.dfssl.entries import lower

        import_module(f"{__name__}.prelude")
        try:
            description = json.load(input)
        except ValueError:
            description = None
        if not isinstance(description, dict) or "functions" not in description:
            raise CompileError("a DFSSL program is a Python function under @gpuopt.dfssl.program")
        return lower(description)
