"""What a named pipeline is. It has a file of its own because `pipelines` imports every pass."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass


@dataclass(frozen=True)
class Pipeline(ModulePass):
    """A pass that stands for a list of passes."""

    @abstractmethod
    def passes(self) -> Sequence[ModulePass]: ...

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for pass_ in self.passes():
            pass_.apply(ctx, op)
