"""Each figure in the manual is exact: a program may reach it, and one that passes it is refused.

The limits that one language has of its own making are tested beside that language too.
"""

import pytest

import gpuopt
from gpuopt.request import Request
from gpuopt.stack import on_large_stack
from gpuopt.support.errors import CompileError
from gpuopt.unit import Unit

from .texts import series

pytestmark = pytest.mark.usefixtures("capped")

MIB = 1 << 20
CLOP = 'clop{variables="x: int32","a: [int32]"}'
SMALLEST = {
    "fugl": "func f() {}",
    "hywar": "1",
    "polycute": "void f() {}",
    "opencl": "kernel void k() {}",
    "clop": "NDRange(i : 0 .. 1) {}",
}


@on_large_stack
def translate(language, text, file="f"):
    return Unit(Request(str(file), text.encode(), language, None, None, None, True, False)).module


def nest(opening, inner, closing, levels):
    return opening * levels + inner + closing * levels


def kernel(body):
    return f"kernel void k(global int *a, int x) {{ {body}; }}"


def fragment(body):
    return f"NDRange(i : 0 .. 4) {{ {body}; }}"


def uses_at_many_types(count):
    tuples = (
        ", ".join("()" if n >> bit & 1 else "True" for bit in range(10)) for n in range(count)
    )
    return "let f y = True in " + " && ".join(f"f ({each})" for each in tuples)


def instances(count):
    """Each type that `all` is given makes 200."""
    whole, rest = divmod(count, 200)
    return (
        series("func g{n}(A x -> Int) {{ 1 }}", 199)
        + f"func all(A x -> Int) {{ {series('g{n}(x)', 199, '+')} }}"
        + f"func f(Int x) {{ {series('all((a{n} = x)) +', whole)} {series('g{n}(x) +', rest)} 0 }}"
    )


def inlining(count):
    """A function's first copy adds nothing. An empty statement counts as one."""
    whole, rest = divmod(count, 1000)
    calls = "g();" * (whole + 1) + "h();" * (rest + 1)
    return f"void g() {{ {';' * 1000} }} void h() {{ ; }}" + kernel(calls)


def aliases(length):
    return f'#a = "{"a" * (length - 8)}"\n#b = #a\nmodule {{}}'


# The language, the program of a size, the largest size, one far larger, and the message.
LIMITS = {
    **{
        f"source in {language}": (language, text.ljust, 2 * MIB, 32 * MIB, "limit of 2 MiB")
        for language, text in SMALLEST.items()
    },
    "parts of a FuGL type": (
        "fugl",
        lambda n: (
            f"type A {{ {series('Int a{n}', 99, ',')} }}"
            f"type B {{ {series('A a{n}', 99, ',')}, {series('Int b{n}', n - 9901, ',')} }}"
            "func f(B b) { b.b1 }"
        ),
        *(10_000, 12_000, "10,000 parts"),
    ),
    "inferred results": (
        "fugl",
        lambda n: series("func g{m}() {{ g{n}() }}", n - 1) + f"func g{n - 1}() {{ 1 }}",
        *(1000, 3000, "limit of 1,000"),
    ),
    "parts of a Hywar type": ("hywar", lambda n: str((True,) * (n - 1)), 2048, 10_000, "of 2048"),
    "types of a binding": ("hywar", uses_at_many_types, 256, 400, "limit of 256"),
    "fields": (
        "polycute",
        lambda n: (
            f"struct A {{ bool {series('a{n}', 128, ',')}; }}"
            f"struct B {{ struct A {series('a{n}', 128, ',')}; {series('bool b{n};', n - 16384)} }}"
            "void f() { struct B b; }"
        ),
        *(16_384, 20_000, "16384 fields"),
    ),
    "structs in structs": (
        "polycute",
        lambda n: (
            "struct T0 { bool a; }"
            + series("struct T{n} {{ struct T{m} a; }}", n - 1)
            + f"void f() {{ struct T{n - 1} t; }}"
        ),
        *(256, 2000, "256 levels"),
    ),
    "macro arguments": (
        "opencl",
        lambda n: "#define I(x) x\n" + kernel(nest("I(", "x", ")", n)),
        *(256, 5000, "256 levels"),
    ),
    "conditionals": (
        "opencl",
        lambda n: nest("#if 1\n", kernel(""), "\n#endif", n),
        *(256, 5000, "256 levels"),
    ),
    "what macros add": (
        "opencl",
        lambda n: f"#define A {'a' * 1023}\n" + kernel("") + f"\n#if {' + '.join('A' * n)}\n#endif",
        *(2048, 50_000, "limit of 2 MiB"),
    ),
    "private memory": (
        "opencl",
        lambda n: kernel(f"char t[{n}]; t[x] = 1"),
        *(MIB // 2, 1 << 39, "limit of 512 KiB"),
    ),
    "a constant": (
        "opencl",
        lambda n: f"constant char t[{n}] = {{1}};" + kernel("a[0] = t[x]"),
        *(16 * MIB, 1 << 39, "limit of 16 MiB"),
    ),
    "an argument": (
        "opencl",
        lambda n: f"typedef struct {{ long a[{n}]; }} S; kernel void k(S s) {{}}",
        *(4096 // 8, 1 << 30, "limit of 4096 bytes"),
    ),
    # The braces of a body are a level too.
    **{
        f"'{opening}' in a fragment": (
            CLOP,
            lambda n, ends=(opening, "x", closing): fragment(nest(*ends, n - 1)),
            *(256, 5000, "256 levels"),
        )
        for opening, closing in [("(", ")"), ("a[", "]"), ("if (x) {", ";}")]
    },
    "aliases": ("mlir", aliases, 2 * MIB, 4 * MIB, "limit of 2 MiB"),
    "bits of an integer": (
        "mlir",
        "func.func private @f(i{})".format,
        *(2**24 - 1, 10**12, "at most 16777215 bits"),
    ),
}
SLOW_TO_REACH = {
    "instances": ("fugl", instances, 20_000, 40_000, "20,000 instances"),
    "what inlining adds": ("opencl", inlining, 200_000, 10**7, "limit of 200000 expressions"),
    "a dense constant": (
        "mlir",
        "#a = dense<1> : tensor<{}xi8>\nmodule {{}}".format,
        *(1024 * MIB, 10**11, "limit of 1024 MiB"),
    ),
}


@pytest.mark.parametrize(
    "name", [*LIMITS, *(pytest.param(name, marks=pytest.mark.thorough) for name in SLOW_TO_REACH)]
)
def test_a_limit_is_exact(name):
    language, program, most, far, message = (LIMITS | SLOW_TO_REACH)[name]
    assert translate(language, program(most))
    for size in (most + 1, far):
        with pytest.raises(CompileError, match=message) as raised:
            translate(language, program(size))
        assert raised.value.position


@pytest.mark.parametrize(
    ("language", "directive"),
    [("fugl", 'import "{}"\n'), ("opencl", '#include "{}"\n'), ("clop", '#include "{}"\n')],
)
def test_the_depth_and_size_of_imports(tmp_path, language, directive):
    def importing(name):
        return translate(language, directive.format(name) + SMALLEST[language], tmp_path / "main")

    for n in range(1, 66):
        (tmp_path / str(n)).write_text(directive.format(n - 1) * (n > 1))
    assert importing(64)
    with pytest.raises(CompileError, match="limit of 64 levels"):
        importing(65)
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(1 << 36)
    with pytest.raises(CompileError, match=r"huge:1:1: .* limit of 2 MiB"):
        importing("huge")


@pytest.mark.parametrize(
    "link", ["x + {n} + ", "x == {n} ? {m} : ", "if (x == {n}) a[i] = 1; else "]
)
def test_a_chain_in_a_fragment_is_not_nesting(assert_modest, link):
    assert_modest(translate(CLOP, fragment(series(link, 300) + "x")), most=30_000)


def test_the_dimensions_of_a_result():
    def compiled(rank):
        return gpuopt.compile(nest("[", "7", "]", rank), "hywar", device="interp")

    assert compiled(64)().shape == (1,) * 64
    with pytest.raises(CompileError, match=r":1:1: .* more dimensions than the limit of 64"):
        compiled(65)


@pytest.mark.thorough
def test_instances_that_double_at_each_level_are_refused():
    generics = series("func g{n}(A x -> Int) {{ g{m}((a = x)) + g{m}((b = x)) }}", 40)
    with pytest.raises(CompileError, match="20,000 instances"):
        translate("fugl", f"func g0(A x -> Int) {{ 1 }} {generics} func f(Int x) {{ g40(x) }}")
