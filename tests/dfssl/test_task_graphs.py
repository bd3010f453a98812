"""Generated graphs of tasks, kernels and host code give what running them in order gives.

One program runs any graph that a table describes, so that many are tried for one compilation.
Others are generated as source, so that the passes see many arrangements too.
"""

import random
import runpy
from pathlib import Path

import numpy as np
import pytest

import gpuopt
from gpuopt import dfssl
from gpuopt.dfssl import Buffer, In, InOut, Kernel, KernelContainer, Out, Range1D, Task, i64

pytestmark = pytest.mark.usefixtures("nothing_outlives_a_test")

KERNELS = KernelContainer("graph_kernels.cl")
PRIME = 1009
STEPS = ("runs", "tile", "elements", "nested", "blend", "stamp", "map", "host", "report")


def dawdle(x, turns):
    for _ in range(turns):
        x = (x * 5 + 1) % PRIME
    return x


# Each step reads from `x` and changes `y`, which may be views of one buffer.


def runs(x, y, n, key):
    with Task(x, y)(In(n), InOut(n)):
        for i in range(n):
            y[i] = (y[i] + dawdle(x[i], key)) % PRIME


def tile(x, y, n, key):
    rows, columns, stride = n // 8, 1 + key % 3, 5 + key % 2
    with Task(x, y)(In(rows, columns, 6), Out(rows, columns, stride)):
        for row in range(rows):
            for column in range(columns):
                y[row * stride + column] = dawdle(x[row * 6 + column], key)


def elements(x, y, n, key):
    for i in range(min(n, 6)):
        with Task(x[i], y[n - 1 - i])(In, InOut):
            y[n - 1 - i] = (y[n - 1 - i] * 2 + x[i]) % PRIME


def nested(x, y, n, key):
    with Task(x, y)(In(n), InOut(n)):
        runs(x, y, n // 2, key)
        stamp(x, y + n // 4, n // 2, key)
        host(x, y, n, key)


def blend(x, y, n, key):
    Kernel(KERNELS, "blend")(In, In, In(n), InOut(n)).using(Range1D(8, n // 8 + 1))(n, key, x, y)


def stamp(x, y, n, key):
    Kernel(KERNELS, "stamp")(In, In, Out(n)).using(Range1D(8, n // 8 + 1))(n, key, y)


def map(x, y, n, key):
    y.map(lambda value: (value + key) % PRIME)


def host(x, y, n, key):
    for i in range(n // 3):
        y[2 * i] = (y[2 * i] + x[n - 1 - i]) % PRIME


def report(x, y, n, key):
    with Task(x)(In(n)):
        print("task", dawdle(x[n - 1], 4 * key))
    print("host", y[0])


def in_order(step, x, y, n, key, lines):
    """The same steps, on lists of NumPy's with no DFSSL in them."""
    match step:
        case "runs":
            for i in range(n):
                y[i] = (y[i] + dawdle(int(x[i]), key)) % PRIME
        case "tile":
            for row, column in np.ndindex(n // 8, 1 + key % 3):
                y[row * (5 + key % 2) + column] = dawdle(int(x[row * 6 + column]), key)
        case "elements":
            for i in range(min(n, 6)):
                y[n - 1 - i] = (y[n - 1 - i] * 2 + x[i]) % PRIME
        case "nested":
            in_order("runs", x, y, n // 2, key, lines)
            in_order("stamp", x, y[n // 4 :], n // 2, key, lines)
            in_order("host", x, y, n, key, lines)
        case "blend":
            y[:n] = (3 * y[:n] + x[:n] + key) % PRIME
        case "stamp":
            y[:n] = np.where(np.arange(n) % 3 != key % 4, key + np.arange(n), y[:n])
        case "map":
            y[:] = (y + key) % PRIME
        case "host":
            for i in range(n // 3):
                y[2 * i] = (y[2 * i] + x[n - 1 - i]) % PRIME
        case "report":
            lines += [f"task {dawdle(int(x[n - 1]), 4 * key)}", f"host {y[0]}"]


@dfssl.program
def run_table(table: Buffer[i64], a: Buffer[i64], b: Buffer[i64]):
    c = Buffer.alloc(i64, len(a))
    for at in range(0, len(table), 7):
        source, target, n, key = table[at + 1], table[at + 3], table[at + 5], table[at + 6]
        x = (a if source == 0 else b if source == 1 else c) + table[at + 2]
        y = (a if target == 0 else b if target == 1 else c) + table[at + 4]
        for number, step in enumerate(
            (runs, tile, elements, nested, blend, stamp, map, host, report)
        ):
            if table[at] == number:
                step(x, y, n, key)
    return c


def random_step(rng, size, longest, slowest):
    """A kernel's items would race if its two ranges overlapped and differed."""
    while True:
        step, n = rng.randrange(len(STEPS)), rng.randint(1, longest)
        source, target = ((rng.randrange(3), rng.randint(0, size - n)) for _ in range(2))
        if STEPS[step] != "blend" or source[0] != target[0] or abs(source[1] - target[1]) >= n:
            return step, *source, *target, n, rng.randrange(slowest)


def expected_of(table, a, b):
    buffers, lines = [a.copy(), b.copy(), np.zeros_like(a)], []
    for step, source, start, target, offset, n, key in table:
        in_order(STEPS[step], buffers[source][start:], buffers[target][offset:], n, key, lines)
    return buffers, lines


def check(printed, program, table, size, *leading):
    a, b = np.arange(size) % PRIME, np.arange(size)[::-1] * 7 % PRIME
    (buffers, lines), results = expected_of(table, a, b), []
    assert printed(lambda: results.append(program(*leading, a, b))) == lines
    np.testing.assert_array_equal([a, b, *results], buffers)


@pytest.fixture(scope="module")
def table_program(device):
    return run_table.compile(device=device)


@pytest.mark.thorough
@pytest.mark.parametrize("size", [100, 40_000])
def test_a_graph_from_a_table(printed, table_program, device, size):
    """The larger buffers have many pages, which move to and from a device one by one."""
    small = device == "interp"
    for seed in range(1 if small else 25):
        rng = random.Random(seed)
        length = min(size, 100) if small else size
        table = [
            random_step(rng, length, 48, 6 if small else 60) for _ in range(30 if small else 120)
        ]
        check(printed, table_program, table, length, np.ravel(table))


@dfssl.program
def fault_behind_slow_task(in_kernel: bool, turns: i64, a: Buffer[i64], b: Buffer[i64]):
    with Task(a)(InOut):
        a[0] = dawdle(a[0], turns)
        print("task")
    print("host")
    if in_kernel:
        Kernel(KERNELS, "stamp")(In, In, Out).using(Range1D(8, 1))(8, 0, a)
    else:
        with Task(b)(Out):
            for i in range(8):
                b[i] = i
    print("too late")


@pytest.mark.parametrize("in_kernel", [False, True])
def test_output_ends_at_the_fault(capsys, device, in_kernel):
    program = fault_behind_slow_task.compile(device=device)
    turns = 1 if device == "interp" else 3_000_000
    with pytest.raises(gpuopt.RunError, match="out of range"):
        program(in_kernel, turns, np.zeros(7, np.int64), np.zeros(7, np.int64))
    assert capsys.readouterr().out == "task\nhost\n"


HEADER = """\
from gpuopt import dfssl
from gpuopt.dfssl import Buffer, i64

@dfssl.program
def generated(a: Buffer[i64], b: Buffer[i64]):
    c = Buffer.alloc(i64, len(a))
"""


def random_source(rng, size):
    """Loops of a few steps, whose views move from turn to turn; and the steps that they make."""
    lines, table = [], []
    for _ in range(3):
        turns, steps = rng.randint(1, 4), [random_step(rng, size - 4, 48, 60) for _ in range(3)]
        lines.append(f"    for turn in range({turns}):")
        for step, source, start, target, offset, n, key in steps:
            views = f"{'abc'[source]} + ({start} + turn), {'abc'[target]} + ({offset} + turn)"
            lines.append(f"        {STEPS[step]}({views}, {n}, {key})")
        for turn in range(turns):
            table += [(s[0], s[1], s[2] + turn, s[3], s[4] + turn, *s[5:]) for s in steps]
    return "\n".join([HEADER, *lines, "    return c\n"]), table


@pytest.mark.thorough
@pytest.mark.compiled
@pytest.mark.seeds(range(4))
def test_a_graph_as_source(printed, tmp_path, device, seed):
    source, table = random_source(random.Random(seed), 80)
    Path(path := tmp_path / "generated.py").write_text(source)
    steps = {name: globals()[name] for name in STEPS}
    program = runpy.run_path(str(path), steps)["generated"].compile(device=device)
    check(printed, program, table, 80)
