"""Every op of `arith` and `math` that is imported as other ops, on values at the edges."""

import math
import operator
from itertools import product

import numpy as np
import pytest

import gpuopt

from .upstream_tools import cpu_runner


def signed(n, width):
    return (n + (1 << width - 1)) % (1 << width) - (1 << width - 1)


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def power(a, b, width):
    return pow(a, b, 1 << width) if b >= 0 else a ** (b % 2) if abs(a) == 1 else 0


def meanings(width):
    """The text of each op, on `%a`, `%b` and `%d`, which is not 0, and what it gives."""
    size, bits = 1 << width, f"i{width}"

    def unsigned(function):
        return lambda a, b: function(a % size, b % size)

    def binary(name, function, right="%b"):
        return f"%r = {name} %a, {right} : {bits}", function

    def division(name, function):
        return binary(name, lambda a, b: function(a, b or signed(1, width)), "%d")

    def through(there, type_, back, function):
        text = (
            f"%t = arith.{there} %a : {bits} to {type_}\n%r = arith.{back} %t : {type_} to {bits}"
        )
        return text, lambda a, b: function(a)

    def widened(cast, function):
        text = f"""%t = arith.{cast} %a : {bits} to index
            %n = index.constant 9
            %u = index.divs %t, %n
            %r = index.castu %u : index to {bits}"""
        return text, lambda a, b: quotient(signed(function(a), 64), 9)

    def flag(text, function):
        widen = f"arith.extui %t : i1 to {bits}" if width > 1 else "arith.andi %t, %t : i1"
        return f"{text}\n%r = {widen}", function

    return [
        binary("arith.addi", operator.add, "%b overflow<nsw>"),
        binary("arith.subi", operator.sub),
        binary("arith.muli", operator.mul),
        binary("arith.minsi", min),
        binary("arith.maxsi", max),
        binary("arith.minui", unsigned(min)),
        binary("arith.maxui", unsigned(max)),
        binary("arith.shli", lambda a, b: a << b % width),
        binary("arith.shrsi", lambda a, b: a >> b % width),
        binary("arith.shrui", lambda a, b: a % size >> b % width),
        division("arith.divsi", quotient),
        division("arith.remsi", lambda a, b: a - b * quotient(a, b)),
        division("arith.floordivsi", operator.floordiv),
        division("arith.ceildivsi", lambda a, b: -(-a // b)),
        division("arith.divui", unsigned(operator.floordiv)),
        division("arith.remui", unsigned(operator.mod)),
        division("arith.ceildivui", unsigned(lambda a, b: -(-a // b))),
        (f"%r = math.ipowi %d, %a : {bits}", lambda a, b: power(b or signed(1, width), a, width)),
        (f"%l, %r = arith.mulsi_extended %a, %b : {bits}", lambda a, b: a * b >> width),
        (f"%l, %r = arith.mului_extended %a, %b : {bits}", unsigned(lambda a, b: a * b >> width)),
        flag(
            f"%l, %t = arith.addui_extended %a, %b : {bits}, i1",
            unsigned(lambda a, b: a + b >= size),
        ),
        flag(f"%t = arith.cmpi slt, %a, %b : {bits}", operator.lt),
        flag(f"%t = arith.cmpi ult, %a, %b : {bits}", unsigned(operator.lt)),
        (f"%r = math.absi %a : {bits}", lambda a, b: abs(a)),
        (f"%r = math.ctpop %a : {bits}", unsigned(lambda a, b: a.bit_count())),
        (f"%r = math.ctlz %a : {bits}", unsigned(lambda a, b: width - a.bit_length())),
        (f"%r = math.cttz %a : {bits}", lambda a, b: (a & -a or size).bit_length() - 1),
        through("sitofp", "f64", "fptosi", lambda a: min(int(float(a)), size // 2 - 1)),
        through("uitofp", "f64", "fptoui", lambda a: min(int(float(a % size)), size - 1)),
        widened("index_cast", int),
        widened("index_castui", lambda a: a % size),
        *([through("trunci", "i1", "extsi", lambda a: -(a & 1))] if width > 1 else []),
    ]


def parallel_map(type_, texts, prelude=""):
    """`out[k, i]` becomes what the `k`th text gives for `xs[i]` and `ys[i]`."""
    row, table = f"memref<?x{type_}>", f"memref<?x?x{type_}>"
    each = "\n".join(
        f"scf.execute_region {{\n{text}\naffine.store %r, %out[{k}, %i] : {table}\nscf.yield\n}}"
        for k, text in enumerate(texts)
    )
    return f"""func.func @apply(%xs: {row}, %ys: {row}, %out: {table}, %count: index) {{
      affine.parallel (%i) = (0) to (symbol(%count)) {{
        %a = affine.load %xs[%i] : {row}
        %b = affine.load %ys[%i] : {row}
        {prelude}
        {each}
      }}
      return
    }}"""


def apply(text, pairs, rows, dtype, device):
    xs, ys = np.array(pairs).astype(dtype).T
    out = np.zeros((rows, len(pairs)), dtype)
    gpuopt.compile(text, language="mlir", device=device)(xs, ys, out, len(pairs))
    return out


@pytest.mark.thorough
@pytest.mark.parametrize("width", [1, 8, 32, 64])
def test_integers(width, device):
    half, (texts, functions) = 1 << width - 1, zip(*meanings(width), strict=True)
    edges = {signed(n, width) for n in (0, 1, -1, 2, 7, -7, 12, width + 1, half, half - 1)}
    pairs = list(product(sorted(edges), repeat=2))
    nonzero = f"""%zero = arith.constant 0 : i{width}
        %one = arith.constant 1 : i{width}
        %none = arith.cmpi eq, %b, %zero : i{width}
        %d = arith.select %none, %one, %b : i{width}"""
    text, dtype = parallel_map(f"i{width}", texts, nonzero), f"int{width}" if width > 1 else bool
    out = apply(text, pairs, len(texts), dtype, device)
    for op, function, row in zip(texts, functions, out.tolist(), strict=True):
        assert [signed(x, width) for x in row] == [signed(function(*p), width) for p in pairs], op


@pytest.mark.thorough
@pytest.mark.parametrize("width", [32, 64])
def test_floats(width, device):
    type_ = f"f{width}"
    exponent = f"%n = arith.fptosi %b : {type_} to i32"
    binary = {"arith.remf": np.fmod, "arith.maxnumf": np.fmax, "arith.minimumf": np.minimum}
    binary |= {"math.copysign": np.copysign, "math.atan2": np.atan2, "math.powf": np.power}
    unary = {"erf": np.vectorize(math.erf), "roundeven": np.rint, "rsqrt": lambda x: x**-0.5}
    unary |= {name: getattr(np, name) for name in ("tanh", "cbrt", "expm1", "log1p", "trunc")}
    table = {
        **{f"%r = {name} %a, %b : {type_}": function for name, function in binary.items()},
        **{f"%r = math.{n} %a : {type_}": lambda a, b, f=f: f(a) for n, f in unary.items()},
        f"%r = math.fma %a, %b, %a : {type_}": lambda a, b: a * b + a,
        f"{exponent}\n%r = math.fpowi %a, %n : {type_}, i32": (
            lambda a, b: a ** np.trunc(np.nan_to_num(b))
        ),
    }
    pairs = list(product([0.0, 0.5, -2.5, 3.0, 7.25, np.nan], repeat=2))
    out = apply(parallel_map(type_, table), pairs, len(table), f"float{width}", device)
    with np.errstate(all="ignore"):
        for (op, function), row in zip(table.items(), out, strict=True):
            np.testing.assert_allclose(row, function(*np.array(pairs).T), rtol=2e-6, err_msg=op)


@pytest.mark.needs("mlir-opt-19", "mlir-cpu-runner-19")
def test_the_cpu_runner_agrees_where_mlir_defines_the_result(printed):
    lines = []
    for (a, b), (text, _) in product([(7, 2), (-7, 2), (29, 5), (-128, 7), (6, 3)], meanings(32)):
        constants = (
            f"%{name} = arith.constant {n} : i32" for name, n in zip("abd", (a, b, b), strict=True)
        )
        lines += ["scf.execute_region {", *constants, text, "vector.print %r : i32", "scf.yield }"]
    text = "\n".join(["func.func @main() {", *lines, "return }"])
    assert printed(gpuopt.compile(text, language="mlir", device="interp")) == cpu_runner(text)
