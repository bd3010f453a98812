"""How Polycute's text is grouped. Operators group as they do in C."""

import pytest

from gpuopt.frontends.polycute import syntax
from gpuopt.frontends.polycute.parser import parse


def listed(nodes, separator=" "):
    return separator.join(map(show, nodes))


def show(node):
    match node:
        case None:
            return "_"
        case syntax.Name():
            return node.text
        case syntax.Literal():
            return repr(node.value)
        case syntax.Type():
            suffixes = (getattr(suffix, "kind", "()") for suffix in node.suffixes)
            return f"<{' '.join([str(getattr(node.base, 'text', node.base)), *suffixes])}>"
        case syntax.Unary():
            return f"({node.operator} {show(node.operand)})"
        case syntax.Infix(operands=[first, *rest]):
            pairs = zip(node.operators, rest, strict=True)
            return f"({show(first)}{''.join(f' {o.text} {show(x)}' for o, x in pairs)})"
        case syntax.Assign():
            operator = node.operator + ("=" if node.value else "post" if node.postfix else "pre")
            return f"({show(node.target)} {operator} {show(node.value)})"
        case syntax.Conditional() | syntax.If():
            arms = "".join(f"{show(test)} ? {show(then)} : " for test, then in node.arms)
            return f"({arms}{show(node.otherwise)})"
        case syntax.Member():
            return f"{show(node.base)}{'->' if node.arrow else '.'}{node.name}"
        case syntax.Index():
            return f"{show(node.base)}[{show(node.index)}]"
        case syntax.Call():
            return f"{show(node.callee)}({listed(node.arguments, ', ')})"
        case syntax.Cast():
            return f"({show(node.type)} {show(node.operand)})"
        case syntax.NewVector():
            return f"new{show(node.element)}({show(node.length)})"
        case syntax.Declarator():
            return f"{show(node.type)} {node.name} = {show(node.value)}"
        case syntax.Variables() | syntax.Comma() | syntax.Block():
            return f"{{{listed(node.items, '; ')}}}"
        case syntax.For():
            return f"for {node.variable.name} to {show(node.count)} {show(node.body)}"
        case syntax.Loop():
            return f"loop {listed([node.start, node.condition, node.step, node.body])}"
        case syntax.Parallel():
            return f"{node.keyword} {show(node.condition)} {show(node.body)}"


def statements(text):
    (function,) = parse(f"void f() {{ {text} }}", "f")
    return function.body.items


@pytest.mark.parametrize(
    ("text", "grouped"),
    [
        ("a || b && c | d ^ e & f == g", "(a || (b && (c | (d ^ (e & (f == g))))))"),
        ("a != b < c << d - e % -f", "(a != (b < (c << (d - (e % (- f))))))"),
        ("a - b + c * d / e", "(a - b + (c * d / e))"),
        ("a = b += c ? d : e ? f, g : h", "(a = (b += (c ? d : e ? {f; g} : h)))"),
        ("a+++b", "((a +post _) + b)"),
        ("--a[i]", "(a[i] -pre _)"),
        ("!~*&a.b", "(! (~ (deref (pointer a.b))))"),
        ("deref r[i]", "(deref r[i])"),
        ("deref(r)[i]", "(deref r)[i]"),
        ("deref (r)->a++", "((deref r)->a +post _)"),
        ("ref (deref r)[i].a", "(ref (deref r)[i].a)"),
        ("(int 8) -a * b", "((<int 8> (- a)) * b)"),
        ("(int 8 [n])[0]", "new<int 8>(n)[0]"),
        ("f(bool lock pointer, bool [] [n])", "f(<bool lock pointer>, new<bool [>(n))"),
        ('"a" "b"', "'ab'"),
        ("int 32 [n]", "new<int 32>(n)"),
        ("struct S [] ref a = b, c", "{<S [ ref> a = b; <S [ ref> c = _}"),
        ("void (bool, bool b) pointer [] fs", "{<void () [> fs = _}"),
        ("if (a) if (b) c; else if (d) e; else f", "(a ? (b ? c : d ? e : f) : _)"),
        ("for (int 8 to to to) a", "for to to to a"),
        ("for (int 8 to = 0; a; b) c", "loop {<int 8> to = 0} a b c"),
        ("for (;;) a", "loop _ _ _ a"),
        ("release while (a) atomic reeval b", "release _ loop _ a _ reeval _ b"),
        ("spawn (a) b", "spawn a b"),
        ("sync (a) {} ", "sync a {} {}"),
        ("spawn (a) ++b", "spawn a (b +pre _)"),
        ("spawn (a) *b = c", "spawn a ((deref b) = c)"),
        ("spawn (a) (deref v)[i] = b", "spawn a ((deref v)[i] = b)"),
        ("spawn (deref a) (deref v)[i] = b", "spawn (deref a) ((deref v)[i] = b)"),
        ("spawn (deref v)[i] = b", "spawn _ ((deref v)[i] = b)"),
        ("spawn (deref a) += b", "spawn _ ((deref a) += b)"),
        ("spawn (deref a)++", "spawn _ ((deref a) +post _)"),
        ("spawn (deref f)(a, b)", "spawn _ (deref f)(a, b)"),
        ("sync (a)->b(c)", "sync _ a->b(c)"),
        ("sync (f(a))", "sync _ f(a)"),
    ],
)
def test_grouping(text, grouped):
    assert listed(statements(f"{text};")) == grouped


@pytest.mark.parametrize(
    ("text", "type_", "value"),
    [
        ("0", "int 32", 0),
        ("2147483648", "int 64", 2**31),
        ("0x80000000", "uint 32", 2**31),
        ("020000000000", "uint 32", 2**31),
        ("0x100000000", "int 64", 2**32),
        ("9223372036854775808", "uint 64", 2**63),
        ("4294967296u", "uint 64", 2**32),
        ("1U", "uint 32", 1),
        ("1ll", "int 64", 1),
        ("1Lu", "uint 64", 1),
        ("0xf", "int 32", 15),
        ("09.5", "float 64", 9.5),
        ("1e-1F", "float 32", 13421773 / 2**27),
        ("0x0.8p1", "float 64", 1.0),
        (r"'\''", "int 32", 39),
        (r'"\101\xc3\xa9\0"', "int 8 pointer", "Aé\0"),
    ],
)
def test_literal(text, type_, value):
    (node,) = statements(f"{text};")
    assert (str(node.type), node.value) == (type_, value)
