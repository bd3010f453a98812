"""The code that a pipeline ends in, with the source position of each line.

The text is always the target's real output. Positions come from a second, traced run, and go to
the lines that the two have in common.
"""

import re
from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.target import Target

from gpuopt import driver
from gpuopt.explore.alignment import align
from gpuopt.explore.listings import Line
from gpuopt.passes.gpu.legalize import LegalizeForOpenCL
from gpuopt.passes.llvm.to_llvm import HostToLLVM
from gpuopt.passes.llvm.to_nvvm import GPUToNVVM
from gpuopt.targets.target import LLVMIR, PTX, SPIRV, CodeTarget, OpenCLC

_NODE = re.compile(r"[!#][0-9]+")
"""Debug information takes some of the numbers of LLVM's metadata."""


def natural_target(passes: Sequence[ModulePass]) -> CodeTarget | None:
    """What prints the result of these passes as text, if they lower it all the way."""
    if not any(isinstance(pass_, HostToLLVM) for pass_ in passes):
        return None
    for pass_ in passes:
        if isinstance(pass_, GPUToNVVM):
            return PTX(pass_.arch)
        if isinstance(pass_, LegalizeForOpenCL):
            return OpenCLC()
    return LLVMIR()


def readable(target: Target) -> Target | None:
    """The target itself if it gives text. SPIR-V's kernels can be printed as OpenCL C too."""
    if isinstance(target, SPIRV):
        return OpenCLC()
    return None if driver.is_binary(target) else target


def list_code(text: str, target: Target, module: ModuleOp) -> list[Line]:
    lines = text.removesuffix("\n").split("\n")
    traced = target.trace(module) if isinstance(target, CodeTarget) else []
    real, twin = (
        [_NODE.sub("", line) for line in side] for side in (lines, [t for t, _ in traced])
    )
    origins = {i: traced[j][1] for i, j in align(real, twin)}
    return [Line(0, line, origins.get(i, ())) for i, line in enumerate(lines)]
