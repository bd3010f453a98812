"""The instructions that approximate functions become, and that exact ones do not."""

import re

import numpy as np
import pytest

import gpuopt

from .cases import QUICK


def kernel_of(*calls, **options):
    stores = "".join(f"out[{k} * n + i] = {call};" for k, call in enumerate(calls))
    source = f"""kernel void test(global const float *in, global float *out, int n) {{
        int i = get_global_id(0); float x = in[i], y = in[n + i]; {stores} }}"""
    return gpuopt.compile(source, "opencl", device="cpu", **options)


def approximate(ptx):
    return set(re.findall(r"(\w+)\.approx", ptx))


@pytest.mark.parametrize("kind", ["native", "half"])
def test_quick_functions_are_single_instructions(kind):
    program = kernel_of(*(f"{kind}_{call}" for call in QUICK))
    ptx = program.emit("ptx")
    assert approximate(ptx) == {"ex2", "lg2", "sin", "cos", "sqrt", "rsqrt", "rcp", "div"}
    assert not re.search(r"\b(div|sqrt|rcp|fma)\.rn", ptx)
    native = "exp exp2 log log2 log10 sin cos tan sqrt rsqrt divide"
    assert set(re.findall(r"native_(\w+)\(", program.emit("opencl-c"))) == set(native.split())


def test_division_and_roots_are_exact_unless_fast_math_is_asked_for():
    calls = "x / y", "sqrt(x)", "rsqrt(y)"
    assert approximate(kernel_of(*calls).emit("ptx")) == {"rsqrt"}
    assert approximate(kernel_of(*calls, fast_math=True).emit("ptx")) == {"div", "sqrt", "rsqrt"}


def test_fast_math_gives_nearly_the_same(device):
    source = """kernel void test(global float *xs) {
        float x = xs[get_global_id(0)];
        xs[get_global_id(0)] = exp(x) / sqrt(x) + log(x) * sin(x) + pow(-x, floor(x));
    }"""
    xs = np.linspace(0.5, 3, 64, dtype=np.float32)
    x = xs.astype(np.float64)
    gpuopt.compile(source, "opencl", device=device, fast_math=True)["test"](xs, global_size=(64,))
    expected = np.exp(x) / np.sqrt(x) + np.log(x) * np.sin(x) + (-x) ** np.floor(x)
    np.testing.assert_allclose(xs, expected, atol=1e-4)
