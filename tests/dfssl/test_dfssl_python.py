"""Statements, functions and closures. Each group of cases is one program, to save compile time."""

import functools
from collections import namedtuple
from dataclasses import dataclass
from enum import Enum

import numpy as np
import pytest

import gpuopt
from gpuopt import dfssl
from gpuopt.dfssl import Buffer, f32, f64, i32, u8, u32

ROWS = [np.array(row, i32) for row in ([3, -1, 4, 1, -5, 9, 2, 6], [7], [0, 0, 2], [-2, -9, 5, 5])]
ARGUMENTS = [(row, n) for row in ROWS for n in (0, 1, 5)]
WEIGHTS = (0.5, 0.25, 2.0)
PRIMES = [n for n in range(2, 100) if all(n % d for d in range(2, n))]
KERNEL = np.array([1, 2, 1], f32)


def together(*cases):
    def run(xs: Buffer[i32], n: i32):
        return [case(xs, n) for case in cases]

    return run


def test_loops(agrees):
    def steps(xs, n):
        total = 0
        for step in (1, 2, -1, -3, n + 1, -n - 1):
            for i in range(n if step < 0 else -2, -4 if step < 0 else n, step):
                total = total * 3 % 1009 + i
        return total

    def search(xs, n):
        for i, x in enumerate(xs):
            if x < 0:
                continue
            if x > n + 3:
                found = i
                break
        else:
            found = -1
        return found

    def nested_return(xs, n):
        for i in range(len(xs)):
            for j in range(i):
                if xs[i] + xs[j] == n:
                    return i, j
                if j > 3:
                    break
            else:
                continue
            break
        return -1, -1

    def collatz(xs, n):
        count, m = 0, n + 1
        while m != 1:
            m = m // 2 if m % 2 == 0 else 3 * m + 1
            count += 1
        else:
            count += 100
        while True:
            last = count
            if (count := count // 2) < 10:
                break
        return count, last

    def iterators(xs, n):
        total = 0.0
        for k, (x, y, w) in enumerate(zip(xs, reversed(xs), WEIGHTS, strict=False), 1):
            total += k * x * w - y
        for p in PRIMES:
            if p > 10 * n:
                break
            total += p
        for i in reversed(range(1, n, 2)):
            total = total * 0.5 + i + WEIGHTS[i % 3] + KERNEL[i % 3]
        return total

    def must_run(xs, n):
        for i in range(3):
            square = i * i + n
        for j in range(4):
            if j == n:
                break
        return i, square, j

    def reductions(xs, n):
        sums = (
            sum(xs),
            sum(x * x for x in xs if x > 0),
            sum([i * j for i in range(n) for j in range(i)]),
        )
        ends = (
            min(xs),
            max(xs),
            max(abs(x - n) for x in xs),
            min(range(len(xs)), key=lambda i: xs[i]),
        )
        tests = any(x == n for x in xs), all(xs[i] > -3 for i in range(len(xs))), n in xs
        x = 0.5
        return (
            sums,
            ends,
            tests,
            any(x > 3 for x in xs),
            x,
            n in (1, 2),
            n not in range(1, 9, 4),
            max(n, 2, len(xs)),
        )

    agrees(
        together(steps, search, nested_return, collatz, iterators, must_run, reductions), *ARGUMENTS
    )


def test_variables_change_type(agrees):
    def sums(xs, n):
        narrow, real, hashed = 0, 0, 5381
        for x in xs:
            narrow += u8(x) * 77
            real += f32(x) / 3
            if x != 2:
                hashed = hashed * 100_003 + u32(x)
        return narrow, real, hashed

    def reused(xs, n):
        t = n > 0
        if t:
            t = (1, 2)
        else:
            t = xs
        t = 0.5
        for i in range(n):
            t = t + i
        return t

    def sentinel(xs, n):
        best, least = 10**12, float("inf")
        for x in xs:
            if n < x < best:
                best = x
            least = min(least, x / xs.shape[0])
        return best, least

    def rotation(xs, n):
        a, b, c, d = 0, 0, 0, 0
        for i in range(n):
            for j in range(2):
                a, b, c, d = b, c, d, a + i + j + 1
        return a, b, c, d

    def swaps(xs, n):
        old, new = Buffer.alloc(i32, len(xs)), Buffer.alloc(i32, len(xs))
        for _ in range(n):
            for i in range(len(xs)):
                new[i] = old[i] + old[len(xs) - 1 - i] + xs[i]
            old, new = new, old
        return old, (old, new)[n % 2][0], (xs if n else new + 1)[:2]

    def choices(xs, n):
        word = "none" if n == 0 else "one" if n == 1 else "größer"
        first, *rest = (n or 7, n and xs[0], 3)
        return word, len(word), word == "one", first, rest, {0: 5, 1: 6, 5: 9}[n], (n, 1) < (1, n)

    agrees(together(sums, reused, sentinel, rotation, swaps, choices), *ARGUMENTS)


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return False if n == 0 else is_even(n - 1)


def merge_sorted(xs):
    if len(xs) <= 1:
        return xs
    left, right = merge_sorted(xs[: len(xs) // 2]), merge_sorted(xs + len(xs) // 2)
    merged, i, j = Buffer.alloc(xs.dtype, len(xs)), 0, 0
    for k in range(len(merged)):
        if j == len(right) or (i < len(left) and left[i] <= right[j]):
            merged[k], i = left[i], i + 1
        else:
            merged[k], j = right[j], j + 1
    return merged


def scaled(x, /, factor=2, *more, offset=0.5, **named):
    return x * factor + offset + sum(more) + len(named)


def adder(k):
    return lambda x: x + k


Point = namedtuple("Point", "x y")


@dataclass
class Settings:
    gain: float
    origin: Point

    def apply(self, x):
        return self.gain * x + self.origin.y


Mode = Enum("Mode", "FAST EXACT")
MODE = Mode.FAST
SETTINGS = Settings(1.5, Point(1, 2))


def test_functions(agrees):
    add_three, tripled = adder(3), functools.partial(scaled, factor=3)

    one, half = lambda _: 1, lambda _: 1 / 2

    def recursion(xs, n):
        def power(x, k):
            return 1 if k == 0 else x * power(x, k - 1)

        return fibonacci(n + 5), fibonacci(10), is_even(n), power(f64(1.5), n + 1), merge_sorted(xs)

    def arguments(xs, n):
        spread = scaled(*(n, 3, one(n), half(n)), **{"offset": 1, "other": 0})
        return scaled(n), scaled(n, offset=xs[0]), spread, tripled(n), add_three(n), adder(n)(xs[0])

    def closures(xs, n):
        def twice(f, x):
            return f(f(x))

        def shifted(x, early=n):
            return x + late + early

        late, once = 1, xs[0]
        first = twice(shifted, 0), (lambda f: lambda x: f(f(x)))(lambda x: x + once)(1)
        n, late = 100, xs[0]
        for _ in range(3):
            late = shifted(late)
        hidden = sum(shifted(late) for late in xs), [shifted(late) for late in (1, 2)]
        return first, late, hidden, [f(2) for f in [lambda x, k=k: x * k for k in range(3)]]

    def objects(xs, n):
        def gain(settings):
            return settings.gain

        from math import floor as down

        x, y = SETTINGS.origin
        modes = MODE is Mode.FAST, MODE == Mode.EXACT, MODE.value
        return SETTINGS.apply(n), gain(SETTINGS), x + y, down(n / 2), modes

    agrees(together(recursion, arguments, closures, objects), *ARGUMENTS)


@pytest.mark.compiled
def test_recursion_is_deep_but_not_endless(device):
    def count(n):
        return 1 + count(n - 1) if n else 0

    def endless(n):
        return 1 + endless(n)

    @dfssl.program
    def deep(n: int):
        return count(n) if n >= 0 else endless(n)

    assert deep.compile(device)(100_000) == 100_000
    with pytest.raises(gpuopt.RunError, match="stack exhausted"):
        deep.compile(device)(-1)


def test_a_program_calls_another(device):
    @dfssl.program
    def third(x: f32, scale: i32 = 1):
        return x * f32(scale) / 3

    @dfssl.program
    def outer(x: f64):
        return third(x), third(1, scale=2)

    assert outer.compile(device)(1.0) == (f32(1) / 3, f32(2) / 3)


def test_counting_loops_stay_loops_and_constants_fold():
    debugging = False

    @dfssl.program
    def total(xs: Buffer[f32]):
        result = 0
        for i in range(1, len(xs)):
            if debugging:
                result += no_such_name  # noqa: F821
            if xs[i] < 0:
                continue
            result += xs[i]
        return result

    ir = total.compile("interp").ir()
    assert (ir.count("scf.for"), ir.count("scf.while"), ir.count("arith.addf")) == (1, 0, 1)


@pytest.mark.thorough
def test_deep_nests_and_call_trees_stage_quickly(tmp_path, load_module):
    depth = 18
    nest = "".join(
        f"{' ' * (k + 1)}v{k} = 0\n{' ' * (k + 1)}for i{k} in range(n):\n" for k in range(depth)
    )
    sums = "".join(f"{' ' * (k + 2)}v{k} += v{k + 1} * 0.5 + 1\n" for k in reversed(range(depth)))
    calls = "".join(
        f"def f{k}(x, c): return f{k + 1}(x, 2 * c) + f{k + 1}(x + 1, 2 * c + 1)\n"
        for k in range(14)
    )
    guards = "".join(f" if n == {k}: return {k * k}\n" for k in range(300))
    module = load_module(
        f"def nest(n: int):\n v{depth} = n\n{nest}{sums} return v0\n"
        f"{calls}def f14(x, c): return x * c\ndef tree(n: int): return f0(n, 1) if n else 0\n"
        f"def guards(n: int):\n{guards} return -1\n"
    )
    for function, n in ((module.nest, 1), (module.tree, 0), (module.guards, 250)):
        assert dfssl.program(function).compile("interp")(n) == function(n)


def test_a_loop_gives_a_variable_its_first_value(agrees, device):
    def search(xs, n):
        for i in range(len(xs)):
            if xs[i] > n:
                break
        return i

    def argmin(xs, n):
        least = 100
        for i, x in enumerate(xs):
            if x < least:
                least, best = x, i
        return best

    def kept_from_an_earlier_turn(xs, n):
        total = 0
        for i in range(3):
            for j in range(1 + n - 2 * i):
                last = xs[0] * 0.5 + j
            total += last + j
        return total

    agrees(together(search, argmin, kept_from_an_earlier_turn), *ARGUMENTS)
    with pytest.raises(gpuopt.RunError, match="'i' has not been assigned"):
        dfssl.program(together(search)).compile(device)([], 1)


def test_a_function_sees_the_latest_value_of_a_variable(agrees):
    def listed(xs, n):
        def current():
            return n

        functions = [current for _ in range(2)]
        n += 5
        return functions[1](), sum(current() for n in xs)

    def assigned_in_a_generator(xs, n):
        def current():
            return n

        return sum((n := x) * current() for x in xs), n

    def settled_before_it_is_returned(xs, n):
        def adder(k):
            return lambda x: x + k + n

        n += 1
        add = adder(2)
        k = 0
        k += 1
        return add(xs[0]), k

    agrees(together(listed, assigned_in_a_generator, settled_before_it_is_returned), *ARGUMENTS)


def test_keys_and_searches_of_generators(agrees):
    def hidden_from_the_key(xs, n):
        return min((n for n in xs), key=lambda x: abs(x - n))

    def one_call_for_each_item(xs, n):
        calls = 0

        def key(x):
            nonlocal calls
            calls += 1
            return x * calls % 5

        found = min(xs, key=key), max(n, 3, 4, key=key), max((n, 1, 2), key=key)
        return found, min((x + 1 for x in xs), key=key), calls

    def searches(xs, n):
        return True in (x in (n, 4) for x in xs), 2 in (2 // (1 - i) for i in range(len(xs)))

    agrees(together(hidden_from_the_key, one_call_for_each_item, searches), *ARGUMENTS)


@pytest.mark.parametrize("given", ["zip((), range(n))", "(x for x in ()), key=abs"])
def test_the_least_of_nothing(load_module, given):
    function = load_module(f"def f(n: int): return min({given})").f
    with pytest.raises(gpuopt.RunError, match="'min' is given an empty sequence"):
        dfssl.program(function).compile("interp")(3)


def test_keys_are_told_apart_by_their_exact_values(agrees):
    tenths = {0.1, 3}

    def merged(xs, n):
        table = {1: n, True: 5, (0, 1): 2, (False, 1.0): 3, -0.0: 1, 0: 2, i32(1): xs[0]}  # noqa: F601
        return len(table), list(table), list(table.values())

    def sought(xs, n):
        x, table = f32(n) / 10, {0.1: 0.1, f32(0.1): 0.5, 0: 2.0, 0.5: 3.0}
        hashed = x in tenths, x in {0.1, 0.5}, xs[0] in tenths, x in {0.1: 1}, table[x]
        return hashed, x in (0.1, 0.2), x in table.values()

    agrees(together(merged, sought), *ARGUMENTS)


def bump(xs):
    xs[0] += 1
    return xs[0]


def test_arguments_are_evaluated_in_pythons_order(agrees, refused):
    def list_first(xs, n):
        total = sum([bump(xs) * k for k in (1, 2)], bump(xs))
        nearest = min([bump(xs) for _ in range(3)], key=lambda x: abs(x - xs[0]))
        return total, nearest, sum([(n := n + k) for k in (1, 2)], n)

    def outermost_iterable_first(xs, n):
        outer = [f() for f in (lambda: n,) for n in (8, 9)]  # noqa: B023
        return sum((k for k in range(xs[0])), bump(xs)), outer

    def one_element_at_a_time(xs, n):
        row = Buffer.alloc(i32, 3)
        return [x + bump(row + (i + 1) % 3) for i, x in enumerate(row)]

    def of_any_length(xs, n):
        pure = sum([x * n for x in xs], xs[0]), max([x - n for x in xs], key=lambda x: abs(x + n))
        return pure, sum([bump(xs) for _ in xs], 0.5)

    cases = list_first, outermost_iterable_first, one_element_at_a_time, of_any_length
    agrees(together(*cases), *ARGUMENTS)

    @refused("must be known")
    def _(xs: Buffer[i32]):
        return sum([-x for x in xs], bump(xs))  # here

    @refused("cannot loop over a generator")
    def _(xs: Buffer[i32]):
        return list(zip((bump(xs) for _ in "ab"), (bump(xs) for _ in "ab"), strict=True))  # here

    @refused("cannot loop over a generator")
    def _(xs: Buffer[i32]):
        return [bump(xs) + x for x in (bump(xs) for _ in "ab")]  # here


def test_a_returned_function_serves_until_its_variables_change(agrees):
    def plus_one(f):
        return lambda x: f(x) + 1

    def in_a_loop(xs, n):
        total = 0
        for k in range(n):
            f = plus_one(lambda x: x + k)  # noqa: B023
            total += f(1)
            xs.map(plus_one(f))
        return total

    def assigned_after_its_last_use(xs, n):
        scale: int = 3

        @plus_one
        def f(x):
            return x * scale + n

        n, first = f(2), sum(f(n) for n in xs)
        return first, n

    agrees(together(in_a_loop, assigned_after_its_last_use), *ARGUMENTS)
