"""Programs whose kernels and host tasks share buffers, and a model of the most general one."""

import numpy as np

from gpuopt import dfssl
from gpuopt.dfssl import Buffer, In, InOut, Kernel, KernelContainer, Out, Range1D, Task, i64, u32

KERNELS = KernelContainer("steps.cl")
mix = Kernel(KERNELS, "mix")
fill = Kernel(KERNELS, "fill")(Out, In)
add = Kernel(KERNELS, "add")(In, In, Out)
divide = Kernel(KERNELS, "divide")(InOut, In)

KERNEL, TASK, SUM, ELEMENTS, TILE = range(5)


@dfssl.program
def follow(data: Buffer[u32], steps: Buffer[i64]):
    """Each step is its kind, where it writes, where it reads, and how many elements."""
    total = Buffer.alloc(u32, 1)
    for step in range(0, len(steps), 4):
        kind, n = steps[step], steps[step + 3]
        ys, xs = data + steps[step + 1], data + steps[step + 2]
        if kind == KERNEL:
            mix(In(n), InOut(n), In).using(Range1D(16, (n + 15) // 16))(xs, ys, n)
        elif kind == TASK:
            with Task(xs, ys)(In(n), InOut(n)):
                for i in range(n):
                    ys[i] = 5 * ys[i] + xs[i]
        elif kind == SUM:
            with Task(xs, total)(In(n), InOut):
                for i in range(n):
                    total[0] += xs[i]
        elif kind == ELEMENTS:
            for i in range(n):
                ys[i] += 7
        else:
            with Task(ys)(InOut(2, 1, n)):
                ys[0] += ys[n]
    return total[0]


def model(data, steps):
    data, total = data.copy(), 0
    for kind, y, x, n in steps:
        ys, xs = data[y : y + n], data[x : x + n]
        if kind == KERNEL:
            ys[:] = 3 * ys + xs[::-1] + 1
        elif kind == TASK:
            ys[:] = 5 * ys + xs
        elif kind == SUM:
            total += int(xs.sum())
        elif kind == ELEMENTS:
            ys += 7
        else:
            ys[:1] += data[y + n]
    return data, total % 2**32


def random_steps(rng, length, count):
    """What a step reads lies in the other half from what it writes."""
    half, steps = length // 2, []
    for _ in range(count):
        n = rng.integers(1, rng.choice([20, half // 4]))
        side, (y, x) = rng.integers(2), rng.integers(half - n, size=2)
        kind = rng.choice([KERNEL, KERNEL, KERNEL, TASK, SUM, ELEMENTS, TILE])
        steps.append((kind, side * half + y, (1 - side) * half + x, n))
    return steps


def check_steps(program, data, steps):
    """`data` may lie on the device."""
    expected, total = model(np.asarray(data), steps)
    assert program(data, np.array(steps, np.int64).ravel()) == total
    np.testing.assert_array_equal(np.asarray(data), expected)


@dfssl.program
def fill_in_groups(first: i64, second: i64):
    xs, ys = Buffer.alloc(u32, first), Buffer.alloc(u32, second)
    fill.using(Range1D(first, 1))(xs, 1)
    fill.using(Range1D(second, 1))(ys, 2)
    return xs, ys


@dfssl.program
def two_fills(n: i64, divisor: u32):
    xs, ys, sums = Buffer.alloc(u32, n), Buffer.alloc(u32, n), Buffer.alloc(u32, n)
    items = Range1D(16, n // 16)
    fill.using(items)(xs, 1)
    fill.using(items)(ys, 1000)
    divide.using(items)(ys, divisor)
    add.using(items)(xs, ys, sums)
    return sums
