"""The CPU's cases. Each reference is computed in another way than any peer's result."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numba
import numpy as np

import numba_peers
import programs
from case import BandwidthShare, Case, Contender, TimeRatio, Workload, wrap
from machine import THREADS


class Bench:
    def __init__(self, log2_size: int) -> None:
        self.xs = np.random.default_rng().integers(-(2**31), 2**31, 1 << log2_size, np.int32)
        self._pool = ThreadPoolExecutor(THREADS)
        numba.set_num_threads(min(THREADS, numba.config.NUMBA_NUM_THREADS))

    def versions(self) -> str:
        return f"NumPy {np.__version__}, Numba {numba.__version__} on {numba.threading_layer()}"

    def output(self) -> np.ndarray:
        """Filled, so that its pages exist and it holds nobody else's result."""
        return np.full_like(self.xs, -1)

    def workload(
        self,
        check: Callable[[Any], bool],
        bytes_moved: int,
        with_numpy: Callable[[], Any],
        with_numba: Callable[[], Any],
    ) -> Workload:
        xs = self.xs
        workload = Workload((xs,), check, bytes_moved)
        copier = partial(Contender, check=_equals(xs), bytes_moved=2 * xs.nbytes)
        workload.peers = {
            "NumPy": workload.contender(with_numpy),
            "Numba": workload.contender(with_numba),
            "memcpy": copier(self._threaded_copy()),
            "copy loop": copier(partial(numba_peers.copy, xs, self.output())),
        }
        return workload

    def _threaded_copy(self) -> Callable[[], np.ndarray]:
        out = self.output()
        parts = np.array_split(out, THREADS), np.array_split(self.xs, THREADS)

        def copy() -> np.ndarray:
            list(self._pool.map(np.copyto, *parts))
            return out

        return copy


def _equals(expected: np.ndarray) -> Callable[[np.ndarray], bool]:
    return lambda ys: ys.dtype == expected.dtype and np.array_equal(ys, expected)


def _map(bench: Bench) -> Workload:
    xs = bench.xs
    return bench.workload(
        _equals(xs + xs + xs),
        2 * xs.nbytes,
        partial(np.multiply, xs, 3, out=bench.output()),
        partial(numba_peers.triple, xs, bench.output()),
    )


def _reduce(bench: Bench) -> Workload:
    xs = bench.xs
    expected = wrap(int(xs.sum(dtype=np.int64)), 32)
    return bench.workload(
        lambda total: total == expected,
        xs.nbytes,
        partial(np.add.reduce, xs, dtype=np.int32),
        partial(numba_peers.total, xs, THREADS),
    )


def _plow(bench: Bench) -> Workload:
    xs = bench.xs
    return bench.workload(
        lambda ys: ys[0] == xs[0] and _equals(xs[1:])(np.diff(ys)),
        2 * xs.nbytes,
        partial(np.cumsum, xs, dtype=np.int32, out=bench.output()),
        partial(numba_peers.running_total, xs, bench.output(), THREADS),
    )


def _filter(bench: Bench) -> Workload:
    xs = bench.xs
    expected = xs[xs > 0]
    mask, out = np.ones(len(xs), bool), bench.output()

    def with_numpy() -> np.ndarray:
        # Indexing by a mask mispredicts its branches, and mode="raise" copies `out`.
        indices = np.flatnonzero(np.greater(xs, 0, out=mask))
        return xs.take(indices, out=out[: len(indices)], mode="clip")

    return bench.workload(
        _equals(expected),
        xs.nbytes + expected.nbytes,
        with_numpy,
        partial(numba_peers.positives, xs, bench.output(), THREADS),
    )


def _filter_map_sum(bench: Bench) -> Workload:
    xs, out = bench.xs, bench.output()
    expected = wrap(int(np.square(xs[xs > 0], dtype=np.int64).sum()), 32)

    def with_numpy() -> np.int32:
        np.maximum(xs, 0, out=out)
        return np.einsum("i,i", out, out)

    return bench.workload(
        lambda total: total == expected,
        xs.nbytes,
        with_numpy,
        partial(numba_peers.total_of_positive_squares, xs, THREADS),
    )


_TARGETS = TimeRatio(("NumPy", "Numba"), 1.0), BandwidthShare(("memcpy", "copy loop"), 0.7)

CASES = [
    Case("map", programs.MAP % "Int", _map, _TARGETS),
    Case("reduce", programs.REDUCE % "Int", _reduce, _TARGETS),
    Case("plow", programs.PLOW % "Int", _plow, _TARGETS),
    Case("filter", programs.FILTER % "Int", _filter, _TARGETS),
    Case("filter-map-sum", programs.FILTER_MAP_SUM, _filter_map_sum, _TARGETS),
]
