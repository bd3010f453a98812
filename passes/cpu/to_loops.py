from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.passes.utils.sequential import (
    run_in_order,
)


@dataclass(frozen=True)
class ParToLoops(ModulePass):
    """Run the parallel loops that remain in order, in the thread that reaches them.

        %sum = par.reduce %n neutral(%zero) { element } combine { add }

    becomes

        %sum = scf.for %i = %c0 to %n step %c1 iter_args(%total = %zero) { element  add }
    """

    name = "par-to-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        run_in_order(op)
