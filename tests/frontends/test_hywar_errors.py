"""Each mistake gets a message at its place, which `§` marks in these programs."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuopt.support.errors import CompileError

SYNTAX = [
    ("§", "expected an expression, found the end of the file"),
    ("let a = 1§", "expected ',' or 'in'"),
    ("let a = 1 b §= 2 in a", "expected ',' before this binding"),
    ("(1 + 2§", "expected ')' to close the '(' at 1:1"),
    ("if True then 1§", "expected 'else'"),
    ("1 < 2 §< 3", "'<' cannot follow '<' without parentheses"),
    ("2 * §-1", "a negation here needs parentheses"),
    ("(§* 1 + 2)", "the operand of this section of '*' needs parentheses"),
    ("(1 + 2 §*)", "the operand of this section of '*' needs parentheses"),
    ("1 §!= 2", "there is no operator '!='; did you mean '/='?"),
    ("1 §`div 2", "expected a name between backticks"),
    (r"map §\x -> x", "this argument needs parentheses"),
    ("[1 ..§]", "lists are finite"),
    ("[x | x <- [1], y §<- [2]]", "only one generator"),
    ("[x | §[x] <- [[1]]]", "must match every element"),
    ('§"text"', "no strings"),
    ("§case 1 of _ -> 2", "Hywar does not have Haskell's 'case'"),
    ("let §data T = T in 1", "Hywar does not have Haskell's 'data'"),
    ("let a §<+> b = a in 1", "cannot define operators"),
    ("let (§+) a b = a in 1", "cannot define operators"),
    ("let f a§@(x : _) = a in 1", "no '@' patterns"),
    ("let §N = 1 in N", "must start with a lower-case letter"),
    ("let f 0 = 1, §f a b = 2 in 1", "different numbers of parameters"),
    ("{-# §INLINE f #-} let f x = x in 1", "the only pragma is ASSOCIATIVE"),
    ("let x :: §Dobule in x", "there is no type 'Dobule'; did you mean 'Double'?"),
    ("let f :: §Show a => a -> a, f x = x in 1", "there is no class 'Show'"),
]

NAMES = [
    ("let values :: [Int]\nin map (+ 1) §valeus", "did you mean 'values'?"),
    ("§true", "did you mean 'True'?"),
    ("§concat [[1]]", "not in Hywar's prelude"),
    ("let f x = y where y = 1, z = 2 in §z", "the one at 1:26 is local to a 'where'"),
    ("let a = 1, §a = 2 in a", "'a' is already defined, at 1:5"),
    (r"(\x §x -> x) 1 2", "'x' is already defined"),
    ("let a :: Int, §a :: Int, a = 1 in a", "more than one signature"),
    ("let f x = x where §y :: Int in 1", "only the outermost 'let' declares inputs"),
    ("{-# ASSOCIATIVE §pluss #-} let plus a b = a in 1", "did you mean 'plus'?"),
    ("let mod a b = a in 2 * 3 `§mod` 4", "does not have the prelude's precedence"),
]

TYPES = [
    ("1 + §True", "expected a number, found Bool"),
    ("let n :: Int in n + §1.5", "expected Int, found a floating-point number"),
    ("let n :: Int in §n / 2", "expected a floating-point number, found Int"),
    ("let a :: Int, b :: Int64 in a + §b", "expected Int, found Int64"),
    ("if §1 then 2 else 3", "expected Bool, found a number"),
    ("[True, §()]", "expected Bool, found ()"),
    ("not True §False", "one argument too many: 'not' is Bool -> Bool"),
    ("§not == not", "expected a value that can be compared, found Bool -> Bool"),
    ("fst §(1, 2, 3)", "expected (a, b), found (c, d, e)"),
    ("let f x = x §x in 1", "infinite type"),
    ("let §xs = 1 : xs in xs", "'xs' depends on itself"),
    ("let f :: a -> Int, f x = f §(x, x) in 1", "polymorphic recursion is not supported"),
    ("let f :: a -> a, §f x = x + 1 in 1", "it needs 'Num a =>'"),
    ("let f :: a -> a, §f x = not x in 1", "'a' must be Bool"),
    ("let f :: a -> b, §f x = x in 1", "'a' and 'b' must be one type"),
    ("let f x = (§x :: a) in 1", "'a' is decided outside this definition"),
    ("let §f :: Int -> Int in 1", "it is an input, and cannot hold a function"),
    ("let §xs :: [a] in 1", "cannot have the type variable 'a'"),
    ("let xs :: [Int] in §map (+ 1)", "a program's result cannot hold a function"),
    ("§[(1, not)]", "a program's result cannot hold a function"),
    ("{-# ASSOCIATIVE §f #-} let f x = x in 1", "not a function of two arguments"),
    ("§2147483648", "2147483648 does not fit in Int"),
    ("§-2147483649", "-2147483649 does not fit in Int"),
    ("let f x = x + §3000000000 in (f (1 :: Int64), f 1)", "does not fit in Int"),
    ("§9223372036854775808 :: Int64", "does not fit in Int64"),
    ("§1e39 :: Float", "too large for Float"),
    ("§1e999", "too large for Double"),
    pytest.param("§" + "9" * 5000, "too large for any type", id="5000 digits"),
]


@pytest.mark.parametrize(("marked", "message"), SYNTAX + NAMES + TYPES)
def test_mistake(translate, marked, message):
    with pytest.raises(CompileError) as raised:
        translate(marked.replace("§", ""))
    lines = marked.partition("§")[0].split("\n")
    assert message in raised.value.message
    assert raised.value.position == ("f", len(lines), len(lines[-1]) + 1)
    assert not raised.value.others


@pytest.mark.parametrize(
    "text",
    [
        "let a = x,\n b = a,\n c = y\nin z",
        "let a = not 1,\n b = a + a 1,\n c = [(), 1]\nin c + not",
    ],
)
def test_independent_mistakes_are_reported_together(translate, text):
    with pytest.raises(CompileError) as raised:
        translate(text)
    assert re.findall(r"f:(\d):\d+: error", str(raised.value)) == ["1", "3", "4"]


WORDS = r"let in where if then else f x 0 1.5 True _ = :: -> \ | .. , ; ( ) [ ] - + : . $ `f` Int"


@settings(max_examples=300, deadline=None)
@given(
    st.sampled_from(["", "let f x", "let x = 1 in"]),
    st.lists(st.sampled_from([*WORDS.split(), "\n"]), max_size=9),
)
def test_any_text_gives_valid_ir_or_a_located_error(translate, start, words):
    try:
        translate(" ".join([start, *words])).verify()
    except CompileError as error:
        assert error.position is not None
