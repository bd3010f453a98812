"""How Hywar's text is grouped. The expected trees are those of the Haskell report."""

import pytest

from gpuopt.frontends.hywar import syntax
from gpuopt.frontends.hywar.parser import parse


def show(node):
    match node:
        case syntax.Name(text=text):
            return text
        case syntax.Literal(value=value):
            return repr(value)
        case syntax.Apply():
            return f"({' '.join(map(show, [node.function, *node.arguments]))})"
        case syntax.Chain():
            pairs = zip(node.operators, node.operands[1:], strict=True)
            return f"[{show(node.operands[0])}{''.join(f' {o.text} {show(x)}' for o, x in pairs)}]"
        case syntax.Lambda():
            return f"(fn {' | '.join(show(clause.body) for clause in node.clauses)})"
        case syntax.Conditional():
            arms = (f"{show(condition)} -> {show(result)}" for condition, result in node.arms)
            return f"(if {', '.join(arms)}, {show(node.otherwise)})"


def outline(declarations):
    """The names of a block's bindings, each with those of its `where`."""
    names = []
    for binding in declarations.bindings:
        value = binding.value
        body = value.clauses[-1].body if isinstance(value, syntax.Lambda) else value
        inner = f"({outline(body.declarations)})" if isinstance(body, syntax.Let) else ""
        names.append("&".join(v.text for v in syntax.variables_of(binding.pattern)) + inner)
    return " ".join(names)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a + b * f c d - e", "[a + [b * (f c d)] - e]"),
        ("f . g $ x : y ++ z", "[[f . g] $ [x : y ++ z]]"),
        ("a || b && c == d", "[a || [b && [c == d]]]"),
        ("a `mod` b `f` c + d", "[[a mod [b f c]] + d]"),
        ("xs !! i ^ 2", "[[xs !! i] ^ 2]"),
        ("-a * b + c", "[(negate [a * b]) + c]"),
        ("-1 `mod` 5", "(negate [1 mod 5])"),
        ("a == -1", "[a == -1]"),
        ("f -1", "[f - 1]"),
        ("(- 1)", "-1"),
        ("(-)", "-"),
        ("(1 -)", "(- 1)"),
        ("(`div` 2)", "(flip div 2)"),
        ("(a * b +)", "(+ [a * b])"),
        ("(++ a ++ b)", "(flip ++ [a ++ b])"),
        (r"f $ \x -> x + 1", "[f $ (fn [x + 1])]"),
        ("1 + if a then b else if c then d else e + 1", "[1 + (if a -> b, c -> d, [e + 1])]"),
        ("[1..n]", "(enumFromTo 1 n)"),
        ("[1,3..n]", "(enumFromThenTo 1 3 n)"),
        ("[f x | x <- xs, p, q]", "(map (fn (f x)) (filter (fn [p && q]) xs))"),
        ("f 0xFf 0o17 0b11 007 1_000 1e3 2.5E-1", "(f 255 15 3 7 1000 1000.0 0.25)"),
        ("f x' größe_2 iffy done", "(f x' größe_2 iffy done)"),
        ("a {- b {- c -} -- d -} + --- e\n f", "[a + f]"),
    ],
)
def test_expressions(text, expected):
    assert show(parse(text, "f").body) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("let a = 1, b = 2, in a", "a b"),
        ("let a = 1; (b, _, c) = t in a", "a b&c"),
        ("let a = f\n    b = g\n    (c, d) = h\nin a", "a b c&d"),
        ("let\n  a = f\n    x\n  g y\n    | y = 1\nin a", "a g"),
        ("let a = f\n  x, b = g\n  y\nin a", "a b"),
        ("let a = 1\n  , b = 2\nin a", "a b"),
        ("let f 0 = 1, f n = 2, g = 3 in f", "f g"),
        ("let f x = a where a = 1, b = 2 in f", "f(a b)"),
        ("let f x = a where { a = 1 }, b = 2 in f", "f(a) b"),
        ("let f x = a where a = 1,\n    b = 2 in f", "f(a) b"),
        ("let f x = a where a = 1\n  , b = 2 in f", "f(a) b"),
        ("let f x = a\n      where a = 1,\n            b = 2,\n    c = 3 in f", "f(a b) c"),
        (
            "let f = a\n      where\n        a = g where g = h\n        b = k\n    c = 3 in f",
            "f(a(g) b) c",
        ),
    ],
)
def test_where_a_block_ends(text, expected):
    assert outline(parse(text, "f").declarations) == expected
