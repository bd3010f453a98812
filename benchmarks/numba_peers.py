"""The five programs, and a copy, as one would tune them by hand in Numba.

Numba widens int32 arithmetic to int64, which halves the lanes of a vector, so each step is narrowed
again. Inner loops count from 0 or are unsigned, which spares them the test for a negative index.
"""

import numpy as np
from numba import int32, njit, prange, uint64


@njit
def _chunk(xs, index, chunks):
    return xs[len(xs) * np.int64(index) // chunks : len(xs) * (np.int64(index) + 1) // chunks]


@njit
def _sum(xs):
    total = int32(0)
    for i in range(len(xs)):
        total = int32(total + xs[i])
    return total


@njit
def _sum_positive_squares(xs):
    total = int32(0)
    for i in range(len(xs)):
        x = max(xs[i], int32(0))
        total = int32(total + x * x)
    return total


@njit
def _count_positives(xs):
    count = int32(0)
    for i in range(len(xs)):
        count = int32(count + (xs[i] > 0))
    return count


@njit
def _scan(xs, out, total):
    for i in range(len(xs)):
        total = int32(total + xs[i])
        out[i] = total


@njit
def _pack_positives(xs, out):
    # Storing every element avoids a branch; stopping once `out` is full keeps that inside it.
    read = written = uint64(0)
    while written < uint64(len(out)):
        x = xs[read]
        out[written] = x
        written += uint64(x > 0)
        read += uint64(1)


@njit(parallel=True)
def copy(xs, out):
    for i in prange(len(xs)):
        out[i] = xs[i]
    return out


@njit(parallel=True)
def triple(xs, out):
    for i in prange(len(xs)):
        out[i] = xs[i] * 3
    return out


@njit(parallel=True)
def total(xs, chunks):
    sums = np.empty(chunks, np.int32)
    for c in prange(chunks):
        sums[c] = _sum(_chunk(xs, c, chunks))
    return _sum(sums)


@njit(parallel=True)
def total_of_positive_squares(xs, chunks):
    sums = np.empty(chunks, np.int32)
    for c in prange(chunks):
        sums[c] = _sum_positive_squares(_chunk(xs, c, chunks))
    return _sum(sums)


@njit(parallel=True)
def running_total(xs, out, chunks):
    sums = np.empty(chunks, np.int32)
    for c in prange(chunks):
        sums[c] = _sum(_chunk(xs, c, chunks))
    for c in prange(chunks):
        _scan(_chunk(xs, c, chunks), _chunk(out, c, chunks), _sum(sums[:c]))
    return out


@njit(parallel=True)
def positives(xs, out, chunks):
    counts = np.empty(chunks, np.int32)
    for c in prange(chunks):
        counts[c] = _count_positives(_chunk(xs, c, chunks))
    for c in prange(chunks):
        start = _sum(counts[:c])
        _pack_positives(_chunk(xs, c, chunks), out[start : start + counts[c]])
    return out[: _sum(counts)]
