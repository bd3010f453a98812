"""Inputs for FuGL's examples, each with a check of the result that relies on NumPy alone.

An array of records is a tuple of arrays, one a field.
"""

from collections.abc import Callable
from pathlib import Path
from string import ascii_letters
from typing import Any, NamedTuple

import numpy as np

import gpuopt
from case import wrap

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
CLUSTERS = 16
SOFTENING = 0.01
ROUNDING = 2.0**-24
"""The most that one float32 operation is out by, as a share of its result."""

Columns = tuple[np.ndarray, ...]
Run = Callable[[], Any]


class Problem(NamedTuple):
    inputs: tuple[Any, ...]
    check: Callable[[Any], bool]


def load_example(name: str, entry: str, device: str) -> gpuopt.Program:
    return gpuopt.load(EXAMPLES / f"{name}.fugl", device=device, entry=entry)


def permutations(letters: int) -> Problem:
    """A second word with the same 64-bit hash is too unlikely to matter."""
    digits = np.random.default_rng(0).integers(len(ascii_letters), size=letters)
    wanted = 0xCBF29CE484222325
    for digit in digits:
        wanted = wrap((wanted ^ ord(ascii_letters[digit])) * 0x100000001B3, 64)
    number = np.ravel_multi_index(digits, [len(ascii_letters)] * letters, order="F")
    return Problem((ascii_letters, letters, wanted), lambda found: found == number)


def kmeans(count: int, rounds: int) -> Problem:
    """The centres must be exact.

    Coordinates are whole numbers, so their sums are exact in any order. The points repeat, so the
    reference only has to weigh the distinct ones.
    """
    random = np.random.default_rng(0)
    period = min(count, 65521)  # A prime, so that no thread keeps meeting the same points.
    distinct = random.integers(1024, size=(2, period)).astype(np.float32)
    weights = count // period + (np.arange(period) < count % period)
    expected = None
    while expected is None:
        guesses = random.uniform(0, 1024, (2, CLUSTERS)).astype(np.float32)
        expected = _cluster(distinct.astype(float), weights, guesses, rounds)
    points = tuple(np.resize(column, count) for column in distinct)
    return Problem(
        (points, tuple(guesses), rounds),
        lambda centres: np.array_equal(_columns(centres), expected),
    )


def _cluster(
    points: np.ndarray, weights: np.ndarray, centres: np.ndarray, rounds: int
) -> np.ndarray | None:
    """None if rounding could decide which centre is nearest to some point."""
    for _ in range(rounds):
        distances = np.square(points[:, :, None] - centres[:, None, :]).sum(axis=0)
        least, second = np.sort(distances)[:, :2].T
        if (second - least <= 16 * ROUNDING * second).any():
            return None
        labels = distances.argmin(axis=1)
        counts = np.bincount(labels, weights, CLUSTERS)
        sums = np.array([np.bincount(labels, weights * column, CLUSTERS) for column in points])
        centres = np.where(counts, sums / np.maximum(counts, 1), centres).astype(np.float32)
    return centres


def radix_sort(count: int) -> Problem:
    keys = np.random.default_rng(0).integers(-(2**31), 2**31, count, np.int32)
    expected = np.sort(keys)
    return Problem((keys,), lambda result: np.array_equal(on_host(result), expected))


def nbody(count: int) -> Problem:
    """One step. Every body's position and mass is checked, and the velocities of a sample."""
    random = np.random.default_rng(0)
    dt = 0.125
    positions = random.uniform(-1, 1, (3, count))
    velocities = random.uniform(-0.01, 0.01, (3, count))
    masses = random.uniform(0.5, 1.5, (1, count)) / count
    bodies = np.concatenate([positions, velocities, masses]).astype(np.float32)
    positions, velocities, masses = np.split(bodies.astype(float), [3, 6])

    sample = np.linspace(0, count - 1, 256).astype(int)
    expected, magnitudes = velocities[:, sample], abs(velocities[:, sample])
    for place, body in enumerate(sample):
        offsets = positions - positions[:, [body]]
        kicks = offsets * (dt * masses / (SOFTENING + np.square(offsets).sum(axis=0)) ** 1.5)
        expected[:, place] += kicks.sum(axis=1)
        magnitudes[:, place] += abs(kicks).sum(axis=1)
    # A term takes some 16 roundings, and those of the additions add up as a random walk does.
    tolerances = (16 + 2 * np.sqrt(count)) * ROUNDING * magnitudes

    def check(result: Any) -> bool:
        moved = np.array(_columns(result), float)
        return (
            moved.shape == bodies.shape
            and (abs(moved[3:6, sample] - expected) <= tolerances).all()
            and (abs(moved[:3] - positions - moved[3:6] * dt) <= 4 * ROUNDING).all()
            and np.array_equal(moved[6:], masses)
        )

    return Problem((tuple(bodies), dt), check)


def on_host(array: Any) -> np.ndarray:
    if isinstance(array, gpuopt.DeviceArray):
        return array.numpy()
    return array.copy_to_host() if hasattr(array, "copy_to_host") else array


def _columns(records: Any) -> Columns:
    if isinstance(records, np.ndarray):
        return tuple(records[field] for field in records.dtype.names)
    return tuple(map(on_host, records))
