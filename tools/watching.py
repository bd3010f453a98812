"""What `gpu-opt` prints between passes."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.target import Target

from gpuopt import driver
from gpuopt.compilation import Observer
from gpuopt.schedule import Step


@dataclass
class Watcher(Observer):
    """xDSL's flags print on stdout, as they do there, and MLIR's on stderr."""

    flags: argparse.Namespace
    steps: Sequence[Step]
    ctx: Context
    printer: Target

    def before(self, step: Step, module: ModuleOp) -> None:
        self._dump("before", self.flags.print_ir_before, step.begins, step, module)

    def after(self, step: Step, module: ModuleOp, seconds: float) -> None:
        if self.flags.time_passes:
            print(f"Pass {step.pass_.name} took {seconds:.6f} seconds")
        if self.flags.print_between_passes and step is not self.steps[-1]:
            print(f"IR after {step.pass_.name}:\n{self._text(module)}\n")
        self._dump("after", self.flags.print_ir_after, step.ends, step, module)

    def _dump(
        self, side: str, wanted: Sequence[str], here: Sequence[str], step: Step, module: ModuleOp
    ) -> None:
        if name := next((name for name in here if name in wanted), None):
            sys.stdout.flush()
            title = step.label if name == step.pass_.name else name
            print(f"// IR {side} {title}\n{self._text(module)}", file=sys.stderr)

    def _text(self, module: ModuleOp) -> str:
        return driver.render(self.ctx, self.printer, module).decode(errors="surrogateescape")
