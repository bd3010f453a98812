"""Where programs come from, what they capture, and how they are called."""

import importlib
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import gpuopt
from gpuopt import dfssl
from gpuopt.dfssl import Buffer, Kernel, KernelContainer, Out, Range1D, f32, f64, i32, u8

HEADER = "from gpuopt import dfssl\nfrom gpuopt.dfssl import *\n"


@dfssl.program
def shift(source: Buffer[f32], target: Buffer[f32], by: f32 = 1, *, start: int = 1):
    for i in range(start, len(target)):
        target[i] = source[i - 1] + by


def test_arguments(device):
    run = shift.compile(device)
    run([1, 2, 3], target := np.zeros(3, f32))
    assert target.tolist() == [0, 2, 3]
    run(target=target, source=np.array([5, 6, 7.0]), start=2, by=0.5)
    assert target.tolist() == [0, 2, 6.5]
    run(np.ones((2, 3), f32), grid := np.zeros((3, 2), f32))
    assert grid.tolist() == [[0, 2], [2, 2], [2, 2]]
    run(target.reshape(3, 1).repeat(2, 1).T, grid[:, 1])
    assert grid.tolist() == [[0, 2], [2, 1], [2, 3]]
    run(grid, grid, 2)
    assert grid.ravel().tolist() == [0, 2, 4, 6, 8, 10]


@pytest.mark.compiled
def test_device_arrays(device):
    @dfssl.program
    def doubled(xs: Buffer[i32], same: Buffer[i32]):
        xs.map(lambda x: 2 * x)
        return same + 1

    resident = gpuopt.to_device(np.arange(6, dtype=i32).reshape(2, 3), device)
    result = doubled.compile(device)(resident, resident)
    assert isinstance(result, gpuopt.DeviceArray) and result.numpy().tolist() == [2, 4, 6, 8, 10]
    assert resident.numpy().tolist() == [[0, 2, 4], [6, 8, 10]]


def test_bad_arguments():
    run, row = shift.compile("cpu"), np.zeros(6, f32)
    frozen = np.zeros((2, 2), f32)
    frozen.flags.writeable = False
    for arguments, words in [
        ((row,), "missing a required argument: 'target'"),
        ((row, row, 1, 2), "too many positional arguments"),
        ((row, row[1:]), "argument 'source' overlaps 'target', which is written"),
        ((row, np.zeros(3)), "it holds float64, but the program writes float32"),
        ((row, [0, 0]), "expected an array that can be written"),
        ((row, frozen), "the array is read-only"),
        ((row, np.zeros((2, 3), f32).T), "must be contiguous"),
        (("text", row), "argument 'source'"),
    ]:
        with pytest.raises(gpuopt.InputError, match=words):
            run(*arguments)


def test_strings_and_results(device):
    @dfssl.program
    def results(mode: str, data: Buffer[u8]):
        return mode if mode != "größe" else "size", len(mode), (data, data + 1), (), data[0] > 0

    data = np.array([200, 1], u8)
    word, length, (whole, rest), nothing, truth = results.compile(device)("größe", data)
    assert (word, length, nothing, truth) == ("size", 5, (), True)
    assert (whole.tolist(), rest.tolist()) == ([200, 1], [1])
    assert results.compile(device)("", b"\0")[:2] == ("", 0)


def test_buffers_outside_a_program_are_arrays():
    made = Buffer(5, 8), Buffer(0.5, 1), Buffer[f32](1, 2), Buffer.alloc(u8, 2)
    assert [x.dtype for x in made] == [i32, f64, f32, u8]
    assert [x.tolist() for x in made] == [[5, 8], [0.5, 1], [1, 2], [0, 0]]


def test_a_captured_value_is_never_stale(tmp_path):
    class Model:
        def __init__(self):
            self.gain, self.calls = 1, 0

        def scaled(self, x):
            return self.gain * x

    (file := tmp_path / "k.cl").write_text("kernel void k(global int *x) { x[0] = BASE + 1; }")
    kernel = Kernel(KernelContainer(file, defines={"BASE": 0}), "k")(Out).using(Range1D(1, 1))
    n, row, table, array, model = 1, [1], {"k": 1}, np.ones(2), Model()
    options = SimpleNamespace(inner=SimpleNamespace(n=1))

    def helper():
        return 1

    @dfssl.program
    def captured():
        kernel(out := Buffer.alloc(i32, 1))
        return n, row[0], table["k"], array[1], model.scaled(1), options.inner.n, helper(), out[0]

    run = captured.compile("interp")
    assert run() == (1,) * 8
    model.calls += 1
    assert run.refresh() is run.refresh() and len(run._builds) == 1
    changes = [
        lambda: None,
        lambda: row.insert(0, 2),
        lambda: table.update(k=2),
        lambda: array.fill(2),
        lambda: setattr(model, "gain", 2),
        lambda: setattr(options.inner, "n", 2),
        lambda: setattr(helper, "__code__", (lambda: 2).__code__),
        lambda: file.write_text(file.read_text().replace("+ 1", "+ 02")),
    ]
    n = 2
    for count, change in enumerate(changes, 1):
        change()
        assert run() == (2,) * count + (1,) * (8 - count)


def test_a_file_that_has_been_edited(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delitem(sys.modules, "edited", raising=False)
    file, source = tmp_path / "edited.py", "def f(x: int):\n    return x + 1\n"
    file.write_text(source)
    module = importlib.import_module("edited")
    file.write_text(source.replace("+", "-"))
    with pytest.raises(gpuopt.CompileError, match=r"'f' is not in .*edited.py as that is now"):
        dfssl.program(module.f).compile("interp")
    file.write_text(source.replace("+ 1", "* 10"))
    assert dfssl.program(importlib.reload(module).f).compile("interp")(5) == 50


def test_postponed_annotations_and_unusual_layout(load_module):
    module = load_module(
        f"from __future__ import annotations\n{HEADER}"
        "def make(T):\n"
        "\tdouble, größe = lambda x: 2 * x, (lambda x: lambda y: x +\n y)\n"
        "\t@dfssl.program\n"
        "\tdef größer(xs: Buffer[T], k: 'T'):\n"
        "\t\t'''Text\nat the margin.'''\n"
        "\t\treturn double(größe(k)(xs[0])), 'é', xs[k]\n"
        "\treturn größer\n"
    )
    run = module.make(u8).compile("cpu")
    assert run([200, 7], 1) == (146, "é", 7)
    with pytest.raises(gpuopt.RunError, match=r"module.py:11:40: error: index 2"):
        run([200, 7], 2)


@pytest.mark.thorough
def test_a_cache_hit_needs_no_compiler(command, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int *x) { x[get_global_id(0)] = 7; }")
    script = (
        f"import sys\n{HEADER}k = Kernel(KernelContainer('k.cl'), 'k')(Out)\n"
        "@dfssl.program\ndef f(n: i32):\n"
        "    k.using(Range1D(1, n))(x := Buffer.alloc(i32, 2))\n    return x\n"
        "print(f.compile('cpu')(1), 'xdsl' in sys.modules)"
    )
    outputs = [command(sys.executable, "-c", script, "word").stdout for _ in range(2)]
    assert outputs == ["[7 0] True\n", "[7 0] False\n"]


@pytest.mark.thorough
def test_in_a_notebook(command, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int *x) { x[0] = 7; }")
    cells = [
        f"{HEADER}import math\n%time STEP = 1",
        "%pwd\ndef helper(x):\n    return math.floor(x + STEP)",
        "@dfssl.program\ndef f(i: i32):\n    x = Buffer(0, 0)\n"
        "    Kernel(KernelContainer('k.cl'), 'k')(Out).using(Range1D(1, 1))(x)\n"
        "    if i == 9:\n        exit(3)\n    return helper(x[i])",
        "print('got', f(0))",
        "STEP = 2\nprint('got', f(0))",
        "def helper(x): return -x",
        "print('got', f(0))",
        "try: f(9)\nexcept SystemExit as e: print('got', e.code)",
        "try: f(2)\nexcept Exception as e: print(e)",
    ]
    script = (
        "import os; os.environ.update(IPYTHONDIR='.', GPUOPT_DEVICE='cpu')\n"
        "from IPython.core.interactiveshell import InteractiveShell\n"
        f"for cell in {cells!r}: InteractiveShell.instance().run_cell(cell, True).raise_error()"
    )
    lines = command(sys.executable, "-c", script).stdout.splitlines()
    assert [line for line in lines if "got" in line] == ["got 8", "got 9", "got -7", "got 3"]
    assert ":7:19: error: index 2 is out of range" in lines[-3] and "helper(x[i])" in lines[-2]


def test_no_source():
    exec("def f(x: int): return x", namespace := {})
    with pytest.raises(gpuopt.CompileError, match="'f' has no source to compile"):
        dfssl.program(namespace["f"])(1)
    with pytest.raises(gpuopt.CompileError, match="a DFSSL program is a Python function"):
        gpuopt.compile("print(1)", "dfssl")


@pytest.mark.thorough
def test_options_and_views_of_the_compiler(command, tmp_path):
    assert "check.that" not in shift.compile("cpu", checks=False).ir("drop-checks")
    assert "fastmath" in shift.compile("cpu", fast_math=True).ir("fast-math")
    assert "define" in shift.compile("cpu").emit("llvm-ir")
    (tmp_path / "shift.mlir").write_text(shift.compile("cpu").ir())
    fault = command("gpu-run", "shift.mlir", "[]", "[1, 2]", 1, 1, "--device", "cpu", status=1)
    assert "test_dfssl_programs.py:" in fault.stderr and "index 0 is out" in fault.stderr


LARGE = np.zeros(1 << 17)


def test_unsupported_python(refused):
    @refused("the parameter 'n' has no type")
    def _(xs: Buffer[f32], n):  # here
        pass

    @refused("the parameter 'xs' cannot have the type Buffer;")
    def _(xs: Buffer):  # here
        pass

    @refused("cannot take any number of arguments")
    def _(*xs: i32):  # here
        pass

    @refused("'x' may not have been assigned")
    def _(n: i32):
        if n:
            x = 1
        return x  # here

    @refused("'row' may not have been assigned")
    def _(n: i32):
        for i in range(n):
            row = Buffer(i)
        return row  # here

    @refused("'total' has not been assigned")
    def _(n: i32):
        for i in range(n):
            total += i  # noqa: F821, F841  # here

    @refused("'best' may be None or an int here")
    def _(n: i32):
        best = None
        for i in range(n):
            best = i if best is None else best  # here

    @refused("the program's result may be an i32 or None")
    def _(n: i32):  # here
        if n:
            return n

    @refused("'lenght' is not defined; did you mean 'length'?")
    def _(length: i32):
        return lenght  # noqa: F821  # here

    @refused("a program cannot have this 'try' statement")
    def _():
        try:  # here
            pass
        finally:
            pass

    @refused("a program cannot assign a variable from outside it")
    def _():
        global HEADER  # here
        HEADER = ""

    @refused("a program cannot assign a variable from outside it")
    def _():
        nonlocal refused  # here
        refused = None

    @refused("a program cannot have 'yield'")
    def _():
        yield 1  # here

    @refused("a program cannot have a set")
    def _(n: i32):
        return {n}  # here

    @refused("a program cannot call 'sorted'")
    def _(n: i32):
        return sorted((n, 1))  # here

    @refused("a program cannot call the function 'zeros'")
    def _(n: i32):
        return np.zeros(n)  # here

    @refused("a list of length 0 has no attribute 'append'")
    def _(n: i32):
        [].append(n)  # here

    @refused("a program cannot change a list")
    def _(n: i32):
        [1, 2][0] = n  # here

    @refused("the length of a range must be known here")
    def _(n: i32):
        return [i for i in range(n)]  # noqa: C416  # here

    @refused("would see only the last 'k'")
    def _():
        return [lambda: k for k in range(2)][0]()  # noqa: B023, RUF015  # here

    @refused("would not see later values of 'n'")
    def _(n: i32):
        kept = (lambda f: lambda: f())(lambda: n)
        n += 1
        return kept()  # here

    @refused("would not see later values of 'n'")
    def _(n: i32):
        def adder(k):
            return lambda x: x + k + n

        add = adder(1)
        total = 0
        for _ in range(2):
            total += add(0)  # here
            n += 1
        return total

    @refused("would not see later values of 'n'")
    def _(n: i32):
        for kept in ((lambda f: f)(lambda: n),):  # noqa: B023  # here
            n += 1
            return kept()

    @refused("would not see later values of 'n'")
    def _(n: i32):
        def current():
            return n

        kept = [current for n in (1, 2)]
        n += 1
        return kept[0]()  # here

    @refused("would not see later values of 'k'")
    def _(xs: Buffer[i32], n: i32, k: i32):
        def current():
            return n + k

        return sum((k := n) * current() for n in xs), k  # here

    @refused("would not see later values of 'n'")
    def _(n: i32):
        def current():
            return n

        kept = (lambda f: f)(lambda: current())
        n += 1
        return kept()  # here

    @refused("a task cannot assign the outer variable 'n'")
    def _(xs: Buffer[i32], n: i32):
        with dfssl.Task(xs)(dfssl.InOut):
            xs[0] = sum(1 for x in xs if (n := x))  # here
        return n

    few, more = {1, 2}, {0, 1, 2}

    @refused("cannot compare a set")
    def _(n: i32):
        return n in few and few <= more  # here

    @refused("cannot compare a set or a view of a dict")
    def _(n: i32):
        return {1: n, 2: n}.keys() == {2: n, 1: n}.keys()  # here

    @refused("a program cannot keep an iterator")
    def _(xs: Buffer[f32]):
        pairs = enumerate(xs)  # here
        return pairs

    @refused("an index must be an integer, not a float")
    def _(xs: Buffer[f32]):
        return xs[len(xs) / 2]  # here

    @refused("'*' does not apply to a Buffer[f32] and an int")
    def _(xs: Buffer[f32]):
        return xs * 2  # here

    @refused("wrong arguments for 'shift': missing a required argument: 'target'")
    def _(xs: Buffer[f32]):
        shift(xs)  # here

    @refused("'source' of 'shift' has the type Buffer[f32], and is a Buffer[f64]")
    def _(xs: Buffer[f64]):
        shift(xs, xs)  # here

    @refused("'LARGE' has 131072 elements")
    def _():
        return LARGE[0]  # here

    @refused("does not fit in 64 bits")
    def _(n: int):
        return n + 2**64  # here

    @refused("ever new kinds of arguments")
    def _(n: i32):
        def grow(items):
            return grow((items, n))  # here

        grow(())


def test_a_masked_array_is_no_constant(refused):
    masked = np.ma.array([1, 2], mask=[False, True])

    @refused("is a masked array")
    def _():
        return masked[1]  # here


def test_a_subclass_with_an_operator_of_its_own_is_no_constant(refused):
    class Ring(list):
        def __getitem__(self, index):
            return super().__getitem__(index % 2)

    ring = Ring([1, 2, 3])

    @refused("has a __getitem__ of its own")
    def _():
        return ring[2]  # here
