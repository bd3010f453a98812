"""The command line of `gpu-run`."""

import argparse
import re

from gpuopt.tools.shared_options import add_compiler_options
from gpuopt.tools.values import numpy_files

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
    add("--device", metavar="D", help="cpu, cuda[:N], opencl[:N], interp or auto (default)")
    add("--entry", metavar="NAME", help="run this function instead of the entry point")
    add("-o", "--output", metavar="OUT.npy", help="save the result as .npy or .npz")
    add_compiler_options(parser)
    add("--global-size", metavar="X[,Y,Z]", type=_numbers, help="a kernel's work-items")
    add("--local-size", metavar="X[,Y,Z]", type=_numbers, help="those of each work-group")
    add("--global-offset", metavar="X[,Y,Z]", type=_numbers, help="the first work-item's id")
    add("--profile", action="store_true", help="print launches, transfers and kernel time")
    add("--profile-json", metavar="FILE", help="write the same to a file")
    add("--trace", metavar="FILE", help="write a timeline of tasks, kernels and copies")
    add("--verify-diagnostics", action="store_true", help="check expected-error comments")
    checks = parser.add_mutually_exclusive_group().add_argument
    checks("--check-passes", action="store_true", help="find the pass that changes the result")
    checks("--check-races", action="store_true", help="find accesses that nothing orders")
    checks("--autotune", action="store_true", help="search for tile sizes, and cache the best")
    add("--distributed", action="store_true", help="split arrays over the ranks of mpiexec")
    add("--list-devices", action="store_true", help="list the devices of this machine")
    return parser


def _numbers(word: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[0-9]{1,20}(,[0-9]{1,20}){0,2}", word):
        raise argparse.ArgumentTypeError(f"expected up to three numbers, as in 64,64, not '{word}'")
    return tuple(map(int, word.split(",")))


def parse_command_line() -> tuple[argparse.Namespace, list[str]]:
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
    if words and is_script(words[0], options):
        for name, flag in _NOT_FOR_SCRIPTS.items():
            if vars(options)[name]:
                parser.error(f"{flag} is not for a Python script, which makes its own calls")
    for name, flag in _NOT_DISTRIBUTED.items():
        if options.distributed and vars(options)[name]:
            parser.error(f"{flag} is for one process; run it without --distributed")
    return options, words


def is_script(file: str, options: argparse.Namespace) -> bool:
    return options.frontend is None and file.endswith(".py")
