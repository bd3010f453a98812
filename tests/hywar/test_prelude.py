"""Each function of the prelude, on inputs that the compiler cannot fold, against Python."""

import math
import operator
from functools import reduce
from itertools import accumulate, product

import numpy as np
import pytest

MIN, MAX = -(2**31), 2**31 - 1


def wrap(number):
    return (number - MIN) % 2**32 + MIN


def quot(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def sign(a):
    return (a > 0) - (a < 0)


def columns(rows, count=2):
    """A list of tuples as it leaves a program."""
    return tuple([row[n] for row in rows] for n in range(count))


ON_INTEGERS = [
    ("(a + b, a - b, a * b, subtract a b)", lambda a, b: (a + b, a - b, a * b, b - a)),
    ("(div a b, mod a b)", divmod),
    ("(quot a b, rem a b)", lambda a, b: (quot(a, b), a - b * quot(a, b))),
    ("(div a 4, mod a 4, div a (-3), mod a (-3))", lambda a, b: divmod(a, 4) + divmod(a, -3)),
    ("(negate a, abs a, signum a)", lambda a, b: (-a, abs(a), sign(a))),
    ("(min a b, max a b, even a, odd a)", lambda a, b: (min(a, b), max(a, b), 1 - a % 2, a % 2)),
    ("(gcd a b, lcm (rem a 99) 12)", lambda a, b: (math.gcd(a, b), math.lcm(abs(a) % 99, 12))),
    ("(a ^ 0, a ^ 2, a ^ 13, a ^ mod b 70)", lambda a, b: (1, a**2, a**13, a ** (b % 70))),
    ("(a == b, a /= b, a < b, a <= b)", lambda a, b: (a == b, a != b, a < b, a <= b)),
    ("(a > b, a >= b, not (a > b))", lambda a, b: (a > b, a >= b, a <= b)),
    ("(fromEnum (a > 0), (a > 0) < (b > 0))", lambda a, b: (a > 0, (a > 0) < (b > 0))),
    ("((&&) (a > 0) (b > 0), (||) (a > 0) (b > 0))", lambda a, b: (min(a, b) > 0, max(a, b) > 0)),
    ("(id a, const a b, flip (-) a b, ($) negate a)", lambda a, b: (a, a, b - a, -a)),
    ("(curry fst a b, uncurry (-) (a, b), snd ((,) a b))", lambda a, b: (a, a - b, b)),
    ("((.) negate (+ b) a, (`div` 7) a, (7 -) a)", lambda a, b: (-a - b, a // 7, 7 - a)),
    ("max (mod a 2, b) (mod b 2, a)", lambda a, b: max((a % 2, b), (b % 2, a))),
    ("min (mod a 2, b) (mod b 2, a)", lambda a, b: min((a % 2, b), (b % 2, a))),
    (
        "((odd a, b) < (odd b, a), (odd a, b) >= (odd b, a), (a, ()) == (b, ()))",
        lambda a, b: ((a % 2, b) < (b % 2, a), (a % 2, b) >= (b % 2, a), a == b),
    ),
]


@pytest.mark.parametrize(("body", "reference"), ON_INTEGERS, ids=[c[0] for c in ON_INTEGERS])
def test_integers(build, plain, body, reference):
    numbers = [MIN, -100, -7, -2, -1, 1, 2, 3, 12, 100_000, MAX]
    pairs = list(product([0, *numbers], numbers))
    program = build(rf"let xs, ys :: [Int] in zipWith (\a b -> {body}) xs ys")
    expected = [tuple(map(wrap, reference(a, b))) for a, b in pairs]
    assert list(zip(*plain(program(*columns(pairs))), strict=True)) == expected


ON_FLOATS = [
    ("(x + 1, 2 - x, x * x, x / 3, -x, abs x)", lambda x: (x + 1, 2 - x, x * x, x / 3, -x, abs(x))),
    ("(signum x, min x 1, max x 1, x ^ 3)", lambda x: (sign(x), min(x, 1), max(x, 1), x**3)),
    ("(sqrt (abs x), exp x, log (x + 9))", lambda x: (abs(x) ** 0.5, math.exp(x), math.log(x + 9))),
    ("(sin x, cos x, pi * x)", lambda x: (math.sin(x), math.cos(x), math.pi * x)),
    ("(tan x, tanh x, 2 ** x)", lambda x: (math.tan(x), math.tanh(x), 2**x)),
    ("(truncate x, floor x)", lambda x: (math.trunc(x), math.floor(x))),
    ("(ceiling x, round x)", lambda x: (math.ceil(x), round(x))),
    ("(realToFrac x :: Float, realToFrac x :: Double)", lambda x: (x, x)),
    ("(fromIntegral (floor x) * x, isNaN (sqrt x))", lambda x: (math.floor(x) * x, x < 0)),
]


@pytest.mark.parametrize(("type_", "tolerance"), [("Float", 1e-5), ("Double", 1e-13)])
@pytest.mark.parametrize(("body", "reference"), ON_FLOATS, ids=[c[0] for c in ON_FLOATS])
def test_floats(build, type_, tolerance, body, reference):
    xs = [-7.25, -2.5, -1.5, -0.5, 0.0, 0.125, 0.5, 1.5, 2.5, 3.0, 7.75]
    result = build(rf"let xs :: [{type_}] in map (\x -> {body}) xs")(xs)
    np.testing.assert_allclose(np.transpose(result), list(map(reference, xs)), rtol=tolerance)


def test_conversions_at_their_edges(build, plain):
    program = build("""let xs :: [Double], n :: Int64
                       in (map truncate xs, fromIntegral n :: Int, n * 4294967296, -2147483648)""")
    result = plain(program([1e300, -1e300, math.nan], 2**31))
    assert result == ([MAX, MIN, 0], MIN, -(2**63), MIN)


ON_LISTS = [
    ("map (* 2) xs", lambda xs, k: [x * 2 for x in xs]),
    ("filter (> k) xs", lambda xs, k: [x for x in xs if x > k]),
    ("zipWith (-) xs [1, 2, 3]", lambda xs, k: list(map(operator.sub, xs, [1, 2, 3]))),
    (
        r"zipWith3 (\a b c -> a * b - c) xs (drop 1 xs) (reverse xs)",
        lambda xs, k: list(map(lambda a, b, c: a * b - c, xs, xs[1:], xs[::-1])),
    ),
    (
        "(plow (-) xs, scanl1 max xs)",
        lambda xs, k: (list(accumulate(xs, operator.sub)), list(accumulate(xs, max))),
    ),
    ("scanl (+) k xs", lambda xs, k: list(accumulate(xs, initial=k))),
    ("(foldl (-) k xs, foldl' (+) k xs)", lambda xs, k: (k - sum(xs), k + sum(xs))),
    ("foldr (-) k xs", lambda xs, k: reduce(lambda rest, x: x - rest, xs[::-1], k)),
    (
        r"foldl (\(n, s) x -> (n + 1.5, s || x > k)) (0, False) xs",
        lambda xs, k: (1.5 * len(xs), any(x > k for x in xs)),
    ),
    ("foldr (:) [k] (take 9 xs)", lambda xs, k: [*xs[:9], k]),
    ("(reduce (-) (k : xs), foldl1 max (k : xs))", lambda xs, k: (k - sum(xs), max([k, *xs]))),
    ("(sum xs, product xs)", lambda xs, k: (sum(xs), wrap(math.prod(xs)))),
    ("(minimum (k : xs), maximum (k : xs))", lambda xs, k: (min([k, *xs]), max([k, *xs]))),
    (
        "maximum (zip (k : xs) [0 .. 9999])",
        lambda xs, k: max((x, n) for n, x in enumerate([k, *xs])),
    ),
    (
        "(all (> k) xs, any (> k) xs)",
        lambda xs, k: (all(x > k for x in xs), any(x > k for x in xs)),
    ),
    (
        "(and (map odd xs), or (map odd xs))",
        lambda xs, k: (all(x % 2 for x in xs), any(x % 2 for x in xs)),
    ),
    ("(k `elem` xs, k `notElem` xs)", lambda xs, k: (k in xs, k not in xs)),
    ("(length xs, length xs :: Int64, null xs)", lambda xs, k: (len(xs), len(xs), not xs)),
    ("(head (xs ++ [k]), last (k : xs))", lambda xs, k: ([*xs, k][0], [k, *xs][-1])),
    ("(tail (xs ++ [k]), init (k : xs))", lambda xs, k: ([*xs, k][1:], [k, *xs][:-1])),
    ("map (xs !!) [0 .. length xs - (1 :: Int64)]", lambda xs, k: xs),
    ("(take k xs, drop k xs)", lambda xs, k: (xs[: max(k, 0)], xs[max(k, 0) :])),
    ("splitAt k (reverse xs)", lambda xs, k: (xs[::-1][: max(k, 0)], xs[::-1][max(k, 0) :])),
    ("xs ++ k : 0 : xs ++ []", lambda xs, k: [*xs, k, 0, *xs]),
    ("(++) xs ((:) k xs)", lambda xs, k: [*xs, k, *xs]),
    ("replicate k (length xs)", lambda xs, k: [len(xs)] * k),
    ("unzip (zip xs (drop 1 xs))", lambda xs, k: (xs[:-1], xs[1:])),
    ("unzip3 (zip3 xs (map odd xs) xs)", lambda xs, k: (xs, [x % 2 == 1 for x in xs], xs)),
    ("histogram k xs", lambda xs, k: [xs.count(n) for n in range(k)]),
    ("[x * x | x <- xs, x > k, odd x]", lambda xs, k: [x * x for x in xs if x > k and x % 2]),
    ("(xs == reverse xs, xs /= take k xs)", lambda xs, k: (xs == xs[::-1], len(xs) > max(k, 0))),
    (
        "(xs < reverse xs, xs <= take 2 xs, xs > [k])",
        lambda xs, k: (xs < xs[::-1], xs <= xs[:2], xs > [k]),
    ),
    ("max xs [k]", lambda xs, k: max(xs, [k])),
]


@pytest.mark.parametrize(("body", "reference"), ON_LISTS, ids=[c[0] for c in ON_LISTS])
def test_lists(build, plain, body, reference):
    program = build(f"let xs :: [Int], k :: Int in {body}")
    many = np.random.default_rng(0).integers(-20, 20, 5001).tolist()
    for xs, k in product([[], [3], [1, 5, 1], [4, -1, 3, 3, 0, 7], many], [-2, 0, 3]):
        assert plain(program(np.array(xs, np.int32), k)) == reference(xs, k)


def test_ranges(build, plain):
    program = build("let a, b, c :: Int in (take 5 [a .. min c (a + 9)], [a, b .. c])")
    for a, b, c in [(1, 3, 10), (1, 2, 1), (5, 7, 4), (9, 6, -3), (1, 0, 2), (3, 3, 2)]:
        stepped = list(range(a, c + sign(b - a), b - a)) if a != b else []
        assert plain(program(a, b, c)) == (list(range(a, c + 1))[:5], stepped)


@pytest.mark.compiled
def test_ranges_count_in_64_bits(build, plain):
    assert plain(build("let a, b :: Int in [a .. b]")(MAX - 1, MAX)) == [MAX - 1, MAX]
    assert plain(build("let a, b :: Int in [a .. b]")(MAX, MIN)) == []
    assert plain(build("let a, b :: Int in [a, -1 .. b]")(MIN, MAX)) == [MIN, -1, MAX - 1]
    assert build("let a, b :: Int in length [a .. b] :: Int64")(MIN, MAX) == 2**32


def test_ranges_of_floats_go_half_a_step_past_their_limit(build, plain):
    program = build("let c :: Double in ([1 .. c], [1, 0.5 .. -c])")
    assert plain(program(2.5)) == ([1, 2, 3], [1, 0.5, 0, -0.5, -1, -1.5, -2, -2.5])
    assert plain(program(0.25)) == ([], [1, 0.5, 0, -0.5])
