"""The flat programs as one would tune them by hand in Numba.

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


@njit
def _sum_and_odd_count(xs):
    total = count = int32(0)
    for i in range(len(xs)):
        total = int32(total + 3 * xs[i])
        count = int32(count + (total & 1))
    return total, count


@njit
def _pack_odd_totals(xs, out, total):
    read = written = uint64(0)
    while written < uint64(len(out)):
        total = int32(total + 3 * xs[read])
        out[written] = total
        written += uint64(total & 1)
        read += uint64(1)


@njit(parallel=True)
def odd_running_triples(xs, out, chunks):
    sums, counts = np.empty(chunks, np.int32), np.empty(chunks, np.int32)
    for c in prange(chunks):
        sums[c], counts[c] = _sum_and_odd_count(_chunk(xs, c, chunks))
    for c in range(chunks):
        if _sum(sums[:c]) & 1:
            counts[c] = len(_chunk(xs, c, chunks)) - counts[c]
    for c in prange(chunks):
        start = _sum(counts[:c])
        _pack_odd_totals(_chunk(xs, c, chunks), out[start : start + counts[c]], _sum(sums[:c]))
    return out[: _sum(counts)]


@njit(parallel=True)
def histogram(xs, chunks):
    counts = np.zeros((chunks, 256), np.int32)
    for c in prange(chunks):
        own, part = counts[c], _chunk(xs, c, chunks)
        for i in range(len(part)):
            key = np.uint32(part[i])
            if key < 256:
                own[key] += 1
    for c in range(1, chunks):
        for key in range(256):
            counts[0, key] += counts[c, key]
    return counts[0]


@njit(parallel=True, fastmath={"reassoc", "contract"})
def mean_and_variance(xs):
    total = squares = 0.0
    for i in prange(len(xs)):
        x = np.float64(xs[i])
        total += x
        squares += x * x
    return total / len(xs), squares / len(xs) - (total / len(xs)) ** 2


@njit
def _segments(xs):
    best = start = end = total = 0
    for i in range(len(xs)):
        end, total = max(end + xs[i], 0), total + xs[i]
        best, start = max(best, end), max(start, total)
    return best, start, end, total


@njit(parallel=True)
def maximum_segment_sum(xs, chunks):
    parts = np.empty((chunks, 4), np.int64)
    for c in prange(chunks):
        parts[c, 0], parts[c, 1], parts[c, 2], parts[c, 3] = _segments(_chunk(xs, c, chunks))
    best = end = 0
    for c in range(chunks):
        best, end = max(best, parts[c, 0], end + parts[c, 1]), max(parts[c, 2], end + parts[c, 3])
    return best
