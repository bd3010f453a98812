"""`gpu-build`: compiles a program to an executable or a library that needs no Python."""

import argparse
import re
import sys

from gpuopt.files import read_program
from gpuopt.request import Request
from gpuopt.runtime.devices import chosen_name
from gpuopt.support.errors import DeviceError
from gpuopt.support.remarks import collect_remarks
from gpuopt.tools.command import run_command
from gpuopt.tools.shared_options import add_compiler_options

_DEVICE = re.compile(r"auto|cpu|(cuda|opencl)(:[0-9]{1,9})?")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gpu-build",
        usage="%(prog)s FILE -o PATH [--device D] [--emit exe|lib] [options]",
        description="Compile a program to an executable, or to a library with headers for C and "
        "C++. Neither needs Python or a CUDA toolkit, and no device need be present here.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("file", metavar="FILE", help="the program")
    add(
        "-o",
        "--output",
        metavar="PATH",
        required=True,
        help="a library is static if this ends in .a",
    )
    add("--emit", choices=("exe", "lib"), default="exe", help="what to build (default: exe)")
    add("--device", metavar="D", help="cpu, cuda[:N], opencl[:N], or auto (default) for all three")
    add("--arch", metavar="sm_NN", action="append", default=[], help="add a cubin; may be repeated")
    add(
        "--cpu",
        metavar="NAME",
        default="portable",
        help="portable (default), native or LLVM's name",
    )
    add(
        "--entry",
        metavar="NAME",
        action="append",
        default=[],
        help="build this function alone; a library takes several",
    )
    add(
        "--local-size",
        metavar="X[,Y,Z]",
        type=_sizes,
        action="append",
        default=[],
        help="add code for kernels launched with this size; may be repeated",
    )
    add_compiler_options(parser)
    return parser


def _sizes(word: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[1-9][0-9]{0,3}(,[1-9][0-9]{0,3}){0,2}", word):
        raise argparse.ArgumentTypeError(f"expected up to three sizes, as in 16,16, not '{word}'")
    return tuple(map(int, word.split(",")))


def _run() -> int:
    parser = _parser()
    options = parser.parse_args()
    device = chosen_name(options.device)
    if not _DEVICE.fullmatch(device):
        origin = " in GPUOPT_DEVICE" * (options.device is None)
        raise DeviceError(
            f"cannot build for the device '{device}'{origin}; choose auto, cpu, cuda or opencl"
        )
    if options.arch and not device.startswith(("auto", "cuda")):
        parser.error(f"--arch is for CUDA, not for the device '{device}'")
    if len(options.entry) > 1 and options.emit == "exe":
        parser.error("an executable has one --entry")
    if options.frontend is None and options.file.endswith(".py"):
        parser.error(
            "a Python script cannot be built; save program.ir() as a .mlir file, and build that"
        )

    # The compiler takes long to import, which wrong usage is spared.
    from gpuopt.tools.building.build import Order, build
    from gpuopt.tools.building.outputs import save

    request = Request(
        options.file,
        read_program(options.file),
        options.frontend,
        checks=not options.unchecked,
        fast_math=options.fast_math,
        optimize=not options.no_optimize,
        defines=tuple(options.defines),
        include_dirs=tuple(options.include_dirs),
        passes=tuple(options.insertions),
    )
    order = Order(
        request,
        options.output,
        is_library=options.emit == "lib",
        entries=options.entry,
        device=device,
        archs=options.arch,
        processor=options.cpu,
        local_sizes=options.local_size,
    )
    with collect_remarks() as remarks:
        outputs = build(order)
    if options.remarks:
        sys.stderr.writelines(f"{remark}\n" for remark in remarks)
    save(outputs)
    return 0


def main() -> None:
    run_command(_run)
