"""Long programs give IR that is flat and in proportion; programs that blow up are refused."""

import pytest

from gpuopt.dialects.entries import signatures
from gpuopt.support.errors import CompileError
from gpuopt.support.remarks import collect_remarks

pytestmark = pytest.mark.usefixtures("capped")


def chain(symbol, operand, count):
    return f" {symbol} ".join([operand] * count)


def bindings(first, following, count):
    return ", ".join([first, *(following.format(n=n, m=n - 1) for n in range(1, count + 1))])


N = 1000
LONG = {
    "+": chain("+", "x", N),
    "&&": chain("&&", "x > 0", N),
    "++": chain("++", "[x]", N),
    ":": chain(":", "x", N) + " : []",
    ".": f"({chain('.', '(+ 1)', N)}) x",
    "$": chain("$", "negate", N) + " $ x",
    "$ on functions": f"({chain('$', 'flip', 10 * N)} $ (-)) x 1",
    "else if": "".join(f"if x == {n} then {n} else " for n in range(N)) + "0",
    "guards": "let f y " + "".join(f"| y == {n} = {n} " for n in range(N)) + "in f x",
    "equations": "let " + "".join(f"f {n} = {n}, " for n in range(N)) + "in f x",
    "guarded equations": "let " + "".join(f"f y | y == {n} = x, " for n in range(N)) + "in f x",
    "list": str(list(range(N))),
}
TOP_LEVEL = {
    "values": ("f0 = x", "f{n} = f{m} + f{m}", f"f{N}"),
    "generic functions": ("f0 y = y", "f{n} y = f{m} y + 1", f"f{N} x"),
    "one cycle": (f"f0 y = f{N} y", "f{n} y = if y > 0 then f{m} (y - 1) else y", "f0 x"),
    "exports": ("k = x + 1, f0 y = y + k", "f{n} y = f{m} y + 1", f"f{N} x"),
    "exports and values": ("v0 = x, f0 y = y + x", "v{n} = v{m} + 1, f{n} y = f{m} y + v{n}", "x"),
}
PROGRAMS = {name: f"let x :: Int in {body}" for name, body in LONG.items()} | {
    name: f"let x :: Int, {bindings(first, following, N)} in {body}"
    for name, (first, following, body) in TOP_LEVEL.items()
}


@pytest.mark.thorough
@pytest.mark.parametrize("name", PROGRAMS)
def test_long_program_gives_flat_located_ir_in_proportion(translate, assert_modest, name):
    assert_modest(translate(PROGRAMS[name]), most=50 * N)


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("(", ")"),
        ("[", "]"),
        ("(x, ", ")"),
        ("1 + 2 * negate (", ")"),
        (r"(\y -> ", ") x"),
        ("if x > 0 then ", " else 0"),
        ("let y = x in ", ""),
        ("let f y = ", " in f x"),
    ],
)
def test_nesting_limit(translate, opening, closing):
    def nested(levels):
        return "let x :: Int in " + opening * levels + "x" + closing * levels

    assert "program" in signatures(translate(nested(256)))
    with pytest.raises(CompileError, match="limit of 256 levels"):
        translate(nested(257))


@pytest.mark.parametrize(
    ("first", "following", "body", "limit"),
    [
        ("f0 x = (x, x)", "f{n} x = f{m} (f{m} x)", "f60 1", "2048"),
        ("f0 = (True, True)", "f{n} = (f{m}, f{m})", "f60", "2048"),
        ("f0 x = True", "f{n} x = f{m} (x, x)", "f60 1", "2048"),
        ("f0 x = True", "f{n} x = f{m} [x]", "f70 1", "64 levels"),
        ("f0 x = True", "f{n} x = f{m} (x, 1) && f{m} (x, ())", "f60 1", "limit of 256"),
    ],
)
def test_blow_up_is_refused(translate, first, following, body, limit):
    with pytest.raises(CompileError, match=limit) as raised:
        translate(f"let {bindings(first, following, 70)} in {body}")
    assert raised.value.position is not None


def test_sixty_four_levels_of_instantiation(translate):
    definitions = "f1 x = True" + "".join(f", f{n} x = f{n - 1} [x]" for n in range(2, 66))
    assert "program" in signatures(translate(f"let {definitions} in f64 1"))
    with pytest.raises(CompileError, match="64 levels"):
        translate(f"let {definitions} in f65 1")


def test_function_that_needs_too_many_values_is_not_exported(translate):
    values = bindings("v0 = True", "v{n} = not v{m}", 64)
    with collect_remarks() as remarks:
        module = translate(f"let {values}, near x = x && v63, far x = x && v64 in far True")
    assert list(signatures(module)) == ["program", "near"]
    assert [remark.message for remark in remarks] == [
        "'far' is not an entry point: it needs more than 64 top-level values"
    ]
