"""The options that several commands have."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import Literal

import gpuopt
from gpuopt.support.insertions import Insertion


def add_compiler_options(parser: argparse.ArgumentParser) -> None:
    """Those of the commands that compile a program all the way."""
    add = parser.add_argument
    add("-f", "--frontend", metavar="NAME", help="the language, if the extension does not say")
    add_preprocessor_options(parser)
    add("--unchecked", action="store_true", help="drop the checks of indices and divisors")
    add("--fast-math", action="store_true", help="allow floats to be reassociated")
    add("--no-optimize", action="store_true", help="leave out the passes that only gain speed")
    add("--remarks", action="store_true", help="say what was fused, offloaded or left sequential")
    add_pass_options(parser, lambda file: gpuopt.load_plugin(file))


def add_preprocessor_options(options: argparse._ActionsContainer) -> None:
    for flag, name, value, purpose in (
        ("-D", "defines", "NAME[=VALUE]", "define a macro for the C preprocessor"),
        ("-I", "include_dirs", "DIR", "look for included files in this folder too"),
    ):
        options.add_argument(
            flag, dest=name, metavar=value, action="append", default=[], help=purpose
        )


def add_pass_options(options: argparse._ActionsContainer, load: Callable[[str], object]) -> None:
    """`load` is called on each plug-in's file at once, since other options may use its names."""
    purpose = "use the passes, front ends, targets and dialects of this Python file"
    options.add_argument("--load", metavar="FILE.py", type=load, help=purpose)
    for side in ("before", "after"):
        options.add_argument(
            f"--{side}",
            dest="insertions",
            metavar="PASS=NEW",
            type=partial(_insertion, side),
            action="append",
            default=[],
            help=f"run the passes NEW just {side} PASS, in the pipeline",
        )


def _insertion(side: Literal["before", "after"], word: str) -> Insertion:
    anchor, _, passes = (part.strip() for part in word.partition("="))
    if not anchor or not passes:
        raise argparse.ArgumentTypeError(f"expected PASS=NEW, as in fuse=my-pass, not '{word}'")
    return Insertion(side, anchor, (passes,))
