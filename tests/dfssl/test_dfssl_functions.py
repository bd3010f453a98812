"""Functions and kernels as values, `nonlocal`, generators, and the limits on all of these."""

import functools
import importlib
import math
import operator

import numpy as np

from gpuopt import dfssl
from gpuopt.dfssl import Buffer, In, InOut, Kernel, KernelContainer, Out, Range1D, Task, f32, i32

ARGUMENTS = [(np.array([3, -1, 4, 1], i32), n) for n in (0, 1, 2, 5)]
add = Kernel(KernelContainer("kernels.cl"), "add")(In, In, Out)
twice = Kernel(KernelContainer("kernels.cl"), "twice")(Out, Out, In)
ODD, NOTHING, TABLE = {1, 3, 5}, frozenset(), np.arange(6, dtype=i32)


def test_a_kernel_is_chosen_as_the_program_runs(device):
    @dfssl.program
    def run(a: Buffer[f32], b: Buffer[f32], c: Buffer[f32], turns: i32):
        (add if turns > 2 else twice).using(Range1D(2, 2))(a, b, c)
        kernel = add.with_default_range(Range1D(4, 1))
        for turn in range(turns):
            kernel(a, b, c)
            kernel = (twice, add)[turn % 2].using(Range1D(1, 4 - turn))

    def expected(a, b, c, turns):
        for is_add, n in [(turns > 2, 4), *[(True, 4), (False, 4), (True, 3), (False, 2)][:turns]]:
            if is_add:
                c[:n] = a[:n] + b[:n]
            else:
                a[:n], b[:n] = c[:n] + 1, c[:n] * 2

    for turns in range(5):
        got, wanted = (np.arange(12, dtype=f32).reshape(3, 4) for _ in range(2))
        run.compile(device)(*got, turns)
        expected(*wanted, turns)
        assert got.tolist() == wanted.tolist()


def test_a_function_is_chosen_as_the_program_runs(agrees):
    def pick(n, xs):
        if n > 2:
            return lambda x: x + xs[1]
        if n > 1:
            k = n * 7
            return lambda x: x * k
        return functools.partial(operator.sub, n) if n else abs

    def run(xs: Buffer[i32], n: i32):
        step, total = pick(n, xs), i32(0)
        for i in range(4):
            total += step(xs[i])
            step = pick(i32(i), xs) if i != n else step
        ys = Buffer.alloc(i32, 3)
        ys.map(lambda y: step(y - 2))
        ys.map(pick(n, xs))
        with Task(xs, ys)(In, InOut):
            ys[0] = step(ys[1])
        return total, ys, (math.sin if n > 1 else math.cos)(n)

    agrees(run, *ARGUMENTS)


def test_nonlocal(agrees):
    def each(xs, visit):
        for x in xs:
            visit(x)

    def sum_of(xs):
        total = 0

        def note(x):
            nonlocal total
            total += x

        each(xs, note)
        return total

    def run(xs: Buffer[i32], n: i32):
        calls, old, new = 0, xs, Buffer.alloc(i32, 4)

        def count(_=None):
            nonlocal calls
            calls += 1
            return calls

        def descend(depth):
            count()
            if depth > 0:
                descend(depth - 1)
                descend(depth - 2)

        def step():
            nonlocal old, new, n
            for i in range(4):
                new[i] = old[3 - i] + count()
            old, new, n = new, old, n - 1

        descend(n)
        while n > 0:
            step()
        new.map(count)
        result = Buffer.alloc(i32, 2)
        result.map(lambda _: old[1] + calls)
        with Task(result, old)(InOut, In):
            result[0] += sum_of(old) + calls
        return calls + count() + calls, n, old, new, result, sum_of(new)

    agrees(run, *ARGUMENTS)


def test_generators_sets_and_strings(agrees):
    def bump(xs, i):
        xs[i] += 1
        return xs[i] > 0

    def run(xs: Buffer[i32], n: i32):
        some = any([bump(xs, i) for i in range(4)])  # noqa: C419
        every = all([bump(xs, i) for i in range(n % 4)])  # noqa: C419
        lazy = any(bump(xs, i) for i in range(4))
        first, second = (x * n for x in (1, 2))
        sets = n in {0, 5}, n not in ODD, 1 if NOTHING else 2
        text = ", ".join(str(x) for x in xs[:n]) + "|" + str(n).join(["a", f"{n + 1}", "c"])
        limits = np.finfo(f32).max, np.finfo(float).eps, np.iinfo(xs.dtype).min - 1
        return limits, some, every, lazy, first + second, sets, text, sum(TABLE[1::2])

    agrees(run, *ARGUMENTS)


def test_what_staging_cannot_follow(refused):
    @refused("a program cannot keep a generator")
    def _(xs: Buffer[i32]):
        later = (xs[i] for i in range(3))  # here
        xs[0] = 1
        return sum(later)

    @refused("a program cannot loop over a generator")
    def _(xs: Buffer[i32]):
        for i, x in enumerate(xs[i] for i in range(3)):  # here
            xs[i + 1] = x

    @refused("a program cannot tell whether the module 'math' is true")
    def _():
        return 1 if math else 2  # here

    @refused("a program cannot choose between")
    def _(n: i32):
        f = abs
        for _ in range(n):
            f = functools.partial(f)  # here
        return f(n)

    @refused("a program cannot choose between")
    def _(n: i32):
        f = functools.partial(len, Buffer.alloc(i32, n)) if n else abs  # here
        return f()

    @refused("a task cannot assign the outer variable 'n'")
    def _(n: i32):
        def bump():
            nonlocal n
            n += 1  # here

        with Task()():
            bump()

    def counter(count):
        def bump():
            nonlocal count
            count += 1

        return bump  # here

    refused("which uses the nonlocal 'count'")(lambda: counter(0))

    def again(n):  # here
        def down():
            nonlocal n
            n -= 1

        down()
        return again(n) if n else 0

    refused("'again' cannot recurse")(lambda: again(3))

    @refused("the limit is 4096")
    def _():
        return [i * j for i in range(3) for j in range(2000)]  # here


def test_a_program_outlasts_an_edit_of_its_file(tmp_path, monkeypatch):
    source = "from gpuopt import dfssl\n@dfssl.program\ndef größe(ñ: int):\n\treturn ñ + 1\n"
    (path := tmp_path / "edited_later.py").write_text(source, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module(path.stem)
    path.write_text(source.replace("+ 1", "+ 20"), encoding="utf-8")
    assert module.größe.compile("interp")(1) == 2
    assert importlib.reload(module).größe.compile("interp")(1) == 21
