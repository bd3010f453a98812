"""From the syntax tree to the typed tree. Each of the last six extends the class of the one before.

The files, in reading order:

    meanings      what a name can stand for
    conversions   C's promotions and conversions, and OpenCL's
    members       fields, swizzles and elements
    calls         which function calls which
    switches      a `switch` as tests
    specifiers    types as they are written
    operators     the types of operators
    expressions   names, calls and casts
    initializers  lists in braces
    statements    statements and variables
    functions     functions, kernels and the whole program
"""

from gpuopt.frontends.kit import Diagnostics
from gpuopt.frontends.opencl import core, syntax
from gpuopt.frontends.opencl.checker.functions import Checker

__all__ = ["Checker", "check"]


def check(tree: syntax.Program) -> core.Program:
    with Diagnostics() as diagnostics:
        return Checker(diagnostics).program(tree)
