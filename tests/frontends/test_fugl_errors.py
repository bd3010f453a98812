"""Each mistake gets one message at its place, which `§` marks in these programs."""

import random
import re
from functools import partial
from pathlib import Path

import pytest

from gpuopt.support.errors import CompileError

DECLARATIONS = [
    ("§let x = 1 {}", "expected 'func', 'type', 'namespace' or 'import'"),
    ('namespace a { §import "b" }', "expected 'func', 'type', 'namespace' or '}'"),
    ("func f() §{ 1", "this '{' is never closed"),
    ("func f(x§) {}", "expected a name after the type"),
    ("func f(Int x) §-> Int { x }", "the return type goes inside the parentheses"),
    ("func f(§(Int, Int) t) {}", "a tuple's fields have names"),
    ("§/* func", "this comment has no closing '*/'"),
    ('import §"absent.fugl"', "cannot import 'absent.fugl': No such file"),
    ('import §"."', "cannot import '.'"),
    (r'import §"\0"', "cannot import"),
    ("func f() {} func §f() {}", "'f' is already declared at f:1:6"),
    ("namespace a {} type §a {}", "'a' is already declared as a namespace"),
    ("type §Int {}", "'Int' is the name of a built-in type"),
    ("func f(Int a, Int §a) {}", "'a' is declared twice"),
    ("type T { §Dobule x }", "there is no type 'Dobule'; did you mean 'Double'?"),
    ("type T { mutable Int §x }", "a field cannot be mutable"),
    ("type §T { (T inner) t }", "'T' contains itself"),
    ("func f(§gpu Int x) {}", "only an array can be 'gpu', not Int"),
    ("gpu func k() { gpu.§id } func main() { gpu(1).k() }", "there is no gpu.id"),
    (
        "func g(mutable [Int] r) {} func f(mutable [[Int]] m) { g(§get(m, 0)) }",
        "only 'set' and 'push' can change an element",
    ),
    ("func §main(Int n) {}", "main must be"),
    ("func §main() { 0.5 }", "but this one returns Float"),
    ("func f(-> Int) { §if true { 1 } }", "this 'if' lacks an 'else'"),
    ("func §f(Int n) { [f(n)] }", "cannot infer what this returns"),
    ("func never(A x) { §y }", "'y' is not declared"),
    (
        'func f(A x) { x §* 2 } func g() { f(1) f("a") }',
        "(with A = String, for the call at f:1:39)",
    ),
    ("func f(-> Itn) { §1 } func g() { f() }", "'Itn' is a type variable; did you mean 'Int'?"),
    ("func inc(mutable Int n) {} func f() { map([1], §inc) }", "found (mutable Int -> Void)"),
    ("func inc(mutable Int64 n) {} func f(mutable Int n) { inc(§n) }", "expected mutable Int64"),
]

EXPRESSIONS = [
    ("n §&& n", "written 'and' and 'or'"),
    ("print(1)§;", "need no ';'"),
    ("m §+= 1", "as in 'x = x + 1'"),
    ("§1.5f", "a number has no suffix"),
    ("§'ab'", "a Char is one ASCII character"),
    (r'"a§\q"', "is not an escape sequence"),
    ('§"open', "not closed on its line"),
    ("if §m = 1 {}", "to compare, write '=='"),
    ("xs§[0]", "an element is read with get(array, index)"),
    ("(1§, 2)", "as in (a = 1, b = 2)"),
    ("while n > 0 §{}", "a loop is a call of 'for'"),
    ("let a = 1 §print(a)", "the '{' that starts the block of this 'let'"),
    ("§return n", "FuGL has no 'return'"),
    ("§lenght(xs)", "'lenght' is not declared; did you mean 'length'?"),
    ("let total = 1 { §totla }", "did you mean 'total'?"),
    ("§True", "did you mean 'true'?"),
    ("§_take(xs, 1)", "'_take' is not declared"),
    ("p.§wdith", "P has no field 'wdith'; did you mean 'width'?"),
    ("space.§membre()", "'space.membre' is not declared; did you mean 'member'?"),
    ("print(§space)", "'space' is a namespace, not a value"),
    ("gpu(1).for(func (Int64 i) { gpu.§threadId })", "did you mean 'threadID'?"),
    ("§n = 1", "'n' is not mutable"),
    ("set(§xs, 0, 1)", "'xs' is not mutable"),
    ("p.§width = 1", "a record cannot change"),
    ("push(§tail(ms), 1)", "only a mutable variable can be changed"),
    ("let m = §0.5 {}", "expected Int, found Float; to cast it, write toInt(...)"),
    ("let Int i = §length(xs) {}", "expected Int, found Int64"),
    ("let Char c = §256 {}", "256 is out of range for Char"),
    ("§9223372036854775808", "too large for Int64"),
    ("let [Double] ds = §xs {}", "expected [Double], found [Int]"),
    ("let (Int a) t = §(b = 1) {}", "expected (Int a), found (Int b)"),
    ("let v = §print(1) {}", "this is Void, so 'v' has no value"),
    ("let mutable §e = [] { push(e, 1) }", "declare the type of 'e'"),
    ("let mutable §t = (e = []) { t = (e = [1]) }", "declare the type of 't'"),
    ("let f = §max {}", "declare the type of this, since 'max' is generic"),
    ("§[max]", "declare the type of this"),
    ("length([§max])", "found a generic function"),
    ("if §n {}", "expected Bool, found Int"),
    ('print(if true { 1 } else §{ "a" })', "the branches of this 'if' differ in type"),
    ('[1, §"a"]', "the elements of this array differ in type"),
    ('"a" §+ "b"', "'++' joins arrays"),
    ('"n = " §++ n', "toString(...) makes text"),
    ("0.5 §% 2", "'%' does not apply to Float and Int"),
    ("xs §< xs", "'<' does not apply to [Int] and [Int]"),
    ("P §== P", "'==' does not apply"),
    ("sqrt(§xs)", "'sqrt' takes a number, not [Int]"),
    ("§P(1, 2)", "'P' takes 1 argument, not 2"),
    ("§n(1)", "this is Int, not a function"),
    ("§set(ms, 0)", "never called: are some arguments missing?"),
    ("for(0, n, §func (Int i) {})", "expected (Int64 -> Void), found (Int -> Void)"),
    ("§get(ds, 0)", "a gpu array cannot be read"),
    ("§first(ds)", "a gpu array cannot be read"),
    ("§set(ds, 0, 1)", "a gpu array cannot be written"),
    ("§print((a = map(ds, abs)))", "a gpu array cannot be printed"),
    ("ds §== xs", "a gpu array cannot be compared"),
    ("§host(ds)", "a gpu array cannot be passed to a parameter that is not 'gpu'"),
    ("§gpu.threadID", "known only in a 'gpu func'"),
    ("§kernel()", "launch it, as in gpu(n).kernel(...)"),
    ("gpu(1).§host(xs)", "only a 'gpu func' can be launched"),
    ("gpu(1).§kernel", "a launch needs all its arguments"),
    ("gpu(§0.5).kernel()", "expected Int64, found Float"),
    ("let f = func (Int64 i) { §m = 1 } { gpu(1).for(f) }", "a kernel cannot assign 'm'"),
]

IN_KERNELS = [
    ("§append(xs, 1)", "cannot allocate memory, and 'append' does"),
    ("§push(ms, 1)", "'push' does"),
    ("§map(xs, abs)", "'map' does"),
    ("xs §++ xs", "'++' does"),
    ("§list(0, n, abs)", "'list' with bounds that are not constant"),
    ("let mutable k = 3 { §list(0, k, abs) }", "'list' with bounds that are not constant"),
    ("§toString([p])", "'toString' of [P]"),
    ("§m = 1", "a kernel cannot assign 'm', which belongs to the host"),
    ("let §m = 1 {}", "a kernel cannot assign 'm'"),
    ("for(0, 1, func (Int64 j) { §ms = [1] })", "a kernel cannot assign 'ms'"),
    ("gpu(1).§kernel()", "a kernel cannot launch another"),
]

FROM_KERNELS = [
    ("func f(Int n -> Int) { if n == 0 { 0 } else { 1 + §f(n - 1) } }", "must be a tail call"),
    ("func f(Int n) { for(1, n, func (Int64 i) { §f(n - 1) }) }", "must be a tail call"),
    ("func f(Int n) { g(n) } func g(Int n) { first(§list(0, n, abs)) }", "cannot allocate"),
    ("type T { [T] ts } func f(Int n) { length(§T([]).ts) }", "making a T, which is recursive"),
]

CONTEXT = """
type P {{ Int width }}
namespace space {{ func member() {{}} }}
func host([Int] xs) {{}}
gpu func kernel() {{}}
func f(Int n, mutable Int m, [Int] xs, mutable [Int] ms, gpu mutable [Int] ds, P p -> Void) {{
{}
}}"""


@pytest.fixture
def mistakes(translate_fugl, marked_mistakes):
    return partial(marked_mistakes, translate_fugl)


@pytest.mark.parametrize(("marked", "message"), DECLARATIONS)
def test_mistake_in_a_declaration(mistakes, marked, message):
    assert message in mistakes(marked)[0]


@pytest.mark.parametrize(("marked", "message"), EXPRESSIONS)
def test_mistake_in_an_expression(mistakes, marked, message):
    assert message in mistakes(CONTEXT.format(marked))[0]


@pytest.mark.parametrize(("marked", "message"), IN_KERNELS)
def test_mistake_only_in_a_kernel(translate_fugl, mistakes, marked, message):
    translate_fugl(CONTEXT.format(marked.replace("§", ""))).verify()
    assert (
        message in mistakes(CONTEXT.format(f"gpu(1).for(func (Int64 i -> Void) {{ {marked} }})"))[0]
    )


@pytest.mark.parametrize(("marked", "message"), FROM_KERNELS)
def test_mistake_only_if_a_kernel_calls_it(translate_fugl, mistakes, marked, message):
    translate_fugl(marked.replace("§", "")).verify()
    assert message in mistakes(f"{marked} gpu func k() {{ f(1) }}")[0]


def test_independent_mistakes_are_reported_together_and_once(mistakes):
    found = mistakes("""
        type T { §Flaot x }
        func twice(A x) { x + §y }
        gpu func k([Int] xs) { xs §++ xs }
        func main() {
            let a = §missing, Int b = §"b" { print(a + b + twice(1) + twice(0.5) + T(a).x) §b = 1 }
        }""")
    assert len(found) == 6


def test_of_many_mistakes_the_first_twenty_are_reported(mistakes):
    lines = (f"func f{n}() {{ {'§' * (n < 20)}missing }}" for n in range(100))
    assert len(mistakes("\n".join(lines))) == 20


TOKEN = r""""[^"\n]*"|'[^'\n]*'|[\w.]+|->|\+\+|[=!<>]=|<<|>>|\n|\S"""
TYPES = ["Int64", "Double", "Void", "A", "[A]", "gpu", "gpu [Int]", "mutable Int", "(A -> A)"]
VALUES = ["[]", "[[]]", "0.5", '"s"', "max", "[max]", "(a = max)", "set", "print(1)", "func () {}"]


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["host/generics", "host/parameters", "kernels/launches"])
def test_a_mutated_program_gives_valid_ir_or_a_located_error(translate_fugl, name):
    text = (Path(__file__).parents[1] / f"fugl/programs/{name}.fugl").read_text(encoding="utf-8")
    tokens = re.findall(TOKEN, re.sub("//.*", "", text))
    words = [n for n, token in enumerate(tokens) if token[0].isalnum()]
    choose = random.Random(0).choice
    for n in (choose(words) for _ in range(40)):
        other = choose(TYPES if tokens[n][0].isupper() else VALUES)
        try:
            translate_fugl(" ".join([*tokens[:n], other, *tokens[n + 1 :]])).verify()
        except CompileError as error:
            assert error.position is not None
