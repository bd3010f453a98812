"""Reductions whose operator does not commute, against a fold in Python."""

import os
import sys
from functools import cache, reduce

import numpy as np
import pytest

import gpuopt

pytestmark = pytest.mark.usefixtures("nothing_outlives_a_test")

LENGTHS = [1, 3, 255, 256, 257, 511, 512, 1000, 70_001]
AFFINE = "f (a, c) (n, d) = (a * n, c * n + d)"


def affine(xs, bits):
    def step(total, x):
        return (total[0] * (2 * x + 1) % 2**bits, (total[1] * (2 * x + 1) + x) % 2**bits)

    return tuple(x - (x >> (bits - 1) << bits) for x in reduce(step, xs, (1, 0)))


def last_even(xs):
    return next(((True, x) for x in reversed(xs) if x % 2 == 0), (False, xs[0]))


CASES = {
    "affine": (
        rf"xs :: [Int], {AFFINE} in reduce f (map (\x -> (2 * x + 1, x)) xs)",
        lambda xs: affine(xs, 32),
    ),
    "wide": (
        rf"xs :: [Int], {AFFINE} in"
        r" reduce f (map (\x -> let y = fromIntegral x :: Int64 in (2 * y + 1, y)) xs)",
        lambda xs: affine(xs, 64),
    ),
    "filtered": (
        rf"xs :: [Int], {AFFINE} in reduce f (map (\x -> (2 * x + 1, x)) (filter odd xs))",
        lambda xs: affine([x for x in xs if x % 2], 32),
    ),
    "flags": (
        r"xs :: [Int], f (p, a) (q, b) = if q then (q, b) else (p, a) in"
        r" reduce f (map (\x -> (even x, x)) xs)",
        last_even,
    ),
    "first of the largest": (
        "xs :: [Int], f (a, i) (b, j) = if b > a then (b, j) else (a, i) in"
        " reduce f (zip xs [0 .. length xs - 1])",
        lambda xs: (max(xs), xs.index(max(xs))),
    ),
}


def source(text):
    return f"{{-# ASSOCIATIVE f #-}} let {text}"


@cache
def compiled(name):
    return gpuopt.compile(source(CASES[name][0]), "hywar", device="cpu")


def numbers(length):
    xs = np.random.default_rng(length).integers(-999, 999, length, np.int32)
    xs[0] = 1
    return xs


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("name", CASES)
def test_the_operands_keep_their_order(name, length):
    program, xs = compiled(name), numbers(length)
    assert any("in rounds" in remark.message for remark in program.remarks)
    assert program(xs) == CASES[name][1](xs.tolist())


def test_nothing_to_reduce_is_still_a_fault():
    with pytest.raises(gpuopt.RunError, match="empty"):
        compiled("filtered")(np.zeros(1000, np.int32))


@pytest.mark.parametrize("device", ["cpu", "interp"])
def test_saved_ir_gives_the_same_results(device):
    saved, xs = compiled("affine").ir(after="reduce-in-rounds"), numbers(600)
    assert gpuopt.compile(saved, "mlir", device=device)(xs) == affine(xs.tolist(), 32)


def test_the_number_of_threads_changes_no_float(command):
    text = source(rf"xs :: [Float], {AFFINE} in reduce f (map (\x -> (1.0, x)) xs)")
    script = f"""import gpuopt, numpy as np
xs = np.random.default_rng(0).random(1_000_003, np.float32)
print(gpuopt.compile({text!r}, "hywar", device="cpu")(xs)[1], xs.sum(dtype=np.float64))"""
    (output,) = {
        command(sys.executable, "-c", script, env={**os.environ, "GPUOPT_THREADS": threads}).stdout
        for threads in ("1", "5")
    }
    ours, exact = map(float, output.split())
    assert ours == pytest.approx(exact, rel=1e-5)
