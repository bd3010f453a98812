"""The CPU's cases on flat arrays. No reference is computed as a peer's result is."""

import ctypes
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np

import numba_peers
import programs
from case import Case, TimeRatio, Workload, wrap
from foreign import bind, filling
from machine import THREADS
from peer_build import C_FLAGS, build_c

NUMBA, GCC = "Numba", "gcc"
TARGETS = TimeRatio((NUMBA,), 1.2), TimeRatio((GCC,), 1.2)


class Bench:
    def __init__(self, log2_size: int) -> None:
        self.xs = np.random.default_rng().integers(-(2**31), 2**31, 1 << log2_size, np.int32)
        self.c = ctypes.CDLL(str(build_c("cpu_peers.c", "-fopenmp", "-lmvec", "-lm")))
        bind(self.c.use_threads, THREADS)()
        numba.set_num_threads(min(THREADS, numba.config.NUMBA_NUM_THREADS))

    def versions(self) -> str:
        gcc = bind(self.c.compiler_version, returns=ctypes.c_char_p)().decode()
        return (
            f"Numba {numba.__version__} on {numba.threading_layer()}; "
            f"gcc {gcc} {' '.join(C_FLAGS)} -fopenmp"
        )

    def output(self) -> np.ndarray:
        """Filled, so that its pages exist and it holds nobody else's result."""
        return np.full_like(self.xs, -1)

    def scalar(self, name: str, xs: np.ndarray, *more: np.ndarray) -> Callable[[], int]:
        return bind(self.c[name], xs, len(xs), *more, returns=ctypes.c_int32)

    def kept(self, name: str) -> Callable[[], np.ndarray]:
        count = self.scalar(name, self.xs, out := self.output())
        return lambda: out[: count()]

    def small(self) -> np.ndarray:
        """With a mean near 0, so that no total comes near overflowing."""
        return np.maximum(self.xs >> 24, -127)


def workload(
    inputs: tuple[Any, ...],
    check: Callable[[Any], bool],
    with_numba: Callable[[], Any],
    with_c: Callable[[], Any],
) -> Workload:
    made = Workload(inputs, check, None)
    made.peers = {NUMBA: made.contender(with_numba), GCC: made.contender(with_c)}
    return made


def equals(expected: np.ndarray) -> Callable[[np.ndarray], bool]:
    return lambda ys: ys.dtype == expected.dtype and np.array_equal(ys, expected)


def _map(bench: Bench) -> Workload:
    xs = bench.xs
    return workload(
        (xs,),
        equals(xs + xs + xs),
        partial(numba_peers.triple, xs, bench.output()),
        filling(bench.c.triple, xs, len(xs), bench.output()),
    )


def _scalar(bench: Bench, name: str, xs: np.ndarray, expected: int) -> Workload:
    with_numba = partial(getattr(numba_peers, name), xs, THREADS)
    return workload((xs,), lambda total: total == expected, with_numba, bench.scalar(name, xs))


def _kept(bench: Bench, name: str, expected: np.ndarray) -> Workload:
    with_numba = partial(getattr(numba_peers, name), bench.xs, bench.output(), THREADS)
    return workload((bench.xs,), equals(expected), with_numba, bench.kept(name))


def _reduce(bench: Bench) -> Workload:
    return _scalar(bench, "total", bench.xs, wrap(int(bench.xs.sum(dtype=np.int64)), 32))


def _plow(bench: Bench) -> Workload:
    xs = bench.xs
    return workload(
        (xs,),
        lambda ys: ys[0] == xs[0] and equals(xs[1:])(np.diff(ys)),
        partial(numba_peers.running_total, xs, bench.output(), THREADS),
        filling(bench.c.running_total, xs, len(xs), bench.output()),
    )


def _filter(bench: Bench) -> Workload:
    return _kept(bench, "positives", bench.xs[bench.xs > 0])


def _histogram(bench: Bench) -> Workload:
    xs = bench.xs & 255
    return workload(
        (xs,),
        equals(np.bincount(xs, minlength=256).astype(np.int32)),
        partial(numba_peers.histogram, xs, THREADS),
        filling(bench.c.histogram, xs, len(xs), np.empty(256, np.int32)),
    )


def _filter_map_sum(bench: Bench) -> Workload:
    xs = bench.xs
    expected = wrap(int(np.square(xs[xs > 0], dtype=np.int64).sum()), 32)
    return _scalar(bench, "total_of_positive_squares", xs, expected)


def _map_plow_filter(bench: Bench) -> Workload:
    sums = np.cumsum(3 * bench.xs, dtype=np.int32)
    return _kept(bench, "odd_running_triples", sums[sums & 1 == 1])


def _mean_and_variance(bench: Bench) -> Workload:
    xs = bench.small()
    mean, variance = xs.mean(), xs.var()
    return workload(
        (xs,),
        lambda r: math.isclose(r[0], mean, abs_tol=1e-12) and math.isclose(r[1], variance),
        partial(numba_peers.mean_and_variance, xs),
        filling(bench.c.mean_and_variance, xs, len(xs), np.empty(2)),
    )


def _maximum_segment_sum(bench: Bench) -> Workload:
    xs = bench.small()
    sums = np.cumsum(xs, dtype=np.int32)
    expected = (sums - np.minimum(np.minimum.accumulate(sums), 0)).max()
    return _scalar(bench, "maximum_segment_sum", xs, expected)


CASES = [
    Case(name, source, prepare, TARGETS)
    for name, source, prepare in (
        ("map", programs.MAP % "Int", _map),
        ("reduce", programs.REDUCE % "Int", _reduce),
        ("plow", programs.PLOW % "Int", _plow),
        ("filter", programs.FILTER % "Int", _filter),
        ("histogram", programs.HISTOGRAM, _histogram),
        ("filter-map-sum", programs.FILTER_MAP_SUM, _filter_map_sum),
        ("map-plow-filter", programs.MAP_PLOW_FILTER, _map_plow_filter),
        ("mean and variance", programs.MEAN_AND_VARIANCE, _mean_and_variance),
        ("maximum segment sum", programs.MAXIMUM_SEGMENT_SUM, _maximum_segment_sum),
    )
]
