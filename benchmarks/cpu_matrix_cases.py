"""The CPU's cases on matrices. NumPy gives the references."""

import ctypes
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import scipy_openblas32

import matrix_problems as problems
import numba_matrix_peers
import programs
from case import Case, SpeedShare, Workload
from cpu_cases import TARGETS, Bench, equals, workload
from foreign import bind, filling
from machine import THREADS

OPENBLAS = "OpenBLAS"
_BY_ROWS, _AS_IT_IS = 101, 111


def _softmax(m: np.ndarray) -> np.ndarray:
    powers = np.exp(m)
    return powers / powers.sum(1, np.float64, keepdims=True).astype(np.float32)


_REFERENCES: dict[str, Callable[..., np.ndarray]] = {
    "row sums": partial(np.einsum, "ij->i"),
    "column sums": partial(np.einsum, "ij->j"),
    "softmax": _softmax,
    "matrix-vector": partial(np.einsum, "ij,j->i"),
    "row scans": lambda m: m.cumsum(1),
    "transpose": np.transpose,
}


def _nested(name: str, shape: tuple[int, int], bench: Bench) -> Workload:
    inputs = problems.eighths(*shape), *[problems.eighths(shape[1])] * (name == "matrix-vector")
    expected, function = _REFERENCES[name](*inputs), name.replace(" ", "_").replace("-", "_")

    def is_close(result: np.ndarray) -> bool:
        """A thread's float sum of a million powers is this far out."""
        return result.shape == expected.shape and np.allclose(result, expected, 1e-2, 0)

    def output() -> np.ndarray:
        return np.full(expected.shape, np.nan, np.float32)

    return workload(
        inputs,
        is_close if name == "softmax" else equals(expected),
        partial(getattr(numba_matrix_peers, function), *inputs, output()),
        filling(bench.c[function], *inputs, *shape, output()),
    )


def _n_body(count: int, bench: Bench) -> Workload:
    bodies = problems.bodies(count)
    return workload(
        (bodies,),
        problems.check_pulls(bodies),
        partial(numba_matrix_peers.pulls, *bodies, np.zeros((3, count), np.float32)),
        filling(bench.c.pulls, *bodies, count, tuple(np.zeros((3, count), np.float32))),
    )


def _product(side: int, bench: Bench) -> Workload:
    openblas = ctypes.CDLL(str(Path(scipy_openblas32.get_lib_dir(), "libscipy_openblas.so")))
    openblas.scipy_openblas_set_num_threads(THREADS)
    a, b = problems.eighths(2, side, side)
    c, probes = np.full_like(a, np.nan), np.random.default_rng().integers(1, 100, (side, 4))
    expected = a @ (b @ probes)  # Freivalds's check, in doubles, which are exact here.
    made = Workload((a, b), lambda product: np.array_equal(product @ probes, expected), None)
    layout = _BY_ROWS, _AS_IT_IS, _AS_IT_IS, side, side, side
    call = bind(openblas.scipy_cblas_sgemm, *layout, 1.0, a, side, b, side, 0.0, c, side)
    made.peers[OPENBLAS] = made.contender(lambda: (call(), c)[1])
    return made


def cases(log2_size: int) -> list[Case]:
    side, count = 1 << log2_size // 2 - 1, 1 << log2_size // 2 + 2
    return [
        *(
            Case(f"{name}, {label}", source, partial(_nested, name, shape), TARGETS)
            for name, source in problems.SOURCES.items()
            for label, shape in problems.shapes(log2_size).items()
        ),
        Case(f"N-body, {count} bodies", programs.N_BODY, partial(_n_body, count), TARGETS),
        Case(
            f"matrix product, {side}^2",
            programs.MATRIX_PRODUCT,
            partial(_product, side),
            (SpeedShare(OPENBLAS, 0.5),),
        ),
    ]
