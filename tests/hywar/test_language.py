"""Bindings, patterns, recursion, function values and entry points, against Python."""

from functools import reduce
from itertools import accumulate

import numpy as np
import pytest

import gpuopt


def fibonacci(n):
    return reduce(lambda pair, _: (pair[1], sum(pair)), range(n), (0, 1))[0]


def collatz(n):
    return 0 if n <= 1 else 1 + collatz(3 * n + 1 if n % 2 else n // 2)


FUNCTIONS = {
    "guards": (
        "f x | x < 3 = 0 | x < 6, odd x = 1 | otherwise = 2",
        lambda x: 0 if x < 3 else 1 if x in (3, 5) else 2,
    ),
    "many guards": (
        "f x " + "".join(f"| x <= {n} = {n * n} " for n in range(0, 20, 2)),
        lambda x: (x + x % 2) ** 2,
    ),
    "else if": (
        "f x = if x < 2 then 7 else if x < 9 then x else -1",
        lambda x: 7 if x < 2 else x if x < 9 else -1,
    ),
    "where": ("f x = a * b where b = a + 1, a = x - 2", lambda x: (x - 2) * (x - 1)),
    "shadowing": (r"f x = let y = x + 1 in let x = y * 2 in (\y -> x + y) x", lambda x: 4 * x + 4),
    "shadowed prelude": ("sum a = a + 1, negate = 0, f x = -sum x + negate", lambda x: -x - 1),
    "tuple patterns": ("f x = let (a, (_, b)) = (x, (0, x * 2)) in a - b", lambda x: -x),
    "equations": (
        "f 0 = 5, f n | m > 2 = m where { m = mod n 5 }, f 1 = 6, f _ = 7",
        lambda x: 5 if x == 0 else x % 5 if x % 5 > 2 else 6 if x == 1 else 7,
    ),
    "literals in tuples": (
        "g (0, _) = 1, g (_, True) = 2, g (n, _) = n, f x = g (x, odd x)",
        lambda x: 1 if x == 0 else 2 if x % 2 else x,
    ),
    "list patterns": (
        "g [] = 0, g [a] = a, g (1 : 2 : [c]) = -c, g (_ : r) = length r, f x = g [1 .. x]",
        lambda x: {0: 0, 1: 1, 3: -3}.get(x, x - 1),
    ),
    "short circuits": (
        "f x = fromEnum (x /= 0 && div 9 x > 1) + fromEnum (x == 0 || mod 9 x == 0)",
        lambda x: (x != 0 and 9 // x > 1) + (x == 0 or 9 % x == 0),
    ),
    "polymorphism": (
        "twice g = g . g, f x = if twice not (odd x) then twice (* 2) x else twice twice (+ 1) x",
        lambda x: 4 * x if x % 2 else x + 4,
    ),
    "two numeric types": (
        "sq x = x * x, f x = sq x + floor (sq (fromIntegral x / 2))",
        lambda x: x * x + x * x // 4,
    ),
    "partial application": (
        "g a b c = a * b - c, h = g 3, f x = (`h` 1) x + h x 2",
        lambda x: 6 * x - 3,
    ),
    "returned function": (
        r"adder n = let m = n * n in \y -> y + m, f x = adder x 1",
        lambda x: x * x + 1,
    ),
    "chosen function": (
        "f x = (if odd x then (+ x) else negate) 10",
        lambda x: 10 + x if x % 2 else -10,
    ),
    "list of functions": (
        "gs = [(+ 1), (* 2), const 7], f x = (gs !! mod x 3) x",
        lambda x: [x + 1, x * 2, 7][x % 3],
    ),
    "functions in a tuple": ("f x = g (h x) where (g, h) = ((+ x), (* 3))", lambda x: 4 * x),
    "folded functions": (
        r"f x = foldl (.) id (map (\n y -> 2 * y + n) [1 .. x]) 0",
        lambda x: sum(n << (n - 1) for n in range(1, x + 1)),
    ),
    "tail recursion": (
        "f n = go n 0 1 where go 0 a _ = a; go k a b = go (k - 1) b (a + b)",
        fibonacci,
    ),
    "tree recursion": ("f 0 = 0, f 1 = 1, f n = f (n - 1) + f (n - 2)", fibonacci),
    "mutual recursion": (
        "f n | n <= 1 = 0 | odd n = up n | otherwise = 1 + f (div n 2), up n = 1 + f (3 * n + 1)",
        collatz,
    ),
    "a large cycle": (
        "f = g0, "
        + ", ".join(f"g{n} x = if x == 0 then {n} else g{(n + 1) % 10} (x - 1)" for n in range(10)),
        lambda x: x % 10,
    ),
    "point-free recursion": (
        "f = step . subtract 1, step n = if n < 0 then 0 else 2 + f n",
        lambda x: 2 * x,
    ),
    "continuations": (
        r"go 0 k = k 0, go n k = go (n - 1) (\r -> k (r + n)), f x = go x id",
        lambda x: x * (x + 1) // 2,
    ),
    "recursion through a primitive": ("f n = 1 + sum (map f [0 .. n - 1])", lambda x: 2**x),
    "generic recursion": (
        "len [] = 0, len (_ : r) = 1 + len r, f x = len [1 .. x] + len [True]",
        lambda x: x + 1,
    ),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_on_the_host_and_in_a_map(build, plain, name):
    definitions, reference = FUNCTIONS[name]
    program = build(f"let k :: Int, xs :: [Int], {definitions} in (f k :: Int, map f xs :: [Int])")
    xs = list(range(13))
    assert plain(program(7, xs)) == (reference(7), list(map(reference, xs)))


def test_deep_recursion(build):
    program = build("let n :: Int, f k = if k == 0 then 0 else mod (3 * f (k - 1) + k) 1009 in f n")
    assert program(100_000) == reduce(lambda r, k: (3 * r + k) % 1009, range(100_001))


@pytest.mark.compiled
def test_mutual_tail_calls_use_no_stack(build):
    program = build("""let n :: Int
                           isEven k = k == 0 || isOdd (k - 1)
                           isOdd k = k /= 0 && isEven (k - 1)
                       in isEven n""")
    assert (program(200_000_000), program(200_000_001)) == (True, False)


def test_quicksort(build, plain):
    program = build("""let xs :: [Int]
                           sort [] = []
                           sort (p : r) = sort (filter (< p) r) ++ p : sort (filter (>= p) r)
                       in sort xs""")
    xs = np.random.default_rng(0).integers(-999, 999, 3000).tolist()
    assert plain(program(xs)) == sorted(xs)


@pytest.mark.parametrize(
    "use", ["plow (after 1009)", "plow alias", "let inner = alias in scanl1 inner", "running"]
)
@pytest.mark.compiled
def test_asserted_operator_keeps_its_operand_order(build, plain, use):
    program = build(f"""{{-# ASSOCIATIVE after #-}}
        let xs :: [(Int, Int)]
            after p (m, c) (n, d) = (mod (m * n) p, mod (c * n + d) p)
            alias = after 1009
            running = plow alias
        in map snd (({use}) xs)""")
    ms, cs = np.random.default_rng(0).integers(1, 1009, (2, 70_001)).tolist()
    steps = accumulate(zip(ms, cs, strict=True), lambda c, s: (c * s[0] + s[1]) % 1009, initial=0)
    assert plain(program((ms, cs))) == list(steps)[1:]


EXPORTS = """
let xs :: [Int], unused :: Float
    total = sum xs
    twice g = g . g
    scale :: [Float] -> Float -> [Float]
    scale values factor = map (* factor) values
    shift n = twice (+ total) n
    shiftAll = map shift
    countDown :: Int -> Int
    countDown n = if n <= 0 then length xs else countDown (n - 1)
in shift (countDown 3)
"""


def test_exported_functions(build, plain):
    program = build(EXPORTS)
    assert program([1, 2], 0.0) == 8
    assert plain(program["scale"]([1, 2], factor=1.5)) == [1.5, 3.0]
    assert program["shift"](n=1, xs=[10, 20]) == 61
    assert plain(program["shiftAll"]([1, 2], [5])) == [11, 12]
    assert program["countDown"](5, [7, 7, 7]) == 3
    with pytest.raises(gpuopt.Error, match="twice"):
        program["twice"](1)


def test_names_do_not_clash_with_generated_code(build):
    program = build("""let kernel :: Int, malloc x = x + kernel, größe' x = malloc x * 2,
                           exp x = größe' x + 1, program x = exp x, main = program in main 1""")
    assert (program(2), program["größe'"](1, 2), program["exp"](1, 2)) == (7, 6, 7)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        pytest.param(" - ".join(["x"] * 3000), 2 - 2 * 2999, id="-"),
        pytest.param(" && ".join(f"x /= {n}" for n in range(3, 500)), True, id="&&"),
        pytest.param(f"sum ({' ++ '.join(['[x]'] * 300)})", 600, id="++"),
        pytest.param(" . ".join(["(+ x)"] * 1000) + " $ 0", 2000, id="."),
        pytest.param(
            "".join(f"if x >= {n} then {n} else " for n in range(300, 0, -1)) + "0", 2, id="if"
        ),
        pytest.param(f"{list(range(0, 9000, 3))} !! x", 6, id="list"),
        pytest.param("if x > 0 then " * 256 + "x" + " else 0" * 256, 2, id="nested"),
        pytest.param(
            "let f0 y = y, "
            + "".join(f"f{n + 1} y = f{n} y + 1, " for n in range(1000))
            + "in f1000 x",
            1002,
            id="calls",
        ),
    ],
)
def test_long_program(build, body, expected):
    assert build(f"let x :: Int in {body}")(2) == expected


def test_the_largest_literal_of_a_float():
    tie = 2**128 - 2**103
    for spelt in ("{}", "{}.0"):
        below, beyond = (f"{spelt.format(number)} :: Float" for number in (tie - 1, tie))
        assert gpuopt.compile(below, "hywar", device="interp")() == 2.0**128 - 2.0**104
        with pytest.raises(gpuopt.CompileError, match="too large for Float"):
            gpuopt.compile(beyond, "hywar", device="interp")
