"""The examples at small sizes, beside NumPy."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import gpuopt

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_nbody(device, printed):
    example, path = runpy.run_path(str(EXAMPLES / "nbody.py")), EXAMPLES / "bodies.txt"
    steps = 10 if device == "interp" else 200
    with gpuopt.profile() as profile:
        lines = printed(example["simulate_file"].compile(device=device), str(path), 0.01, steps)
    bodies = np.loadtxt(path, skiprows=1)
    expected, _ = example["expected_motion"](
        bodies[:, 0], bodies[:, 1:4], bodies[:, 4:], 0.01, steps
    )
    np.testing.assert_allclose(np.loadtxt(lines, usecols=(3, 4, 5)), expected, atol=1e-4)
    if device in ("opencl", "cuda"):
        assert profile.launches == steps
        assert profile.bytes_to_device + profile.bytes_to_host < 1000


def test_kmeans(device):
    example, random = runpy.run_path(str(EXAMPLES / "kmeans.py")), np.random.default_rng(0)
    points = random.random((3, 40 if device == "interp" else 1001), np.float32)
    start = np.float32([*random.random((4, 3)), (9, 9, 9)])  # The last centre gets no points.
    centres = start.flatten()
    nearest = example["cluster"].compile(device=device)(points.flatten(), centres, 3, 3)
    expected_centres, expected_nearest = example["expected_clusters"](points, start, 3)
    np.testing.assert_array_equal(nearest, expected_nearest)
    np.testing.assert_allclose(centres, expected_centres.ravel(), rtol=1e-6)


@pytest.mark.thorough
def test_cholesky(device):
    example, n = runpy.run_path(str(EXAMPLES / "cholesky.py")), 11 if device == "interp" else 150
    cholesky, matrix = example["cholesky"].compile(device=device), example["positive_definite"](n)
    for size in 4, 32, n:
        columns = matrix.flatten()
        assert cholesky(columns, n, size)
        lower = np.tril(columns.reshape(n, n).T)
        np.testing.assert_allclose(lower, np.linalg.cholesky(matrix), atol=1e-12)
    matrix[-1, -1] = -1
    assert not cholesky(matrix.flatten(), n, 4)
