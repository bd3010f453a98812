from dataclasses import fields

import pytest

from gpuopt.frontends.kit import Token
from gpuopt.frontends.opencl import syntax
from gpuopt.frontends.opencl.parser import parse
from gpuopt.stack import on_large_stack
from gpuopt.support.errors import CompileError


@on_large_stack
def program(text):
    return parse(text, "f").items


def shown(node):
    """The tree in brief, without what is empty."""
    match node:
        case syntax.Name(text=text) | syntax.Builtin(name=text) | Token(text=text):
            return text
        case syntax.Literal(type="int", value=value):
            return str(value)
        case syntax.Node():
            parts = (getattr(node, field.name) for field in fields(node)[1:])
            return f"{type(node).__name__}({' '.join(shown(part) for part in parts if part)})"
        case list() | tuple():
            return " ".join(map(shown, node))
        case frozenset():
            return " ".join(sorted(node))
    return str(node)


def statements(text):
    *_, function = program(f"typedef const float2 V; typedef int T; void f() {{ {text} }}")
    return shown(function.body.items)


TYPES = {
    "unsigned x": "uint",
    "long unsigned long int x": "ulong",
    "signed char x": "char",
    "int short x": "short",
    "global const float *restrict x": "Qualified(Pointer(Qualified(float const global)) restrict)",
    "float4 local *x[2][3]": "Array(Array(Pointer(Qualified(float4 local)) 3) 2)",
    "int (*x)[4]": "Pointer(Array(int 4))",
    "int *(x)(void)": "FunctionType(Pointer(int))",
    "void x(int, uint y[const])": "FunctionType(void Declarator(int) Declarator(y Array(uint)))",
    "enum E {A, B = 2,} x": "Enum(E Enumerator(A) Enumerator(B 2))",
    "struct S *x": "Pointer(Record(struct S))",
    "union {int a;} __attribute__((__packed__, aligned(8))) x": (
        "Record(union Declaration(int Declarator(a int)) Attribute(packed) Attribute(aligned 8))"
    ),
}


@pytest.mark.parametrize("text", TYPES)
def test_types(text):
    (declaration,) = program(f"{text};")
    assert shown(declaration.items[0].type) == TYPES[text]


STATEMENTS = {
    "a - b + c * d;": "Infix(a b Infix(c d *) - +)",
    "a = b <<= c ? d : e ? f : g;": "Assign(a Assign(b << Conditional(c d e f g)))",
    "-*p++->x;": "Unary(- Unary(* Member(Increment(++ p True) x True)))",
    "(T)(a, b);": "Cast(Named(T) Comma(a b))",
    "(V)(a, b).yx;": "Member(VectorLiteral(Named(V) a b) yx)",
    "(int2)(T)a;": "Cast(int2 Cast(Named(T) a))",
    "(a) - b; (T) - b;": "Infix(a b -) Cast(Named(T) Unary(- b))",
    "(min)(a, b);": "Call(min a b)",
    "sizeof (T) * sizeof (a)[1];": "Infix(SizeOf(sizeof Named(T)) SizeOf(sizeof Index(a 1)) *)",
    "(T[]){[1] = 2, {3},}[4];": (
        "Index(CompoundLiteral(Array(Named(T)) Braces(Designated(1 2) Braces(3))) 4)"
    ),
    "T * a;": "Declaration(Named(T) Declarator(a Pointer(Named(T))))",
    "{ int T; T * a; }": "Block(Declaration(int Declarator(T int)) Infix(T a *))",
    "int half = 1; half++;": "Declaration(int Declarator(half int 1)) Increment(++ half True)",
    'f("a" "\\x41", \'\\xff\', 1u, 3000000000, 0x80000000, .5f, 1e1, true);': (
        "Call(f String(b'aA') -1 Literal(uint 1) Literal(long 3000000000) Literal(uint 2147483648) "
        "Literal(float 0.5) Literal(double 10.0) Literal(bool 1))"
    ),
    "if (a) if (b) c; else d;": "If(a If(b c d))",
    "if (a) b; else if (c) d; else;": "If(a b c d Block())",
    "\n#pragma unroll 2\nfor (;a;) b;": "Loop(a b True Unroll(2))",
    "if (a)\n#pragma unroll\ndo b; while (c);": "If(a Loop(c b Unroll()))",
    "__attribute__((opencl_unroll_hint(4))) while (a);": "Loop(a Block() True Unroll(4))",
    "switch (a) { case 1: default: break; }": "Switch(a Block(Label(1) Label() Jump(break)))",
}


@pytest.mark.parametrize("text", STATEMENTS)
def test_statements(text):
    assert statements(text) == STATEMENTS[text]


def test_a_kernel_gathers_its_attributes():
    (kernel,) = program("__attribute__((a)) __kernel_exec(4, float4) void k(int n) {}")
    assert kernel.storage == {"kernel"}
    wanted = "Attribute(a) Attribute(work_group_size_hint 4 1 1) Attribute(vec_type_hint float4)"
    assert shown(kernel.attributes) == wanted


MISTAKES = {
    "§flaot x;": "no type 'flaot'; did you mean 'float'",
    "void f(global §flaot *x);": "did you mean 'float'",
    "§__kernal void f() {}": "did you mean 'kernel'",
    "void f() { §Point p; }": "no type 'Point'",
    "§long double x;": "no type 'long double'",
    "§unsigned float x;": "no type 'unsigned float'",
    "global §local int x;": "both 'global' and 'local'",
    "void f() { int §local = 1; }": "'local' is a keyword",
    "void f(global float *§kernel);": "'kernel' is a keyword",
    "void f(int §local);": "'local' is a keyword",
    "void f(§static int x);": "'static' has no place",
    "struct S { int a §: 3; };": "no bit-fields",
    "struct S { int a; }§": "found the end of the file",
    "void f() { int a = 1 §int b; }": "expected ',' or ';'",
    "void f() §{ if (1) { }": "no closing '}'",
    "void f() { §goto end; }": "not supported",
    "void f() { a = (§{ 1; }); }": "'({ })' is not supported",
    'void f() { §asm volatile("exit;"); }': "'asm' is not OpenCL C 1.2",
    "void f() { a[0]§(1); }": "only the name of a function",
    "void f() { a = §float4(1); }": "expected an expression",
    "void f() { (int §x)1; }": "expected ')'",
    "void f() {\n#pragma unroll\n§a++; }": "a loop to unroll",
    "int a = §99999999999999999999;": "too large",
    "int a = §'ab';": "one byte",
    "§}": "expected a type",
}


@pytest.mark.parametrize("text", MISTAKES)
def test_mistakes(text, marked_mistakes):
    (message,) = marked_mistakes(program, text)
    assert MISTAKES[text] in message


NESTS = [
    *[
        ("(", "a", ")"),
        ("{", "", "}"),
        ("if (a) {", "", "}"),
        ("while (a)", "", ""),
        ("!", "a", ""),
    ],
    *[("(int)", "a", ""), ("f(", "", ")"), ("a[", "a", "]"), ("a ?", "a", ": a"), ("a =", "a", "")],
]


@pytest.mark.parametrize(("opening", "core", "closing"), NESTS)
def test_nesting_has_a_limit(opening, core, closing):
    def nest(depth):
        return program(f"void f() {{ {opening * depth}{core}{closing * depth}; }}")

    assert nest(255)
    with pytest.raises(CompileError, match="limit of 256 levels"):
        nest(257)


@pytest.mark.parametrize(
    "text",
    [
        "int " + "*" * 300 + "a;",
        "int a" + "[1]" * 300 + ";",
        "int a = " + "{" * 300,
        "struct {" * 300,
        "int f(" * 300,
        "int a = b" + ".c" * 300,
        "int a = " + "sizeof(int[" * 300,
        "__attribute__((a(" * 300,
    ],
    ids=lambda text: text[:12],
)
def test_declarations_have_it_too(text):
    with pytest.raises(CompileError, match="limit of 256 levels"):
        program(text)


def test_chains_are_flat():
    chains = ["a + " * 2000 + "a;", "a ? a : " * 2000 + "a;", "if (a); else " * 2000 + ";"]
    (function,) = program(f"void f() {{ {' '.join(chains)} }}")
    total, choice, branches = function.body.items
    assert len(total.operators) == len(choice.arms) == len(branches.arms) == 2000
