"""The front-end kit, through a calculator language that is built with it."""

import ctypes
import io
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, StringAttr

import gpuopt
from gpuopt.frontends import kit
from gpuopt.frontends.kit import Associativity, Fixity, c_tokens
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

LEXER = kit.Lexer(
    [
        kit.Skip(r"\s+"),
        kit.NestedComment("(*", "*)"),
        kit.Rule("name", r"\w+"),
        kit.Rule("symbol", r"[-+*^<@(),]"),
        kit.Reject('"', "no strings"),
    ],
    reserved=["(", ")", ",", "nil"],
)
FIXITIES = {
    "<": Fixity(1, Associativity.NONE),
    "+": Fixity(2, Associativity.LEFT),
    "-": Fixity(2, Associativity.LEFT),
    "@": Fixity(2, Associativity.RIGHT),
    "*": Fixity(3, Associativity.LEFT),
    "^": Fixity(4, Associativity.RIGHT),
}


class Bracketer(kit.Parser):
    """Writes an expression again, with brackets around each run of operators."""

    def expression(self):
        return kit.parse_infix(self.operand, self.operator, self.combine)

    def operand(self):
        if self.at("("):
            return ",".join(self.enclosed("(", self.expression, ")"))
        return self.expect("name", "an operand").text

    def operator(self):
        token = self.accept("symbol")
        return token and kit.Operator(token, FIXITIES[token.text])

    def combine(self, operands, operators):
        rest = (o.token.text + x for o, x in zip(operators, operands[1:], strict=True))
        return f"[{operands[0]}{''.join(rest)}]"


@dataclass(frozen=True)
class Calculator(kit.TextFrontend):
    name = "calculator"

    def translate(self, text, file):
        parser = Bracketer(LEXER.tokenize(text, file))
        result = parser.expression()
        parser.expect(kit.END, "the end")
        return ModuleOp([], {"text": StringAttr(result)})


def bracket(text):
    return Calculator().parse(Context(), io.BytesIO(text.encode()), "f").attributes["text"].data


def test_tokens_know_their_places():
    tokens = LEXER.tokenize("größe (* a\n(* b *) *) +\n\n  nil nils\n", "f")
    assert [(t.kind, t.position[1:], t.starts_line) for t in tokens] == [
        ("name", (1, 1), True),
        ("symbol", (2, 12), True),
        ("nil", (4, 3), True),
        ("name", (4, 7), False),
        (kit.END, (4, 11), True),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a", "a"),
        ("a + b - c + d", "[a+b-c+d]"),
        ("a + b * c ^ d ^ e - f < g", "[[a+[b*[c^d^e]]-f]<g]"),
        ("a ^ b * c + d", "[[[a^b]*c]+d]"),
        ("a < b ^ c + d", "[a<[[b^c]+d]]"),
        ("(a + b) * (c, d)", "[[a+b]*c,d]"),
    ],
)
def test_precedence(text, expected):
    assert bracket(text) == expected


@pytest.mark.parametrize("symbol", "+^")
def test_a_flat_chain_is_one_run(symbol):
    chain = symbol.join("x" * 20_000)
    assert bracket(chain) == f"[{chain}]"


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("a < b < c", "f:1:7: error: '<' cannot follow '<' without parentheses"),
        ("a + b * c @ d", "f:1:11: error: '@' cannot follow '+' without parentheses"),
        ("a +\n\n", "f:1:4: error: expected an operand, found the end of the file"),
        ("(a b)", "f:1:4: error: expected ',' or ')', found 'b'"),
        ("a (* (* *)", "f:1:3: error: this comment has no closing '*)'"),
        ('a + "b"', "f:1:5: error: no strings"),
        ("a \u2212 b", "f:1:3: error: unexpected character '\u2212' (U+2212)"),
        ("a \0", "f:1:3: error: unexpected character U+0000"),
    ],
)
def test_errors(text, start):
    with pytest.raises(CompileError) as raised:
        bracket(text)
    assert str(raised.value).startswith(start)


def test_an_error_quotes_its_line_whatever_the_line_endings():
    with pytest.raises(CompileError) as raised:
        bracket("\ufeffa +\r\n  b c\r\n")
    assert str(raised.value) == "f:2:5: error: expected the end, found 'c'\n  b c\n    ^"


def test_nesting_reaches_the_limit_under_the_default_recursion_limit():
    before = sys.getrecursionlimit()
    assert bracket("(" * 256 + "x" + ")" * 256) == "x"
    with pytest.raises(CompileError, match=r"f:1:257: .* 256 levels"):
        bracket("(" * 257 + "x" + ")" * 257)
    assert sys.getrecursionlimit() == before


def test_a_simple_lexer():
    tokens = kit.Lexer.simple("if < <= .", comment="#").tokenize("if iffy<=1.5e-3 .5 x.y # <", "f")
    kinds = ["if", "name", "<=", "number", "number", "name", ".", "name", kit.END]
    assert [token.kind for token in tokens] == kinds


@pytest.mark.parametrize(
    "text",
    [
        "7.038531e-26",
        "1.00000005960464477539062500001",
        "1.000000059604644775390625",
        "1.00000017881393432617187499999",
        "3.4028235677973366e38",
        "7.0064923216240854e-46",
        "1e-99999999999999999999",
        "1e99999999999999999999",
        "0x1.000003p0",
    ],
)
def test_a_float_literal_is_rounded_once(text):
    """The nearest double to most of these is a tie between two floats."""
    strtof = ctypes.CDLL(None).strtof
    strtof.restype = ctypes.c_float
    token = kit.Token("real", f"{text}f", Position("f", 1, 1), starts_line=True)
    assert c_tokens.real(token) == (strtof(text.encode(), None), 32)


def test_a_chain_folds_from_the_left():
    parser = kit.Parser(kit.Lexer.simple("- +").tokenize("9 - 3 - 2 + 1", "f"))
    chain = parser.chain(lambda: int(parser.expect("number").text), "-")
    assert chain.operands == [9, 3, 2]
    assert chain.fold(float, lambda _, left, right: left - right) == 4


def test_names():
    known, misspelt, again = kit.Lexer.simple("").tokenize("width widht width", "f")[:3]
    names = kit.Names("size")
    names[known] = 3
    assert names[again] == 3
    with pytest.raises(CompileError, match=r"f:1:7: .* no size 'widht'; did you mean 'width'"):
        names[misspelt]
    with pytest.raises(CompileError, match=r"f:1:13: .* size 'width' is already defined"):
        names[again] = 4


def test_diagnostics_come_in_source_order():
    with pytest.raises(CompileError) as raised, kit.Diagnostics() as diagnostics:
        diagnostics.error("second", Position("f", 2, 1))
        diagnostics.error("third", Position("f", 10, 1))
        raise CompileError("first", Position("f", 1, 5))
    assert str(raised.value) == "f:1:5: error: first\nf:2:1: error: second\nf:10:1: error: third"


def test_diagnostics_stop_at_twenty():
    with pytest.raises(CompileError) as raised, kit.Diagnostics() as diagnostics:
        for line in range(1, 100):
            diagnostics.error("wrong", Position("f", line, 1))
    assert str(raised.value).count("wrong") == 20


@given(st.lists(st.sets(st.integers(0, 6)), min_size=7, max_size=7))
def test_strong_components_agree_with_reachability(edges):
    reach = [{node} | targets for node, targets in enumerate(edges)]
    for _ in edges:
        reach = [set().union(*(reach[target] for target in targets)) for targets in reach]
    components = kit.strong_components(dict(enumerate(edges)))
    assert sorted(node for component in components for node in component) == list(range(7))
    place = {node: number for number, component in enumerate(components) for node in component}
    for a in range(7):
        for b in reach[a]:
            assert place[b] == place[a] if a in reach[b] else place[b] < place[a]


def test_strong_components_follow_a_long_path():
    components = kit.strong_components({n: [n + 1] for n in range(49_999)} | {49_999: []})
    assert components == [[n] for n in reversed(range(50_000))]


@pytest.mark.parametrize("text", ["7.038531e-26", "-7.038531e-26", "1152921573326323713"])
@pytest.mark.parametrize(
    ("language", "form"),
    [("hywar", "let x = ({}) :: Float in x"), ("fugl", "func f(-> Float) {{ {} }}")],
)
def test_a_literal_of_type_float_is_rounded_once(language, form, text):
    strtof = ctypes.CDLL(None).strtof
    strtof.restype = ctypes.c_float
    found = gpuopt.compile(form.format(text), language, device="interp")()
    assert float(found) == strtof(text.encode(), None) != float(np.float32(float(text)))
