"""Matrices in three shapes, and what the nested programs must make of them.

Elements are small multiples of 1/8, so sums are exact in any order and no tolerance hides a fault.
"""

from collections.abc import Callable

import numpy as np

import programs

Check = Callable[[object], bool]

SOURCES = {
    "row sums": programs.ROW_SUMS,
    "column sums": programs.COLUMN_SUMS,
    "softmax": programs.SOFTMAX,
    "matrix-vector": programs.MATRIX_VECTOR,
    "row scans": programs.ROW_SCANS,
    "transpose": programs.TRANSPOSE,
}
JUDGED = ("row sums", "column sums", "softmax")
_SAMPLED_BODIES = 64


def shapes(log2_size: int) -> dict[str, tuple[int, int]]:
    long, side = log2_size - 2, 1 << log2_size // 2
    return {
        f"2^{long} x 4": (1 << long, 4),
        f"{side} x {side}": (side, side),
        f"4 x 2^{long}": (4, 1 << long),
    }


def eighths(*shape: int) -> np.ndarray:
    return np.random.default_rng().integers(-8, 9, shape, np.int8).astype(np.float32) / 8


def bodies(count: int) -> tuple[np.ndarray, ...]:
    return tuple(np.random.default_rng().random((4, count), np.float32))


def check_pulls(given: tuple[np.ndarray, ...]) -> Check:
    """Of some bodies from all over the array, in double precision."""
    places = np.stack(given[:3], dtype=np.float64)
    chosen = np.linspace(0, places.shape[1] - 1, _SAMPLED_BODIES).astype(int)
    offsets = places[:, None] - places[:, chosen, None]
    terms = offsets * given[3] / (0.01 + np.square(offsets).sum(0)) ** 1.5
    expected, slack = terms.sum(2), 1e-4 * abs(terms).sum(2)

    def check(pulls: object) -> bool:
        actual = np.stack([np.asarray(axis)[chosen] for axis in pulls])
        return bool((abs(actual - expected) <= slack).all())

    return check
