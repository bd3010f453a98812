"""The examples, beside NumPy: what each `main` prints, which comes from both of its algorithms."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest

import gpuopt

EXAMPLES = Path(__file__).parents[2] / "examples"


def kmeans():
    i = np.arange(64)
    points = np.stack([i % 4 * 10 + i // 16 % 2 * 2, i // 4 % 4 * 10 + i // 32 * 2], axis=1)
    centres = points[:16]
    for _ in range(2):
        labels = np.square(points[:, None] - centres).sum(axis=2).argmin(axis=1)
        centres = np.array([points[labels == c].mean(axis=0) for c in range(16)])
    return [*centres.astype(int).T.tolist(), "true"]


def nbody():
    positions = np.array([[0.0, 0, 0], [1, 0, 0], [4, 0, 0]])
    velocities = np.array([[0.0, 0, 0], [0, 1, 0], [0, 0, 0.5]])
    masses = np.array([1, 0.001, 0.001])
    for _ in range(32):
        offsets = positions - positions[:, None]
        strengths = masses / (0.01 + np.square(offsets).sum(axis=2)) ** 1.5
        velocities += 0.1 * (offsets * strengths[..., None]).sum(axis=1)
        positions += 0.1 * velocities
    return [(100 * positions[:, 0]).astype(int).tolist()] * 2


def permutations():
    def fnv(word):
        state = 0xCBF29CE484222325
        for byte in word:
            state = (state ^ byte) * 0x100000001B3 % 2**64
        return state

    (found,) = (word for word in product(b"fglopu", repeat=4) if fnv(word) == fnv(b"fugl"))
    return [bytes(found).decode(), "true"]


def radix_sort():
    return [np.sort(np.arange(1, 21) ** 2 * 7919 % 1999 - 999).tolist(), "true"]


REFERENCES = {
    reference.__name__: reference for reference in (kmeans, nbody, permutations, radix_sort)
}


@pytest.mark.thorough
@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.fugl")), ids=lambda path: path.stem)
def test_example(printed, device, path):
    assert printed(gpuopt.load(path, device=device)) == list(map(str, REFERENCES[path.stem]()))


@pytest.mark.compiled
def test_radix_sort_of_many_work_groups(device):
    sort = gpuopt.load(EXAMPLES / "radix_sort.fugl", device=device, entry="sort")
    for count in (0, 1, 50_001):
        keys = np.random.default_rng(count).integers(-(2**31), 2**31, count, np.int32)
        np.testing.assert_array_equal(sort(keys), np.sort(keys))
