"""Containers, kernels, ranges and directions."""

from pathlib import Path

import numpy as np
import pytest

import gpuopt
from gpuopt import dfssl
from gpuopt.dfssl import (
    Buffer,
    In,
    InOut,
    Kernel,
    KernelContainer,
    Out,
    Range1D,
    Range2D,
    Range3D,
    Task,
    f32,
    f64,
    i32,
)

FILE = KernelContainer("kernels.cl")
fill = Kernel(FILE, "fill")(Out, In)
add = Kernel(FILE, "add")(In, In, Out)
twice = Kernel(FILE, "twice")(Out, Out, In)
FOUR = Range1D(4, 1)
OFFSETS = np.array([10, 20, 30, 40], f32)


def made_for(n):
    """As code 6.1 of the paper makes its kernel."""
    kernel = Kernel(KernelContainer("kernels.cl"), "drift")(In, In, InOut(4 * n))
    return kernel.with_default_range(Range1D(8, n // 8 + 1)), Buffer.alloc(f32, 4 * n)


def test_ranges_and_arguments(device):
    @dfssl.program
    def launches(xs: Buffer[i32], n: i32):
        ids = Buffer.alloc(i32, 6 * 4 * 2)
        rows = Range1D(2, 2)
        Kernel(FILE, "place")(Out, In, In)(Range3D(Range1D(3, 2), rows, Range1D(1, 2)))(ids, 6, 4)
        flat = Buffer.alloc(i32, 6 * 4)
        Kernel(FILE, "place")(Out, In, In).using(Range2D(Range1D(3, 2), rows))(flat, 6, 4)
        sums = Buffer.alloc(i32, len(xs) // 8)
        Kernel(FILE, "group_sums")(In, Out, In).using(Range1D(8, len(sums)))(xs, sums, 8)
        drift, points = made_for(n)
        for step in range(3):
            drift(n, (1, step, 0.5, n), points)
        drift.using(Range1D(1, 1))(n, (1, 1, 1, 1), points)
        drift.using(Range1D(8, 0))(n, (1, 1, 1, 1), points)
        total = Buffer[f32](0, 0, 0, 0, 7)
        add.using(FOUR)(Buffer(f32(1), 2, 3, int(n)), OFFSETS, total)
        return ids, flat, sums, points, total

    xs = np.arange(64, dtype=i32)
    ids, flat, sums, points, total = launches.compile(device)(xs, 11)
    z, y, x = np.indices((2, 4, 6))
    assert ids.tolist() == (x // 3 + 10 * (y % 2) + 100 * z).ravel().tolist()
    assert flat.tolist() == ids[:24].tolist()
    assert sums.tolist() == xs.reshape(8, 8).sum(1).tolist()
    assert points.tolist() == [4, 4, 2.5, 34] + [3, 3, 1.5, 33] * 10
    assert total.tolist() == [11, 22, 33, 51, 7]


@pytest.mark.thorough
def test_arguments_may_share_a_buffer(device):
    """Each item of `twice` reads its source again after a write that may have changed it."""

    @dfssl.program
    def shared(a: Buffer[f32], n: i32, zero: i32):
        items = Range1D(8, n // 8)
        results = Buffer.alloc(f32, 4 * n)
        fill.using(items)(a, 1)
        add.using(items)(a, a, a + n)
        twice.using(items)(a, results, a)
        twice.using(items)(a + zero, results + n, a)
        twice.using(items)(a[:n], results + 2 * n, a)
        other = Buffer.alloc(f32, n)
        for _ in range(zero + 1):
            other = a
        twice.using(items)(other, results + 3 * n, a)
        return results

    for n in (8, 4096):
        a, first = np.zeros(2 * n, f32), np.arange(1, n + 1)
        results = shared.compile(device)(a, n, 0)
        assert results.reshape(4, n).tolist() == [(2 * (first + k)).tolist() for k in (1, 2, 3, 4)]
        assert a.tolist() == [*first + 4, *2 * first]


def test_swapping_buffers_and_mixing_with_the_host(device):
    @dfssl.program
    def steps(a: Buffer[f32], count: i32):
        b, ones = Buffer.alloc(f32, 8), Buffer.alloc(f32, 8)
        ones.map(lambda _: 1)
        for step in range(count):
            add.using(Range1D(4, 2))(a, ones, b)
            a, b = b, a
            a[step] *= 2
            with Task(a, b)(InOut, Out):
                fill.using(FOUR)(b + 4, a[0])
                a[7] += b[5]
        return a

    expected = np.arange(8, dtype=f32)
    got = steps.compile(device)(expected.copy(), 3)
    for step in range(3):
        expected += 1
        expected[step] *= 2
        expected[7] += expected[0] + 1
    assert got.tolist() == expected.tolist()


def test_printf(device, printed):
    @dfssl.program
    def shouts(x: Buffer[i32]):
        for _ in range(2):
            Kernel(FILE, "shout")(In).using(FOUR)(x)
            x[1] += 1

    assert printed(shouts.compile(device), np.arange(4, dtype=i32)) == ["x = 1", "x = 2"]


def test_a_kernel_writes_only_what_it_does():
    @dfssl.program
    def generous(a: Buffer[f32], b: Buffer[f32]):
        Kernel(FILE, "add")(InOut, Out, InOut).using(FOUR)(a, a, b)

    assert [p.written for p in generous.compile("interp").signature.parameters] == [False, True]


@dfssl.program
def faulty(a: Buffer[f32], size: i32, local: i32, groups: i32, n: int):
    Kernel(FILE, "add")(In(size), In, Out).using(Range1D(local, groups))(a, a, a)  # here
    Kernel(FILE, "drift")(In, In, InOut).using(FOUR)(n, (0, 0, 0, 0), a)  # here
    Kernel(FILE, "by_fours")(Out).using(Range1D(n, 1))(Buffer.alloc(i32, 8))  # here


def test_faults(device, marked):
    run, a = faulty.compile(device), np.ones(16, f32)
    run(a, 99, 4, 4, 4)
    with pytest.raises(gpuopt.RunError, match=r"(?s)kernels.cl:5:.*of length 7.*// reaches"):
        run(a, 7, 4, 2, 4)
    for arguments, words in [
        ((0, 1, 4), "a work-group cannot have 0 items"),
        ((4, -1, 4), "a range cannot have -1 work-groups"),
        ((4, 1, -1), "-1 is out of range for u32"),
        ((4, 1, 2), "reqd_work_group_size(4, 1, 1), but is given the size 2"),
    ]:
        with pytest.raises(gpuopt.RunError) as caught:
            run(a, 16, *arguments)
        marked(caught.value, words)


def test_misuse_in_a_program(refused):
    @refused("there is no kernel 'ad' in")
    def _():
        Kernel(FILE, "ad")(In)  # here

    @refused("arguments:  (Buffer[f64], float)\n  parameters: (global float *, float)")
    def _(a: Buffer[f64]):
        fill.using(FOUR)(a, 1.0)  # here

    @refused("arguments:  (Buffer[f32])")
    def _(a: Buffer[f32]):
        fill.using(FOUR)(a)  # here

    @refused("arguments:  (Buffer[i32], f32, int)")
    def _(a: Buffer[i32], x: f32):
        Kernel(FILE, "place")(Out, In, In).using(FOUR)(a, x, 1)  # here

    @refused("has 2 parameters but 1 direction")
    def _(a: Buffer[f32]):
        Kernel(FILE, "fill")(Out).using(FOUR)(a, 1)  # here

    @refused("the kernel 'fill' has no default range")
    def _(a: Buffer[f32]):
        fill(a, 1)  # here

    @refused("writes its parameter 'sum', which is declared as In")
    def _(a: Buffer[f32]):
        Kernel(FILE, "add")(In, In, In).using(FOUR)(a, a, a)  # here

    @refused("this task writes 'a', which it declares as In")
    def _(a: Buffer[f32]):
        with Task(a)(In):
            fill.using(FOUR)(a, 1)  # here

    @refused("'OFFSETS' is a constant here")
    def _():
        fill.using(FOUR)(OFFSETS, 1)  # here

    @refused("must be a Range1D, not an int")
    def _():
        Range2D(FOUR, 4)  # here

    @refused("cannot read")
    def _():
        KernelContainer("missing.cl")  # here

    @refused("is not a path")
    def _():
        KernelContainer("a\0.cl")  # here

    wrong = Range1D(2.5, 1)  # here

    @refused("the size of a work-group must be an integer, not a float")
    def _(a: Buffer[f32]):
        fill.using(wrong)(a, 1)


def test_misuse_outside_a_program(marked, tmp_path):
    (broken := tmp_path / "broken.cl").write_text("kernel void k(global int *a) {\n  a[0] = b;\n}")
    for misuse, words in [
        (lambda: Kernel(FILE, "ad"), "did you mean 'add'?"),  # here
        (lambda: Kernel("kernels.cl", "add"), "comes from a KernelContainer"),  # here
        (lambda: add.using(FOUR)(OFFSETS, OFFSETS, OFFSETS), "only be launched in a"),  # here
        (lambda: Task(OFFSETS), "only be made in a program"),  # here
        (lambda: KernelContainer(Path("missing.cl")), "No such file"),  # here
        (lambda: KernelContainer("\ud800.cl"), "is not a path"),  # here
        (lambda: KernelContainer(broken), "do not compile"),  # here
    ]:
        with pytest.raises(gpuopt.CompileError) as caught:
            misuse()
        marked(caught.value, words)
    assert "broken.cl:2:10: error: " in str(caught.value) and "a[0] = b;" in str(caught.value)
