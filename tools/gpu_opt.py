"""`gpu-opt`: reads a program in any language, runs passes on it, and prints IR or target code."""

import argparse
import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from importlib.metadata import version
from typing import TYPE_CHECKING

from xdsl.targets.mlir import MLIRTarget
from xdsl.utils.exceptions import ArgSpecParseError, ShrinkException
from xdsl.utils.frontend import Frontend
from xdsl.utils.target import Target
from xdsl.xdsl_opt_main import xDSLOptMain

from gpuopt import driver, registry, schedule
from gpuopt.compilation import Compilation
from gpuopt.files import read_program
from gpuopt.frontends.mlir import MLIRFrontend
from gpuopt.plugin_files import load_plugin
from gpuopt.stack import on_large_stack
from gpuopt.support.errors import CompileError, Error, InternalError
from gpuopt.support.imports import record_imports
from gpuopt.support.quoting import quote_sources
from gpuopt.support.remarks import collect_remarks
from gpuopt.support.text import decode_leniently
from gpuopt.tools.command import run_command
from gpuopt.tools.expectations import collect_diagnostics, verify_diagnostics
from gpuopt.tools.leftovers import handling_signals
from gpuopt.tools.listing import list_passes
from gpuopt.tools.outputs import open_output
from gpuopt.tools.shared_options import add_pass_options, add_preprocessor_options
from gpuopt.tools.watching import Watcher

if TYPE_CHECKING:
    from gpuopt.tools.exploring import Explorer

_NO_TARGET = "mlir{}"
"""xDSL needs a default for -t, and --explore must be able to tell that from `-t mlir`."""
_SPLIT_MARKER = re.compile(rb"(?<![^\r\n])[ \t]*(?://|--|#) -----+[ \t]*(?![^\r\n])")


class GpuOpt(xDSLOptMain):
    """xDSL's driver supplies the flags; what they do is here, so that errors are messages."""

    version_format = f"gpu-opt {version('gpuopt')}, on xDSL {{xdsl_version}}"

    def register_all_dialects(self) -> None:
        self.ctx = registry.new_context()

    def register_all_frontends(self) -> None:
        self.available_frontends.update(registry.multiverse().all_frontends)

    def register_all_passes(self) -> None:
        self.available_passes.update(registry.multiverse().all_passes)

    def register_all_targets(self) -> None:
        self.available_targets.update(registry.multiverse().all_targets)

    def register_all_arguments(self, arg_parser: argparse.ArgumentParser) -> None:
        arg_parser.conflict_handler = "resolve"
        super().register_all_arguments(arg_parser)
        # No -p asks for the target's own pipeline, whereas an empty one asks for no passes.
        arg_parser.set_defaults(passes=None, target=_NO_TARGET)
        options = arg_parser.add_argument_group("options that differ from xdsl-opt's")
        for flag, purpose in {
            "--verify-diagnostics": "check diagnostics against expected-error comments",
            "--print-pipeline": "print the passes that would run, in a form that -p takes",
            "--list-passes": "list the passes and named pipelines",
            "--remarks": "say what was fused, offloaded or left sequential, and why",
        }.items():
            options.add_argument(flag, action="store_true", help=purpose)
        for side in ("before", "after"):
            options.add_argument(
                f"--print-ir-{side}",
                metavar="PASS",
                type=lambda names: names.split(","),
                action="extend",
                default=[],
                help=f"print the IR on stderr {side} this pass or named pipeline",
            )
        options.add_argument(
            "--explore",
            metavar="PAGE.html",
            help="write a web page with the source, each pass's diff and time, and the final code",
        )
        add_pass_options(options, self._load)
        add_preprocessor_options(options)

    def _load(self, file: str) -> None:
        load_plugin(file)
        self.register_all_dialects()
        self.register_all_frontends()
        self.register_all_targets()

    def setup_pipeline(self) -> None:
        spec = self.args.target
        if spec == _NO_TARGET and self.args.explore is not None and self.args.passes is None:
            spec = "ptx"
        self.target = self._with_printing_flags(registry.find_target(spec))
        if self.args.passes is None:
            passes = driver.passes_for(self.target)
        else:
            passes = registry.find_passes(self.args.passes)
        self.from_stdin = self.args.input_file in (None, "-")
        self.file = "<stdin>" if self.from_stdin else self.args.input_file
        self.frontend = self._find_frontend()
        own = schedule.insertions_of(self.frontend)
        self.steps = schedule.arrange(passes, own, self.args.insertions)
        for name in (*self.args.print_ir_before, *self.args.print_ir_after):
            schedule.require_runs(name, self.steps)

    def execute(self) -> int:
        """Process the input, and return the exit status."""
        if self.args.list_passes:
            print(list_passes())
            return 0
        if self.args.print_pipeline:
            print(",".join(str(step.pass_) for step in self.steps))
            return 0
        self.explorer = self._find_explorer()
        prints = self.args.output_file is None and self.explorer is None
        if driver.is_binary(self.target) and prints and sys.stdout.isatty():
            raise registry.SpecError(f"'{self.target.name}' is binary; name a file for it with -o")
        data = sys.stdin.buffer.read() if self.from_stdin else read_program(self.file)
        self.errors: list[Error] = []
        self.imports: dict[str, bytes] = {}
        process = self._check if self.args.verify_diagnostics else self._process
        chunks = _split(data) if self.args.split_input_file else [data]
        output = b"// -----\n".join(map(process, chunks))
        if prints or not (self.errors or self.args.output_file is None):
            with open_output(self.args.output_file) as file:
                file.write(output)
                file.flush()
        for error in self.errors:
            print(quote_sources(error, {**self.imports, self.file: data}), file=sys.stderr)
        if self.explorer:
            self.explorer.write(self.imports)
        return 1 if self.errors else 0

    def _process(self, chunk: bytes) -> bytes:
        output = b""
        with collect_remarks() as remarks:
            try:
                with self.explorer.running(self.file, chunk) if self.explorer else nullcontext():
                    output = self._compile(chunk)
            except Error as error:
                self.errors.append(error)
        if self.args.remarks:
            sys.stderr.writelines(f"{remark}\n" for remark in remarks)
        return output

    def _check(self, chunk: bytes) -> bytes:
        """Like `_process`, but what is wrong is a diagnostic that differs from the comments."""
        output = b""
        self.imports = {}  # The comments in a header count only in the parts that include it.
        try:
            with collect_remarks() as remarks, collect_diagnostics() as actual:
                output = self._compile(chunk)
        except InternalError as error:
            self.errors.append(error)
            return b""
        sources = {**self.imports, self.file: chunk}
        self.errors += verify_diagnostics(sources, actual, remarks, self.args.remarks)
        return output

    def _compile(self, chunk: bytes) -> bytes:
        try:
            with record_imports(self.imports.items()) as self.imports:
                verify = not self.args.disable_verify
                compilation = Compilation(self.ctx, self.frontend, chunk, self.file, verify)
        except CompileError as error:
            if not self.args.parsing_diagnostics:
                raise
            return f"{error.quoting(self.file, decode_leniently(chunk))}\n".encode()
        printer = self._with_printing_flags(registry.find_target("mlir"))
        compilation.observers.append(Watcher(self.args, self.steps, self.ctx, printer))
        if self.explorer:
            return self.explorer.compile(compilation)
        compilation.run(self.steps)
        return compilation.render(self.target)

    def _find_explorer(self) -> "Explorer | None":
        if self.args.explore is None:
            return None
        from gpuopt.tools.exploring import Explorer  # It imports LLVM.

        return Explorer(self.args, self.steps, self.target, self.args.target != _NO_TARGET)

    def _find_frontend(self) -> Frontend:
        language = self.args.frontend or (
            "mlir" if self.from_stdin else registry.language_of(self.file)
        )
        frontend = registry.find_frontend(language, self.args.defines, self.args.include_dirs)
        if not isinstance(frontend, MLIRFrontend):
            return frontend
        return MLIRFrontend(
            no_implicit_module=frontend.no_implicit_module or self.args.no_implicit_module,
            disable_verify=frontend.disable_verify or self.args.disable_verify,
        )

    def _with_printing_flags(self, target: Target) -> Target:
        if not isinstance(target, MLIRTarget):
            return target
        flags = {
            "print_generic_format": self.args.print_op_generic,
            "print_properties_as_attributes": self.args.print_no_properties,
            "print_debuginfo": self.args.print_debuginfo,
            "syntax_highlight": self.args.syntax_highlight,
        }
        return replace(target, **{name: True for name, given in flags.items() if given})


def _split(data: bytes) -> Iterator[bytes]:
    """The parts between markers, each after enough blank lines to keep its line numbers."""
    lines_before = 0
    for chunk in _SPLIT_MARKER.split(data):
        yield b"\n" * lines_before + chunk
        lines_before += len(re.findall(rb"\r\n?|\n", chunk))


@on_large_stack
def _run() -> int:
    try:
        tool = GpuOpt("Run passes on a program, and print its IR or its code for a target.")
        status = tool.execute()
    except (registry.SpecError, ArgSpecParseError) as error:
        print(error, file=sys.stderr)
        return 2
    except ShrinkException:
        if not tool.args.shrink:
            raise
        print("Success, can shrink")
        return 0
    if tool.args.shrink:
        print("Failure, can't shrink")
        return 1
    return status


def main() -> None:
    with handling_signals():
        run_command(_run)
