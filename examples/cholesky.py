"""Cholesky's factorisation as a graph of tasks, each one call of BLAS or LAPACK on some tiles.

It needs `pip install scipy-openblas32`, whose functions have a prefix. The matrix is stored by
columns, and its lower triangle becomes L.
"""

from pathlib import Path

import numpy as np
import scipy_openblas32

from gpuopt import dfssl
from gpuopt.dfssl import Buffer, In, InOut, LibFun, LibSym, Task, f64, i8, i32

dfssl.lib(Path(scipy_openblas32.get_lib_dir(), "libscipy_openblas.so"))
dfssl.include(Path(scipy_openblas32.get_include_dir(), "cblas.h"))

COLUMNS, LOWER = LibSym("CblasColMajor", i32), LibSym("CblasLower", i32)
AS_IS, TRANSPOSED = LibSym("CblasNoTrans", i32), LibSym("CblasTrans", i32)
RIGHT, NON_UNIT = LibSym("CblasRight", i32), LibSym("CblasNonUnit", i32)

MATRIX = [Buffer[f64], i32]  # With the distance between its columns.
potrf = LibFun("scipy_LAPACKE_dpotrf_work", i32, [i32, i8, i32, *MATRIX])
trsm = LibFun("scipy_cblas_dtrsm", None, [*[i32] * 7, f64, *MATRIX, *MATRIX])
syrk = LibFun("scipy_cblas_dsyrk", None, [*[i32] * 5, f64, *MATRIX, f64, *MATRIX])
gemm = LibFun("scipy_cblas_dgemm", None, [*[i32] * 6, f64, *MATRIX, *MATRIX, f64, *MATRIX])
get_threads = LibFun("scipy_openblas_get_num_threads", i32, [])
set_threads = LibFun("scipy_openblas_set_num_threads", None, [i32])
L = ord("L")


@dfssl.program
def cholesky(a: Buffer[f64], n: i32, size: i32):
    """With tiles of `size` x `size`. Says whether the matrix was positive definite."""
    if len(a) < dfssl.i64(n) * n:
        print("the matrix is too small")  # Nothing checks what C touches.
        dfssl.exit(1)
    threads = get_threads()
    set_threads(1)  # The tasks fill the cores.
    flaws = Buffer.alloc(i32, 1)
    for k in range(0, n, size):
        eliminate(a, n, size, k, flaws)
    with Task(a)(InOut):
        set_threads(threads)
    return flaws[0] == 0


def eliminate(a, n, size, k, flaws):
    """Finishes the column of tiles that starts at `k`, and takes it from those to its right."""

    def tile(row, column):
        return a + (dfssl.i64(column) * n + row)

    w, diagonal = min(size, n - k), tile(k, k)
    with Task(diagonal, flaws)(InOut(w, w, n), InOut):
        flaws[0] |= potrf(COLUMNS, L, w, diagonal, n)

    for i in range(k + size, n, size):
        h, below = min(size, n - i), tile(i, k)
        with Task(diagonal, below)(In(w, w, n), InOut(w, h, n)):
            trsm(COLUMNS, RIGHT, LOWER, TRANSPOSED, NON_UNIT, h, w, 1, diagonal, n, below, n)

    for j in range(k + size, n, size):
        m, top, square = min(size, n - j), tile(j, k), tile(j, j)
        with Task(top, square)(In(w, m, n), InOut(m, m, n)):
            syrk(COLUMNS, LOWER, AS_IS, m, w, -1, top, n, 1, square, n)
        for i in range(j + size, n, size):
            h, left, target = min(size, n - i), tile(i, k), tile(i, j)
            with Task(left, top, target)(In(w, h, n), In(w, m, n), InOut(m, h, n)):
                gemm(COLUMNS, AS_IS, TRANSPOSED, h, m, w, -1, left, n, top, n, 1, target, n)


def positive_definite(n):
    random = np.random.default_rng(0).random((n, n))
    return random + random.T + n * np.eye(n)


def main(device=None, n=1000, size=256):
    matrix = positive_definite(n)
    columns = matrix.flatten()
    assert cholesky.compile(device=device)(columns, n, size)
    lower = np.tril(columns.reshape(n, n).T)
    np.testing.assert_allclose(lower, np.linalg.cholesky(matrix), atol=1e-12)
    print(f"the determinant is 10^{2 * np.log10(lower.diagonal()).sum():.2f}")


if __name__ == "__main__":
    main()
