"""Long programs give IR that is flat and in proportion; programs that blow up are refused."""

import pytest

from gpuopt.dialects.entries import signatures
from gpuopt.support.errors import CompileError

from .texts import series

pytestmark = pytest.mark.usefixtures("capped")


def function(body):
    return f"func f(Int x) {{ {body} }}"


N = 600
LONG = {
    "+": function(series("x", N, " + ")),
    "and": function(series("x > {n}", N, " and ")),
    "++": function(series("[x]", N, " ++ ")),
    "elseif": function("if x == 0 { 0 }" + series("elseif x == {n} {{ {n} }}", N) + "else { 1 }"),
    "else if": function("if x == 0 {}" + series("else if x == {n} {{ print(x) }}", N)),
    "bindings": function(f"let v0 = x, {series('v{n} = v{m} + v{m}', N, ', ')} {{ v{N} }}"),
    "statements": function(series("print({n})", N)),
    "array": function(f"[{series('x + {n}', N, ', ')}]"),
    "calls": series("func g{m}() {{ g{n}() + 1 }}", N) + f"func g{N}() {{ 0 }}" + function("g0()"),
    "constants in a kernel": function("x")
    + f"gpu func k() {{ let v0 = 1, {series('v{n} = v{m} * v{m}', N, ', ')}"
    + f"{{ first(list(0, v{N}, abs)) }} }}",
}


@pytest.mark.thorough
@pytest.mark.parametrize("name", LONG)
def test_long_program_gives_flat_located_ir_in_proportion(translate_fugl, assert_modest, name):
    assert_modest(translate_fugl(LONG[name]), most=50 * N)


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("(", ")"),
        ("[", "]"),
        ("-", ""),
        ("(a = ", ")"),
        ("1 + 2 * abs(", ")"),
        ("if x > 0 { ", " } else { 0 }"),
        ("let y = x { ", " }"),
    ],
)
def test_nesting_limit(translate_fugl, opening, closing):
    def nested(levels):
        return function(opening * levels + "x" + closing * levels)

    assert "f" in [op.sym_name.data for op in translate_fugl(nested(256)).ops]
    with pytest.raises(CompileError, match="limit of 256 levels"):
        translate_fugl(nested(257))


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("namespace a { " * 10_000, "256 levels"),
        ("func f(" + "[" * 10_000, "256 levels"),
        (function("func () { " * 10_000), "256 levels"),
        (function("x" + ".a" * 10_000), "256 levels"),
        (function("x" + " == x" * 300), "256 levels"),
        (function(f"let v0 = x, {series('v{n} = [v{m}]', 300, ', ')} {{}}"), "256 levels"),
        ("type T0 {}" + series("type T{n} {{ T{m} a }}", 300), "256 levels"),
        ("type T0 {}" + series("type T{n} {{ T{m} a, T{m} b }}", 60), "10,000 parts"),
        ("func g(A x -> Int) { g((a = x, b = x)) }" + function("g(x)"), "10,000 parts"),
        ("func g(A x -> Int) { g([x]) }" + function("g(x)"), "64 levels"),
        ("func g(A x) { g([x]) }" + function("g(x)"), "64 levels"),
        (series("func g{m}() {{ g{n}() }}", 1001), "limit of 1,000 return types"),
        (" " * (2**21 + 1), "limit of 2 MiB"),
    ],
    ids=lambda text: text[:24],
)
def test_blow_up_is_refused(translate_fugl, text, limit):
    with pytest.raises(CompileError, match=limit) as raised:
        translate_fugl(text)
    assert raised.value.position is not None


def test_two_mebibytes_of_source(translate_fugl):
    assert "f" in signatures(translate_fugl(function("x").ljust(2**21)))


def test_sixty_four_levels_of_instantiation(translate_fugl):
    generics = "func g0(A x) { 1 }" + series("func g{n}(A x) {{ g{m}([x]) }}", 64)
    assert "f" in signatures(translate_fugl(generics.rpartition(" func")[0] + function("g63(x)")))
    with pytest.raises(CompileError, match="64 levels"):
        translate_fugl(generics + function("g64(x)"))


def test_sixty_four_levels_of_imports(translate_fugl, tmp_path):
    (tmp_path / "1.fugl").write_text(function("x"))
    for n in range(2, 66):
        (tmp_path / f"{n}.fugl").write_text(f'import "{n - 1}.fugl"')
    assert "f" in signatures(translate_fugl('import "64.fugl"', tmp_path / "main.fugl"))
    with pytest.raises(CompileError, match="64 levels"):
        translate_fugl('import "65.fugl"', tmp_path / "main.fugl")
