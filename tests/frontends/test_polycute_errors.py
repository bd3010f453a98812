"""Each mistake gets one message at its place, which `§` marks in these programs."""

import random
import re
from functools import partial
from pathlib import Path

import pytest

from gpuopt.support.errors import CompileError

DECLARATIONS = [
    ("§#include <math.h>", "there is no preprocessor"),
    ("§/* void", "this comment has no closing '*/'"),
    ("int §main() {}", "expected a width of 8, 16, 32 or 64 after 'int'"),
    ("float §16 x;", "expected a width of 32 or 64"),
    ("§double x;", "'double' is not a type; write 'float 64'"),
    ("§const int 32 x = 1;", "Polycute has no 'const'"),
    ("§Node n;", "expected a type"),
    ("int 32 §*p;", "a pointer type is written with 'pointer'"),
    ("int 32 a§[3];", "a vector is declared as in 'int 32 [] a = int 32 [n];'"),
    ("int 32 (int 32) §f;", "expected 'pointer'"),
    ("void f() §{ f();", "this '{' is never closed"),
    ("void f() {\n f()§\n f(); }", "expected ';'"),
    ("§extern int 32 errno;", "only a function can be 'extern'"),
    ("§void x;", "there are no values of type void"),
    ("void §ref x;", "only 'pointer' can follow 'void'"),
    ("struct Node {} struct §Nod x; void f() { x = 1; }", "did you mean 'Node'?"),
    ("struct A {} struct §A {}", "struct A is already defined"),
    ("struct A { bool x; bool §x; }", "struct A already has a field 'x'"),
    ("struct A { bool x = §true; }", "a field has no initialiser"),
    ("struct A { struct §B x; } void f(struct A a) { a.x; }", "there is no struct 'B'"),
    ("struct §A { struct B lock b; } struct B { struct A a; }", "struct A holds itself"),
    ("bool x; void §x() {}", "'x' is already declared"),
    ("void f() {}\nvoid §f() {}", "'f' is already defined, on line 1"),
    ("void f(bool); void §f() {}", "'f' was declared with other types on line 1"),
    ("void f(); void g() { §f(); }", "'f' is never defined"),
    ("void f(bool a, bool §a) {}", "'a' is already declared in this scope"),
    ("void f(bool a) { bool §a; }", "'a' is already declared in this scope"),
    ("void §f(bool a, ...) {}", "only an 'extern' function can take '...'"),
    ("extern void f(§bool [] v);", "to and from C, not bool []; pass data(v)"),
    ("struct A {} extern §struct A f();", "to and from C, not struct A"),
    ("extern void f(§void () pointer);", "only numbers and pointers to data"),
    ("struct A { struct B §pointer b; } struct B { bool ref r; }", "a pointer cannot lead to"),
    ("§float 32 main() { return 0; }", "'main' must return void or int 32"),
    ("void §main(int 8 pointer s) {}", "no caller can give 'main' its arguments"),
    ("bool f() { print(1); §}", "'f' must return bool"),
    ("bool f() { §return; }", "'f' must return bool"),
    ("bool ref r = ref b; bool a = §b, b = true;", "'b' is read before it is given its value"),
    ("bool [] x = §1;", "the value of 'x' must be bool [], not int 32"),
]

CONTEXT = """
struct S {{ int 32 count; }}
extern int 32 printf(int 8 pointer, ...);
void Take(int 32 ref r) {{}}
int 32 [] Make() {{ return int 32 [1]; }}
void f(int 32 n, float 32 x, int 32 [] v, int 32 [] ref r, struct S s, int 32 pointer p) {{ {} }}
"""
STATEMENTS = [
    ("n = §1x;", "this is not a number"),
    ("n = §08;", "this is not a number"),
    ("n = §18446744073709551616;", "too large for 64 bits"),
    (f"n = §{'9' * 5000};", "too large for 64 bits"),
    ("x = §1e39f;", "too large for float 32"),
    ("x = §0x1p9999;", "too large for float 64"),
    ("n = §'é';", "a character is one byte"),
    ('print("é§\\q");', "'\\q' is not an escape sequence"),
    ('print("§\\x100");', "is not an escape sequence"),
    ('print(§"\\xff");', "a string must be valid UTF-8"),
    ('print(§"a);', "not closed on its line"),
    ("§goto end;", "Polycute has no 'goto'"),
    ("§struct T { bool b; }", "a struct is defined only at the top level"),
    ("void §g() {}", "a function is declared only at the top level"),
    ("for (§i to 3) {}", "the type of the variable"),
    ("n = int 32§;", "the '[' of a new vector"),
    ("§prnt(1);", "'prnt' is not declared; did you mean 'print'?"),
    ("p = §NULL;", "write 'null'"),
    ("{ bool b; } §b;", "'b' is not declared"),
    ("for (int 32 i to 3) {} §i;", "'i' is not declared"),
    ("s.§cuont;", "struct S has no field 'cuont'; did you mean 'count'?"),
    ("s->§count;", "write '.' for '->'"),
    ("(ref s).§count;", "write '->' for '.'"),
    ("v.§length;", "its length is length(v)"),
    ("r§[0];", "write 'deref(r)[i]'"),
    ("v[§x];", "an index must be an integer, not float 32"),
    ("int 32 [§x];", "the length of a vector must be an integer"),
    ("§deref n;", "only a ref or a pointer can be followed"),
    ("§deref cast(void pointer, p);", "a void pointer must be cast"),
    ("§n + 1 = 2;", "can be assigned to"),
    ("Make()§[0] = 2;", "can be assigned to"),
    ("ref §1;", "can be the operand of 'ref'"),
    ("§ref p[1];", "this lies behind a pointer"),
    ("§pointer v;", "a pointer cannot lead to int 32 []"),
    ("v = §int 64 [1];", "the new value must be int 32 [], not int 64 []"),
    ("v = §r;", "write 'deref' before it"),
    ("Take(§n);", "argument 1 of 'Take' must be int 32 ref, not int 32; write 'ref' before it"),
    ("int 32 lock l; Take(§ref l);", "must be int 32 ref, not int 32 lock ref"),
    ("float 32 pointer q = §p;", "must be float 32 pointer, not int 32 pointer"),
    ("n = §Take(null);", "not void"),
    ("§Take();", "'Take' takes 1 argument, not 0"),
    ("§printf();", "'printf' takes 1 argument, not 0"),
    ('printf("", §v);', "to and from C"),
    ("§printf;", "can only be called"),
    ("§sqrt;", "'sqrt' is built in, and can only be called"),
    ("§n();", "only a function can be called"),
    ("x §% 2;", "use fmod"),
    ("v §== v;", "'==' does not apply to int 32 [] and int 32 []"),
    ("r §< r;", "does not apply"),
    ("ref n §+ 1;", "a ref is read with 'deref'"),
    ("§~x;", "'~' does not apply to float 32"),
    ("n §+= p;", "'+=' gives int 32 pointer here"),
    ("s§++;", "'+' does not apply to struct S"),
    ("n ? §v : 1;", "the other choice is int 32"),
    ("if (§v) {}", "a condition must be bool"),
    ("void (int 32) pointer g; spawn (§g)(n);", "to call it, write 'spawn { ... }'"),
    ("spawn (§s) n++;", "a condition must be bool"),
    ("§cast(int 32 ref, p);", "int 32 pointer cannot be cast to int 32 ref"),
    ("§cast(void pointer, r);", "a pointer cannot lead to"),
    ("alloc(§n);", "'alloc' takes a type first"),
    ("print(§int 32);", "expected a value, found a type"),
    ("print(§Take(null));", "this gives no value"),
    ("length(§r);", "write 'deref' before it"),
    ("data(§Make());", "can be the argument of 'data'"),
    ("free(§v);", "'free' takes a ref or a pointer"),
    ("AddPointer(§r, 1);", "'AddPointer' takes a pointer"),
    ("§pow(x);", "'pow' takes 2 arguments, not 1"),
    ("exp(§v);", "'exp' takes numbers"),
    ("struct S t = {1, §2};", "struct S has no more fields"),
    ("bool b = §{1};", "braces make a struct or a vector"),
    ("for (§bool b to 2) {}", "a 'for' counts in a number"),
    ("for (int 32 i to §v) {}", "the count of a 'for' must be"),
    ("return §1;", "the result of 'f' must be void"),
    ("§break;", "this 'break' is not in a loop or a switch"),
    ("switch (n) { §continue; }", "this 'continue' is not in a loop"),
    ("spawn n++; §sync;", "'sync' waits only for the spawns within it"),
    ("spawn §return;", "'return' cannot leave a 'spawn'"),
    ("while (n) spawn { §break; }", "'break' cannot leave a 'spawn'"),
    ("while (n) spawn switch (n) { §continue; }", "'continue' cannot leave a 'spawn'"),
    ("switch (§x) {}", "must be an integer"),
    ("switch (n) { case §n: }", "a 'case' must be a constant"),
    ("switch (n) { case §1 / 0: }", "a 'case' must be a constant"),
    ("switch (n) { case 2: §case 1 + 1: }", "already has this label"),
    ("switch (n) { default: §default: }", "already has this label"),
    ("switch (n) { { §case 1: } }", "a label must stand directly"),
]


@pytest.fixture
def mistakes(translate_polycute, marked_mistakes):
    return partial(marked_mistakes, translate_polycute)


@pytest.mark.parametrize(("marked", "message"), DECLARATIONS)
def test_mistake_in_a_declaration(mistakes, marked, message):
    assert message in mistakes(marked)[0]


@pytest.mark.parametrize(("marked", "message"), STATEMENTS, ids=lambda text: text[:40])
def test_mistake_in_a_statement(mistakes, marked, message):
    assert message in mistakes(CONTEXT.format(marked))[0]


def test_independent_mistakes_are_reported_together_and_once(mistakes):
    found = mistakes("""
        struct §Missing Make() { return nothing; }
        int 32 F() { return §y; }
        void main() {
            struct §Absent a;
            int 32 b = §"b", c = b + F();
            for (int 32 i = 0; §j < 3; §k++) if (§d) print(Make(), a); else §e = a.x + c;
            switch (§g) { case 1: §h; }
        }""")
    assert len(found) == 10


def test_of_many_mistakes_the_first_twenty_are_reported(mistakes):
    lines = (f"void f{n}() {{ {{ {'§' * (n < 20)}missing; }} }}" for n in range(100))
    assert len(mistakes("\n".join(lines))) == 20


TOKEN = r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*'|(?:u?int|float) \d+|[\d.]\w*|\w+|->|[-+*/=!<>&|^]+|\S"""
TYPES = ["uint 8", "float 32", "void", "bool lock", "bool []", "bool ref", "void pointer"]
VALUES = ["0", "null", "0.5", '"s"', "main", "main()", "bool [1]", "alloc(bool lock)", "(1, true)"]
PROGRAMS = sorted((Path(__file__).parents[1] / "polycute/programs/small").glob("*.pc"))


def mutations(path, count, seed=0):
    text = re.sub(r"//.*|/\*.*\*/", "", path.read_text(encoding="utf-8"))
    tokens, choose = re.findall(TOKEN, text), random.Random(seed).choice
    words = [n for n, token in enumerate(tokens) if token[0].isalnum()]
    for n in (choose(words) for _ in range(count)):
        others = TYPES if " " in tokens[n] else choose([VALUES, [tokens[choose(words)]]])
        yield " ".join([*tokens[:n], choose(others), *tokens[n + 1 :]])


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_a_mutated_program_gives_valid_ir_or_a_located_error(translate_polycute, path):
    for text in mutations(path, 12):
        try:
            translate_polycute(text).verify()
        except CompileError as error:
            assert error.position is not None
