"""The Hywar programs that are timed. `%s` stands for the type of the elements."""

MAP = "let xs :: [%s] in map (* 3) xs"
REDUCE = "let xs :: [%s] in reduce (+) xs"
PLOW = "let xs :: [%s] in plow (+) xs"
FILTER = "let xs :: [%s] in filter (> 0) xs"

FILTER_MAP_SUM = r"let xs :: [Int] in sum (map (\x -> x * x) (filter (> 0) xs))"
MISALIGNED_MAP = "let xs :: [Int] in map (* 3) (drop 1 xs)"
HISTOGRAM = "let xs :: [Int] in histogram 256 xs"

MIN_MAX = """
let xs :: [Int],
    widen (a, b) (c, d) = (min a c, max b d)
in reduce widen (zip xs xs)
"""

_AFFINE = """
{-# ASSOCIATIVE andThen #-}
let steps :: [(Int, Int)],
    andThen (m, c) (n, d) = (m * n, c * n + d)
in %s andThen steps
"""
AFFINE_PLOW = _AFFINE % "plow"
AFFINE_REDUCE = _AFFINE % "reduce"
