"""Long kernels give IR that is flat and in proportion; those that would blow up are refused."""

import io

import pytest
from xdsl.context import Context

from gpuopt.frontends.opencl import OpenCLFrontend
from gpuopt.support.errors import CompileError

from .texts import series

pytestmark = pytest.mark.usefixtures("capped")


def translate(text):
    return OpenCLFrontend().parse(Context(), io.BytesIO(text.encode()), "f")


def kernel(body):
    return f"kernel void k(global int *a, int x) {{ {body}; a[0] = x; }}"


N = 300
DOUBLING = "typedef struct { int a; } S0;" + series("typedef struct {{ S{m} a, b; }} S{n};", 15)
LONG = {
    "+": kernel("x = " + series("x", N, " + ")),
    "&&": kernel("x = " + series("a[{n}]", N, " && ")),
    ",": kernel(series("x++", N, ", ")),
    "?:": kernel("x = " + series("x == {n} ? a[{m}] :", N) + " 0"),
    "else if": kernel(series("if (x == {n}) a[{m}] = 1; else", N)),
    "returns": kernel(series("if (a[{n}]) return;", N)),
    "returns between variables": kernel(series("int v{n} = a[x++]; if (v{n}) return;", N)),
    "continues": kernel("while (x) {" + series("x--; if (a[{n}]) continue;", N) + "}"),
    "switch": kernel("switch (x) {" + series("case {n}: x = a[{m}]; break;", N) + "}"),
    "falling through": kernel("switch (x) {" + series("case {n}: a[x]++;", N) + "}"),
    "a pointer to any of many arrays": kernel(
        "int own, *p = &own;" + series("int v{n}; if (x == {n}) p = &v{n};", N) + "*p = 1"
    ),
    "a large table": "constant int t[100000] = {"
    + series("{n}", 5000, ",")
    + "};"
    + kernel("t[x]"),
    "zeros": kernel("int big[100000] = {x}; x = big[x]"),
    "structs that double": DOUBLING + kernel("S15 s = {x}, t = s; *(global S15 *)a = t"),
    "constants that double": "constant uint c0 = 1;"
    + series("constant uint c{n} = c{m} + c{m} + 1;", N)
    + kernel(f"x = c{N}"),
}


@pytest.mark.thorough
@pytest.mark.parametrize("name", LONG)
def test_a_long_kernel_gives_flat_located_ir_in_proportion(assert_modest, name):
    module = translate(LONG[name])
    module.verify()
    assert_modest(module, most=100 * N)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "void f0() {}" + series("void f{n}() {{ f{m}(); f{m}(); }}", 40) + kernel("f40()"),
            "'k' grows by more than the limit of 200000 expressions",
        ),
        (
            "void f0() {}" + series("void f{n}() {{ f{m}(); }}", 2000) + kernel("f2000()"),
            "nest more than 256 levels",
        ),
        ("typedef int t0;" + series("typedef t{m} *t{n};", 300), "more than 256 levels"),
    ],
    ids=["doubling calls", "a chain of calls", "a chain of types"],
)
def test_a_kernel_beyond_a_limit_is_refused(text, message):
    with pytest.raises(CompileError, match=message):
        translate(text)


@pytest.mark.thorough
def test_the_deepest_nesting_is_accepted():
    calls = "int f0(int x) { return x; }" + series("int f{n}(int x) {{ return f{m}(x) + 1; }}", 250)
    loops = series("for (int i{n} = 0; i{n} < x; i{n}++)", 250) + "a[0]++"
    for text in (calls + kernel("x = f250(x)"), kernel(loops)):
        translate(text).verify()
