"""CLOP and DFSSL, whose lines are those of this file."""

import inspect

import numpy as np

from gpuopt import clop, dfssl
from gpuopt.dfssl import Buffer, In, InOut, Kernel, KernelContainer, Out, Range1D, Task, i32

from .marks import error_of, marked, reported


def marked_in(function):
    lines, first = inspect.getsourcelines(function)
    return marked("".join(lines), first)


def fragment(source):
    arrays = {"A": np.zeros((4, 4), np.int32), "x": np.zeros(8, np.int32)}
    return reported(clop.run, source, arrays, check_races=True)


def test_ranges():
    assert fragment("NDRange(i : 0 .. 4, j : 0 .. 4) { A[i, j] += x[i + j]; }") == []
    transpose = """NDRange(i : 0 .. 4, j : 0 .. 4) {
        int other = A[j, i]; //! r
        A[i, j] = other; //! r
    }"""
    assert fragment(transpose) == marked_in(test_ranges)


def test_reductions():
    source = """NDRange(i : 0 .. 8 $ 4) {
        local int t[4];
        t[i % 4] = x[i];
        int sum = reduce!"a + b"(0, t);
        t[3 - i % 4] = sum;
        sum = reduce!"a + b"(sum, t);
        if (i % 4 == 0) A[i / 4] = sum;
        if (i % 4 == 0) A[9] += sum; //! r
    }"""
    assert fragment(source) == marked_in(test_reductions)


def test_patterns():
    """Points of other waves are ordered, whether they come before or after."""
    around = "A[r, c] = A[r - 1, c] + A[r, c - 1] + A[r + 1, c + 1];"
    assert fragment(f"Antidiagonal NDRange(r : 1 .. 3, c : 1 .. 3) {{ {around} }}") == []
    above = "A[r, c] = A[r - 1, c - 1] + A[r - 1, c + 1];"
    assert fragment(f"Horizontal NDRange(r : 1 .. 3, c : 1 .. 3) {{ {above} }}") == []
    diagonal = """Antidiagonal NDRange(r : 1 .. 3, c : 1 .. 3) {
        int peer = A[r - 1, c + 1]; //! r
        A[r, c] = peer; //! r
    }"""
    row = """Horizontal NDRange(r : 1 .. 3, c : 1 .. 3) {
        int peer = A[r, c - 1]; //! s
        A[r, c] = peer; //! s
    }"""
    assert fragment(diagonal) + fragment(row) == marked_in(test_patterns)


def test_kernels_of_a_program(tmp_path):
    source = """kernel void copy(global const int *from, global int *to) {
        int x = from[get_global_id(0)]; //! r
        to[get_global_id(0)] = x; //! r
    }"""
    (tmp_path / "copy.cl").write_text(source)
    copy = Kernel(KernelContainer(tmp_path / "copy.cl"), "copy")(In, Out)

    @dfssl.program
    def shift(a: Buffer[i32], by: i32):
        for _ in range(2):
            copy.using(Range1D(2, 2))(a + by, a)
            a.map(lambda x: x + 1)
            a[5] = a[0]

    run = shift.compile(check_races=True)
    assert reported(run, np.zeros(8, i32), 4) == []
    assert reported(run, np.zeros(8, i32), 1) == marked(source)


def prefix_sums(xs):
    if (half := len(xs) // 2) > 0:
        for part in xs[:half], xs[half:]:
            with Task(part)(InOut):
                prefix_sums(part)
        with Task(xs[half - 1], xs + half)(In, InOut):
            for i in range(half, len(xs)):
                xs[i] += xs[half - 1]


def test_tasks_that_keep_to_their_ranges():
    @dfssl.program
    def scan(xs: Buffer[i32]):
        prefix_sums(xs)
        xs[0] = xs[1]
        prefix_sums(xs)
        return xs[len(xs) - 1]

    expected = np.cumsum([2, *range(2, 10)])[-1]
    assert scan.compile(check_races=True)(np.ones(9, i32)) == expected


def test_a_task_that_leaves_its_tile_with_no_check_to_stop_it():
    @dfssl.program
    def tiles(a: Buffer[i32], at: i32):
        with Task(a)(Out(2, 2, 4)):
            a[at] = 1  # ! r s
        with Task(a + 2)(Out(2, 2, 4)):
            a[3] = 2  # ! r
        return a[3]  # ! s

    run = tiles.compile(checks=False, check_races=True)
    assert reported(run, np.zeros(8, i32), 4) == []
    assert reported(run, np.zeros(8, i32), 3) == marked_in(
        test_a_task_that_leaves_its_tile_with_no_check_to_stop_it
    )
    assert "outside what" in str(error_of(tiles.compile(check_races=True), np.zeros(8, i32), 3))
