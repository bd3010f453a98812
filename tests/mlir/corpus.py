"""Calls of the functions in `programs/`, with what NumPy says they do.

A reference changes its arguments as the function does, and returns its results.
"""

import io
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import MemRefType, ShapedType, TensorType

from gpuopt import registry

FOLDER = Path(__file__).parent / "programs"
_random = np.random.default_rng(8)


class Call(NamedTuple):
    function: str
    reference: Callable
    arguments: tuple


def call(function, reference, *arguments):
    return Call(function, reference, arguments)


def numbers(dtype, *shape):
    """Small whole numbers, whose sums are exact in any order."""
    return _random.integers(-9, 10, shape).astype(dtype)


def strided_sums(m, low, step):
    part = m[low:, ::step].ravel().tolist()
    return 10 + sum(part), min([10, *part]), reduce(int.__xor__, part, 0)


def compound(x):
    x *= 2
    return int(np.prod(x + 1, initial=3)) - 1


def table(m):
    m[1::2, ::3] = np.outer([1, 3], [0, 3, 6])


def triangle(m, n):
    for i in range(9):
        for j in range(max(i - 3, 0), min(i + 1, n), 2):
            place = (i, j) if i + j >= 4 and i % 2 == 0 else (j, 8 - i)
            m[place] = (i - 5) // 3 - (4 - j) // 3 * 10 + (j - i) % 5 * 100


def windows(x, *shape):
    return np.lib.stride_tricks.sliding_window_view(x, shape)


def blur(x, y):
    y[:] = windows(x, 3, 3).sum((2, 3)) - windows(x, 3, 3).max((2, 3))


def irreducible(n, odd):
    x = 1 if odd else 3
    for k in range(n, 1, -1):
        x = 3 * (x + k)
    return x + 1


def classify(xs):
    xs[:] = [{-1: 20, 2: 4, 3: 3}.get(x, 10) for x in xs.tolist()]


def trade(a, b, n):
    for k in range(n, 0, -1):
        b[0], a, b = a[0] + k, b, a


def diffuse(x, turns):
    for _ in range(turns):
        x[1:-1] = (x[:-2] + x[2:]) / 2


def tally(keys, counts, tops, squares):
    np.add.at(counts, keys, 1)
    np.maximum.at(tops, keys, np.arange(len(keys)))
    np.add.at(squares, keys, np.arange(len(keys)) ** 2)


def choose(a, b, first):
    (a if first else b)[0] = 9
    return np.append(a, [9, 9])


def argmax(x, best, where):
    better = x.max(1) > best
    best[better], where[better] = x.max(1)[better], x.argmax(1)[better]


def versions(t, x, again):
    w = np.array([x, x, x if again else t[2]])
    return np.array([x, *t[1:]]), w, w + t


def slices(m, x):
    moved = m.copy()
    moved[2:, 3] = m[1, ::2]
    return moved, np.pad([[x, -x], [-x, -x]], [(1, 0), (2, 1)], constant_values=7)


def reverse_blocks(x):
    blocks = x.reshape(-1, 8)
    blocks[:] = blocks[:, ::-1] + blocks.sum(1, keepdims=True)


def shuffles(x, out):
    for first in 0, 32:
        part, rows = x[first : first + 32], out[:, first : first + 32]
        lane = np.arange(len(part))
        for row, source in enumerate([lane ^ 3, lane - 3, lane + 3, lane * 0 + 3]):
            rows[row] = part[np.where(np.isin(source, lane), source, lane)]
        rows[4], rows[5] = part.sum(), lane + 3 < len(part)
        rows[6] = 232_000 + first // 32 * 100 + lane


def first_subgroup(x):
    x[:, :32] = x[:, :32].max(1, keepdims=True)


def sets(position, value):
    """The reference of a function that only gives this argument a new value."""
    return lambda *arguments: np.copyto(arguments[position], value(*arguments), "unsafe")


def _centred(x, y):
    return (x - x.sum(0)).T


CALLS = {
    "loops": [
        call("saxpy", sets(2, lambda a, x, y: a * x + y), 2.5, *numbers("f4", 2, 300)),
        call("strided_sums", strided_sums, numbers("i4", 9, 31), 2, 3),
        call("strided_sums", strided_sums, numbers("i4", 3, 4), 5, 1),
        call("compound", compound, numbers("i8", 300)),
        call("largest", np.nanmax, np.append(numbers("f8", 40) - 20, np.nan)),
        call("table", table, numbers("i8", 5, 7)),
        call("collatz", lambda n: 111, 27),
        call("fibonacci", lambda n: 55, 10),
        call("narrow_counter", lambda n: n + sum(range(-3, n, 2)), 12),
        call("triangle", triangle, numbers("i4", 9, 9), 7),
        call("blur", blur, numbers("f4", 12, 10), numbers("f4", 10, 8)),
        call("c_functions", lambda x, n: (np.cbrt(x), abs(n)), 10.0, -7),
    ],
    "branches": [
        call("find", lambda xs, x: 3, np.int32([5, 6, 7, 7]), 7),
        call("find", lambda xs, x: 0, np.int32([5, 6]), 7),
        call("irreducible", irreducible, 5, True),
        call("irreducible", irreducible, 4, False),
        call("classify", classify, np.arange(-3, 6, dtype="i4")),
        call("trade", trade, *numbers("i4", 2, 2), 5),
    ],
    "views": [
        call("scale_columns", sets(0, lambda m: m * [4, 5, -6.5]), numbers("f4", 5, 3)),
        call("count_twice", lambda: 42),
        call(
            "reshaped",
            lambda m: (m.ravel()[1::2], m.ravel()[np.add.outer([2, 3, 4], [0, 7])]),
            numbers("i4", 4, 6),
        ),
        call("diffuse", diffuse, numbers("f8", 20), 3),
        call("tally", tally, numbers("i8", 300) % 4, *(numbers(t, 4) for t in ("i4", "f4", "i8"))),
        call("reverse_rows", sets(0, lambda m: m[:, ::-1]), numbers("i4", 3, 40)),
        call("choose", choose, *numbers("i1", 2, 3), False),
    ],
    "linalg": [
        call(
            "matmul",
            sets(2, lambda a, b, c: c + a @ b),
            *(numbers("f4", *shape) for shape in [(5, 37), (37, 6), (5, 6)]),
        ),
        call("dot", lambda x, y: x.astype(int) @ y, *numbers("i1", 2, 300) * np.int8(9)),
        call(
            "convolve",
            sets(2, lambda x, w, y: y + (windows(x, 3, 2) * w).sum((2, 3))),
            *(numbers("f8", *shape) for shape in [(7, 8), (3, 2), (5, 7)]),
        ),
        call("argmax", argmax, numbers("f4", 6, 5), numbers("f4", 6), numbers("i8", 6) + 20),
        call("centre", sets(1, _centred), numbers("f4", 4, 6), numbers("f4", 6, 4)),
    ],
    "tensors": [
        call("layer", lambda x: (x @ [[1, -2], [0.5, 3], [-1, 4]]).clip(0), numbers("f4", 5, 3)),
        call("versions", versions, numbers("i4", 3), 50, True),
        call("versions", versions, numbers("i4", 3), 50, False),
        call("neighbours", lambda t: 2 * (np.cumsum([0, *t[:-1]]) + t[0]), numbers("i8", 9)),
        call("slices", slices, numbers("f8", 4, 4), 1.5),
        call("tiles", lambda x: x * [0, 1, 4, 9, 16, 25, 1, 1], numbers("i4", 8)),
        call("either", lambda first, a, b: b, False, numbers("i4", 2), numbers("i4", 3)),
    ],
    "launches": [
        call("reverse_blocks", reverse_blocks, numbers("i4", 24)),
        call("block_sums", sets(1, lambda x, _: x.sum(1)), numbers("i4", 3, 8), numbers("i4", 3)),
        call("grid", sets(0, lambda x: x - x.max((1, 2), keepdims=True)), numbers("f4", 2, 3, 4)),
        call("shuffles", shuffles, numbers("i4", 40), numbers("i4", 7, 40)),
        call("first_subgroup", first_subgroup, numbers("f4", 2, 64) * numbers("f4", 2, 64)),
    ],
}


def copies(arguments):
    return [a.copy() if isinstance(a, np.ndarray) else a for a in arguments]


def outcome(function, arguments):
    """The results, and then what the arrays among the arguments have become, as one list."""
    results = function(*(arguments := copies(arguments)))
    results = () if results is None else results if isinstance(results, tuple) else (results,)
    arrays = [a for a in arguments if isinstance(a, np.ndarray)]
    return [x for value in (*results, *arrays) for x in np.ravel(value).tolist()]


def expected(name):
    return [x for each in CALLS[name] for x in outcome(each.reference, each.arguments)]


def source(name):
    return (FOLDER / f"{name}.mlir").read_text()


def with_main(name):
    """The program, and a `main` that makes its calls and prints their outcomes, a number a line."""
    text = source(name)
    frontend = registry.find_frontend("mlir")
    module = frontend.parse(registry.new_context(), io.BytesIO(text.encode()), name)
    types = {op.sym_name.data: op.function_type for op in module.ops if op.name == "func.func"}
    main = _Main()
    for function, _, arguments in CALLS[name]:
        main.call(function, types[function], arguments)
    return "\n".join([text, *main.globals, "func.func @main() {", *main.lines, "return", "}\n"])


class _Main:
    def __init__(self):
        self.globals, self.lines = [], []

    def emit(self, text):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def argument(self, value, type_):
        """Even a scalar comes from memory, so that no call is folded."""
        value, symbol = np.asarray(value), f"@argument{len(self.globals)}"
        element = type_.element_type if isinstance(type_, ShapedType) else type_
        stored = MemRefType(element, value.shape)
        content = str(value.tolist()).lower().replace("nan", "0x7FF8000000000000")
        self.globals.append(f'memref.global "private" {symbol} : {stored} = dense<{content}>')
        memory = self.emit(f"memref.get_global {symbol} : {stored}")
        if not value.shape:
            return self.emit(f"memref.load {memory}[] : {stored}")
        shaped = MemRefType(element, type_.get_shape())
        memory = self.emit(f"memref.cast {memory} : {stored} to {shaped}")
        if isinstance(type_, TensorType):
            return self.emit(f"bufferization.to_tensor {memory} restrict : {shaped}")
        return memory

    def call(self, function, type_, arguments):
        given = list(map(self.argument, arguments, type_.inputs))
        results = [f"%r{len(self.lines)}_{k}" for k in range(len(type_.outputs))]
        target = f"{', '.join(results)} = " * bool(results)
        self.lines.append(f"{target}func.call @{function}({', '.join(given)}) : {type_}")
        arrays = (p for p in zip(given, type_.inputs, strict=True) if isinstance(p[1], ShapedType))
        for value, shown in (*zip(results, type_.outputs, strict=True), *arrays):
            self.show(value, shown)

    def show(self, value, type_):
        point = []
        if isinstance(type_, ShapedType):
            zero, one = (self.emit(f"arith.constant {n} : index") for n in (0, 1))
            kind, read = (
                ("tensor", "extract") if isinstance(type_, TensorType) else ("memref", "load")
            )
            for axis in range(type_.get_num_dims()):
                number = self.emit(f"arith.constant {axis} : index")
                size = self.emit(f"{kind}.dim {value}, {number} : {type_}")
                point.append(f"%i{len(self.lines)}")
                self.lines.append(f"scf.for {point[-1]} = {zero} to {size} step {one} {{")
            value = self.emit(f"{kind}.{read} {value}[{', '.join(point)}] : {type_}")
            type_ = type_.element_type
        if str(type_) == "index":
            value, type_ = self.emit(f"arith.index_cast {value} : index to i64"), "i64"
        self.lines += [f"vector.print {value} : {type_}", *"}" * len(point)]
