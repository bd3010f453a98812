"""Arrays that each element makes for itself, on a device, against plain Python."""

from itertools import accumulate

import numpy as np
import pytest

import gpuopt


def evens(n):
    return [k for k in range(1, n + 1) if k % 2 == 0]


def sums(xs):
    return list(accumulate(xs))


PER_ELEMENT = {
    "a scan": ("sum (reverse (plow (+) [1 .. n]))", lambda n: sum(sums(range(1, n + 1)))),
    "a filter, read twice": (
        "let es = filter even [1 .. n] in sum (zipWith (*) es (reverse es))",
        lambda n: sum(map(int.__mul__, evens(n), reversed(evens(n)))),
    ),
    "as long as a filter's result": (
        "let es = filter even [1 .. n] in sum (plow (+) (zipWith (+) es (reverse es)))",
        lambda n: sum(sums(map(int.__add__, evens(n), reversed(evens(n))))),
    ),
    "a histogram": (
        r"sum (map (\c -> c * c) (histogram (n + 1) (map (\k -> k * k `mod` (n + 1)) [1 .. n])))",
        lambda n: sum(np.bincount([k * k % (n + 1) for k in range(1, n + 1)]) ** 2) if n else 0,
    ),
    "under a condition": (
        "if odd n then last (plow (+) [1 .. 100 `div` n + n]) else 7",
        lambda n: sum(range(1, 100 // n + n + 1)) if n % 2 else 7,
    ),
    "in an inner loop": (
        r"sum (map (\k -> sum (plow (+) [1 .. k])) [0 .. min n 20])",
        lambda n: sum(sum(sums(range(1, k + 1))) for k in range(min(n, 20) + 1)),
    ),
}
LENGTHS = [[], [0], [5, 0, 1, 200, 33], list(range(150)) * 3]


@pytest.mark.thorough
@pytest.mark.parametrize("name", PER_ELEMENT)
def test_lengths_that_differ(name, accelerator, said):
    body, reference = PER_ELEMENT[name]
    program = gpuopt.compile(
        rf"let ns :: [Int] in map (\n -> {body}) ns", "hywar", device=accelerator
    )
    assert not said(program, "runs on the CPU")
    for ns in LENGTHS:
        assert program(np.array(ns, np.int32)).tolist() == list(map(reference, ns))


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("outer", "reference"),
    [
        ("sum (map f ns)", lambda ys, ns: sum(ys)),
        ("plow max (map f ns)", lambda ys, ns: list(accumulate(ys, max))),
        ("filter (odd . f) ns", lambda ys, ns: [n for y, n in zip(ys, ns, strict=True) if y % 2]),
    ],
)
def test_under_other_primitives(outer, reference, accelerator, said):
    body, each = PER_ELEMENT["a scan"]
    text = f"let ns :: [Int], f n = {body} in {outer}"
    program, ns = gpuopt.compile(text, "hywar", device=accelerator), LENGTHS[-1]
    assert not said(program, "runs on the CPU")
    assert np.asarray(program(ns)).tolist() == reference(list(map(each, ns)), ns)


@pytest.mark.thorough
@pytest.mark.parametrize("length", ["n", "length ns"])
def test_in_batches(length, accelerator):
    text = rf"let ns :: [Int] in map (\n -> sum (plow (+) (replicate ({length}) n))) ns"
    small = gpuopt.before("expand-temporaries", "expand-temporaries{most_bytes=4000}")
    program = gpuopt.compile(text, "hywar", device=accelerator, passes=small)
    ns = np.random.default_rng(0).integers(0, 100, 90)
    counts = ns if length == "n" else len(ns)
    with gpuopt.profile() as profile:
        np.testing.assert_array_equal(program(ns), ns * counts * (counts + 1) // 2)
    assert 5 < profile.launches < 20


@pytest.mark.thorough
def test_a_few_large_arrays_get_kernels_of_their_own(accelerator):
    text = r"let ns :: [Int] in map (\n -> maximum (plow (+) (replicate n 2))) ns"
    program = gpuopt.compile(text, "hywar", device=accelerator)
    with gpuopt.profile() as profile:
        assert program([300000, 5, 100000]).tolist() == [600000, 10, 200000]
    assert profile.launches > 6


def test_a_length_behind_a_check(accelerator):
    text = r"let ns :: [Int], at :: [Int] in map (\i -> sum (plow (+) [1 .. ns !! i])) at"
    program = gpuopt.compile(text, "hywar", device=accelerator)
    assert program([3, 4], [1, 0, 1]).tolist() == [20, 10, 20]
    with pytest.raises(gpuopt.RunError, match="index 2000000000 is out of range"):
        program([3, 4], [1, 2000000000])


def test_a_huge_array_that_is_never_made(accelerator):
    text = r"""let ns :: [Int], k :: Int64, g a b = 3 * a + b,
                   folded n = foldl g 0 (reverse (scanl1 g (replicate k n)))
               in map (\n -> if n < 0 then folded n else n) ns"""
    assert gpuopt.compile(text, "hywar", device=accelerator)([3, 4], 10**12).tolist() == [3, 4]


def test_an_operator_that_makes_an_array(accelerator, said):
    text = """{-# ASSOCIATIVE f #-}
        let ns :: [Int], k :: Int, f a b = a + last (plow max (replicate k b)) in reduce f ns"""
    program = gpuopt.compile(text, "hywar", device=accelerator)
    assert program([1, 2, 3], 5) == 6
    assert said(program, "runs on the CPU")
