"""The argument parsers of the commands."""

import argparse
from functools import cache

from gpuopt.tools import gpu_build, run_options
from gpuopt.tools.gpu_opt import GpuOpt
from gpuopt.tools.update_checks import command as update_checks


def parser_of_tool(tool):
    """xDSL's driver keeps its parser to itself."""
    parser = argparse.ArgumentParser()
    tool(args=[]).register_all_arguments(parser)
    return parser


@cache
def parsers():
    return {
        "gpu-run": run_options._parser(),
        "gpu-opt": parser_of_tool(GpuOpt),
        "gpu-build": gpu_build._parser(),
        "gpu-update-checks": update_checks._parser(),
    }


def options_of(parser):
    """Each option, as the list of its spellings."""
    spellings = (action.option_strings for action in parser._actions)
    return [flags for flags in spellings if flags and "--help" not in flags]


def flags_of(parser):
    return {flag for action in parser._actions for flag in action.option_strings}
