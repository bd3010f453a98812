"""Work-groups mean the same after every pass, and their IR reads back and compiles again."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from xdsl.dialects.builtin import FileLineColLoc

import gpuopt
from gpuopt import driver, registry
from gpuopt.targets.mlir import MLIRTarget


class Sample(NamedTuple):
    language: str
    text: str
    run: Callable
    """Checks a program's result for `n`, which is 4. With 8 it must fault."""


def run_kernel(program, n):
    x, out = np.arange(32, dtype=np.float32).reshape(8, 4), np.zeros(8, np.float32)
    at = np.int32([2, 0, n - 1, 1])
    program["k"](x, at, out, 4, global_size=8, local_size=4)
    sums = x[:, 0] + x[:, 1] + np.tile([x[at[:stop], 2].sum() for stop in at], 2)
    np.testing.assert_array_equal(out, sums.reshape(2, 4)[:, at].ravel())


def run_nest(program, n):
    a, b = np.arange(16, dtype=np.int32).reshape(4, 4), np.zeros((4, 4), np.int32)
    program(n=n, A=a, B=b)
    np.testing.assert_array_equal(b, [[0] * 4, *a[:3]])


def run_reduction(program, n):
    x = np.int32([3, 9, 2, 4])
    program(n=n, x=x)
    assert x.tolist() == [9, 9, 4, 4]


def run_wavefront(program, n):
    grid = np.ones((4, 4), np.int32)
    program(n=n, F=grid)
    np.testing.assert_array_equal(grid, np.minimum(*np.indices((4, 4))) + 1)


SAMPLES = {
    "kernel": Sample(
        "opencl",
        """
        kernel void k(global float4 *x, global int *at, global float *out, local float *t) {
            int me = get_local_id(0);
            float sum = x[get_global_id(0)].x + x[get_global_id(0)].y;
            for (int j = 0; j < at[me]; j++) sum += x[at[j]].z;
            if (sum < 0) return;
            t[me] = sum;
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = t[at[me]];
        }""",
        run_kernel,
    ),
    "nest": Sample(
        'clop{variables="n: int32","A: [[int32]]","B: [[int32]]"}',
        "NDRange(r : 1 .. n, c : 0 .. n) { B[r, c] = A[r - 1, c]; }",
        run_nest,
    ),
    "reduction": Sample(
        'clop{variables="n: int32","x: [int32]"}',
        """NDRange(i : 0 .. n $ 2) {
            local int t[2];
            t[get_local_id(0)] = x[i];
            x[i] = reduce!"max(a, b)"(0, t);
        }""",
        run_reduction,
    ),
    "wavefront": Sample(
        'clop{variables="n: int32","F: [[int32]]"}',
        "Horizontal NDRange(r : 1 .. n, c : 1 .. n) { F[r, c] += F[r - 1, c - 1]; }",
        run_wavefront,
    ),
}

pytestmark = pytest.mark.parametrize(
    "pipeline", ["lower-to-cpu", "lower-to-cuda", "lower-to-opencl{threads=4}"]
)


def parse(language, text):
    frontend = registry.find_frontend(language)
    return driver.parse(registry.new_context(), frontend, text.encode(), "sample")


def render(module):
    return driver.render(registry.new_context(), MLIRTarget(), module).decode()


def lowered(module, pipeline):
    """Yields the name of each pass once it has run."""
    for pass_ in driver.expand(registry.find_passes(pipeline)):
        pass_.apply(registry.new_context(), module)
        yield pass_.name


@cache
def stages(name, pipeline):
    """Each distinct text, and its author."""
    module = parse(*SAMPLES[name][:2])
    found = {render(module): "the front end"}
    for author in lowered(module, pipeline):
        if found.setdefault(render(module), author) == author:
            module.verify()
            assert all(isinstance(op.location, FileLineColLoc) for op in module.body.walk()), author
    return found


@pytest.mark.thorough
@pytest.mark.parametrize("name", SAMPLES)
def test_every_stage_means_the_same(name, pipeline):
    for text, author in stages(name, pipeline).items():
        assert render(parse("mlir", text)) == text, author
        if "llvm.func" not in text:
            program = gpuopt.compile(text, "mlir", device="interp")
            SAMPLES[name].run(program, 4)
            with pytest.raises(gpuopt.RunError, match="out of range"):
                SAMPLES[name].run(program, 8)


@pytest.mark.thorough
def test_every_stage_ends_as_the_same_code(pipeline):
    def outline(text):
        """Equal constants may or may not be shared."""
        module = parse("mlir", text)
        assert list(lowered(module, pipeline))
        return [op.name for op in module.walk() if not op.name.endswith(".constant")]

    first, *later = stages("kernel", pipeline).items()
    expected = outline(first[0])
    for text, author in later:
        assert outline(text) == expected, author
