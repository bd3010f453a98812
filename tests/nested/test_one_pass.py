"""Loops that share a pass over memory, or a buffer, against NumPy."""

import numpy as np
import pytest

import gpuopt

HEAVY = r"ys = map (\x -> x `div` (abs x + 1) + x `mod` 7) xs"


def heavy(xs):
    return xs // (abs(xs) + 1) + xs % 7


def sums(xs):
    return xs.cumsum(dtype=np.int32)


SIBLINGS = {
    "two maps": ("(map (* 2) xs, map abs xs)", lambda xs: (2 * xs, abs(xs))),
    "map and sum": ("(sum xs, map (* 2) xs, maximum xs)", lambda xs: (xs.sum(), 2 * xs, xs.max())),
    "a result that is summed too": ("(ys, sum ys)", lambda xs: (heavy(xs), heavy(xs).sum())),
    "map and histogram": (
        "(map negate xs, histogram 5 xs)",
        lambda xs: (-xs, [(xs == k).sum() for k in range(5)]),
    ),
    "two scans": ("(plow (+) xs, plow max xs)", lambda xs: (sums(xs), np.maximum.accumulate(xs))),
    "map and filter": ("(filter odd xs, map negate xs)", lambda xs: (xs[xs % 2 == 1], -xs)),
}
CHAINS = {
    "map": ("zipWith (-) (plow (+) xs) xs", lambda xs: sums(xs) - xs),
    "map that may fault": (
        "map (div 100 . (+ 1) . abs) (plow (+) xs)",
        lambda xs: 100 // (abs(sums(xs)) + 1),
    ),
    "map to another type": ("map even (plow (+) xs)", lambda xs: sums(xs) % 2 == 0),
    "filter": ("filter odd (plow (+) (map (* 3) xs))", lambda xs: (s := sums(3 * xs))[s % 2 == 1]),
    "filter of pairs": (
        "unzip (filter (odd . fst) (zip (plow (+) xs) (map even xs)))",
        lambda xs: (sums(xs)[sums(xs) % 2 == 1], (xs % 2 == 0)[sums(xs) % 2 == 1]),
    ),
    "reduction": (
        "maximum (zipWith (-) xs (plow min xs))",
        lambda xs: (xs - np.minimum.accumulate(xs)).max(),
    ),
    "ordered reduction": (r"reduce (\a b -> b) (plow (+) xs)", lambda xs: xs.sum()),
}


def source(body):
    return f"let xs :: [Int], {HEAVY} in {body}"


def check(program, reference, sizes):
    for size in sizes:
        xs = np.random.default_rng(size).integers(-50, 50, size, np.int32)
        with gpuopt.profile() as profile:
            result = program(xs)
        np.testing.assert_equal(result, reference(xs), str(size))
    return profile.launches


@pytest.mark.thorough
@pytest.mark.parametrize("name", SIBLINGS)
def test_siblings_read_their_input_once(name, device):
    body, reference = SIBLINGS[name]
    program = gpuopt.compile(source(body), "hywar", device=device)
    launches = check(program, reference, [1, 1000, 100003])
    if (device, name) != ("opencl", "map and filter"):
        assert program.ir(after="fuse-siblings").count("place.acquire read %xs") == 1
    assert device != "cuda" or launches == 1


@pytest.mark.thorough
@pytest.mark.parametrize("name", CHAINS)
def test_the_reader_of_a_scan(name, device):
    body, reference = CHAINS[name]
    program = gpuopt.compile(source(body), "hywar", device=device)
    launches = check(program, reference, [1, 1000, 100003, *[5000001] * (device == "cuda")])
    assert device != "cuda" or launches == 1 + ("reduction" in name)


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["filter of pairs", "ordered reduction"])
def test_a_chain_in_warps(name, cuda_kernels):
    body, reference = CHAINS[name]
    assert check(cuda_kernels(source(body)), reference, [4700]) == 0


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("body", "reference", "buffers"),
    [
        ("map (* sum ys) ys", lambda xs: heavy(xs) * heavy(xs).sum(dtype=np.int32), 1),
        (
            "(map (* sum ys) ys, head ys)",
            lambda xs: (heavy(xs) * heavy(xs).sum(dtype=np.int32), heavy(xs)[0]),
            2,
        ),
        ("zipWith (-) ys (reverse ys)", lambda xs: heavy(xs) - heavy(xs)[::-1], 2),
    ],
)
def test_a_temporary_is_overwritten_by_its_last_reader(body, reference, buffers, device):
    program = gpuopt.compile(source(body), "hywar", device=device)
    check(program, reference, [1, 100003])
    assert program.ir(after="reuse-buffers").count("place.alloc") == buffers
