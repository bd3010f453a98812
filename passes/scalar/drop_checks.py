from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects import check
from gpuopt.passes.rewriting import rewrite


@dataclass(frozen=True)
class DropChecks(ModulePass):
    """Remove every `check.that`, as `--unchecked` asks.

    A program that would have faulted may then do anything.

        check.that %in_range, "index out of range"
        %x = fa.extract %xs[%i]

    becomes

        %x = fa.extract %xs[%i]
    """

    name = "drop-checks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrite(op, check.ThatOp, lambda b, that: [])
