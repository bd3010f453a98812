"""Long programs give IR that is flat and in proportion; programs that blow up are refused."""

import pytest

from gpuopt.dialects.entries import signatures
from gpuopt.support.errors import CompileError

from .texts import series

pytestmark = pytest.mark.usefixtures("capped")


def function(body):
    return f"int 32 f(int 32 x) {{ {body}; return x; }}"


N = 400
LONG = {
    "+": function("x = " + series("x", N, " + ")),
    "&&": function(series("x > {n}", N, " && ")),
    ",": function(series("x++", N, ", ")),
    "?:": function("x = " + series("x == {n} ? {m} :", N) + " 0"),
    "else if": function(series("if (x == {n}) return {m}; else", N)),
    "returns": function(series("if (x == {n}) return {m};", N)),
    "returns between variables": function(series("bool v{n} = x; if (v{n}) return {n};", N)),
    "continues": function("while (x) {" + series("x--; if (x == {n}) continue;", N) + "}"),
    "switch": function("switch (x) {" + series("case {n}: x = {m}; break;", N) + "}"),
    "falling through": function("switch (x) {" + series("case {n}: x++;", N) + "}"),
    "print": function(f"print({series('x', N, ', ')})"),
    "braces": function(f"int 32 [] v = {{{series('x', N, ', ')}}}"),
    "locks of callees": series("void g{m}() {{ g{n}(); g{n}(); }}", N)
    + f"bool lock l; void g{N}() {{ l = true; }}"
    + function("atomic g0()"),
    "an index from many variables": function(
        "bool lock [] ls; atomic { int 32 v0 = x;"
        + series("int 32 v{n} = v{m} * v{m};", N)
        + f"ls[v{N}] = true; }}"
    ),
    "structs in vectors": series("struct S{n} {{ struct S{m} [] a, b; }}", N)
    + "struct S0 { bool lock l; }"
    + function(f"struct S{N} s; atomic print(s)"),
}


@pytest.mark.thorough
@pytest.mark.parametrize("name", LONG)
def test_long_program_gives_flat_located_ir_in_proportion(translate_polycute, assert_modest, name):
    assert_modest(translate_polycute(LONG[name]), most=200 * N)


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("(", ")"),
        ("- ", ""),
        ("x = ", ""),
        ("1 + 2 * abs(", ")"),
        ("x ? ", " : 0"),
        ("{ ", "; }"),
        ("if (x) { ", "; }"),
        ("while (x) { ", "; break; }"),
        ("for (int 32 i to x) ", ""),
        ("switch (x) { case 1: ", "; }"),
        ("atomic { ", "; }"),
    ],
)
def test_nesting_limit(translate_polycute, opening, closing):
    def nested(levels):
        return function(opening * levels + "x" + closing * levels)

    assert "f" in signatures(translate_polycute(nested(256)))
    with pytest.raises(CompileError, match="limit of 256 levels"):
        translate_polycute(nested(257))


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("bool" + " []" * 10_000, "256 levels"),
        ("void f(" + "void (" * 10_000, "256 levels"),
        ("bool [] v = " + "{" * 10_000, "256 levels"),
        (function("x" + ".a" * 10_000), "256 levels"),
        (function("spawn " * 10_000), "256 levels"),
        (function("deref(" * 10_000), "256 levels"),
        (function("(bool)" * 10_000), "256 levels"),
        ("struct T0 {}" + series("struct T{n} {{ struct T{m} a; }}", 300), "256 levels"),
        ("struct T0 {}" + series("struct T{n} {{ struct T{m} a, b; }}", 60), "16384 fields"),
        (" " * (2**21 + 1), "limit of 2 MiB"),
    ],
    ids=lambda text: text[:24],
)
def test_blow_up_is_refused(translate_polycute, text, limit):
    with pytest.raises(CompileError, match=limit) as raised:
        translate_polycute(text)
    assert raised.value.position is not None
