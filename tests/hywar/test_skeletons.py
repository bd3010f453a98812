"""Each parallel skeleton against NumPy, at lengths around those of its runs, strips and tiles."""

import numpy as np
import pytest

import gpuopt

pytestmark = pytest.mark.compiled

SIZES = [1, 3, 32, 33, 1023, 1024, 8191, 8192, 8193, 16385, 32769, 300_007, 1_200_001]
TYPES = {"Int": np.int32, "Int64": np.int64, "Float": np.float32, "Double": np.float64}


def numbers(n, dtype=np.int32, seed=0):
    """Small whole numbers, whose float sums are exact in any order."""
    return np.random.default_rng([n, seed]).integers(-9, 10, n).astype(dtype)


@pytest.mark.parametrize("type_", TYPES)
@pytest.mark.parametrize(
    ("body", "reference"),
    [
        ("zipWith (-) (drop 1 xs) (map (* 3) xs)", lambda a: a[1:] - 3 * a[:-1]),
        ("map (> 2) xs", lambda a: a > 2),
        ("sum (map (* 2) (filter (> 0) xs))", lambda a: 2 * a[a > 0].sum(dtype=np.float64)),
        ("(minimum xs, maximum xs)", lambda a: (a.min(), a.max())),
        ("plow (+) xs", np.cumsum),
        ("filter (> 0) xs", lambda a: a[a > 0]),
        ("plow (+) (filter (/= 1) (drop 3 xs))", lambda a: np.cumsum(a[3:][a[3:] != 1])),
    ],
)
def test_every_type(build, type_, body, reference):
    program = build(f"let xs :: [{type_}] in {body}")
    for n in SIZES:
        xs = numbers(n, TYPES[type_])
        np.testing.assert_array_equal(program(xs), reference(xs), err_msg=f"length {n}")


@pytest.mark.parametrize(
    ("body", "reference"),
    [
        ("filter (> 100) xs", lambda a: a[:0]),
        ("filter (< 100) xs", lambda a: a),
        ("reverse xs", lambda a: a[::-1]),
        ("length (filter odd xs)", lambda a: (a % 2).sum()),
        ("plow (||) (map (== 9) xs)", lambda a: np.logical_or.accumulate(a == 9)),
        ("filter not (map even xs)", lambda a: np.zeros((a % 2).sum(), bool)),
        (r"plow (\a b -> a) xs", lambda a: np.full_like(a, a[0])),
        (r"reduce (\a b -> b) (7 : filter even xs)", lambda a: [7, *a[a % 2 == 0]][-1]),
        ("histogram 7 xs", lambda a: np.bincount(a[(a >= 0) & (a < 7)], minlength=7)),
        (
            "histogram 9000 (map (* 1000) xs)",
            lambda a: np.bincount(a[(a >= 0) & (a < 9)] * 1000, minlength=9000),
        ),
        (
            r"plow (+) (map (\x -> sum [1 .. x]) xs)",
            lambda a: np.cumsum((a > 0) * a * (a + 1) // 2),
        ),
        (r"filter (\x -> gcd x 6 == 1) xs", lambda a: a[np.gcd(a, 6) == 1]),
        (r"sum (map (\x -> gcd x 6) xs)", lambda a: np.gcd(a, 6).sum()),
    ],
)
def test_special_shapes(build, body, reference):
    program = build(f"let xs :: [Int] in {body}")
    for n in SIZES:
        xs = numbers(n)
        np.testing.assert_array_equal(program(xs), reference(xs), err_msg=f"length {n}")


def test_tuples_of_mixed_widths(build):
    program = build("let xs :: [Int], ys :: [Double] in filter (odd . fst) (zip xs ys)")
    for n in SIZES:
        xs, ys = numbers(n), numbers(n, np.float64, seed=1)
        kept_xs, kept_ys = program(xs, ys)
        np.testing.assert_array_equal(kept_xs, xs[xs % 2 == 1])
        np.testing.assert_array_equal(kept_ys, ys[xs % 2 == 1])


def compose_prefixes(scales, shifts):
    """The shift of each prefix of affine maps, by doubling."""
    scales, shifts, distance = scales.copy(), shifts.copy(), 1
    while distance < len(scales):
        shifts[distance:] = shifts[:-distance] * scales[distance:] + shifts[distance:]
        scales[distance:] = scales[:-distance] * scales[distance:]
        distance *= 2
    return shifts


@pytest.mark.thorough
@pytest.mark.parametrize("type_", ["Int", "Int64"])
def test_operator_that_does_not_commute(build, type_):
    program = build(
        f"""let ms :: [{type_}], cs :: [{type_}], after (m, c) (n, d) = (m * n, c * n + d)
            in (map snd (plow after (zip ms cs)), snd (reduce after (zip ms cs)),
                map snd (plow after (filter ((> 0) . snd) (zip ms cs))))"""
    )
    assert not any("sequence" in str(remark) for remark in program.remarks)
    for n in SIZES:
        ms, cs = numbers(n, TYPES[type_]) | 1, numbers(n, TYPES[type_], seed=1)
        prefixes, total, of_positive = program(ms, cs)
        np.testing.assert_array_equal(prefixes, compose_prefixes(ms, cs))
        assert total == compose_prefixes(ms, cs)[-1]
        np.testing.assert_array_equal(of_positive, compose_prefixes(ms[cs > 0], cs[cs > 0]))


def test_operator_with_a_check_meets_only_real_operands(build):
    program = build(
        """{-# ASSOCIATIVE later #-}
        let xs :: [Int], later a b = if a < b then div (b * a) a else div 1 0
        in (reduce later xs, plow later xs)"""
    )
    for n in (1, 2, 33, 1025, 40_000):
        xs = np.arange(1, n + 1, dtype=np.int32)
        last, prefixes = program(xs)
        assert last == n
        np.testing.assert_array_equal(prefixes, xs)


@pytest.mark.parametrize("consumer", ["", "sum", "plow (+)", "filter even", "histogram 3"])
def test_fault_in_one_element(build, consumer):
    program = build(f"let xs :: [Int], is :: [Int]\nin {consumer} (map (xs !!) is)")
    indices = np.zeros(100_000, np.int32)
    expected = program([2], indices)
    indices[77_777] = 5
    with pytest.raises(
        gpuopt.RunError, match=r":2:\d+: error: index 5 is out of range for length 1"
    ):
        program([2], indices)
    indices[77_777] = 0
    np.testing.assert_array_equal(program([2], indices), expected)


def test_outputs_larger_than_the_caches(build):
    xs = numbers(9_000_001)
    doubled, sums, kept = build("let xs :: [Int] in (map (* 2) xs, plow (+) xs, filter odd xs)")(xs)
    np.testing.assert_array_equal(doubled, 2 * xs)
    np.testing.assert_array_equal(sums, xs.cumsum())
    np.testing.assert_array_equal(kept, xs[xs % 2 == 1])


@pytest.mark.cuda
@pytest.mark.parametrize("gpu", ["cuda", "opencl"])
def test_scan_of_more_than_two_to_the_31_elements(gpu):
    """Sums of whole periods are known, so the device can make the input and check the output."""
    text = """let n :: Int64,
                  sums = plow (+) (map (\\i -> fromIntegral (mod i 7) - 2 :: Int) [0 .. n - 1]),
                  expected i = let r = mod i 7 in 7 * div i 7 + div (r * (r + 1)) 2 - 2 * (r + 1),
                  right = zipWith (\\i s -> s == fromIntegral (expected i)) [0 .. n - 1] sums
              in (length (filter id right) :: Int64, last sums)"""
    n = 2**31 + 12_345
    periods, rest = divmod(n, 7)
    last = (7 * periods + sum(r - 2 for r in range(rest)) + 2**31) % 2**32 - 2**31
    assert gpuopt.compile(text, language="hywar", device=gpu)(n) == (n, last)


@pytest.mark.parametrize("factors", range(1, 10, 2))
def test_a_filter_on_the_edge_of_rounding_keeps_what_it_counts(build, factors):
    """Each gap is zero unless a multiplication and the subtraction are fused, which they may be."""
    program = build(f"""let xs, ys :: [Float], gap x y = x{" * 1.123456" * factors} - y
        in filter ((> 0) . fst) (zip (zipWith gap xs ys) [1 .. length xs :: Int])""")
    ys = xs = np.random.default_rng(0).random(100_000, np.float32)
    for _ in range(factors):
        ys = ys * np.float32(1.123456)
    gaps, positions = program(xs, ys)
    assert ((gaps > 0) & (gaps < 1e-6)).all()
    assert (np.diff([0, *positions, len(xs) + 1]) > 0).all()
