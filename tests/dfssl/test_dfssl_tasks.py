"""Host tasks, views, `map` and `exit`."""

import sys
from itertools import product

import numpy as np
import pytest

import gpuopt
from gpuopt import dfssl
from gpuopt.dfssl import Buffer, In, InOut, Out, Task, f32, i32, i64


def prefix_sums(xs):
    """Tasks in tasks, by recursion."""
    if len(xs) > 1:
        half = len(xs) // 2
        with Task(xs)(InOut(half)):
            prefix_sums(xs[:half])
        with Task(xs + half)(InOut):
            prefix_sums(xs + half)
        with Task(xs[half - 1], xs + half)(In, InOut):
            for i in range(half, len(xs)):
                xs[i] += xs[half - 1]


def transposed(source, target, n, size):
    def tile(matrix, row, column):
        return matrix + row * size * n + column * size

    for row in range(n // size):
        for column in range(n // size):
            with Task(tile(source, row, column), tile(target, column, row))(
                In(size, size, n), Out(size, size, n)
            ):
                for r in range(size):
                    with Task(tile(source, row, column) + r * n, tile(target, column, row) + r)(
                        In(size), Out(size, 1, n)
                    ):
                        for c in range(size):
                            tile(target, column, row)[c * n + r] = tile(source, row, column)[
                                r * n + c
                            ]


@pytest.mark.thorough
def test_tasks_give_the_sequential_result(agrees):
    def tasks(xs: Buffer[i64], n: i32):
        sums, counts = Buffer.alloc(i64, 6), Buffer.alloc(i32, 3)
        for i in range(0, len(xs), 2):
            c = xs[i] % 3
            with Task(sums[2 * c], sums[2 * c + 1], counts[c], xs[i], xs[i + 1], n)(
                InOut, InOut, InOut, In, In, In
            ):
                sums[2 * c] += xs[i]
                sums[2 * c + 1] += xs[i + 1] * n
                counts[c] += 1
        other = Buffer.alloc(i64, len(xs))
        transposed(xs, other, n, 2)
        prefix_sums(other)
        with Task(xs, other, sums)(InOut, InOut(99), In):
            scratch = Buffer.alloc(i64, len(xs))
            for i in range(len(xs)):
                (scratch if i % 2 else other)[i] += (xs if i % 3 else sums)[i % 6]
                xs[i] = scratch[i]
        pair = xs, other
        for step in range(3):
            with Task(pair[step % 2], pair[1 - step % 2])(In, InOut):
                pair[1 - step % 2][0] += pair[step % 2][1]
        return sums, counts, other

    agrees(tasks, *((np.arange(n * n) ** 2 % 11, n) for n in (4, 6)))


def test_map(agrees):
    def maps(xs: Buffer[f32], n: i32):
        table, calls = Buffer.alloc(f32, 4), Buffer.alloc(i32, 1)

        def counted(x):
            calls[0] += 1
            return x + calls[0]

        def steps(x):
            for count in range(100):
                if x < 1:
                    return count
                x /= 2
            return -1

        table.map(counted)
        xs.map(lambda x: x * table[int(x) % 4] + n / len(xs))
        (xs + 1).map(lambda x: x + xs[0] + xs[2])
        with Task(xs, table)(InOut(n), In(2)):
            xs[:n].map(lambda x: steps(x) + table[1])
        return table, calls

    agrees(maps, (np.arange(5, dtype=f32), 3), (np.arange(300, dtype=f32), 0))


def test_map_says_why_it_is_sequential():
    @dfssl.program
    def maps(xs: Buffer[f32], ys: Buffer[f32]):
        xs.map(lambda x: x + ys[0] / len(xs))
        xs.map(lambda x: x + xs[0])

    compiled = maps.compile("cpu")
    assert compiled.ir().count("par.for") == 1
    (remark,) = (r for r in compiled.remarks if "in sequence" in r.message)
    assert remark.position.line == maps.function.__code__.co_firstlineno + 3


@dfssl.program
def faulty(a: Buffer[i32], which: i32, k: i32):
    if which == 0:
        with Task(a + 2)(InOut(3)):
            a[k] = 1  # here
    elif which == 1:
        with Task(a[1], a[3], a)(Out, InOut, In):
            a[k] += 1  # here
    elif which == 2:
        with Task(a + 1)(In(2, 2, 4)):
            assert a[k] >= 0  # here
    elif which == 3:
        with Task(a + 2)(InOut(3)), Task(a + k)(In(2)):  # here
            pass
    elif which == 4:
        with Task(a)(InOut(3, 2, 4)), Task(a + k)(Out(2, 2, 4)):  # here
            pass
    elif which == 5:
        with Task(a)(InOut(4)):
            a[:k].map(abs)  # here
    elif which == 6:
        a[k] = 0  # here
    elif which == 7:
        (a + k).map(abs)  # here
    elif which == 8:
        with Task(a)(In(2, 3, k)):  # here
            pass
    else:
        Buffer.alloc(i32, k)  # here


@pytest.mark.parametrize(
    ("which", "allowed", "words"),
    [
        (0, [2, 3, 4], "of 'a' is outside what this task has declared to write"),
        (1, [1, 3], "of 'a' is outside what this task has declared to write"),
        (2, [1, 2, 5, 6], "of 'a' is outside what this task has declared to read"),
        (3, [2, 3], "this range of 'a + k' is outside what the task around it"),
        (4, [0, 4, 8], "this range of 'a + k' is outside what the task around it"),
        (5, range(5), "this range of 'a[:k]' is outside what the task around it"),
        (8, range(3, 12), "cannot have 3 columns"),
    ],
)
def test_a_task_is_held_to_its_ranges(device, marked, which, allowed, words):
    run = faulty.compile(device)
    for k in range(12):
        if k in allowed:
            run(np.zeros(12, i32), which, k)
            continue
        with pytest.raises(gpuopt.RunError) as caught:
            run(np.zeros(12, i32), which, k)
        marked(caught.value, words)


def test_a_loop_is_held_to_the_ranges(device):
    """Its checks are made before it starts, or once for many turns."""

    @dfssl.program
    def runs(a: Buffer[i32], is_tile: bool, columns: i32, start: i32, stop: i32):
        if is_tile:
            with Task(a + 2)(InOut(3, columns, 20)):
                for i in range(start, stop):
                    a[i] += 1
        else:
            with Task(a + 2, a + 22)(InOut(columns), InOut(columns)):
                for i in range(start, stop):
                    a[i] += 1

    run = runs.compile(device)
    for is_tile, columns, start, count in product([0, 1], [18, 20], [1, 2, 19, 22], [0, 1, 18, 19]):
        declared = {2 + 20 * row + c for row in range(2 + is_tile) for c in range(columns)}
        a, touched = np.zeros(70, i32), range(start, start + count)
        if outside := set(touched) - declared:
            with pytest.raises(gpuopt.RunError, match=f"index {min(outside)} of 'a' is outside"):
                run(a, bool(is_tile), columns, touched.start, touched.stop)
        else:
            run(a, bool(is_tile), columns, touched.start, touched.stop)
            assert a.nonzero()[0].tolist() == list(touched)


def test_a_buffer_is_held_to_its_length(device, marked):
    for which, k, words in [
        (6, -1, "index -1 is out of range for 'a', of length 12"),
        (6, 12, "index 12 is out of range"),
        (7, 13, "a view cannot start at element 13"),
        (5, -2, "negative end -2"),
        (9, -1, "a buffer cannot have -1 elements"),
    ]:
        with pytest.raises(gpuopt.RunError) as caught:
            faulty.compile(device)(np.zeros(12, i32), which, k)
        marked(caught.value, words)


def test_misuse(refused):
    def clear(target):
        target[0] = 0  # here

    @refused("this task touches 'b', which it does not declare")
    def _(a: Buffer[f32], b: Buffer[f32]):
        with Task(a)(Out):
            a[len(b)] = b[0]  # here

    @refused("this task touches 'target', which it does not declare\n  in a call at")
    def _(a: Buffer[f32], b: Buffer[f32]):
        view = b + 1
        with Task(a)(Out):
            clear(view)

    @refused("this task writes 'target', which it declares as In")
    def _(a: Buffer[f32]):
        alias = a
        with Task(a)(In):
            clear(alias + 2)

    @refused("this task touches 'b', which it does not declare")
    def _(a: Buffer[f32], b: Buffer[f32]):
        with Task(a)(InOut):
            a.map(lambda x: b[0])  # here

    @refused("this task writes 'a[0]', which it declares as In")
    def _(a: Buffer[f32]):
        with Task(a)(In), Task(a[0])(Out):  # here
            pass

    @refused("a task cannot assign the outer variable 'total'")
    def _(a: Buffer[f32]):
        total = 0
        with Task(a, total)(In, InOut):
            total += a[0]  # here

    @refused("'x' is assigned in a task")
    def _(a: Buffer[f32]):
        with Task(a)(In):
            x = a[0]
        return x  # here

    @refused("'break' cannot leave a task")
    def _(a: Buffer[f32]):
        while True:
            with Task(a)(In):
                break  # here

    @refused("'return' cannot leave a task")
    def _(a: Buffer[f32]):
        with Task(a)(In):
            return  # here

    @refused("this task has 2 arguments but 1 direction")
    def _(a: Buffer[f32]):
        with Task(a, a)(In):  # here
            pass

    @refused("not a Task with no directions")
    def _(a: Buffer[f32]):
        with Task(a):  # here
            pass

    @refused("the result of map's function must be a number, not None")
    def _(a: Buffer[f32]):
        a.map(lambda x: None)  # here


def test_exit(device):
    def checked(x, limit):
        if x > limit:
            sys.exit(x)
        return x

    @dfssl.program
    def until(xs: Buffer[i32], limit: i32, where: i32):
        for i in range(len(xs)):
            with Task(xs[i])(InOut):
                xs[i] += 10
            if where == 0:
                xs[i] = 100 + checked(xs[i], limit)
            elif where == 1:
                with Task(xs[i])(InOut):
                    xs[i] = 100 + checked(xs[i], limit)
            elif where == 2:
                xs[i : i + 1].map(lambda x: 100 + checked(x, limit))
            else:
                raise SystemExit
        return Buffer(1, 2), "done"

    run = until.compile(device)
    for where in range(3):
        with pytest.raises(SystemExit) as caught:
            run(xs := np.arange(4, dtype=i32), 11, where)
        assert (caught.value.code, xs.tolist()) == (12, [110, 111, 12, 3])
    with pytest.raises(SystemExit, match="0"):
        run(xs, 0, 3)
    pair, word = run(xs, 1000, 0)
    assert (pair.tolist(), word, str(run.signature.result)) == ([1, 2], "done", "([int32], text)")
