"""The nested programs as one would tune them in Numba, each with a way for a few long rows."""

import numpy as np
from numba import float32, njit, prange

from machine import THREADS

_FEW_ROWS, _BLOCK, _STRIP = 64, 32, 4096
_SUMS = {"reassoc", "contract", "nnan", "nsz"}
serial = njit(fastmath=_SUMS, error_model="numpy", inline="always")
parallel = njit(fastmath=_SUMS, error_model="numpy", parallel=True)


@parallel
def row_sums(m, out):
    rows, n = m.shape
    if rows < _FEW_ROWS:
        for i in range(rows):
            total = float32(0)
            for j in prange(n):
                total += m[i, j]
            out[i] = total
    else:
        for i in prange(rows):
            own = float32(0)
            for j in range(n):
                own += m[i, j]
            out[i] = own
    return out


@parallel
def matrix_vector(m, v, out):
    rows, n = m.shape
    if rows < _FEW_ROWS:
        for i in range(rows):
            total = float32(0)
            for j in prange(n):
                total += m[i, j] * v[j]
            out[i] = total
    else:
        for i in prange(rows):
            own = float32(0)
            for j in range(n):
                own += m[i, j] * v[j]
            out[i] = own
    return out


@serial
def _add_rows(m, totals):
    for j in range(len(totals)):
        totals[j] = 0
    for i in range(len(m)):
        for j in range(len(totals)):
            totals[j] += m[i, j]


@parallel
def column_sums(m, out):
    rows, n = m.shape
    if rows < _FEW_ROWS:
        for strip in prange(-(-n // _STRIP)):
            own = out[strip * _STRIP : (strip + 1) * _STRIP]
            own[:] = 0
            for i in range(rows):
                part = m[i][strip * _STRIP : (strip + 1) * _STRIP]
                for j in range(len(own)):
                    own[j] += part[j]
    else:
        bands = np.empty((_FEW_ROWS, n + 16), np.float32)
        for band in prange(_FEW_ROWS):
            _add_rows(m[rows * band // _FEW_ROWS : rows * (band + 1) // _FEW_ROWS], bands[band][:n])
        _add_rows(bands, out)
    return out


@parallel
def _long_softmax(xs, ys):
    top, total = np.max(xs), 0.0
    for j in prange(len(xs)):
        power = np.exp(xs[j] - top)
        ys[j] = power
        total += power
    return float32(total)


@parallel
def _divide(ys, total):
    for j in prange(len(ys)):
        ys[j] /= total


@parallel
def softmax(m, out):
    rows, n = m.shape
    if rows < _FEW_ROWS:
        for i in range(rows):
            _divide(out[i], _long_softmax(m[i], out[i]))
    else:
        for i in prange(rows):
            top, own = m[i, 0], float32(0)
            for j in range(n):
                top = max(top, m[i, j])
            for j in range(n):
                out[i, j] = np.exp(m[i, j] - top)
                own += out[i, j]
            for j in range(n):
                out[i, j] /= own
    return out


@serial
def _scan(xs, ys, total):
    for j in range(len(xs)):
        total += xs[j]
        ys[j] = total


@parallel
def _long_scan(xs, ys):
    size, sums = -(-len(xs) // _FEW_ROWS), np.empty(_FEW_ROWS, np.float32)
    for c in prange(_FEW_ROWS):
        part, total = xs[c * size : (c + 1) * size], float32(0)
        for j in range(len(part)):
            total += part[j]
        sums[c] = total
    for c in prange(_FEW_ROWS):
        before = float32(0)
        for k in range(c):
            before += sums[k]
        _scan(xs[c * size : (c + 1) * size], ys[c * size : (c + 1) * size], before)


@parallel
def row_scans(m, out):
    if len(m) < THREADS:
        for i in range(len(m)):
            _long_scan(m[i], out[i])
    else:
        for i in prange(len(m)):
            own = float32(0)
            for j in range(m.shape[1]):
                own += m[i, j]
                out[i, j] = own
    return out


@parallel
def transpose(m, out):
    rows, n = m.shape
    down = -(-rows // _BLOCK)
    for tile in prange(down * -(-n // _BLOCK)):
        left, top = np.int64(tile) // down * _BLOCK, np.int64(tile) % down * _BLOCK
        for j in range(left, min(left + _BLOCK, n)):
            for i in range(top, min(top + _BLOCK, rows)):
                out[np.uint64(j), np.uint64(i)] = m[np.uint64(i), np.uint64(j)]
    return out


@parallel
def pulls(x, y, z, mass, out):
    for i in prange(len(x)):
        ax = ay = az = float32(0)
        for j in range(len(x)):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            squared = float32(0.01) + dx * dx + dy * dy + dz * dz
            strength = mass[j] / (squared * np.sqrt(squared))
            ax, ay, az = ax + dx * strength, ay + dy * strength, az + dz * strength
        out[0, i], out[1, i], out[2, i] = ax, ay, az
    return out
