"""The kernels of `examples/*.cl`, each with its inputs, its range and a check in NumPy.

A kernel gives the same result however often it runs. Costly checks look at a sample of the result.
"""

from collections.abc import Callable
from functools import cache, partial
from math import erf
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

EXAMPLES = Path(__file__).parents[1] / "examples"
f32, i32, u32 = np.float32, np.int32, np.uint32


class Local(NamedTuple):
    """A `local` pointer argument."""

    elements: int
    element_bytes: int


class Problem(NamedTuple):
    arguments: tuple[Any, ...]
    """Arrays, NumPy scalars and `Local`s. An array of `float4` has four columns."""
    global_size: tuple[int, ...]
    local_size: tuple[int, ...]
    outputs: tuple[int, ...]
    """Which of the arguments are written."""
    check: Callable[..., bool]
    """Takes those, as NumPy arrays."""


class Example(NamedTuple):
    file: str
    kernel: str
    make: Callable[[int], Problem]
    sizes: tuple[int, int, int]
    """For a test, for a CPU and for a GPU."""

    @property
    def path(self) -> Path:
        return EXAMPLES / self.file

    def size(self, scale: str) -> int:
        return self.sizes[("test", "cpu", "gpu").index(scale)]

    def problem(self, scale: str) -> Problem:
        return self.make(self.size(scale))


@cache
def _random_block(seed: int) -> np.ndarray:
    return np.random.default_rng(seed).random(1_000_003, f32)


def noise(*shape: int, seed: int = 0, low: float = 0, high: float = 1, dtype=f32) -> np.ndarray:
    """It repeats with a long prime period, since copying is much faster than drawing."""
    return np.resize((low + (high - low) * _random_block(seed)).astype(dtype), shape)


def sample(n: int, most: int = 64) -> np.ndarray:
    return np.unique([0, n - 1, *np.random.default_rng(n).integers(0, n, most)])


def close(result: np.ndarray, expected: np.ndarray, within: float = 1e-4) -> bool:
    return np.allclose(result, expected, within, within * np.abs(expected).mean())


def _triad(n: int) -> Problem:
    b, c, at = noise(n, 4), noise(n, 4, seed=1), sample(n, 4096)
    arguments = np.zeros_like(b), b, c, f32(1.75)
    return Problem(arguments, (n,), (128,), (0,), lambda a: close(a[at], b[at] + 1.75 * c[at]))


def _gemm(n: int, tiled: bool = False) -> Problem:
    a, b, rows = noise(n, n), noise(n, n, seed=1), sample(n, 8)
    scalars, local_size = ([i32(n)], (16, 16)) if tiled else ([f32(1), *[i32(n)] * 3], (32, 8))
    arguments = a, b, np.zeros((n, n), f32), *scalars
    return Problem(arguments, (n, n), local_size, (2,), lambda c: close(c[rows], a[rows] @ b))


def _transposed_product(n: int) -> Problem:
    a, x, at = noise(n, n), noise(n, seed=1), sample(n)
    arguments = a, x, np.zeros(n, f32), i32(n), i32(n)
    return Problem(arguments, (n,), (32,), (2,), lambda y: close(y[at], x @ a[:, at]))


def _spmv(n: int) -> Problem:
    starts = np.concatenate([[0], noise(n, low=8, high=25, dtype=i32).cumsum()]).astype(i32)
    values, x = noise(starts[-1], seed=1), noise(n, seed=2)
    columns = noise(starts[-1], seed=3, high=n - 1, dtype=i32)
    rows = sample(n)
    spans = [slice(starts[row], starts[row + 1]) for row in rows]
    expected = np.array([values[span] @ x[columns[span]] for span in spans])
    arguments = values, columns, starts, x, i32(n), np.zeros(n, f32)
    return Problem(arguments, (n,), (128,), (5,), lambda y: close(y[rows], expected))


def _convolve(n: int) -> Problem:
    image, rows = noise(n, n), sample(n - 2, 8)
    weights = 0.05 * np.arange(1, 10).reshape(3, 3)
    terms = (w * image[rows + i, j : n - 2 + j] for (i, j), w in np.ndenumerate(weights))
    expected = np.pad(sum(terms), ((0, 0), (1, 1)))
    arguments = image, np.zeros((n, n), f32), i32(n), i32(n)
    return Problem(arguments, (n, n), (32, 8), (1,), lambda out: close(out[rows + 1], expected))


def _heat_step(n: int) -> Problem:
    power, before, rows = noise(n, n), noise(n, n, seed=1, low=300, high=400), sample(n, 8)
    here = before[rows].astype(float)
    wide = np.pad(here, ((0, 0), (1, 1)), "edge")
    above, below = before[np.maximum(rows - 1, 0)], before[np.minimum(rows + 1, n - 1)]
    around = wide[:, :-2] + wide[:, 2:] + above + below
    expected = here + 0.125 * (around - 4 * here) + 0.01 * (290 - here) + power[rows]
    arguments = power, before, np.zeros((n, n), f32), i32(n), i32(n), f32(0.125), f32(290)
    return Problem(arguments, (n, n), (16, 16), (2,), lambda out: close(out[rows], expected, 1e-5))


def _reduce(n: int) -> Problem:
    xs, groups = noise(n), min(n // 1024, 1024)
    at = sample(groups, 8)
    expected = xs.reshape(-1, groups, 512)[:, at].sum((0, 2), float)
    arguments = xs, np.zeros(groups, f32), Local(256, 4), u32(n)
    return Problem(arguments, (groups * 256,), (256,), (1,), lambda sums: close(sums[at], expected))


def _scan(n: int) -> Problem:
    xs, at = noise(n, high=1000, dtype=i32), sample(n // 256)

    def check(out: np.ndarray) -> bool:
        return np.array_equal(out.reshape(-1, 256)[at], xs.reshape(-1, 256)[at].cumsum(1))

    return Problem((xs, np.zeros(n, i32), Local(256, 4)), (n,), (256,), (1,), check)


def _histogram(n: int) -> Problem:
    words, groups = noise(4 * n, high=255.9, dtype=np.uint8).view(u32), min(n // 512, 1024)
    at = sample(groups, 8)
    shares = (words.reshape(-1, groups, 256)[:, group].copy() for group in at)
    expected = [np.bincount(share.view(np.uint8).ravel(), minlength=256) for share in shares]
    arguments = words, np.zeros((groups, 256), u32), u32(n)
    return Problem(
        arguments, (groups * 256,), (256,), (1,), lambda out: np.array_equal(out[at], expected)
    )


def _nbody(n: int) -> Problem:
    bodies, at = noise(n, 4), sample(n, 16)
    d = bodies[None, :, :3].astype(float) - bodies[at, None, :3]
    expected = ((bodies[:, 3] * ((d * d).sum(2) + 0.01) ** -1.5)[..., None] * d).sum(1)
    arguments = bodies, np.zeros((n, 4), f32), Local(128, 16), i32(n), f32(0.01)
    return Problem(arguments, (n,), (128,), (1,), lambda out: close(out[at, :3], expected, 1e-3))


def _lennard_jones(n: int) -> Problem:
    atoms, count, at = noise(n, 4, high=8), 64, sample(n)
    neighbours = noise(count, n, seed=1, low=1, high=min(n, 1024) - 1, dtype=i32)
    neighbours += np.arange(n, dtype=i32)
    neighbours &= n - 1
    d = atoms[at, :3].astype(float) - atoms[neighbours[:, at], :3]
    r2 = (d * d).sum(2)
    expected = (((r2 < 16) * r2**-4 * (1.5 * r2**-3 - 2))[..., None] * d).sum(0)
    arguments = np.zeros((n, 4), f32), atoms, neighbours, i32(count), f32(16), i32(n)
    return Problem(
        arguments, (n,), (128,), (0,), lambda out: np.allclose(out[at, :3], expected, 1e-3, 1e-3)
    )


def _black_scholes(n: int) -> Problem:
    ranges = (5, 30), (1, 100), (0.25, 10)
    inputs = [noise(n, seed=seed, low=low, high=high) for seed, (low, high) in enumerate(ranges)]
    at = sample(n, 256)
    s, x, t = (each[at].astype(float) for each in inputs)
    normal_cdf = np.vectorize(lambda d: (1 + erf(d / 2**0.5)) / 2)
    d1, discounted = (np.log(s / x) + 0.065 * t) / (0.3 * t**0.5), x * np.exp(-0.02 * t)
    call = s * normal_cdf(d1) - discounted * normal_cdf(d1 - 0.3 * t**0.5)

    def check(calls: np.ndarray, puts: np.ndarray) -> bool:
        return close(calls[at], call) and close(puts[at], call - s + discounted)

    arguments = np.zeros(n, f32), np.zeros(n, f32), *inputs, f32(0.02), f32(0.3), i32(n)
    return Problem(arguments, (n,), (128,), (0, 1), check)


def _nearest_centre(n: int) -> Problem:
    features, centres, at = noise(16, n), noise(8, 16, seed=1), sample(n, 256)
    distances = ((features[:, at].T[:, None] - centres) ** 2).sum(2)

    def check(membership: np.ndarray) -> bool:
        return close(distances[np.arange(len(at)), membership[at]], distances.min(1))

    arguments = features, centres, np.zeros(n, i32), i32(n), i32(8), i32(16)
    return Problem(arguments, (n,), (256,), (2,), check)


KERNELS = (
    Example("linear_algebra.cl", "triad", _triad, (256, 2**22, 2**25)),
    Example("linear_algebra.cl", "gemm", _gemm, (32, 512, 2048)),
    Example("linear_algebra.cl", "gemm_tiled", partial(_gemm, tiled=True), (32, 512, 2048)),
    Example("linear_algebra.cl", "transposed_product", _transposed_product, (64, 2048, 8192)),
    Example("linear_algebra.cl", "spmv", _spmv, (256, 2**18, 2**22)),
    Example("stencils.cl", "convolve", _convolve, (32, 2048, 10240)),
    Example("stencils.cl", "heat_step", _heat_step, (32, 2048, 8192)),
    Example("reductions.cl", "reduce", _reduce, (2048, 2**24, 2**28)),
    Example("reductions.cl", "scan", _scan, (512, 2**22, 2**26)),
    Example("reductions.cl", "histogram", _histogram, (1024, 2**22, 2**28)),
    Example("particles.cl", "nbody", _nbody, (128, 2**12, 2**16)),
    Example("particles.cl", "lennard_jones", _lennard_jones, (128, 2**16, 2**21)),
    Example("black_scholes.cl", "black_scholes", _black_scholes, (256, 2**21, 2**26)),
    Example("kmeans.cl", "nearest_centre", _nearest_centre, (256, 2**18, 2**22)),
)
