"""Chains of kernels against NumPy, which runs the same Python with a twin of each kernel."""

import os
import random
import re
from textwrap import indent
from typing import NamedTuple

import numpy as np
import pytest

import gpuopt

pytestmark = pytest.mark.compiled

LENGTH = 600
SEEDS = range(*map(int, os.environ.get("FUSION_SEEDS", "0:1").split(":")))
IDS = {
    "int": ("int", "get_global_id({0})"),
    "uint": ("uint", "get_group_id({0}) * get_local_size({0}) + get_local_id({0})"),
    "size_t": ("size_t", "get_global_id({0})"),
}
GUARDS = {
    "if": "if ({test}) {{ {body} }}",
    "return": "if (!({test})) return; {body}",
    "none": "{body}",
    "stride": "for (; {test}; i += get_global_size(0)) {{ {body} }}",
}
LANES = {"int": 1, "int4": 4, "pair": 2}
HELPERS = """
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
def last_odd(xs, i):
    return i if i == 0 or xs[i] & 1 else last_odd(xs, i - 1) + last_odd(xs, 0)
"""
PRELUDE = """
from gpuopt import dfssl
from gpuopt.dfssl import *
kernels = KernelContainer("chain.cl")
"""
HEAD = "def chain(a: Buffer[i32], b: Buffer[i32], c: Buffer[i32], n: i32, m: i32, j: i32, k: i32):"
START = """
t, u = Buffer.alloc(i32, len(a)), Buffer.alloc(i32, len(a))
r, q = Range1D(8, (n + 7) // 8), Range1D(8, (m + 7) // 8)
plane = Range2D(Range1D(4, 3), Range1D(2, 4))
"""


class Combine(NamedTuple):
    """`z[to] = 3 * x[source] + y[i] + 1`, for each of the places `to`."""

    source: str = "i"
    to: tuple[str, ...] = ("i",)
    id: str = "int"
    guard: str = "if"
    element: str = "int"
    plane: bool = False
    """Then `i` is `row * n + column`, in 7 rows."""
    only_odd: bool = False

    def text(self, name):
        (type_, number), kind = IDS[self.id], self.element
        ids, test = f"{type_} i = {number.format(0)};", "i < n"
        if self.plane:
            ids = f"{type_} column = {number.format(0)}, row = {number.format(1)};"
            ids, test = f"{ids} {type_} i = row * n + column;", "column < n && row < 7"
        fields = [".p", ".q"] if kind == "pair" else [""]
        values = [f"3 * x[{self.source}]{field} + y[i]{field} + 1" for field in fields]
        stores = " ".join(f"z[{to}] = v;" for to in self.to)
        condition = "if (((global const int *)y)[i] & 1)" * self.only_odd
        body = f"{kind} v = {{{', '.join(values)}}}; {condition} {{ {stores} }}"
        body = re.sub(r"(int4? v = )\{(.*?)\}", r"\1\2", body)
        pointers = f"global const {kind} *x, global const {kind} *y, global {kind} *z"
        statements = GUARDS[self.guard].format(test=test, body=body)
        return f"kernel void {name}(int n, {pointers}) {{ {ids} {statements} }}"

    def __call__(self, items, n, *buffers):
        lanes = LANES[self.element]
        x, y, z = (each.array[: len(each) // lanes * lanes].reshape(-1, lanes) for each in buffers)
        i = np.arange(items[0] if self.guard == "none" else min(n, items[0]))
        if self.guard == "stride":
            i = np.arange(n * (items[0] > 0))
        elif self.plane:
            i = (np.arange(7)[:, None] * n + i).ravel()
        if self.only_odd:
            i = i[y.ravel()[i] % 2 == 1]

        def at(place):
            return eval(place.replace("/", "//"), {"i": i, "n": n})

        values = 3 * x[at(self.source)] + y[i] + 1
        for to in self.to:
            z[at(to)] = values


class Special(NamedTuple):
    body: str
    twin: object

    def text(self, name):
        parameters = "int n, global const int *x, global const int *y, global int *z"
        return f"kernel void {name}({parameters}) {{ int i = get_global_id(0); {self.body} }}"

    def __call__(self, items, n, x, y, z):
        self.twin(np.arange(items[0]), x.array, z.array)


class View:
    def __init__(self, first, *others):
        self.array = np.array([first, *others]) if others else first

    @staticmethod
    def alloc(type_, n):
        return View(np.zeros(n, type_))

    def __len__(self):
        return len(self.array)

    def __add__(self, start):
        return View(self.array[start:])

    def __getitem__(self, position):
        return View(self.array[position]) if isinstance(position, slice) else self.array[position]

    def __setitem__(self, position, value):
        self.array[position] = value

    def map(self, function):
        self.array[:] = function(self.array)


class Chain:
    def __init__(self, body, kernels, folder, load_module):
        used = {name: kernel for name, kernel in kernels.items() if f"{name}(" in body}
        texts = (kernel.text(name) for name, kernel in used.items())
        (folder / "chain.cl").write_text("\n".join(["typedef struct { int p, q; } pair;", *texts]))
        self.body = indent(START + body, "    ")
        declared = (f"{name} = Kernel(kernels, '{name}')(In, In, In, InOut)\n" for name in used)
        source = f"{PRELUDE}{HELPERS}{''.join(declared)}@dfssl.program\n{HEAD}{self.body}"
        self.program, self.kernels = load_module(source).chain, used

    def in_numpy(self, *arguments):
        def launcher(twin):
            return lambda items: lambda *given: twin(items, *given)

        names = {name: launcher(twin) for name, twin in self.kernels.items()}
        names |= {
            "Buffer": View,
            "Range1D": lambda size, count: (size * count,),
            "Range2D": tuple.__add__,
            "i32": np.int32,
        }
        exec(HELPERS + re.sub(r": [\w\[\]]+", "", HEAD) + self.body, names)
        names["chain"](*(View(x) if isinstance(x, np.ndarray) else x for x in arguments))

    def launches(self, device, n=50, m=50, j=2, k=2):
        """It first checks the results."""
        got = np.random.default_rng(n).integers(-99, 99, (3, LENGTH), np.int32)
        expected = got.copy()
        with gpuopt.profile() as profile:
            self.program.compile(device)(*got, n, m, j, k)
        self.in_numpy(*expected, n, m, j, k)
        np.testing.assert_array_equal(got, expected, f"{n, m, j, k} in{self.body}")
        return profile.launches


def _rotate(i, x, z):
    z[i] = x[i // 8 * 8 + (i + 1) % 8]


def _tally(i, x, z):
    np.add.at(z, x[i] & 7, 1)


def _bytes(i, x, z):
    z[i] = x.view(np.int8)[i]


def _top_bytes(i, x, z):
    z[i] = x.view(np.int8)[4 * i + 3]


def _wrapping(i, x, z):
    z[i] = x[i % 16]


def _rows(i, x, z):
    z[: 3 * len(i)] = x[: 3 * len(i)] + 1


KERNELS = {
    "plain": Combine(),
    "unsigned_": Combine(id="uint", guard="return"),
    "wide": Combine(id="size_t"),
    "bare": Combine(guard="none"),
    "strided": Combine(guard="stride"),
    "odd": Combine(only_odd=True),
    "vector": Combine(element="int4"),
    "record": Combine(element="pair", id="size_t"),
    "split": Combine(to=("2 * i", "2 * i + 1")),
    "second": Combine(source="2 * i + 1"),
    "third": Combine(source="2 * i + 2"),
    "grid": Combine(plane=True),
    "grid_too": Combine(plane=True, id="uint", guard="return"),
    "below": Combine(plane=True, source="i + n"),
    "next": Combine(source="i + 1"),
    "mirror": Combine(source="n - 1 - i"),
    "halve": Combine(source="i / 2"),
    "rotate_": Special(
        "local int s[8]; int l = get_local_id(0); s[l] = x[i];"
        "barrier(CLK_LOCAL_MEM_FENCE); z[i] = s[(l + 1) % 8];",
        _rotate,
    ),
    "tally": Special("atomic_inc(&z[x[i] & 7]);", _tally),
    "low_bytes": Special("z[i] = ((global const char *)x)[i];", _bytes),
    "top_bytes": Special("z[i] = ((global const char *)x)[4 * i + 3];", _top_bytes),
    "wrapping": Special("z[i] = x[(uchar)(16 * i) / 16];", _wrapping),
    "rows": Special("for (int e = 0; e < 3; e++) z[3 * i + e] = x[3 * i + e] + 1;", _rows),
}
APART = "\nprint(end='')\n"
"""Nothing fuses across it."""

FUSING = [
    "plain(r)(n, a, b, t); unsigned_(r)(n, t, a, u); wide(r)(n, u, t, c)",
    "bare(r)(n, a, a, a); plain(r)(m - 9, a, b, t); odd(r)(n, t, b, a); bare(r)(n, t, a, b)",
    "vector(r)(n, a, b, t); vector(r)(n, t, t, b)",
    "record(r)(n, a, b, c); record(r)(n, c, b, a)",
    "split(r)(n, a, b, c); second(r)(n, c, a, b)",
    "grid(plane)(9, a, b, u); grid_too(plane)(9, u, c, c)",
    "mirror(r)(n, a, b + 3, c + j); halve(r)(n, a, c + j, b + 3)",
    "strided(Range1D(8, 2))(n, a, b, c); strided(Range1D(8, 2))(n, c, b, a)",
    "rows(r)(n, a, a, b); rows(r)(n, b, b, c)",
    "plain(r)(n, a, b, c); top_bytes(r)(n, c, c, b); tally(r)(n, b, b, t)",
    "plain(r)(n, t, u, a); wide(r)(n, a, a, a)",
    "a.map(lambda x: x + 1); e = b[0]; a.map(lambda x: x * e)",
    "wide(Range1D(8, 75))(n, a, b, c); c.map(lambda x: x - 5)",
    "plain(Range1D(8, 7))(n, a, b, c); plain(r)(n, c[:n], b, a)",
    "plain(r)(n, a, b, c); plain(r)(fibonacci(j + 7) + sum(x & 1 for x in u), c, b, a)",
    "plain(r)(n, a, b, c); plain(r)(Buffer(9, 8, 7, 6, 5, 4, 3, 2)[k], c, b, a)",
]
NOT_FUSING = {
    "plain(r)(n, a, b, t); next(r)(n, t, a, c)": "another item's element",
    "next(r)(n, a, b, c); plain(r)(n, b, b, a)": "another item's element",
    "plain(r)(n, a, b, t); mirror(r)(n, t, a, c)": "another item's element",
    "split(r)(n, a, b, t); third(r)(n, t, a, c)": "another item's element",
    "plain(r)(n, a, b, c); plain(r)(n, c + 1, a, b)": "another item's element",
    "grid(plane)(9, a, b, t); below(plane)(9, t, a, c)": "another item's element",
    "bare(r)(n, a, b, t); low_bytes(r)(n, t, t, c)": "another item's element",
    "plain(r)(n, a, b, t); halve(r)(n, t, a, c)": "items may share",
    "bare(r)(n, a, b, t); wrapping(r)(n, t, t, c)": "items may share",
    "grid(plane)(9, a, b, t); plain(plane)(0, t, a, c)": "items may share",
    "tally(r)(n, a, a, b); plain(r)(n, b, a, c)": "atomic",
    "plain(r)(n, a, b, t); rotate_(r)(n, t, t, c)": "barriers",
    "plain(r)(n, a, b, c); e = c[7]; plain(r)(n - e % 2, c, a, b)": "other code",
    "plain(r)(n, a, b, c); plain(r)(sum(x & 1 for x in c) % 50, c, a, b)": "other code",
    "plain(r)(n, a, b, c); plain(r)(last_odd(c, 9), c, a, b)": "other code",
    "plain(r)(n, a, b, c); plain(Range1D(4, 9))(n, c, a, b)": "ranges differ",
}


@pytest.fixture(autouse=True)
def _beside_the_kernels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def chain(tmp_path, load_module):
    return lambda body, kernels=KERNELS: Chain(body, kernels, tmp_path, load_module)


def offloaded(device, launches):
    return 0 if device == "cpu" else launches


def fusion_remarks(program, device):
    return [r for r in program.compile(device).remarks if "fused with" in r.message]


@pytest.mark.thorough
def test_each_item_that_needs_only_its_own_results_is_fused(chain, device):
    chains = FUSING[::3] if device == "cpu" else FUSING  # They take longest to compile there.
    assert chain(APART.join(chains)).launches(device) == offloaded(device, len(chains))


@pytest.mark.thorough
def test_the_others_are_not_and_a_remark_says_why(chain):
    made = chain(APART.join(NOT_FUSING))
    assert made.launches("opencl") == 2 * len(NOT_FUSING)
    reasons = [r.message for r in fusion_remarks(made.program, "opencl") if r.position.column > 5]
    for reason, words in zip(reasons, NOT_FUSING.values(), strict=True):
        assert reason.startswith("not fused with the kernel at line") and words in reason


@pytest.mark.thorough
def test_the_host_tests_ranges_strides_and_offsets(chain, device):
    made = chain(
        "plain(r)(n, a, b, t); plain(r)(n, t, b, u); plain(q)(m, u, a, c)"
        f"{APART}plain(r)(n, a, b, c + j); plain(r)(n, c + k, a, b)"
        f"{APART}grid(plane)(j + 5, a, b, c); grid(plane)(k + 5, c, a, b)"
    )
    assert made.launches(device) == offloaded(device, 3)
    assert made.launches(device, m=70) == offloaded(device, 4)
    assert made.launches(device, k=3) == offloaded(device, 5)
    assert made.launches(device, n=0, m=0) == offloaded(device, 1)


def test_buffers_that_may_be_one_are_compared(chain, device):
    made = chain("x = b if j == k else a\nnext(r)(n, a, c, t); plain(r)(n, t, c, x)")
    assert made.launches(device) == offloaded(device, 1)
    assert made.launches(device, k=3) == offloaded(device, 2)


def test_a_time_loop_that_swaps_needs_no_temporary(chain, device):
    made = chain(
        "for turn in range(5):\n    next(r)(n, a, c, t); plain(r)(n, t, c, b); a, b = b, a"
    )
    assert made.launches(device) == offloaded(device, 5)
    assert any("in registers" in r.message for r in made.program.compile(device).remarks)


def test_kernels_fuse_across_the_calls_of_a_function(chain):
    made = chain(
        "def step(x, y):\n    plain(r)(n, x, c, t); wide(r)(n, t, x, u); plain(r)(n, u, t, y)\n"
        "step(a, b); step(b, a)"
    )
    assert made.launches("opencl") == 1


@pytest.mark.thorough
def test_a_temporary_keeps_what_a_later_turn_reads(chain, device):
    made = chain(
        "for turn in range(4):\n"
        "    plain(r)(n - 9 * turn, a, b, t); plain(r)(n, t, b, a)\n"
        "for turn in range(4):\n"
        "    plain(r)(n, a, b, u + j); plain(r)(n, u + (k + turn // 2), b, a)\n"
    )
    assert made.launches(device) == offloaded(device, 4 + 2 + 4)


def test_a_fault_is_at_the_line_of_its_kernel(chain, device):
    made = chain("plain(r)(n, a, b, t); wide(r)(n, t, b, u + j); unsigned_(r)(n, u + j, b, c)")
    with pytest.raises(gpuopt.RunError, match="is out of range for 'z'") as caught:
        made.launches(device, j=LENGTH - 20)
    assert caught.value.position.line == 2 + list(made.kernels).index("wide")
    assert made.launches(device) == offloaded(device, 1)


@pytest.mark.thorough
def test_a_long_chain_is_cut_into_kernels_that_a_device_can_take(chain):
    made = chain("\n".join(f"bare(r)(n, a + {k}, c, c)" for k in range(45)))
    assert made.launches("opencl") == 2
    assert not any("on the CPU" in r.message for r in made.program.compile("opencl").remarks)


FLOATS = """
kernel void product(global const float *x, global float *y) {
    y[get_global_id(0)] = 1.1f * x[get_global_id(0)];
}
kernel void sum(global const float *x, global float *y) {
    y[get_global_id(0)] = x[get_global_id(0)] - 0.7f;
}
kernel void quads(int n, global float4 *y) { if (get_global_id(0) < n) y[get_global_id(0)] = 1; }
"""
FLOAT_PROGRAMS = """
product, sum_ = (Kernel(kernels, name)(In, Out) for name in ("product", "sum"))
quads = Kernel(kernels, "quads")

@dfssl.program
def scaled(x: Buffer[f32], y: Buffer[f32]):
    t, items = Buffer.alloc(f32, len(x)), Range1D(8, len(x) // 8)
    product(items)(x, t)
    sum_(items)(t, y)

@dfssl.program
def filled(y: Buffer[f32], start: i32, length: i32, n: i32):
    quads(In, Out(length))(Range1D(8, 40))(n, y + start)

@dfssl.program
def fresh(start: i32, length: i32, n: i32):
    y = Buffer.alloc(f32, 1000)
    quads(In, Out(length))(Range1D(8, 40))(n, y + start)
    return y
"""


@pytest.fixture
def floats(tmp_path, load_module):
    (tmp_path / "chain.cl").write_text(FLOATS)
    return load_module(PRELUDE + FLOAT_PROGRAMS)


def test_only_the_input_of_a_chain_is_sent(floats, device):
    x, y = np.random.default_rng(1).random((2, 4096), np.float32)
    with gpuopt.profile() as profile:
        floats.scaled.compile(device)(x, y)
    np.testing.assert_allclose(y, 1.1 * x.astype(float) - 0.7, atol=2e-7)
    assert profile.bytes_to_device == offloaded(device, x.nbytes)


@pytest.mark.parametrize(("n", "sent"), [(100, 0), (99, 1600)])
def test_a_range_is_sent_only_if_some_of_it_keeps_its_values(floats, device, n, sent):
    y = np.arange(1000, dtype=np.float32)
    expected = y.copy()
    expected[8 : 8 + 4 * n] = 1
    with gpuopt.profile() as profile:
        floats.filled.compile(device)(y, 8, 400, n)
    np.testing.assert_array_equal(y, expected)
    assert profile.bytes_to_device == offloaded(device, sent)


def test_a_new_buffer_is_cleared_wherever_a_kernel_does_not_write(floats, device):
    """Each call gets the memory that the one before has left full of ones."""
    for start, length, n in (0, 1000, 250), (8, 400, 100), (0, 1000, 250), (0, 1000, 249):
        expected = np.zeros(1000, np.float32)
        expected[start : start + 4 * n] = 1
        assert floats.fresh.compile(device)(start, length, n).tolist() == expected.tolist()


def random_step(rng, kernels, style):
    """A call with no race of its own. Most are in the style of their neighbours, and so fuse."""

    def usually(usual, *others):
        return usual if rng.random() < 0.92 else rng.choice(others)

    x, y, z = (rng.choice("abctu") for _ in range(3))
    offsets = {name: usually("", " + 4", " + 4 * j", " + 4 * k") for name in (x, y, z)}
    if rng.random() < 0.1:
        return f"for e in range(m): {z}[e] += {x}[e + k]"
    if rng.random() < 0.1:
        return f"({z}{offsets[z]}).map(lambda e: e * 5 + {rng.randrange(9)})"
    kernel = style._replace(
        id=usually(style.id, *IDS) if style.guard == "stride" else rng.choice(list(IDS)),
        element=usually(style.element, *LANES),
        guard=usually(style.guard, *list(GUARDS)[: 2 if style.plane else None]),
        only_odd=usually(False, style.element == "int"),
    )
    if kernel.element != "int":
        kernel = kernel._replace(only_odd=False)
    if z != x:
        kernel = kernel._replace(source=usually("i", "i + 1", "i / 2", "i + n", "i + 2 * n"))
    if z not in (x, y) and kernel.element == "int":
        kernel = kernel._replace(to=usually(("i",), ("i + 1",), ("2 * i", "2 * i + 1")))
    kernels[name := f"k{len(kernels)}_"] = kernel
    items, limit = (
        usually("Range1D(8, 2)" if style.guard == "stride" else "r", "q", "Range1D(8, 3)"),
        usually("n", "m", "n - 3"),
    )
    if style.plane:
        items, limit = "plane", usually("j + 6", "k + 6", "8")
    return f"{name}({items})({limit}, {', '.join(each + offsets[each] for each in (x, y, z))})"


@pytest.mark.thorough
@pytest.mark.seeds(SEEDS)
def test_generated_chains(chain, device, seed):
    rng, kernels, lines = random.Random(seed), {}, []
    for _ in range(3):
        element, guard = rng.choice(["int", *LANES]), rng.choice(["if", "return", "stride"])
        style = Combine(
            element=element, guard=guard, plane=guard != "stride" and rng.random() < 0.3
        )
        steps = [random_step(rng, kernels, style) for _ in range(rng.randrange(3, 6))]
        if rng.random() < 0.5:
            swap = "{0}, {1} = {1}, {0}".format(*rng.sample("abctu", 2))
            turn = [*steps, *[swap] * rng.randrange(2)]
            steps = ["for turn in range(3):", *(f"    {step}" for step in turn)]
        lines += [*steps, *["t = Buffer.alloc(i32, len(a))"] * rng.randrange(2)]
    made = chain("\n".join(lines), kernels)
    for arguments in (30, 30, 2, 2), (32, 25, 2, 2), (27, 40, 1, 3):
        made.launches(device, *arguments)
    assert any(r.message.startswith("fused") for r in fusion_remarks(made.program, device))
