"""The preprocessor gives the tokens that the C compiler's does, and knows where each came from."""

import random
import subprocess

import pytest

from gpuopt.frontends.kit import END
from gpuopt.frontends.opencl.preprocessor import preprocess
from gpuopt.frontends.opencl.tokens import NEWLINE, tokenize
from gpuopt.support.errors import CompileError
from gpuopt.support.remarks import collect_remarks

EXAMPLES = 40


def words(text, file="f", **options):
    return [token.text for token in preprocess(text, str(file), **options)[:-1]]


def by_the_c_compiler(text):
    """None if it refuses the text."""
    done = subprocess.run(["cc", "-E", "-P", "-w", "-"], input=text, capture_output=True, text=True)
    lexemes = tokenize(done.stdout, "")
    return None if done.returncode else [x.text for x in lexemes if x.kind not in (NEWLINE, END)]


EXPANSIONS = [
    "#define A B + 1\n#define B A * 2\nA B",
    "#define f(a) a*g\n#define g(a) f(a)\nf(2)(9)",
    "#define f(x) x f\nf(1)(2) f (3) f\n(4) f;",
    "#define id(x) x\n#define open id(\nopen 1) id(id)(2) id(id(id(3)))",
    "#define self(x) self(x) x\nself(self(1))",
    '#define N 4\n#define s(x) #x\n#define t(x) s(x)\ns(N) t(N) s( a  +\nb ) s("a\\n" \'"\') s()',
    "#define c(a, b) a ## b\nc(1, .5f) c(<, <=) c(, x) c(x, ) c(,) c(a b, c d)",
    "#define N 4\n#define c(a, b) a ## b\n#define d(a, b) c(a, b)\nc(float, N) d(float, N)",
    "#define t(a, b, c) a ## b ## c\nt(1, 2, 3) t(, 4, 5) t(6, , 7) t(, , 8) t(, , )",
    "#define ab 5\n#define c(a) a ## b\nc(a)",
    "#define v(a, ...) f(a, __VA_ARGS__) #__VA_ARGS__\nv(1, 2, (3, 4)) v(1) v(1, )",
    "#define v(a, ...) f(a, ## __VA_ARGS__)\nv(1) v(1, 2, 3)",
    "#define v(a, rest...) f(rest)\nv(1, 2, 3)",
    "#define none() 1\n#define spaced (x) 2\nnone() none( ) spaced",
    "#define A 1 /* a\n b */ + 2 // c\n  #  define  B \\\n 3\\\n4\nA B a/**/b",
    "// a comment \\\n that goes on\nx",
    "#define A 1\nA\n#undef A\nA\n#define A 2\n#define A 3\nA\n#\n",
    "#define f(a, b) b a\nf(1,\n#ifdef f\n2\n#else\n3\n#endif\n)",
    "#if 0\ndon't @ 1..3\n#bad\n#if 1/0\n#else\nx\n#endif\n#elif 1\ny\n#elif 1/0\n#else\nz\n#endif",
    "#define D defined(D) && !defined E\n#if D\nx\n#endif",
    "#define L __LINE__\n__LINE__\nL \\\nL",
    "#define if 1\n#define int long\nint a = if; \"int\" 'i'",
]
CONDITIONS = [
    *("-1 < 0u", "0xffffffff > -1", "1 << 40", "-7 / 2 == -3", "-7 % 2 == -1", "~0u > 0"),
    *("0 && 1 / 0", "1 || 1 % 0", "1 ? 0 : 1 / 0", "(0 ? 1u : -1) > 0", "'a' == 97", "unknown"),
    *("0 ? 1 : 0 ? 2 : 3", "010 == 8", "-1 >> 1 < 0", "3 > 2 > 1", "1 | 2 ^ 3 & 4", "!5 + 1"),
]


@pytest.mark.parametrize("text", [*EXPANSIONS, *(f"#if {c}\nyes\n#endif" for c in CONDITIONS)])
def test_it_agrees_with_the_c_compiler(text):
    assert words(text) == by_the_c_compiler(text)


@pytest.mark.seeds([1])
def test_random_macros_agree_with_the_c_compiler(seed):
    rng, compared = random.Random(seed), 0

    def phrase(atoms, depth=2):
        def item():
            if depth and rng.random() < 0.4:
                name, count = rng.choice([("f", 1), ("g", 2), ("", 1), ("", 2)])
                return f"{name}({', '.join(phrase(atoms, depth - 1) for _ in range(count))})"
            return rng.choice(atoms)

        return " ".join(item() for _ in range(rng.randrange(4)))

    for _ in range(EXAMPLES):
        names = ["A", "B", "f", "g", "z", "+"]
        lines = [f"#define {name} {phrase(names)}" for name in "AB"]
        lines += [f"#define f(x) {phrase([*names, 'x', 'x', '#x'])}"]
        lines += [f"#define g(x, y) {phrase([*names, 'x', 'y', 'x ## y'])}", phrase(names, 3)]
        wanted = by_the_c_compiler(text := "\n".join(lines))
        if wanted is None:
            with pytest.raises(CompileError):
                words(text)
        elif len(wanted) < 1000:
            # C leaves the spaces open that an empty expansion puts into a string.
            assert [w.replace(" ", "") for w in words(text)] == [
                w.replace(" ", "") for w in wanted
            ], text
            compared += 1
    assert compared > EXAMPLES // 4


def test_an_argument_keeps_its_place_and_a_body_takes_that_of_the_use():
    text = "#define F(x) (x \\\n + 1)\nint a = /* c\n */ F(\n\tb) +\\\n c;"
    places = [(token.text, *token.position[1:]) for token in preprocess(text, "f")]
    assert places[3:] == [
        *[("(", 4, 5), ("b", 5, 2), ("+", 4, 5), ("1", 4, 5), (")", 4, 5)],
        *[("+", 5, 5), ("c", 6, 2), (";", 6, 3), ("", 6, 4)],
    ]


def test_definitions_from_outside():
    defines = ["A", "B=", "C=1 + 2", "F(x)=x=x", "M_PI=3"]
    assert words("A B C F(y) M_PI", defines=defines) == [*"11+2y=y3"]


@pytest.mark.parametrize("definition", ["", "1=2", "A B=1", "F(=1", "F(x)=#y", "A=/*"])
def test_a_bad_definition_is_named(definition):
    with pytest.raises(CompileError, match="in the definition"):
        words("", defines=[definition])


def test_where_includes_are_sought(tmp_path):
    files = {"a.h": "beside", "inc/a.h": "listed", "inc/b.h": '#include "a.h"', "c.h": "__FILE__"}
    (tmp_path / "inc").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    text = '#include "a.h"\n#include <a.h>\n#define B "b.h"\n#include B\n#include <c.h>'
    tokens = preprocess(text, str(tmp_path / "k.cl"), include_dirs=[str(tmp_path / "inc")])
    assert [t.text for t in tokens] == ["beside", "listed", "listed", f'"{tmp_path}/c.h"', ""]
    assert tokens[1].position == (str(tmp_path / "inc/a.h"), 1, 1)


def test_pragmas():
    text = '#define N 4\n#pragma unroll N\n_Pragma("nounroll")\n#pragma who knows @\n#pragma\n'
    assert [w for w in words(text) if w.strip()] == ["#pragma unroll", "4", "#pragma nounroll", "1"]
    with collect_remarks() as remarks:
        words("#warning look out\n#pragma OPENCL FP_CONTRACT OFF")
    assert [r.position.line for r in remarks] == [1, 2] and "look out" in remarks[0].message


MISTAKES = {
    "#§defin A": "did you mean 'define'",
    "#define§": "the name of a macro",
    "#define §1": "the name of a macro",
    "#define f§(a": "no closing ')'",
    "#define f(a, §a)": "two parameters",
    "#define f(a §b)": "expected ',' or ')'",
    "#define f(a,§)": "expected a parameter",
    "#define f(...§, a)": "expected ')'",
    "#define f(a) §#b": "followed by a parameter",
    "#define A §## b": "on each side",
    "#define f(a) a\n§f(1, 2)": "takes 1 argument, but is given 2",
    "#define f(a, b, ...)\n§f(1)": "at least 2 arguments",
    "#define f(a) a\n§f((1)": "no closing ')'",
    "#define f(a) a ## +\n§f(x)": "does not make one token",
    "#define f(a) a ## *\n§f(/)": "does not make one token",
    "#§if 1": "no '#endif'",
    "#§endif": "no '#if'",
    "#if 1\n#else\n#§elif 1\n#endif": "cannot follow '#else'",
    "#if§\n#endif": "found the end of the line",
    "#if 1 §2\n#endif": "expected an operator",
    "#if 1 §/ 0\n#endif": "division by zero",
    "#if §1.5\n#endif": "only integers",
    "#if §defined(A\n#endif": "defined(NAME)",
    "#ifdef§\n#endif": "the name of a macro",
    "#§error no  way": "#error no way",
    "#include §a.h": 'expected "FILE" or <FILE>',
    '#include §"missing.h"': "name its folder with -I",
    '#include §"."': "cannot find",
    '#include §"a\0b"': "cannot find",
    "#pragma §pack(1)": "packed",
    "§_Pragma(1)": "a string in parentheses",
    "a \\\n b §/* c": "no closing '*/'",
    'a §"b': "not closed",
    "a §\u200b": "U+200B",
    "#define A 1x\nb §A": "'1x' is not a number",
    "§09": "not a number",
    "§1.0h": "'half' is not supported",
}


@pytest.mark.parametrize("text", MISTAKES)
def test_mistakes(text, marked_mistakes):
    (message,) = marked_mistakes(words, text)
    assert MISTAKES[text] in message


def doubling(body):
    return "".join(f"#define M{n}(x) {body.format(m=f'M{n + 1}')}\n" for n in range(60)) + "M0(1)"


BLOW_UPS = {
    "tokens": (doubling("{m}(x) {m}(x) " + "long_name" * 20), "2 MiB"),
    "one token": ("#define G(x) x ## x\n#define H(x) G(x)\n" + "H(" * 40 + "a" + ")" * 40, "2 MiB"),
    "strings": ("#define S(x) #x\n#define T(x) S(x)\n" + "T(" * 40 + '"' * 2 + ")" * 40, "2 MiB"),
    "arguments": ("#define f(x) x\n" + "f(" * 5000 + ")" * 5000, "256 levels"),
    "conditionals": ("#if 1\n" * 300, "256 levels"),
}


@pytest.mark.parametrize("name", BLOW_UPS)
def test_what_blows_up_is_refused(name):
    text, limit = BLOW_UPS[name]
    with pytest.raises(CompileError, match=f"limit of {limit}"):
        words(text)


def test_includes_have_limits(tmp_path):
    (tmp_path / "self.h").write_text('#include "self.h"')
    with pytest.raises(CompileError, match=r"self.h:1:10: .* limit of 64 levels"):
        words('#include "self.h"', tmp_path / "k.cl")
    for n in range(40):
        (tmp_path / f"{n}.h").write_text(f'#include "{n + 1}.h"\n' * 2)
    (tmp_path / "40.h").write_text("x" * 1000)
    with pytest.raises(CompileError, match="limit of 2 MiB"):
        words('#include "0.h"', tmp_path / "k.cl")


def test_a_long_chain_of_macros_is_not_nesting():
    assert words("".join(f"#define M{n} M{n + 1}\n" for n in range(5000)) + "M0") == ["M5000"]
