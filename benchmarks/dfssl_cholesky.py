"""The suite for DFSSL's Cholesky, beside the same OpenBLAS's own `dpotrf` on as many threads."""

import ctypes
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from runpy import run_path

import numpy as np

from case import OURS, Contender, TimeRatio
from cl_problems import EXAMPLES
from foreign import bind
from machine import THREADS, describe_processor, require
from report import Table, make_row
from timing import Schedule, Timing, race

N, TILES = 4096, (128, 192, 256, 384, 512)
LOWER, UPPER = "dpotrf, lower", "dpotrf, upper"
BY_COLUMNS = 102
SCHEDULE = Schedule(rounds=5, settle=True)


def measure(openblas: ctypes.CDLL) -> dict[str, Timing]:
    """Ours is the fastest size of tile."""
    example = run_path(str(EXAMPLES / "cholesky.py"))
    program = example["cholesky"].compile(device="cpu")
    matrix = example["positive_definite"](N)
    expected, columns = np.linalg.cholesky(matrix), matrix.flatten()

    def contender(run: Callable[[], object], transposed: bool) -> Contender:
        def check(_: object) -> bool:
            result = columns.reshape(N, N)
            return np.allclose(np.tril(result.T if transposed else result), expected, 0, 1e-11)

        return Contender(run, check, reset=partial(np.copyto, columns, matrix.ravel()))

    def potrf(triangle: str) -> Contender:
        arguments = BY_COLUMNS, ord(triangle), N, columns, N
        return contender(bind(openblas.scipy_LAPACKE_dpotrf_work, *arguments), triangle == "L")

    ours = {f"tiles of {t}": contender(partial(program, columns, N, t), True) for t in TILES}
    timings = race({**ours, LOWER: potrf("L"), UPPER: potrf("U")}, SCHEDULE)
    return {OURS: min(timings[name] for name in ours), **timings}


def run(only: str, log2_size: int | None) -> Iterator[Table]:
    require(scipy_openblas32="scipy-openblas32")
    import scipy_openblas32

    openblas = ctypes.CDLL(str(Path(scipy_openblas32.get_lib_dir(), "libscipy_openblas.so")))
    openblas.scipy_openblas_set_num_threads(THREADS)
    name, target = f"Cholesky, {N} x {N} f64", TimeRatio((LOWER, UPPER), 1.15)
    rows = [make_row(name, [target], partial(measure, openblas))] if only in name else []
    setting = f"{describe_processor()}; {scipy_openblas32.get_openblas_config()}"
    yield Table("DFSSL's tasks over BLAS", setting, rows)
