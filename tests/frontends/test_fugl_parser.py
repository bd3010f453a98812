"""How FuGL's text is grouped. Operators group as they do in C++."""

import codecs

import pytest

from gpuopt.frontends.fugl import syntax
from gpuopt.frontends.fugl.parser import parse
from gpuopt.support.errors import CompileError


def listed(nodes, separator=" "):
    return separator.join(map(show, nodes))


def show(node):
    match node:
        case syntax.Name(name=name):
            return name
        case syntax.Literal(value=value):
            return repr(value)
        case syntax.Member():
            return f"{show(node.owner)}.{node.name}"
        case syntax.Call():
            return f"{show(node.function)}<{listed(node.arguments)}>"
        case syntax.Unary():
            return f"({node.operator}{show(node.operand)})"
        case syntax.Infix(operands=[first, *rest]):
            pairs = zip(node.operators, rest, strict=True)
            return f"({show(first)}{''.join(f' {o.text} {show(x)}' for o, x in pairs)})"
        case syntax.Assign():
            return f"({show(node.target)} := {show(node.value)})"
        case syntax.Array():
            return f"[{listed(node.elements)}]"
        case syntax.Tuple() | syntax.TupleType():
            return f"tuple<{listed(node.fields, ', ')}>"
        case syntax.Block():
            return listed(node.items, "; ")
        case syntax.If():
            arms = "".join(
                f"{show(condition)} ? {show(block)} : " for condition, block in node.arms
            )
            return f"({arms}{show(node.otherwise)})"
        case syntax.Let():
            return f"(let {listed(node.bindings, ', ')} in {show(node.body)})"
        case syntax.Binding():
            return f"{'!' * node.mutable}{node.name}:{show(node.type)}={show(node.value)}"
        case syntax.Typed():
            return f"{'!' * node.mutable}{node.name}:{show(node.type)}"
        case syntax.TypeName():
            return ".".join(node.path)
        case syntax.ArrayType():
            return f"[{show(node.element)}]"
        case syntax.DeviceType():
            return f"@{show(node.array)}"
        case syntax.FunctionType():
            return f"fn<{listed(node.parameters)} -> {show(node.result)}>"
    assert node is None
    return ""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a + b * f(c, d) - e % g", "(a + (b * f<c d>) - (e % g))"),
        (
            "a or b and c | d ^ e & f == g < h << i + j",
            "(a or (b and (c | (d ^ (e & (f == (g < (h << (i + j)))))))))",
        ),
        ("a ++ b + c ++ d == e", "((a ++ b + c ++ d) == e)"),
        ("-a.b(c) * !d", "((-a.b<c>) * (!d))"),
        ("gpu(n).ns.k(a)(b).c", "gpu<n>.ns.k<a><b>.c"),
        ("a = b = c or d", "(a := (b := (c or d)))"),
        ("(a = 1) (a == 1)", "tuple<a:=1><(a == 1)>"),
        ("f(a,) g([b,])", "f<a>; g<[b]>"),
        ("a\n-b\n(c)\n[d]", "a; (-b); c; [d]"),
        ("a -\nb\n+ c\n.d", "(a - b + c.d)"),
        ("f(a\n- b\n(c))", "f<(a - b<c>)>"),
        ("f(if a { b\n-c })", "f<(a ? b; (-c) : )>"),
        ("if a {} elseif b { c } else if d { e } else { f }", "(a ?  : b ? c : d ? e : f)"),
        ("let a = b, mutable c = d, T e = f { g }", "(let a:=b, !c:=d, e:T=f in g)"),
        ("a /* b\n// */ c // d /*\ne", "a; c; e"),
        ("1 0x1F 010 1.5 2e3 true", "1; 31; 10; 1.5; 2000.0; True"),
        (r"""'\'' "a\n\"é//" """, r"""b"'"; 'a\n"é//'"""),
    ],
)
def test_expression(text, expected):
    (function,) = parse(f"func f() {{ {text}\n}}", "f")
    assert show(function.body) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("gpu g, mutable gpu h", "g:gpu !h:gpu"),
        ("gpu mutable [A] a, mutable gpu [A] b, gpu String s", "!a:@[A] !b:@[A] s:@String"),
        ("(gpu, mutable A -> (-> gpu)) f", "f:fn<:gpu !:A -> fn< -> gpu>>"),
        ("(Int lo, [a.B] hi) t, (Int) n", "t:tuple<lo:Int, hi:[a.B]> n:Int"),
    ],
)
def test_parameters(text, expected):
    (function,) = parse(f"func f({text}) {{}}", "f")
    assert listed(function.parameters) == expected


@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_any_line_ending_with_or_without_a_byte_order_mark(translate_fugl, tmp_path, mark, ending):
    def saved(text):
        return mark + text.replace("\n", ending).encode()

    (tmp_path / "part.fugl").write_bytes(saved("// größe\nfunc f() {\n\t1\n\t(größe)\n}"))
    with pytest.raises(CompileError) as raised:
        translate_fugl(saved('// é\nimport "part.fugl"\n'), tmp_path / "main.fugl")
    assert raised.value.position == (str(tmp_path / "part.fugl"), 4, 3)
    assert raised.value.message == "'größe' is not declared"
    assert "(größe)" in raised.value.excerpt
