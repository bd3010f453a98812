"""`gpu-run`: compiles a program, runs it on the arguments given, and prints or saves its result."""

import argparse
import os
import sys
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from gpuopt.files import read_program
from gpuopt.options import Options
from gpuopt.program import Program, load
from gpuopt.runtime.devices import list_devices
from gpuopt.runtime.output import write_text
from gpuopt.support.errors import CompileError, Error
from gpuopt.support.imports import content_or_absent, find_import, record_imports
from gpuopt.support.launches import range_of
from gpuopt.support.remarks import add_remark, collect_remarks
from gpuopt.support.signature import Signature, Type
from gpuopt.tools.command import run_command
from gpuopt.tools.delivery import Delivery, delivery_of
from gpuopt.tools.outputs import open_output
from gpuopt.tools.run_options import is_script, parse_command_line
from gpuopt.tools.running import running
from gpuopt.tools.scripts import run_script
from gpuopt.tools.values import numpy_files
from gpuopt.tools.values.arguments import read_arguments
from gpuopt.tools.values.printing import format_value, leaf_arrays

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


def _run() -> int:
    if "--distributed" in takewhile("--".__ne__, sys.argv[1:]):
        return _run_on_ranks()
    options, words = parse_command_line()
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
                options, words = parse_command_line()
                if options.list_devices:
                    return _list_devices()
            program = _load(words[0], options, comm)
            signature = _signature_of(program)
            _require_plain_call(signature, options)
            if (delivery := _delivery(signature, words[0], options)) is Delivery.WRITTEN:
                raise Error(f"{signature} cannot be distributed: it returns no result")
            _require_result(signature, options)
            if not ranks.own:
                _print_remarks(program, options)
            arguments = inputs.read_blocks(words[1:], signature, ranks)
        with running(options, ranks):
            result = program(*arguments)
        if delivery is Delivery.EXIT_STATUS:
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
        optimize=not options.no_optimize,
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
    if is_script(words[0], options):
        with running(options):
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
    if (delivery := _delivery(signature, words[0], options)) is Delivery.WRITTEN:
        _update(program, words[1:], options)
        return 0
    _require_result(signature, options)
    arguments = read_arguments(words[1:], signature)
    with running(options):
        result = program(*arguments)

    if delivery is Delivery.EXIT_STATUS:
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
    with running(options):
        program(*arguments, **range_)
    _print_remarks(program, options)
    kernels.deliver(arguments, program.signature, options.output)


def _delivery(signature: Signature, file: str, options: argparse.Namespace) -> Delivery:
    delivery = delivery_of(signature, file, options.frontend, options.entry is not None)
    return Delivery.RESULT if delivery is Delivery.EXIT_STATUS and options.output else delivery


def _update(program: Program, words: list[str], options: argparse.Namespace) -> None:
    from gpuopt.tools.values import kernels

    if options.output:
        kernels.require_savable(program.signature, options.output)
    arguments = read_arguments(words, program.signature)
    with running(options):
        program(*arguments)
    kernels.deliver(arguments, program.signature, options.output)


def _print_remarks(program: Program, options: argparse.Namespace) -> None:
    if options.verify_diagnostics:
        for remark in program.remarks:
            add_remark(*remark)
    elif options.remarks:
        sys.stderr.writelines(f"{remark}\n" for remark in program.remarks)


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
