"""Heat spreads through a box whose walls keep their temperature: a stencil of seven points."""

import numpy as np

import gpuopt
from gpuopt import clop

STEP = """
NDRange(z : 1 .. depth - 1, y : 1 .. height - 1, x : 1 .. width - 1) {
    float around = u[z - 1, y, x] + u[z + 1, y, x]
                 + u[z, y - 1, x] + u[z, y + 1, x]
                 + u[z, y, x - 1] + u[z, y, x + 1];
    v[z, y, x] = u[z, y, x] + rate * (around - 6 * u[z, y, x]);
}
"""


def diffuse(start, rate, steps, device=None):
    """The two grids stay on the device from step to step."""
    depth, height, width = start.shape
    u, v = gpuopt.to_device(start, device), gpuopt.to_device(start, device)
    for _ in range(steps):
        clop.run(STEP, device=device)
        u, v = v, u
    return u.numpy()


def expected_step(u, rate):
    around = sum(np.roll(u, shift, axis) for axis in range(3) for shift in (1, -1))
    v, inside = u.copy(), np.s_[1:-1, 1:-1, 1:-1]
    v[inside] += rate * (around - 6 * u)[inside]
    return v


def main(device=None, size=64):
    start = np.random.default_rng(0).random((size, size + 1, size + 2), np.float32)
    expected = start
    for _ in range(5):
        expected = expected_step(expected, 0.1)
    end = diffuse(start, 0.1, 5, device)
    np.testing.assert_allclose(end, expected, rtol=1e-5)
    print(f"the spread of temperatures falls from {start.std():.3f} to {end.std():.3f}")


if __name__ == "__main__":
    main()
