"""The Hywar programs that are timed. `%s` stands for the type of the elements."""

from pathlib import Path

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

MAP_PLOW_FILTER = "let xs :: [Int] in filter odd (plow (+) (map (* 3) xs))"

MEAN_AND_VARIANCE = r"""
let xs :: [Int],
    ys = map fromIntegral xs :: [Double],
    mean zs = sum zs / fromIntegral (length zs)
in (mean ys, mean (map (\y -> y * y) ys) - mean ys * mean ys)
"""

MAXIMUM_SEGMENT_SUM = r"""
{-# ASSOCIATIVE join #-}
let xs :: [Int],
    single x = let y = max x 0 in (y, y, y, x),
    join (best, start, end, all) (best', start', end', all') =
      (max (max best best') (end + start'),
       max start (all + start'), max end' (end + all'), all + all'),
    first (best, _, _, _) = best
in first (reduce join (map single xs))
"""

ROW_SUMS = "let m :: [[Float]] in map sum m"
COLUMN_SUMS = "let m :: [[Float]] in map sum (transpose m)"
MATRIX_VECTOR = "let m :: [[Float]], v :: [Float] in map (sum . zipWith (*) v) m"
ROW_SCANS = "let m :: [[Float]] in map (plow (+)) m"
TRANSPOSE = "let m :: [[Float]] in transpose m"

_EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
SOFTMAX, MATRIX_PRODUCT, N_BODY = (
    (_EXAMPLES / f"{name}.hywar").read_text() for name in ("softmax", "matmul", "nbody")
)
