"""From the syntax tree to the checked tree. Each class in this package extends the one before:

`TypeChecker`, `OperatorChecker`, `ExpressionChecker`, `InitializerChecker`, `StatementChecker`
and `Checker`.
"""

from gpuopt.frontends.kit import Diagnostics
from gpuopt.frontends.opencl import core, syntax
from gpuopt.frontends.opencl.checking.checker import Checker

__all__ = ["Checker", "check"]


def check(tree: syntax.Program) -> core.Program:
    with Diagnostics() as diagnostics:
        return Checker(diagnostics).program(tree)
