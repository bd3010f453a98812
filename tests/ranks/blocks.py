"""Cutting arguments into blocks, and putting the ranks' results together again."""

import numpy as np


def cuts(style, length, ranks, random):
    """Where each block starts, and the last one ends."""
    inner = {
        "even": [length * rank // ranks for rank in range(1, ranks)],
        "uneven": sorted(random.integers(0, length + 1, ranks - 1)),
        "on one": [0] * (ranks // 2) + [length] * ((ranks - 1) // 2),
    }
    return [0, *inner[style], length]


def block_of(value, style, comm, random):
    """The fields of a tuple of arrays are cut alike. All ranks draw the same numbers."""
    first = value
    while isinstance(first, tuple):
        first = first[0]
    if not isinstance(first, np.ndarray):
        return value
    start, end = cuts(style, len(first), comm.size, random)[comm.rank : comm.rank + 2]
    return _cut(value, slice(start, end))


def _cut(value, rows):
    return tuple(_cut(v, rows) for v in value) if isinstance(value, tuple) else value[rows].copy()


def joined(results):
    """Arrays follow each other. All else must be the same on every rank, bit for bit."""
    first = results[0]
    if isinstance(first, tuple):
        return tuple(joined(parts) for parts in zip(*results, strict=True))
    if isinstance(first, np.ndarray):
        return np.concatenate(results)
    assert len({np.asarray(result).tobytes() for result in results if result is not None}) <= 1
    return first
