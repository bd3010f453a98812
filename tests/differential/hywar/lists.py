"""The rules that make, reshape and look into lists."""

import numpy as np

from .rules import rule
from .values import Lists, branch, gather

EVERY_LANE = slice(None)


def map_(f, xs):
    return Lists.packed(xs.lengths, gather(f, xs.owners)(xs.elements()))


def zip_(xs, ys):
    lengths = np.minimum(xs.lengths, ys.lengths)
    return Lists.tabulate(lengths, lambda lane, i: (xs.at(lane, i), ys.at(lane, i)))


def zip_with(f, xs, ys):
    pairs = zip_(xs, ys)
    return Lists.packed(pairs.lengths, gather(f, pairs.owners)(*pairs.items))


def filter_(p, xs):
    kept = map_(p, xs).items
    lengths = np.bincount(xs.owners[kept], minlength=len(xs.lengths))
    return Lists.packed(lengths, gather(xs.elements(), kept))


def take(n, xs):
    return Lists(xs.starts, np.clip(n, 0, xs.lengths), xs.items)


def drop(n, xs):
    dropped = take(n, xs).lengths
    return Lists(xs.starts + dropped, xs.lengths - dropped, xs.items)


def reverse(xs):
    return Lists.tabulate(xs.lengths, lambda lane, i: xs.at(lane, xs.lengths[lane] - 1 - i))


def append(xs, ys):
    def element(lane, i):
        beyond = i - xs.lengths[lane]
        return branch(
            beyond < 0,
            lambda some: xs.at(lane[some], i[some]),
            lambda rest: ys.at(lane[rest], beyond[rest]),
        )

    return Lists.tabulate(xs.lengths + ys.lengths, element)


def replicate(n, x):
    return Lists.tabulate(n, lambda lane, _: gather(x, lane))


def cons(x, xs):
    return append(replicate(np.ones_like(xs.lengths), x), xs)


def progression(first, step, length):
    return Lists.tabulate(length, lambda lane, i: (first[lane] + step * i).astype(first.dtype))


def histogram(dtype, n, xs):
    bins = Lists.tabulate(n, lambda lane, _: np.zeros(len(lane), dtype))
    keys = xs.elements()
    counted = (keys >= 0) & (keys < n[xs.owners])
    np.add.at(bins.items, bins.starts[xs.owners[counted]] + keys[counted], dtype(1))
    return bins


def index(xs, i):
    return xs.at(EVERY_LANE, i)


def last(xs):
    return index(xs, xs.lengths - 1)


def index_or(default, xs, i):
    return branch(
        out_of_range(xs, i),
        lambda lanes: gather(default, lanes),
        lambda lanes: xs.at(lanes, i[lanes]),
    )


def out_of_range(xs, i):
    return (i < 0) | (i >= xs.lengths)


def empty(xs, *_):
    return xs.lengths == 0


MAPS = [
    *rule("map", "(a -> b) -> [a] -> [b]", map_),
    *rule("zipWith", "(a -> s -> b) -> [a] -> [s] -> [b]", zip_with),
    *rule("filter", "(a -> Bool) -> [a] -> [a]", filter_),
]

NESTED_MAPS = [
    *rule(
        r"(\f -> map f . take 3)",
        "(s -> b) -> [s] -> [b]",
        lambda f, xs: map_(f, take(3, xs)),
        few_calls=True,
    ),
    *rule(
        r"(\f g -> map f . reverse . map g)",
        "([n] -> b) -> (s -> [n]) -> [s] -> [b]",
        lambda f, g, xs: map_(f, reverse(map_(g, xs))),
    ),
]

SHAPES = [
    *rule("reverse", "[a] -> [a]", reverse),
    *rule("take", "i -> [a] -> [a]", take),
    *rule("take", "Count -> [a] -> [a]", take),
    *rule("drop", "i -> [a] -> [a]", drop),
    *rule("drop", "Count -> [a] -> [a]", drop),
    *rule("tail", "[a] -> [a]", lambda xs: drop(1, xs), faults=empty),
    *rule("init", "[a] -> [a]", lambda xs: take(xs.lengths - 1, xs), faults=empty),
    *rule("(++)", "[a] -> [a] -> [a]", append),
    *rule("(:)", "a -> [a] -> [a]", cons),
    *rule("zip", "[a] -> [b] -> [(a, b)]", zip_),
    *rule("replicate", "Count -> a -> [a]", replicate),
    *rule("histogram", "Count -> [i] -> [j]", histogram),
    *rule(r"(\n -> [1 .. n])", "Count -> [Int]", lambda n: progression(np.ones_like(n), 1, n)),
    *rule(r"(\n -> [n, n - 3 .. 0])", "Count -> [Int]", lambda n: progression(n, -3, n // 3 + 1)),
    *rule(
        r"(\a -> [a .. max a (a + 3)])",
        "i -> [i]",
        lambda a: progression(a, 1, np.where(a + 3 > a, 4, 1)),
    ),
    *rule("length", "[a] -> i", lambda dtype, xs: xs.lengths.astype(dtype)),
    *rule(r"(\xs -> length xs :: Int)", "[s] -> Count", lambda xs: xs.lengths.astype(np.int32)),
]

# These take constant time, so every element of a long list can afford them on another long list.
LOOKUPS = [
    *rule("(!!)", "[a] -> i -> a", index, faults=out_of_range),
    *rule(
        r"(\xs i -> xs !! mod i (length xs))",
        "[a] -> i -> a",
        lambda xs, i: index(xs, i % xs.lengths),
        faults=empty,
    ),
    *rule(
        r"(\x xs i -> if i >= 0 && i < length xs then xs !! i else x)",
        "a -> [a] -> i -> a",
        index_or,
    ),
    *rule("head", "[a] -> a", lambda xs: index(xs, 0), faults=empty),
    *rule("last", "[a] -> a", last, faults=empty),
    *rule("null", "[a] -> Bool", empty),
]

# These cut a short list from a long one.
WINDOWS = rule(
    "window",
    "[a] -> Int -> [a]",
    lambda xs, i: take(i % 6, drop(i % 37, xs)),
    helpers=("window xs i = take (mod i 6) (drop (mod i 37) xs)",),
)
