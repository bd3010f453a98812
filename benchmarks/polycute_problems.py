"""Inputs for Polycute's examples, each with a check of the result that relies on NumPy alone."""

from typing import Any

import numpy as np

from fugl_problems import EXAMPLES, Problem, on_host

LIMIT = 255
"""The most steps that Mandelbrot gives a point."""


def example_text(name: str) -> str:
    return (EXAMPLES / f"{name}.pc").read_text()


def mandelbrot(width: int, height: int, factor: int) -> Problem:
    """A row, a column and 4096 other pixels are checked.

    Near the edge of the set, a fused multiply-add can change a point's steps by any number. So one
    pixel in 50 may be off, if the image as a whole is not.
    """
    scattered = np.random.default_rng(0).integers(width * height, size=4096)
    lines = height // 3 * width + np.arange(width), np.arange(height) * width + width * 2 // 3
    pixels = np.concatenate([scattered, *lines, [0, width * height - 1]])
    rows, columns = np.divmod(pixels[:, None, None], width)
    dx, dy = np.float32(3 / (width * factor)), np.float32(2.25 / (height * factor))
    re = (columns * factor + np.arange(factor)).astype(np.float32) * dx - 2.25
    im = (rows * factor + np.arange(factor)[:, None]).astype(np.float32) * dy - 1.125
    points = (re + 1j * im).reshape(len(pixels), -1)
    expected = _escape_times(points.ravel()).reshape(points.shape).sum(axis=1) // factor**2

    def check(result: Any) -> bool:
        image = on_host(result)
        if image.shape != (width * height,) or image.dtype != np.uint8:
            return False
        errors = image[pixels] - expected
        return np.mean(errors != 0) <= 0.02 and np.mean(abs(errors)) <= 0.25 / factor

    return Problem((width, height, factor), check)


def _escape_times(points: np.ndarray) -> np.ndarray:
    steps, inside, z = np.zeros(len(points), int), np.arange(len(points)), np.zeros_like(points)
    for _ in range(LIMIT):
        steps[inside] += 1
        z = z * z + points
        stays = z.real**2 + z.imag**2 <= 4
        inside, z, points = inside[stays], z[stays], points[stays]
    return steps


def merge_sort(count: int) -> Problem:
    keys = np.random.default_rng(0).integers(-(2**31), 2**31, count, np.int32)
    expected = np.sort(keys)
    return Problem((keys,), lambda result: np.array_equal(on_host(result), expected))


def fibonacci(n: int) -> Problem:
    expected, following = 0, 1
    for _ in range(n):
        expected, following = following, expected + following
    return Problem((n,), lambda result: result == expected)


def rbm(visible: int, hidden: int, count: int) -> Problem:
    """Training on `count` samples, at a rate that damps rounding errors but lets each one show."""
    samples = np.random.default_rng(0).integers(2, size=(count, visible)).astype(np.float32)
    rate = float(np.float32(1 / max(visible, hidden)))
    expected = _train(samples.astype(float), hidden, rate)

    def check(result: Any) -> bool:
        recalled = on_host(result)
        return recalled.shape == expected.shape and (abs(recalled - expected) <= 2e-5).all()

    return Problem((samples.ravel(), visible, hidden, rate), check)


def _train(samples: np.ndarray, hidden: int, rate: float) -> np.ndarray:
    """The weights are kept as the first ones plus `left.T @ right`, which spares writing them."""
    count, visible = samples.shape
    first = (0.1 * _noise(np.arange(visible * hidden, dtype=np.uint32))).reshape(visible, hidden)
    left, right = np.zeros((2 * count, visible)), np.zeros((2 * count, hidden))
    visible_biases, hidden_biases = np.zeros(visible), np.zeros(hidden)

    def up(v: np.ndarray) -> np.ndarray:
        return _sigmoid(hidden_biases + v @ first + left @ v @ right)

    def down(h: np.ndarray) -> np.ndarray:
        return _sigmoid(visible_biases + first @ h + right @ h @ left)

    for number, v0 in enumerate(samples):
        h0 = up(v0)
        v1 = down(h0)
        h1 = up(v1)
        left[2 * number : 2 * number + 2] = rate * v0, -rate * v1
        right[2 * number : 2 * number + 2] = h0, h1
        hidden_biases += rate * (h0 - h1)
        visible_biases += rate * (v0 - v1)
    return down(up(samples[-1]))


def _noise(seeds: np.ndarray) -> np.ndarray:
    for _ in range(2):
        seeds = (seeds ^ seeds >> 16) * 0x45D9F3B
    return (seeds >> 8) / 2**24 - 0.5


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))
