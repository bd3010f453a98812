"""Bodies under gravity: a time loop of kernels, whose data stays on the device.

python nbody.py [FILE]     # a count, then each body's mass, position and velocity
"""

import sys
from pathlib import Path

import numpy as np

from gpuopt import dfssl
from gpuopt.dfssl import Buffer, FileIn, In, Kernel, KernelContainer, Out, Range1D, Task, f32, i32

GROUP = 32
advance = Kernel(KernelContainer("nbody.cl"), "advance")(In, In, In, In, Out, In, Out)


@dfssl.program
def simulate(masses: Buffer[f32], x: Buffer[f32], v: Buffer[f32], dt: f32, steps: i32):
    """Moves the bodies by an even number of steps, to a second pair of buffers and back."""
    n = i32(len(masses))
    x2, v2 = Buffer.alloc(f32, 4 * n), Buffer.alloc(f32, 4 * n)
    step = advance.with_default_range(Range1D(GROUP, (n + GROUP - 1) // GROUP))
    for _ in range(steps // 2):
        step(dt, n, masses, x, x2, v, v2)
        step(dt, n, masses, x2, x, v2, v)


def read_bodies(path):
    file = FileIn(path)
    n = file.get(i32)
    masses, x, v = Buffer.alloc(f32, n), Buffer.alloc(f32, 4 * n), Buffer.alloc(f32, 4 * n)
    for i in range(n):
        masses[i] = file.get(f32)
        for axis in range(3):
            x[4 * i + axis] = file.get(f32)
        for axis in range(3):
            v[4 * i + axis] = file.get(f32)
    return masses, x, v


@dfssl.program
def simulate_file(path: str, dt: f32, steps: i32):
    masses, x, v = read_bodies(path)
    simulate(masses, x, v, dt, steps)
    with Task(masses, x)(In, In):
        for i in range(len(masses)):
            at = x + 4 * i
            print(f"{masses[i]:<8} is at {at[0]:8.4f} {at[1]:8.4f} {at[2]:8.4f}")


def expected_motion(masses, x, v, dt, steps):
    """The positions and velocities, a row for each body."""
    x, v = (np.array(a, np.float64).reshape(len(masses), -1) for a in (x, v))
    for _ in range(steps):
        squares = (x * x).sum(axis=1)
        pulls = masses * (squares + squares[:, None] - 2 * x @ x.T + 0.01) ** -1.5
        v += dt * (pulls @ x - pulls.sum(axis=1)[:, None] * x)
        x += dt * v
    return x, v


if __name__ == "__main__":
    file = sys.argv[1] if len(sys.argv) > 1 else str(Path(__file__).with_name("bodies.txt"))
    simulate_file(file, 1e-4, 86_400)
