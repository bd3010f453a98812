"""Programs, their arguments for a length, and what NumPy or plain Python makes of those."""

from collections.abc import Callable
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np


class Case(NamedTuple):
    text: str
    arguments: Callable
    expected: Callable
    """It gives the result and then each written argument, or the message of a fault."""
    gathers: int = 0
    """How many remarks say that an array is gathered."""
    language: str = "hywar"
    written: tuple = ()


def ints(n, random, low=-50, high=50):
    return random.integers(low, high, n, dtype=np.int32)


def one(n, random):
    return (ints(n, random),)


def two(n, random):
    return ints(n, random), ints(random.integers(n + 4), random)


def matrix(n, random):
    return (ints((min(n, 300), 3), random),)


def zipped(function, *arrays):
    length = min(map(len, arrays))
    return function(*(array[:length] for array in arrays))


def and_then(first, second):
    (m, c), (n, d) = first, second
    return m * n % 1009, (c * n + d) % 1009


def mixed(total, x):
    return (3 * total + int(x)) % 1009


def smoothed(xs, steps):
    for _ in range(steps):
        padded = np.concatenate([xs[:1], xs, xs[-1:]])
        xs = (padded[:-2] + xs + padded[2:]) // 3
    return xs


def halved(xs):
    while np.abs(xs).sum() > len(xs):
        xs = np.trunc(xs[xs != 7] / 2)
    return xs


def looked_up(xs, ys):
    if len(xs) > len(ys):
        return r"index \d+ is out of range for length " + str(len(ys))
    return xs + ys[: len(xs)]


def points(n, random):
    return (np.rec.fromarrays([ints(n, random), ints(n, random)], names="x,y").view(np.ndarray),)


def words(n, random):
    return np.array(["é" * k for k in ints(min(n, 40), random, 0, 6)], str), "!?"


def swapped_ends(xs):
    if not len(xs):
        return "out of range for length 0"
    return xs[0], np.concatenate([xs[-1:], xs[1:]])


CASES = {
    "primitives": Case(
        """let xs :: [Int] in (map (* 3) xs, filter even xs, plow (+) xs, histogram 9 xs,
               sum (map (^ 2) (filter odd xs)), length (filter (> 0) xs) :: Int)""",
        one,
        lambda xs: (
            3 * xs,
            xs[xs % 2 == 0],
            np.cumsum(xs),
            np.bincount(xs[(xs >= 0) & (xs < 9)], minlength=9),
            (xs[xs % 2 == 1] ** 2).sum(),
            (xs > 0).sum(),
        ),
    ),
    "operators that do not commute": Case(
        """{-# ASSOCIATIVE andThen #-}
        let steps :: [(Int, Int)],
            andThen (m, c) (n, d) = (m * n `mod` 1009, (c * n + d) `mod` 1009)
        in (reduce andThen steps, plow andThen (filter (even . snd) steps))""",
        lambda n, random: ((ints(n, random, 1, 99), ints(n, random, 0, 99)),),
        lambda s: (
            "cannot reduce an empty array"
            if not len(s[0])
            else (
                reduce(and_then, zip(*s, strict=True)),
                tuple(
                    np.reshape(
                        [*accumulate((p for p in zip(*s, strict=True) if p[1] % 2 == 0), and_then)],
                        (-1, 2),
                    ).T
                ),
            )
        ),
    ),
    "operators that do not associate": Case(
        """let xs :: [Int], mix s x = (3 * s + x) `mod` 1009
        in (foldl mix 1 xs, plow (-) (filter even xs),
            scanl mix 5 (filter odd xs), foldr (-) 0 xs)""",
        one,
        lambda xs: (
            reduce(mixed, xs, 1),
            np.array([*accumulate(xs[xs % 2 == 0], lambda a, b: a - b)]),
            np.array([*accumulate(xs[xs % 2 == 1], mixed, initial=5)]),
            xs[::2].sum() - xs[1::2].sum(),
        ),
    ),
    "turns at a gathered table": Case(
        "let xs, ys :: [Int] in foldl (\\s x -> ys !! ((s + x) `mod` length ys)) 0 xs",
        lambda n, random: (ints(n, random), ints(11, random)),
        lambda xs, ys: reduce(lambda s, x: ys[(s + x) % 11], xs, 0),
        gathers=1,
    ),
    "realigning": Case(
        """let xs, ys :: [Int] in (zipWith (-) xs ys, zip (filter even xs) (drop 2 ys),
               xs ++ ys, zipWith (*) xs (reverse xs), take 5 (drop 3 xs))""",
        two,
        lambda xs, ys: (
            zipped(np.subtract, xs, ys),
            zipped(lambda a, b: (a, b), xs[xs % 2 == 0], ys[2:]),
            np.concatenate([xs, ys]),
            xs * xs[::-1],
            xs[3:8],
        ),
    ),
    "ranges": Case(
        "let n :: Int in (map (\\i -> i * i `mod` 7) [1 .. n], sum [i | i <- [1 .. n], odd i])",
        lambda n, random: (min(n, 9999),),
        lambda n: (np.arange(1, n + 1) ** 2 % 7, sum(range(1, n + 1, 2))),
    ),
    "single elements": Case(
        "let xs :: [Int] in (head xs + last xs, map (\\x -> x - head xs + maximum xs) xs)",
        one,
        lambda xs: (xs[0] + xs[-1], xs - xs[0] + xs.max()) if len(xs) else "empty",
    ),
    "a stencil in a loop": Case(
        """let xs :: [Int], steps :: Int, n = length xs :: Int,
               smooth v = [(v !! max 0 (i - 1) + v !! i + v !! min (n - 1) (i + 1)) `div` 3
                           | i <- [0 .. n - 1]],
               go k v = if k == 0 then v else go (k - 1) (smooth v)
        in go steps xs""",
        lambda n, random: (ints(n, random), 3),
        smoothed,
    ),
    "windows and strides": Case(
        """let xs :: [Int], k :: Int, n = length xs :: Int
        in ([sum (take k (drop i xs)) | i <- [0 .. n - 1]],
            [xs !! (2 * i + 1) | i <- [0 .. n `div` 2 - 1]])""",
        lambda n, random: (ints(n, random), 4),
        lambda xs, k: (np.array([xs[i : i + k].sum() for i in range(len(xs))]), xs[1::2]),
    ),
    "positions that wrap": Case(
        """let xs :: [Int], k :: Int, n = length xs :: Int
        in [xs !! max 0 (min (n - 1) (i + k)) | i <- [0 .. n - 1]]""",
        lambda n, random: (ints(n, random), 2**31 - 4),
        lambda xs, k: xs[np.clip(np.arange(len(xs), dtype=np.int32) + k, 0, len(xs) - 1)],
    ),
    "control flow": Case(
        """let xs :: [Int],
               go v | sum (map abs v) > length v = go (map (`quot` 2) (filter (/= 7) v))
                    | otherwise = v
        in (go xs, if sum xs > 0 then filter odd xs else [1, 2, 3])""",
        one,
        lambda xs: (halved(xs), xs[xs % 2 == 1] if xs.sum() > 0 else np.array([1, 2, 3])),
    ),
    "indices in faults": Case(
        "let xs, ys :: [Int] in [xs !! i + ys !! i | i <- [0 .. length xs - 1 :: Int]]",
        two,
        looked_up,
    ),
    "a permutation": Case(
        "let xs, is :: [Int] in map (xs !!) is",
        lambda n, random: (ints(n, random), random.permutation(n)),
        lambda xs, order: xs[order],
        gathers=1,
    ),
    "recursion": Case(
        """let xs :: [Int], sort [] = [],
               sort v = sort (filter (< head v) v) ++ filter (== head v) v
                        ++ sort (filter (> head v) v)
        in plow (+) (sort (map abs xs))""",
        lambda n, random: one(min(n, 200), random),
        lambda xs: np.cumsum(np.sort(np.abs(xs))),
        gathers=1,
    ),
    "rows": Case(
        """let m :: [[Int]]
        in (map sum m, filter ((> 0) . sum) m, zipWith (zipWith (-)) (drop 1 m) m,
            reverse m ++ m)""",
        matrix,
        lambda m: (m.sum(1), m[m.sum(1) > 0], m[1:] - m[:-1], np.vstack([m[::-1], m])),
    ),
    "a matrix product": Case(
        "let a, b :: [[Int]] in map (\\row -> map (sum . zipWith (*) row) (transpose b)) a",
        lambda n, random: (*matrix(n, random), ints((3, 5), random)),
        np.matmul,
        gathers=1,
    ),
    "rows as accumulators": Case(
        "let m :: [[Int]] in foldl (zipWith (+)) [0, 0, 0] m",
        matrix,
        lambda m: m.sum(0),
        gathers=1,
    ),
    "ragged rows": Case(
        """let m :: [[Int]], r = map (filter (> 0)) m
        in (zipWith (\\a b -> sum a - sum b) r (reverse r),
            [sum (r !! (i * i `mod` length r)) | i <- [0 .. length r - 1 :: Int]])""",
        matrix,
        lambda m: (
            (sums := np.maximum(m, 0).sum(1)) - sums[::-1],
            sums[np.arange(len(m)) ** 2 % max(len(m), 1)],
        ),
        gathers=1,
    ),
    "a ragged result": Case(
        "let xs :: [Int] in map (\\x -> [1 .. x]) xs",
        lambda n, random: (np.arange(min(n, 3), dtype=np.int32) // 2 + 1,),
        lambda xs: np.ones((len(xs), 1)) if len(xs) < 3 else "ragged, with rows of length 1 and 2",
    ),
    "kernels": Case(
        """gpu func step(mutable [Int] xs, [Int] ys -> Int) {
            let Int64 i = gpu.threadID {
                if i + 1 < length(ys) { set(xs, i, get(xs, i) + get(ys, i + 1)) }
                2 * get(xs, i)
            }
        }
        func f(mutable [Int] xs, [Int] ys -> [Int]) {
            for(1, 2, func (Int64 turn) { gpu(length(xs) / 2).step(xs, ys) })
            gpu(length(xs)).step(xs, [0])
        }""",
        lambda n, random: (ints(n, random), ints(n + 1, random)),
        lambda xs, ys: (
            2 * (new := xs + 2 * ys[1:] * (np.arange(len(xs)) < len(xs) // 2)),
            new,
        ),
        language="fugl",
        written=(0,),
    ),
    "records": Case(
        """type Point { Int x, Int y }
        func f([Point] ps -> [Point]) {
            let [Point] kept = filter(ps, func (Point p -> Bool) { p.x > 0 }) {
                zipWith(kept, tail(ps), func (Point p, Point q -> Point) { Point(q.y, p.x) })
            }
        }""",
        points,
        lambda ps: zipped(
            lambda p, q: np.rec.fromarrays([q["y"], p["x"]], names="x,y"), ps[ps["x"] > 0], ps[1:]
        ),
        language="fugl",
    ),
    "text": Case(
        """func f([String] words, String end -> ([String] all, String note)) {
            (all = map(words, func (String w -> String) { w ++ end }),
             note = toString(length(words)) ++ end)
        }""",
        words,
        lambda words, end: (np.array([w + end for w in words], str), f"{len(words)}{end}"),
        language="fugl",
    ),
    "written text": Case(
        """func f(mutable [String] words -> Int64) {
            words = map(words, func (String w -> String) { tail(w) })
            length(words)
        }""",
        lambda n, random: (np.array(["abcd"[: k % 5] for k in range(min(n, 40))], "U4"),),
        lambda words: (len(words), [w[1:] for w in words]),
        language="fugl",
        written=(0,),
    ),
    "setting elements": Case(
        """func f(mutable [Int] xs -> Int) {
            let Int old = first(xs) { set(xs, 0, last(xs))  old }
        }""",
        one,
        swapped_ends,
        gathers=1,
        language="fugl",
        written=(0,),
    ),
    "a call": Case(
        """func.func private @sums(%xs: !fa.array<i32>) -> !fa.array<i32> attributes {no_inline} {
          %ys = fa.scan %xs : (!fa.array<i32>) -> !fa.array<i32> {
          ^bb0(%a: i32, %b: i32):
            %c = arith.addi %a, %b : i32
            fa.yield %c : i32
          }
          func.return %ys : !fa.array<i32>
        }
        func.func @f(%xs: !fa.array<i32>) -> !fa.array<i32> {
          %ys = func.call @sums(%xs) : (!fa.array<i32>) -> !fa.array<i32>
          %zs = func.call @sums(%ys) : (!fa.array<i32>) -> !fa.array<i32>
          func.return %zs : !fa.array<i32>
        }""",
        one,
        lambda xs: np.cumsum(np.cumsum(xs)).astype(np.int32),
        language="mlir",
    ),
    "no arrays": Case(
        "let n :: Int, fib k = if k < 2 then k else fib (k - 1) + fib (k - 2) in fib n",
        lambda n, random: (10,),
        lambda n: 55,
    ),
}

FEWER = {
    "interp": ["primitives", "operators that do not associate", "control flow", "ragged rows"],
    "opencl": ["operators that do not commute", "a stencil in a loop", "kernels"],
}
"""Each rank compiles for the interpreter by itself, and PoCL takes seconds to build a program."""
