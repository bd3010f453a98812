"""Kernels that compute on scalars and vectors of every type, with results that are exact.

No product of floats is added, as that may be fused. Nothing depends on the sign of a NaN, or on
which zero `fmin` gives.
"""

from typing import NamedTuple

import numpy as np

from .kernels import Kernel

DTYPES = {
    "char": np.int8,
    "uchar": np.uint8,
    "short": np.int16,
    "ushort": np.uint16,
    "int": np.int32,
    "uint": np.uint32,
    "long": np.int64,
    "ulong": np.uint64,
    "float": np.float32,
    "double": np.float64,
}
SIGNED = {1: "char", 2: "short", 4: "int", 8: "long"}
FLOATS = [0.0, -0.0, 0.5, -1.5, 2.5, 1e-40, 255.5, 2**31, -(2**63), 3e38, np.inf, -np.inf, np.nan]
LENGTH = 700


class Type(NamedTuple):
    element: str
    width: int = 1

    def __str__(self):
        return self.element + (str(self.width) if self.width > 1 else "")

    @property
    def is_float(self):
        return self.element in ("float", "double")

    @property
    def bits(self):
        """The signed integers of the same size."""
        return Type(SIGNED[np.dtype(DTYPES[self.element]).itemsize], self.width)


class Generator:
    def __init__(self, random):
        self.random = random
        self.elements = random.sample(list(DTYPES), 3)
        self.widths = [1, self.pick(1, 2, 2, 3, 4, 4, 8)]
        self.variables, self.turns = {}, ["0"]

    def pick(self, *choices):
        """Those that are functions are called."""
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def type(self, width=None):
        return Type(self.pick(*self.elements), width or self.pick(*self.widths))

    def load(self, t):
        turn = self.pick(*self.turns)
        at = self.pick("i", "i", "i + 1", f"i + {turn}", f"n - 1 - i + {turn}", turn, "i / 3")
        if t.width == 1:
            return f"{t.element}s[{self.pick(at, at, f'3 * ({at}) + 2')}]"
        return f"vload{t.width}({at}, {t.element}s + {self.pick(0, 0, 1)})"

    def leaf(self, t):
        names = [name for name, other in self.variables.items() if other == t]
        literal = self.pick("0.5", "-2.0", "3.0") if t.is_float else self.pick(0, 1, 3, 100, -1)
        return self.pick(*names * 2, self.load(t), f"(({t})(({t.element}){literal}))")

    def value(self, t, depth):
        if depth == 0:
            return self.leaf(t)
        kinds = [self.real if t.is_float else self.integer] * 3
        kind = self.random.choice([*kinds, self.conversion, self.choice, self.components])
        # Narrow scalars are promoted, and would then choose other overloads.
        return f"(({t})({kind(t, lambda other=t: self.value(other, depth - 1))}))"

    def integer(self, t, x):
        unary = ["-{}", "~{}", "clz({})", "popcount({})", f"as_{t}(abs({{}}))"]
        binary = ["min", "max", "add_sat", "sub_sat", "hadd", "rhadd", "mul_hi", "rotate"]
        small = f"({t})({t.element})"
        return self.pick(
            *[lambda: f"{x()} {self.pick(*'+-*&|^')} {x()}"] * 3,
            lambda: f"{x()} {self.pick('<<', '>>')} {self.pick(x, '3')}",
            lambda: f"{x()} {self.pick(*'/%')} ({x()} & {small}62 | {small}2)",
            lambda: f"{x()} {self.pick(*'/%')} {small}7",
            lambda: self.pick(*unary).format(x()),
            lambda: f"{self.pick(*binary)}({x()}, {x()})",
            lambda: f"clamp({x()}, {small}2, {small}90)",
            lambda: f"bitselect({x()}, {x()}, {x()})",
        )

    def real(self, t, x):
        rounding = ["floor", "ceil", "trunc", "rint", "round", "fabs", "-"]
        return self.pick(
            *[lambda: f"{x()} {self.pick(*'+-')} {x()}"] * 2,
            lambda: f"fabs({x()} {self.pick(*'*/')} {x()})",
            lambda: f"fma({x()}, {x()}, {x()})",
            lambda: f"sqrt(fabs({x()}))",
            lambda: f"{self.pick(*rounding)}({x()})",
            lambda: f"{self.pick('fmin', 'fmax')}({x()}, {x()}) + 0.0f",
        )

    def conversion(self, t, x):
        source = self.type(t.width)
        if t.is_float:
            return f"convert_{t}({x(source)})"
        if not source.is_float:
            return f"convert_{t}{self.pick('', '_sat')}({x(source)})"
        # PoCL does not saturate a NaN to 0, nor all of the numbers at the limits.
        within = f"fmin(fmax({x(source)}, ({source})(-70000)), ({source})(70000))"
        return f"convert_{t}_sat{self.pick('', '_rte', '_rtp', '_rtn')}({within})"

    def test(self, t, x):
        relation = self.pick("<", "<=", ">", ">=", "==", "!=")
        return f"{x(t)} {relation} {x(t)}"

    def choice(self, t, x):
        if t.width > 1 and self.pick(True, False):
            return f"select({x()}, {x()}, convert_{t.bits}({self.test(self.type(t.width), x)}))"
        return f"{self.test(self.type(1), x)} ? {x()} : {x()}"

    def components(self, t, x):
        source = t._replace(width=self.widths[1])
        if source.width == 1:
            return x()
        swizzle = "".join(str(self.random.randrange(source.width)) for _ in range(t.width))
        return f"({x(source)}).s{swizzle}"

    def statement(self, depth):
        name, t = self.random.choice(list(self.variables.items()))

        def inner():
            return f"{{ {self.statement(depth - 1)} }}"

        def loop():
            self.turns.append(k := f"k{depth}")
            bound = self.pick("3", "n % 7", "(i & 3)")
            text = f"for (int {k} = 0; {k} < {bound}; {k}++) {inner()}"
            self.turns.pop()
            return text

        def branch():
            return f"if ({self.test(self.type(1), self.leaf)}) {inner()} else {inner()}"

        def assign():
            if t.width > 1 and self.pick(True, False, False):
                part = self.random.randrange(t.width)
                return f"{name}.s{part} = {self.value(t._replace(width=1), 2)};"
            return f"{name} {self.pick('', '', '+', '-')}= {self.value(t, 2)};"

        return self.pick(assign, *[assign, loop, branch] * (depth > 0))

    def kernel(self, size):
        lines, stores = [], []
        for name in "abcd"[: size + 1]:
            t = self.type()
            lines.append(f"{t} {name} = {self.value(t, 1)};")
            self.variables[name] = t
            store = f"vstore{t.width}({name}, i, {name}s);"
            stores.append(store if t.width > 1 else f"{name}s[i] = {name};")
        lines += [self.statement(size) for _ in range(size + 1)]
        parameters = [f"global const {element} *{element}s" for element in self.elements]
        parameters += [f"global {t.element} *{name}s" for name, t in self.variables.items()]
        body = "\n    ".join(["int i = get_global_id(0);", "if (i >= n) return;", *lines, *stores])
        head = f"kernel void k({', '.join(parameters)}, int n)"
        return f"#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n{head} {{\n    {body}\n}}\n"


def _column(random, element):
    """Small numbers, extreme ones, and any others."""
    dtype = DTYPES[element]
    if Type(element).is_float:
        edges, others = np.array(FLOATS, dtype), random.normal(0, 1e4, LENGTH).astype(dtype)
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        edges = np.array([low, low + 1, high - 1, high], dtype)
        others = random.integers(low, high, LENGTH, dtype)
    small = random.integers(-3, 9, LENGTH).astype(dtype)
    return np.choose(random.integers(3, size=LENGTH), [small, random.choice(edges, LENGTH), others])


def generate(random, size):
    generator = Generator(random)
    text, n = generator.kernel(size), random.choice([33, 47, 64])
    numbers = np.random.default_rng(random.getrandbits(32))
    inputs = [_column(numbers, element) for element in generator.elements]
    outputs = [np.full(n * t.width, 77, DTYPES[t.element]) for t in generator.variables.values()]
    return Kernel(text, [*inputs, *outputs, np.int32(n)], (64,), random.choice([None, (16,)]))
