"""`gpu-opt --explore`: records the compilation that the other options ask for."""

import argparse
import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress

from xdsl.targets.mlir import MLIRTarget
from xdsl.utils.target import Target

from gpuopt import registry
from gpuopt.compilation import Compilation
from gpuopt.explore.code import natural_target, readable
from gpuopt.explore.recording import Recording
from gpuopt.schedule import Step
from gpuopt.tools.outputs import open_output


class Explorer:
    def __init__(
        self, args: argparse.Namespace, steps: Sequence[Step], target: Target, is_named: bool
    ) -> None:
        """`target` is what -o gets. The page may end with the text of another."""
        _check_usage(args)
        self._args, self._steps, self._target = args, steps, target
        if not is_named and args.passes is not None:
            self._shown: Target | None = natural_target([step.pass_ for step in steps])
        else:
            self._shown = None if isinstance(target, MLIRTarget) else readable(target)

    def running(self, file: str, source: bytes) -> AbstractContextManager[None]:
        self._recording = Recording(file, source)
        return self._recording.running()

    def compile(self, compilation: Compilation) -> bytes:
        """Gives the output for -o."""
        self._recording.follow(compilation)
        compilation.run(self._steps)
        code = self._recording.emit(compilation, self._shown) if self._shown else b""
        if self._shown is self._target or self._args.output_file is None:
            return code
        return compilation.render(self._target)

    def write(self, imports: Mapping[str, bytes]) -> None:
        with open_output(self._args.explore) as file:
            file.write(self._recording.page(imports))


def _check_usage(args: argparse.Namespace) -> None:
    for flag in ("split-input-file", "verify-diagnostics", "parsing-diagnostics"):
        if getattr(args, flag.replace("-", "_")):
            raise registry.SpecError(f"--explore cannot be combined with --{flag}")
    if not args.explore:
        raise registry.SpecError("--explore needs the name of a page, such as out.html")
    page = os.path.realpath(args.explore)
    for role, file in (("the program", args.input_file), ("the output of -o", args.output_file)):
        if file not in (None, "-") and os.path.realpath(file) == page:
            raise registry.SpecError(f"--explore would write its page over {role}, '{file}'")
    if _is_program(args.explore):
        hint = "name the page first, as in --explore out.html"
        raise registry.SpecError(f"--explore would write its page over '{args.explore}'; {hint}")


def _is_program(path: str) -> bool:
    with suppress(registry.SpecError):
        return os.path.isfile(path) and bool(registry.language_of(path))
    return False
