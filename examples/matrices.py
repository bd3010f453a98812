"""The sum and the product of two matrices."""

import numpy as np

from gpuopt import clop

SUM = "NDRange(i : 0 .. rows, j : 0 .. cols) { C[i, j] = A[i, j] + B[i, j]; }"

PRODUCT = """
NDRange(i : 0 .. rows, j : 0 .. cols) {
    float sum = 0;
    for (int k = 0; k < inner; k++) sum += A[i, k] * B[k, j];
    C[i, j] = sum;
}
"""


def add(A, B, device=None):
    rows, cols = A.shape
    C = np.empty_like(A)
    clop.run(SUM, device=device)
    return C


def multiply(A, B, device=None):
    (rows, inner), cols = A.shape, B.shape[1]
    C = np.empty((rows, cols), np.float32)
    clop.run(PRODUCT, device=device)
    return C


def main(device=None, size=300):
    A, B = np.random.default_rng(0).random((2, size, size + 3), np.float32)
    np.testing.assert_array_equal(add(A, B, device), A + B)
    product = multiply(A, B.T, device)
    np.testing.assert_allclose(product, A @ B.T, rtol=1e-4)
    print(f"the trace of the product is {product.trace():.1f}")


if __name__ == "__main__":
    main()
