"""The rules for numbers, truth values, pairs and functions."""

import numpy as np

from .rules import Rounding, rule
from .values import branch, gather


def quot(a, b):
    return (a - np.fmod(a, b)) // b


def by_zero(_, divisor):
    return divisor == 0


def unless_by_zero(divide):
    return lambda a, b: np.where(b == 0, a, divide(a, b))


def signum(x):
    return np.where(x == 0, x, np.sign(x))


def minimum(a, b):
    """As in IEEE 754, NaN wins and -0.0 is less than 0.0. NumPy leaves the zeros to chance."""
    return np.where(a == b, np.where(np.signbit(a), a, b), np.minimum(a, b))


def maximum(a, b):
    return np.where(a == b, np.where(np.signbit(a), b, a), np.maximum(a, b))


def pair_less(p, q):
    return (p[0] < q[0]) | ((p[0] == q[0]) & (p[1] < q[1]))


def pair_maximum(p, q):
    return tuple(np.where(pair_less(p, q), b, a) for a, b in zip(p, q, strict=True))


def convert(dtype, x):
    return x.astype(dtype)


def saturating(to_whole):
    def meaning(dtype, x):
        x, limits = to_whole(x).astype(np.float64), np.iinfo(dtype)
        cases = [np.isnan(x), x <= float(limits.min), x >= -float(limits.min)]
        return np.select(cases, np.array([0, limits.min, limits.max], dtype), x.astype(dtype))

    return meaning


# Sums of these are exact in any grouping, even as Floats, up to a million of them. So are products
# of two. Infinities, NaN and both zeros pass through, as grouping does not affect them either.
TAME = "tame x = if x /= 0 && abs x < 1 / 0 then fromIntegral (rem (truncate x :: Int) 16) else x"


def tame(x):
    small = np.fmod(saturating(np.trunc)(np.int32, x), 16).astype(x.dtype)
    return np.where((x != 0) & np.isfinite(x), small, x)


EUCLID = "euclid a b | b == 0 = a | otherwise = euclid b (rem a b)"


def euclid(a, b):
    while b.any():
        a, b = np.where(b == 0, a, b), np.where(b == 0, b, np.fmod(a, b))
    return a


TIMES = "times f n x = if n <= 0 then x else times f (n - 1) (f x)"


def times(f, n, x):
    if not (n > 0).any():
        return x
    return branch(
        n > 0,
        lambda lanes: times(gather(f, lanes), n[lanes] - 1, gather(f, lanes)(gather(x, lanes))),
        lambda lanes: gather(x, lanes),
    )


ARITHMETIC = [
    *rule("(+)", "i -> i -> i", np.add),
    *rule("(-)", "i -> i -> i", np.subtract),
    *rule("(*)", "i -> i -> i", np.multiply),
    *rule("(+)", "f -> f -> f", np.add, rounding=Rounding.SUMS),
    *rule("(-)", "f -> f -> f", np.subtract, rounding=Rounding.SUMS),
    *rule("(*)", "f -> f -> f", np.multiply, rounding=Rounding.PRODUCTS),
    *rule("(/)", "f -> f -> f", np.divide, rounding=Rounding.PRODUCTS),
    *rule(
        r"(\x y z -> tame x * tame y + z)",
        "f -> f -> f -> f",
        lambda x, y, z: tame(x) * tame(y) + z,
        rounding=Rounding.SUMS,
        helpers=(TAME,),
    ),
    *rule("div", "i -> i -> i", np.floor_divide, faults=by_zero),
    *rule("mod", "i -> i -> i", np.mod, faults=by_zero),
    *rule("quot", "i -> i -> i", quot, faults=by_zero),
    *rule("rem", "i -> i -> i", np.fmod, faults=by_zero),
    *rule(
        r"(\a b -> if b == 0 then a else div a b)", "i -> i -> i", unless_by_zero(np.floor_divide)
    ),
    *rule(r"(\a b -> if b /= 0 then rem a b else a)", "i -> i -> i", unless_by_zero(np.fmod)),
    *rule("(^)", "i -> Count -> i", np.power, faults=lambda _, exponent: exponent < 0),
    *rule("euclid", "i -> i -> i", euclid, helpers=(EUCLID,)),
    *rule("negate", "n -> n", np.negative),
    *rule("abs", "n -> n", np.abs),
    *rule("signum", "n -> n", signum),
    *rule("sqrt", "f -> f", np.sqrt),
    *rule("min", "s -> s -> s", minimum),
    *rule("max", "s -> s -> s", maximum),
    *rule("max", "(i, i) -> (i, i) -> (i, i)", pair_maximum),
    *rule("(==)", "s -> s -> Bool", np.equal),
    *rule("(/=)", "s -> s -> Bool", np.not_equal),
    *rule("(<)", "s -> s -> Bool", np.less),
    *rule("(<=)", "s -> s -> Bool", np.less_equal),
    *rule("(>)", "s -> s -> Bool", np.greater),
    *rule("(>=)", "s -> s -> Bool", np.greater_equal),
    *rule("(<)", "(i, i) -> (i, i) -> Bool", pair_less),
    *rule("not", "Bool -> Bool", np.logical_not),
    *rule("(,)", "a -> b -> (a, b)", lambda a, b: (a, b)),
]

# These lead from any scalar to any other.
CONVERSIONS = [
    *rule("fromIntegral", "i -> n", convert),
    *rule("realToFrac", "f -> g", convert),
    *rule("truncate", "f -> i", saturating(np.trunc)),
    *rule("floor", "f -> i", saturating(np.floor)),
    *rule("ceiling", "f -> i", saturating(np.ceil)),
    *rule("round", "f -> i", saturating(np.rint)),
    *rule("(fromIntegral . fromEnum)", "Bool -> n", convert),
    *rule("even", "i -> Bool", lambda n: n % 2 == 0),
    *rule("odd", "i -> Bool", lambda n: n % 2 == 1),
    *rule("isNaN", "f -> Bool", np.isnan),
    *rule("(> 0)", "n -> Bool", lambda x: x > 0),
    *rule("(`rem` 6)", "Int -> Count", lambda n: np.fmod(n, 6)),
]

COMBINATORS = [
    *rule("fst", "(a, b) -> a", lambda pair: pair[0]),
    *rule("snd", "(a, b) -> b", lambda pair: pair[1]),
    *rule("const", "a -> b -> a", lambda a, _: a),
    *rule("($)", "(a -> b) -> a -> b", lambda f, x: f(x), few_calls=True),
    *rule("(.)", "(s -> b) -> (a -> s) -> a -> b", lambda f, g, x: f(g(x)), few_calls=True),
    *rule("flip", "(s -> n -> a) -> n -> s -> a", lambda f, x, y: f(y, x), few_calls=True),
    *rule("uncurry", "(a -> b -> c) -> (a, b) -> c", lambda f, pair: f(*pair), few_calls=True),
    *rule(
        r"(\f n -> times f (rem n 5))",
        "(a -> a) -> i -> a -> a",
        lambda f, n, x: times(f, np.fmod(n, 5), x),
        helpers=(TIMES,),
    ),
]
