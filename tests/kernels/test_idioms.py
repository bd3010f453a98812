"""A correct launch runs the version that has no check in its loops. A short array still faults."""

import re
from pathlib import Path

import numpy as np
import pytest

import gpuopt
from gpuopt import driver, registry
from gpuopt.dialects import check, par
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.types import i1
from gpuopt.passes.analysis.loops import LOOPS
from gpuopt.passes.rewriting import enclosing, find
from gpuopt.targets.mlir import MLIRTarget

TEXT = Path(__file__).with_name("idioms.cl").read_text()
LAUNCHES = {
    name: [tuple(map(int, re.findall(r"\d+", part))) for part in parts]
    for *parts, name in re.findall(r"// (\S+)/(\S*): (.*)\|(.*)\nkernel void (\w+)", TEXT)
}


def proved(name, sizes, ragged):
    ctx = registry.new_context()
    module = driver.parse(ctx, registry.find_frontend("opencl"), TEXT.encode(), "idioms.cl")
    variant = f"rank={len(sizes)} sizes={','.join(map(str, sizes))} offset=false"
    variant += "" if ragged else " ragged=false"
    pipeline = f"select-entry{{entry={name}}},specialize-launch{{{variant}}},lower-to-cuda"
    for pass_ in driver.expand(registry.find_passes(pipeline)):
        pass_.apply(ctx, module)
        if pass_.name == "prove-ranges":
            break
    return module


@pytest.mark.parametrize("name", LAUNCHES)
def test_idiom(name):
    range_, sizes, lengths, numbers = LAUNCHES[name]
    module = proved(name, sizes or (8, 8), ragged=not sizes)
    fast, cold = find(module, par.GroupsOp)
    assert all(enclosing(that, *LOOPS) is fast for that in find(fast, check.ThatOp))

    b = Builder.before(cold)
    b.check(b.constant(0, i1), "the cold version runs")
    text = driver.render(registry.new_context(), MLIRTarget(), module)
    kernel = gpuopt.compile(text, "mlir", device="interp")

    def launch(lengths):
        types = (parameter.type.element.dtype for parameter in kernel.signature.parameters)
        arrays = [3 * np.arange(n, dtype=type_) for n, type_ in zip(lengths, types, strict=False)]
        kernel(*arrays, *numbers, global_size=range_, local_size=sizes or None)

    launch(lengths)
    for short in range(len(lengths)):
        with pytest.raises(gpuopt.RunError, match=r"out of range|the cold version runs"):
            launch([n - (k == short) for k, n in enumerate(lengths)])


def test_every_kernel_has_a_launch():
    assert len(LAUNCHES) == TEXT.count("kernel void")
