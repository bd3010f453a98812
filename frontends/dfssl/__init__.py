"""DFSSL: Python functions that launch kernels and make tasks, staged into one module.

Its source is the description that `gpuopt.dfssl` gathers. The stager runs the functions on values
that stand for what they will be, and builds IR for whatever is not known yet.

    types, values, views    what a value is meanwhile; `definitions` and `closures` for functions
    conversions, arithmetic numbers
    patterns, flow          how values pass through control flow, with `names`
    paths, loops            branches and jumps, and loops
    program                 one function of the module for each kind of call, with `boundary`
    stager                  the table of built-in functions, which `prelude` lists
    expressions, statements Python's syntax, with `operators`, `calls` and `outside`
    sequences               what can be iterated over, with `comprehensions`
    python, maths           Python's functions, with `reductions`
    buffers, spans          elements, and what a task may touch
    tasks, maps, kernels    each a `par.task`; with `containers`, `signatures` and `streams`
    printing, files         output and input; `randomness` draws from `streams`
    libraries, c_calls      C's symbols and functions
    entry                   the function that Python calls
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
        from gpuopt.frontends.dfssl.entry import lower

        import_module(f"{__name__}.prelude")
        try:
            description = json.load(input)
        except ValueError:
            description = None
        if not isinstance(description, dict) or "functions" not in description:
            raise CompileError("a DFSSL program is a Python function under @gpuopt.dfssl.program")
        return lower(description)
