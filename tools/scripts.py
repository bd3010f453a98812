"""Runs a Python script for `gpu-run`, whose options then reach every program that it compiles."""

import os
import runpy
import sys
import traceback
from collections.abc import Sequence

from gpuopt.files import read_program
from gpuopt.options import Options, impose
from gpuopt.runtime.devices import open_device
from gpuopt.support.errors import Error


def run_script(file: str, arguments: Sequence[str], options: Options) -> int:
    """As `python FILE ARG ...` does. An exception that is the script's own keeps its traceback."""
    read_program(file)
    if options.device is not None:
        open_device(options.device)
        os.environ["GPUOPT_DEVICE"] = options.device  # Which its device arrays follow too.
    impose(options)
    sys.argv = [file, *arguments]
    sys.path[0] = os.path.dirname(os.path.realpath(file))
    try:
        runpy.run_path(file, run_name="__main__")
    except (Error, BrokenPipeError):
        raise
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != file:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return 1
    return 0
