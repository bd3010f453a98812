"""`rand`, beside a model in Python and beside what chance would give."""

import os
import sys

import numpy as np
import pytest

import gpuopt
from gpuopt import dfssl
from gpuopt.dfssl import Buffer, Out, Task, f32, f64, i32, i64, rand, set_random_seed, u64

STEP = 0x9E3779B97F4A7C15


def scrambled(word):
    word %= 2**64
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
    return word ^ word >> 31


def bits(counter, turn):
    return scrambled(counter + turn * STEP)


def test_the_model_is_splitmix64():
    assert [bits(0, 1), bits(0, 2)] == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


def two():
    return rand(), rand()


@dfssl.program
def draw(seed: i64, n: i32):
    unseeded = rand()
    set_random_seed(seed)
    first, second = two()
    dice, shares, in_tasks = Buffer.alloc(i32, n), Buffer.alloc(f32, n), Buffer.alloc(i32, 3)
    dice.map(lambda _: rand(1, 7) * 10 + rand(1, 7))
    shares.map(lambda _: rand(f32(-1), f32(2)))
    for i in range(3):
        with Task(in_tasks[i])(Out):
            in_tasks[i] = rand()
    return (unseeded, first, second, rand()), dice, shares, in_tasks


def expected(seed, n):
    start = scrambled(seed)
    plain = (bits(0, 1) >> 33, *(bits(start, turn) >> 33 for turn in (1, 2, 8)))
    dice, shares = ([bits(bits(start, turn), i) for i in range(n)] for turn in (3, 4))
    dice = [(bits(own, 1) % 6 + 1) * 10 + bits(own, 2) % 6 + 1 for own in dice]
    shares = [f32((bits(own, 1) >> 40) / 2**24 * 3 - 1).item() for own in shares]
    return plain, dice, shares, [bits(bits(start, turn), 1) >> 33 for turn in (5, 6, 7)]


def test_every_device_draws_the_same(device):
    n = 100 if device == "interp" else 20_000
    for seed in 1, -5:
        with gpuopt.profile() as profile:
            plain, *buffers = draw.compile(device=device)(seed, n)
        assert (plain, *(buffer.tolist() for buffer in buffers)) == expected(seed, n)
    assert (profile.launches > 0) == (device in ("opencl", "cuda"))


@pytest.mark.thorough
def test_any_number_of_threads_draws_the_same(command):
    script = f"""import runpy
module = runpy.run_path({__file__!r})
plain, *buffers = module["draw"].compile(device="cpu")(3, 20_000)
assert (plain, *(buffer.tolist() for buffer in buffers)) == module["expected"](3, 20_000)"""
    for threads in "1", "5":
        command(sys.executable, "-c", script, env={**os.environ, "GPUOPT_THREADS": threads})


@dfssl.program
def ranges(n: i32, lo: i64, hi: i64, low: f64, high: f64):
    integers, floats, wide = Buffer.alloc(i64, n), Buffer.alloc(f64, n), Buffer.alloc(u64, n)
    for i in range(n):
        integers[i] = rand(lo, hi)
        floats[i] = rand(low, high)
    wide.map(lambda _: rand(0, u64(3 * 2**62)))
    return integers, floats, wide


def is_uniform(samples, low, high, bins=48):
    """By Pearson's test, which a fair generator fails once in some thousands of times."""
    counts = np.histogram(samples.astype(float) / 4, bins, (low / 4, high / 4))[0]
    mean = len(samples) / bins
    return counts.sum() == len(samples) and 18 < ((counts - mean) ** 2 / mean).sum() < 90


def test_ranges_are_unbiased():
    """With no second draw, the first third of these wide ranges would come twice as often."""
    run, big = ranges.compile(device="cpu"), sys.float_info.max
    integers, floats, wide = run(100_000, -(2**63), 2**62, -big, big)
    assert is_uniform(integers, -(2**63), 2**62) and is_uniform(floats, -big, big)
    assert is_uniform(wide, 0, 3 * 2**62) and is_uniform(wide % 48, 0, 48)
    assert is_uniform(wide[1:] % 8 * 6 + wide[:-1] % 6, 0, 48)
    integers, floats, _ = run(1000, -2, 1, 1.0, np.nextafter(1, 2))
    assert set(integers) == {-2, -1, 0} and set(floats) == {1.0}


@pytest.mark.parametrize("device", ["cpu", "interp"])
def test_an_empty_range_is_a_fault(device):
    run = ranges.compile(device=device)
    with pytest.raises(gpuopt.RunError, match=r"(?s)rand\(5, 5\) is empty.*rand\(lo, hi\)"):
        run(1, 5, 5, 0, 1)
    for low, high in (1, 1), (0, np.nan), (0, np.inf):
        with pytest.raises(gpuopt.RunError, match=r"(?s)empty or infinite.*rand\(low, high\)"):
            run(1, 0, 1, low, high)


@pytest.mark.parametrize(
    ("misuse", "words"),
    [
        (lambda: rand(5), "no bounds, or both"),
        (lambda: rand("a", 5), "must be a number"),
        (lambda: set_random_seed(1.5), "must be an integer"),
    ],
)
def test_misuse(misuse, words):
    @dfssl.program
    def run():
        misuse()

    where = rf"test_random.py:{misuse.__code__.co_firstlineno}:\d+: error: "
    with pytest.raises(gpuopt.CompileError, match=f"{where}.*{words}"):
        run.compile(device="cpu")
    with pytest.raises(gpuopt.CompileError, match=f"{where}.*only be called in a program"):
        misuse()
