"""`gpu-run`: compiles a program, runs it on the arguments given, and prints or saves its result."""

import argparse
import json
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

import gpuopt
from gpuopt.files import read_program
from gpuopt.options import Options
from gpuopt.program import Program, load
from gpuopt.runtime.devices import list_devices
from gpuopt.runtime.output import write_text
from gpuopt.runtime.profiling import profile
from gpuopt.support.errors import CompileError, Error
from gpuopt.support.imports import content_or_absent, find_import, record_imports
from gpuopt.support.launches import range_of
from gpuopt.support.remarks import add_remark, collect_remarks
from gpuopt.support.signature import Char, Scalar, Signature, Type
from gpuopt.tools.command import (
    add_pass_options,
    add_preprocessor_options,
    open_output,
    run_command,
)
from gpuopt.tools.scripts import run_script
from gpuopt.tools.values import numpy_files
from gpuopt.tools.values.arguments import is_plain_array, read_arguments
from gpuopt.tools.values.printing import format_value, leaf_arrays

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

    from gpuopt.runtime.ranks.communicator import Ranks

_OPTION = re.compile(r"-(?![\d.]|inf|nan).+", re.IGNORECASE)
_NOT_FOR_SCRIPTS = {
    "entry": "--entry",
    "output": "-o",
    "defines": "-D",
    "include_dirs": "-I",
    "global_size": "--global-size",
    "local_size": "--local-size",
    "global_offset": "--global-offset",
    "remarks": "--remarks",
    "distributed": "--distributed",
}
_NOT_DISTRIBUTED = {
    "check_passes": "--check-passes",
    "check_races": "--check-races",
    "autotune": "--autotune",
    "trace": "--trace",
    "verify_diagnostics": "--verify-diagnostics",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gpu-run",
        usage="%(prog)s FILE [ARG ...] [options]\n"
        "       %(prog)s SCRIPT.py [options] [-- ARG ...]\n"
        "       %(prog)s --list-devices",
        description="Compile a program and run it. An ARG is a literal (5, [1,2,3], text) or "
        "@FILE (.npy, .npz, text or CSV), in declared order or as name=ARG.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("-f", "--frontend", metavar="NAME", help="the language, if the extension does not say")
    add("--device", metavar="D", help="cpu, cuda[:N], opencl[:N], interp or auto (default)")
    add("--entry", metavar="NAME", help="run this function instead of the entry point")
    add("-o", "--output", metavar="OUT.npy", help="save the result as .npy or .npz")
    add_preprocessor_options(parser)
    add("--global-size", metavar="X[,Y,Z]", type=_numbers, help="a kernel's work-items")
    add("--local-size", metavar="X[,Y,Z]", type=_numbers, help="those of each work-group")
    add("--global-offset", metavar="X[,Y,Z]", type=_numbers, help="the first work-item's id")
    add("--unchecked", action="store_true", help="drop the checks of indices and divisors")
    add("--fast-math", action="store_true", help="allow floats to be reassociated")
    add("--profile", action="store_true", help="print launches, transfers and kernel time")
    add("--profile-json", metavar="FILE", help="write the same to a file")
    add("--trace", metavar="FILE", help="write a timeline of tasks, kernels and copies")
    add("--remarks", action="store_true", help="say what was fused, offloaded or left sequential")
    add("--verify-diagnostics", action="store_true", help="check expected-error comments")
    checks = parser.add_mutually_exclusive_group().add_argument
    checks("--check-passes", action="store_true", help="find the pass that changes the result")
    checks("--check-races", action="store_true", help="find accesses that nothing orders")
    checks("--autotune", action="store_true", help="search for tile sizes, and cache the best")
    add("--distributed", action="store_true", help="split arrays over the ranks of mpiexec")
    add_pass_options(parser, lambda file: gpuopt.load_plugin(file))
    add("--list-devices", action="store_true", help="list the devices of this machine")
    return parser


def _numbers(word: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[0-9]{1,20}(,[0-9]{1,20}){0,2}", word):
        raise argparse.ArgumentTypeError(f"expected up to three numbers, as in 64,64, not '{word}'")
    return tuple(map(int, word.split(",")))


def _parse_command_line() -> tuple[argparse.Namespace, list[str]]:
    """The options, and the other words. argparse would take "-1e3" among those for an option."""
    parser = _parser()
    options, words = parser.parse_known_args()
    separator = words.index("--") if "--" in words else len(words)
    if unknown := [word for word in words[:separator] if _OPTION.fullmatch(word)]:
        parser.error(f"unrecognized options: {' '.join(unknown)}")
    del words[separator : separator + 1]
    if not words and not options.list_devices:
        parser.error("name the program's FILE")
    if options.output is not None and not options.output.lower().endswith(numpy_files.SUFFIXES):
        parser.error("-o writes .npy or .npz; for text, redirect the output")
    if options.trace == "-":
        parser.error("--trace takes a file, since the program has the standard output")
    if words and _is_script(words[0], options):
        for name, flag in _NOT_FOR_SCRIPTS.items():
            if vars(options)[name]:
                parser.error(f"{flag} is not for a Python script, which makes its own calls")
    for name, flag in _NOT_DISTRIBUTED.items():
        if options.distributed and vars(options)[name]:
            parser.error(f"{flag} is for one process; run it without --distributed")
    return options, words


def _is_script(file: str, options: argparse.Namespace) -> bool:
    return options.frontend is None and file.endswith(".py")


def _run() -> int:
    if "--distributed" in takewhile("--".__ne__, sys.argv[1:]):
        return _run_on_ranks()
    options, words = _parse_command_line()
    if options.list_devices:
        return _list_devices()
    return (_verify if options.verify_diagnostics else _execute)(options, words)


def _list_devices() -> int:
    for device in list_devices():
        print(f"{device.name:10}{device.description}")
    return 0


def _run_on_ranks() -> int:
    """MPI starts first, so that even wrong usage is reported just once."""
    from gpuopt.runtime.ranks.opening import ranks_of, world

    ranks = ranks_of(comm := world())
    from gpuopt.tools.distributed import inputs, job, outputs

    with job.as_one_command(ranks):
        with ranks.together():
            with job.silent_unless_first(ranks):
                options, words = _parse_command_line()
                if options.list_devices:
                    return _list_devices()
            program = _load(words[0], options, comm)
            signature = _signature_of(program)
            _require_plain_call(signature, options)
            if _results_in_arguments(signature, words[0], options):
                raise Error(f"{signature} cannot be distributed: it returns no result")
            _require_result(signature, options)
            if not ranks.own:
                _print_remarks(program, options)
            arguments = inputs.read_blocks(words[1:], signature, ranks)
        with _running(options, ranks):
            result = program(*arguments)
        if _is_exit_status(program, options):
            return int(result) % 256
        if (type_ := signature.result) is not None:
            with ranks.together():
                arrays = list(leaf_arrays(result, type_))
                if outputs.can_write_in_parts(type_, options.output, ranks):
                    outputs.write_in_parts(arrays, type_, options.output, ranks)
                elif whole := outputs.collect(arrays, type_, ranks):
                    _deliver(whole, type_, options.output)
    return 0


def _verify(options: argparse.Namespace, words: list[str]) -> int:
    """Like `_execute`, but what is wrong is a diagnostic that differs from the comments."""
    from gpuopt.tools.expectations import collect_diagnostics, verify_diagnostics

    data, status = read_program(words[0]), 0
    with record_imports() as sources, collect_remarks() as remarks, collect_diagnostics() as actual:
        try:
            status = _execute(options, words)
        except SystemExit as request:
            if request.code:
                raise
    for file in {at.file for kind, at, _ in actual if at and kind != "warning"}:
        sources[file] = content_or_absent(file)
    # A file may go by two names, and its comments must count once.
    unique = {os.path.realpath(f): (f, text) for f, text in (*sources.items(), (words[0], data))}
    errors = verify_diagnostics(dict(unique.values()), actual, remarks, options.remarks)
    sys.stdout.flush()
    sys.stderr.writelines(f"{error}\n" for error in errors)
    return 1 if errors else status


def _chosen(options: argparse.Namespace) -> Options:
    return Options(
        options.device,
        checks=not options.unchecked,
        fast_math=options.fast_math,
        passes=tuple(options.insertions),
        check_passes=options.check_passes,
        check_races=options.check_races,
        autotune=options.autotune,
    )


def _load(file: str, options: argparse.Namespace, comm: "Intracomm | None" = None) -> Program:
    return load(
        file,
        language=options.frontend,
        entry=options.entry,
        defines=options.defines,
        include_dirs=options.include_dirs,
        comm=comm,
        **_chosen(options)._asdict(),
    )


def _signature_of(program: Program) -> Signature:
    try:
        return program.signature
    except CompileError as error:
        raise Error(f"{error.message} with --entry") from None


def _require_plain_call(signature: Signature, options: argparse.Namespace) -> None:
    if options.global_size or options.local_size or options.global_offset:
        raise Error(f"{signature} is no kernel, so it has no range of work-items")


def _require_result(signature: Signature, options: argparse.Namespace) -> None:
    if signature.result is None and options.output:
        raise Error(f"{signature} has no result to save")


def _execute(options: argparse.Namespace, words: list[str]) -> int:
    if _is_script(words[0], options):
        with _running(options):
            return run_script(words[0], words[1:], _chosen(options))

    program = _load(words[0], options)
    if options.verify_diagnostics:
        for path in program.imports:
            find_import([path])  # Records it, though the program came from the cache.
    if range_of(signature := _signature_of(program)):
        _launch(program, words[1:], options)
        return 0
    _require_plain_call(signature, options)
    _print_remarks(program, options)
    if _results_in_arguments(signature, words[0], options):
        _update(program, words[1:], options)
        return 0
    _require_result(signature, options)
    arguments = read_arguments(words[1:], signature)
    with _running(options):
        result = program(*arguments)

    if _is_exit_status(program, options):
        return int(result) % 256
    if (type_ := signature.result) is not None:
        _deliver(list(leaf_arrays(result, type_)), type_, options.output)
    return 0


def _launch(program: Program, words: list[str], options: argparse.Namespace) -> None:
    """The arrays that a kernel writes are its result."""
    from gpuopt.tools.values import kernels

    if options.global_size is None:
        raise Error(f"the kernel '{program.signature.name}' needs --global-size")
    if options.output:
        kernels.require_savable(program.signature, options.output)
    arguments = kernels.read(words, program.signature)
    range_ = {key: vars(options)[key] for key in ("global_size", "local_size", "global_offset")}
    with _running(options):
        program(*arguments, **range_)
    _print_remarks(program, options)
    kernels.deliver(arguments, program.signature, options.output)


def _results_in_arguments(signature: Signature, file: str, options: argparse.Namespace) -> bool:
    """As is the custom in MLIR. A function of another language would print what is to be seen."""
    is_mlir = options.frontend == "mlir" or (options.frontend is None and file.endswith(".mlir"))
    written = [parameter.type for parameter in signature.parameters if parameter.written]
    return is_mlir and not signature.result and bool(written) and all(map(is_plain_array, written))


def _update(program: Program, words: list[str], options: argparse.Namespace) -> None:
    from gpuopt.tools.values import kernels

    if options.output:
        kernels.require_savable(program.signature, options.output)
    arguments = read_arguments(words, program.signature)
    with _running(options):
        program(*arguments)
    kernels.deliver(arguments, program.signature, options.output)


def _print_remarks(program: Program, options: argparse.Namespace) -> None:
    if options.verify_diagnostics:
        for remark in program.remarks:
            add_remark(*remark)
    elif options.remarks:
        sys.stderr.writelines(f"{remark}\n" for remark in program.remarks)


@contextmanager
def _running(options: argparse.Namespace, ranks: "Ranks | None" = None) -> Iterator[None]:
    with _profiled(options, ranks):
        try:
            yield
        except BrokenPipeError:
            # The thread that printed was one of the runtime's, which take no signals.
            signal.raise_signal(signal.SIGPIPE)
            raise


@contextmanager
def _profiled(options: argparse.Namespace, ranks: "Ranks | None") -> Iterator[None]:
    """Reports even if the program faults. The figures of several ranks are added up."""
    if not options.profile and options.profile_json is None and options.trace is None:
        yield
        return
    with profile(trace=options.trace) as counters:
        try:
            yield
        finally:
            with ranks.together() if ranks else nullcontext():
                reports = ranks.all_gather(counters.as_dict()) if ranks else [counters.as_dict()]
                if not (ranks and ranks.own):
                    _report({name: sum(r[name] for r in reports) for name in reports[0]}, options)


def _report(figures: dict[str, float], options: argparse.Namespace) -> None:
    if options.profile:
        sys.stderr.writelines(f"{name}: {value}\n" for name, value in figures.items())
    if options.profile_json is not None:
        with open_output(options.profile_json) as file:
            file.write(json.dumps(figures).encode() + b"\n")


def _is_exit_status(program: Program, options: argparse.Namespace) -> bool:
    result = program.signature.result
    is_number = isinstance(result, Scalar) and "int" in result.dtype and result != Char()
    is_main = program.signature.name == "main" and options.entry is None
    return is_main and is_number and not options.output


def _deliver(arrays: list[NDArray[Any]], type_: Type, path: str | None) -> None:
    if path is None:
        for piece in format_value(arrays, type_):
            write_text(piece)
        print()
    else:
        with open_output(path) as file:
            numpy_files.save(file, path[-4:].lower(), arrays, type_)


def main() -> None:
    run_command(_run)
