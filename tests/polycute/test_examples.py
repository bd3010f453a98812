"""The examples, beside NumPy."""

from pathlib import Path

import numpy as np
import pytest

import gpuopt

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name, entry, device):
    return gpuopt.load(EXAMPLES / f"{name}.pc", device=device, entry=entry)


def test_fibonacci(device):
    assert example("fibonacci", "Fibonacci", device)(15) == 610


@pytest.mark.compiled
@pytest.mark.parametrize("count", [0, 9, 100_003])
def test_merge_sort(device, count):
    keys = np.random.default_rng(count).integers(-(2**31), 2**31, count, np.int32)
    np.testing.assert_array_equal(example("merge_sort", "Sorted", device)(keys), np.sort(keys))


@pytest.mark.compiled
def test_mandelbrot(device):
    """Near the edge of the set, rounding can change a point's steps by any number."""
    width, height, factor = 67, 45, 3
    rows, columns = np.mgrid[: height * factor, : width * factor]
    points = columns * 3 / (width * factor) - 2.25 + 1j * (rows * 2.25 / (height * factor) - 1.125)
    z, steps = np.zeros_like(points), np.zeros(points.shape, int)
    for _ in range(255):
        inside = abs(z) <= 2
        steps += inside
        z = np.where(inside, z * z + points, z)
    expected = steps.reshape(height, factor, width, factor).sum(axis=(1, 3)) // factor**2
    image = example("mandelbrot", "Mandelbrot", device)(width, height, factor)
    assert np.mean(image != expected.ravel()) < 0.02


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("visible", "hidden"), [(5, 3), pytest.param(301, 130, marks=pytest.mark.compiled)]
)
def test_rbm(device, visible, hidden):
    samples, rate = np.random.default_rng(0).integers(2, size=(4, visible)), 0.125
    seeds = np.arange(visible * hidden, dtype=np.uint32)
    for _ in range(2):
        seeds = (seeds ^ seeds >> 16) * 0x45D9F3B
    weights = 0.1 * ((seeds >> 8) / 2**24 - 0.5).reshape(visible, hidden)
    visible_biases, hidden_biases = np.zeros(visible), np.zeros(hidden)

    def up(v):
        return 1 / (1 + np.exp(-hidden_biases - v @ weights))

    def down(h):
        return 1 / (1 + np.exp(-visible_biases - weights @ h))

    for v0 in samples:
        h1 = up(v1 := down(h0 := up(v0)))
        weights += rate * (np.outer(v0, h0) - np.outer(v1, h1))
        hidden_biases += rate * (h0 - h1)
        visible_biases += rate * (v0 - v1)
    recalled = example("rbm", "Train", device)(samples.ravel(), visible, hidden, rate)
    np.testing.assert_allclose(recalled, down(up(samples[-1])), atol=1e-4)
