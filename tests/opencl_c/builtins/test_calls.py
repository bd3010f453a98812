"""Which overload a call means, and the calls that mean none."""

import re
from pathlib import Path

import numpy as np
import pytest

import gpuopt
from gpuopt.frontends.opencl import work_items
from gpuopt.frontends.opencl.builtins import NAMES

from .cases import KERNELS

VARIABLES = """kernel void test(global float *out, global int *ints, constant int *fixed) {
    char c = -3; uchar b = 200; short h = 5; int i = -7; uint u = 9; long l = 4; size_t z = 6;
    float f = 2; double d = 3; float4 v = 2; int4 n = 3; int own[4]; local int tile[4];
"""


def test_every_function_has_a_case():
    """A conversion is the same for all widths."""

    def stems(names):
        return {re.sub(r"^((?:convert|as)_[a-z]+)\d+", r"\1", name) for name in names}

    texts = [case.call for cases in KERNELS.values() for case in cases]
    texts += [Path(__file__).with_name("pointers.cl").read_text(), "printf"]
    assert stems(NAMES) - stems(re.findall(r"\w+", " ".join(texts))) == set()


def test_the_manual_lists_exactly_these_functions():
    page = (Path(__file__).parents[3] / "docs/opencl-c.md").read_text()
    table = page.partition("## Built-in functions")[2].split("\n\n")[2]
    listed = set()
    for names, stems in re.findall(r"\| `(.*?)`(?:, for F in `(.*?)`)?", table):
        listed |= {n.replace("F", stem) for n in names.split() for stem in stems.split() or [""]}
    generic = (re.sub(r"^(convert|as)_.*", r"\1_T", name) for name in NAMES)
    assert listed == {re.sub(r"^(v\D+)\d+", r"\1N", n) for n in generic} | {*work_items.OVERLOADS}


AS_CLANG = {
    "min(c, c)": (1, -3),
    "abs(c)": (1, 3),
    "abs(i < 0)": (4, 1),
    "fmax(v, 2.5).x": (4, 2.5),
    "pow(v, 3).x": (4, 8),
    "clamp(n, 0, 2).x": (4, 2),
    "mix(v, 4.0f, 0.5f).x": (4, 3),
    "ldexp(f, c)": (4, 0.25),
    "native_recip(4.0)": (4, 0.25),
    "isless(d, 4.0)": (4, 1),
    "isless((double2)d, 4.0).x": (8, -1),
    "upsample(c, b)": (2, -568),
}
USUAL = {
    "min(i, u)": (4, 9),
    "min(i, l)": (8, -7),
    "min(z, 64)": (8, 6),
    "max(c, b)": (4, 200),
    "max(h, 300000)": (4, 300000),
    "max(i, 0.5f)": (4, 0.5),
    "clamp(f, 0, 1)": (4, 1),
    "sqrt(u)": (4, 3),
    "pow(f, 3.0)": (8, 8),
    "pow(2, 3)": (4, 8),
    "fmax(d, f)": (8, 3),
    "mul24(z, z)": (4, 36),
    "mad24(i, 2, l)": (4, -10),
    "select(f, 1, i < 0)": (4, 1),
}


def test_the_size_and_the_value_of_the_result():
    calls = AS_CLANG | USUAL
    body = "".join(f"*ints++ = sizeof({call}); *out++ = {call};\n" for call in calls)
    out, sizes = np.zeros(len(calls), np.float32), np.zeros(len(calls), np.int32)
    kernel = gpuopt.compile(f"{VARIABLES}{body}}}", "opencl", device="interp")["test"]
    kernel(out, sizes, np.zeros(1, np.int32), global_size=(1,))
    assert dict(zip(calls, zip(sizes.tolist(), out.tolist(), strict=True), strict=True)) == calls


def test_a_function_of_the_program_hides_a_built_in():
    source = """float dot(float x) { return x + 1; }
    kernel void test(global float *out) { int min = 2; out[0] = dot(min) + max(min, 7); }"""
    out = np.zeros(1, np.float32)
    gpuopt.compile(source, "opencl", device="interp")["test"](out, global_size=(1,))
    assert out[0] == 10


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("sqrt()", "'sqrt' takes 1 argument, not 0"),
        ("clamp(f, f)", "'clamp' takes 3 arguments, not 2"),
        ("sqrt(n)", "'sqrt' cannot be called with (int4); it takes (float4), (double4)"),
        ("sqrt(out)", "cannot be called with (global float *)"),
        ("sqrtt(f)", "did you mean 'sqrt'?"),
        ("abs(f)", "did you mean 'fabs'?"),
        ("mul24(f, f)", "cannot be called with (float, float)"),
        ("popcount(d)", "cannot be called with (double)"),
        ("max(v, n)", "cannot be called with (float4, int4)"),
        ("dot(v, v.xy)", "cannot be called with (float4, float2)"),
        ("cross(v.xy, v.xy)", "(float3, float3)"),
        ("select(v, v, i < 0)", "it takes (float4, float4, int4)"),
        ("select(f, f, l)", "it takes (float, float, int)"),
        ("any(u)", "cannot be called with (uint)"),
        ("convert_int2(v)", "cannot be called with (float4)"),
        ("convert_float_sat(i)", "did you mean"),
        ("as_float(c)", "cannot be called with (char)"),
        ("as_int(d)", "cannot be called with (double)"),
        ("shuffle(v, n)", "it takes (float4, uint4)"),
        ("sincos(f, ints)", "it takes (float, float *)"),
        ("vstore4(n, 0, fixed)", "cannot be called with (int4, int, constant"),
        ("vstore4(v, 0, ints)", "cannot be called with (float4, int, global int *)"),
        ("atomic_add(out, 1.0f)", "cannot be called with (global float *, float)"),
        ("atomic_add(ints, 1.5f, 2)", "takes 2 arguments"),
        ("atomic_inc(own)", "it takes (global/local int *)"),
        ("async_work_group_copy(ints, ints, 4, 0)", "it takes (local int *, global const int *"),
        ("printf()", "'printf' takes a format"),
        ("printf(i)", "must be a string literal"),
        ('printf("%d %d", 1)', "there is no argument for '%d'"),
        ('printf("%d", f)', "'%d' takes an integer, not 'float'"),
        ('printf("%f", i)', "'%f' takes a floating-point number, not 'int'"),
        ('printf("%f", v)', "not 'float4'"),
        ('printf("%v2f", v)', "takes a vector of 2 floating-point numbers, not 'float4'"),
        ('printf("%v4hd", n)', "of 16 bits, not 'int4'"),
        ('printf("%v5d", n)', "needs a vector's width"),
        ('printf("%s", ints)', "'%s' takes a string literal"),
        ('printf("%n", ints)', "is not a conversion"),
        ('printf("%*d", 3, 4)', "takes a number from an argument"),
        ('printf("%99999d", 3)', "above 9999"),
        ('printf("50%")', "is not finished"),
    ],
)
def test_a_bad_call_is_a_located_error(call, message):
    with pytest.raises(gpuopt.CompileError, match=f":4:\\d+: error: .*{re.escape(message)}"):
        gpuopt.compile(f"{VARIABLES}{call};\n}}", "opencl", device="interp")
