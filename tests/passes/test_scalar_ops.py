"""Every scalar op at every width, on every device, against NumPy on all pairs of awkward values."""

import itertools
import operator
from fractions import Fraction

import numpy as np
import pytest

import gpuopt

DTYPES = {
    "i1": np.bool_,
    **{f"i{bits}": np.dtype(f"int{bits}").type for bits in (8, 16, 32, 64)},
    "f32": np.float32,
    "f64": np.float64,
}
INTEGERS, FLOATS = ["i8", "i16", "i32", "i64"], ["f32", "f64"]
RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def awkward(type_):
    dtype = DTYPES[type_]
    if type_ == "i1":
        return np.array([False, True])
    if type_ in INTEGERS:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return np.array([low, low + 1, -7, -1, 0, 1, 2, 7, 100, high - 1, high], dtype)
    info = np.finfo(dtype)
    magnitudes = [0, info.smallest_subnormal, 0.1, 0.5, 1.5, 2.5, 3, 128, 255.5, 40_000.7]
    magnitudes += [2.0**31, 2.0**32, 2.0**63, 2.0**64, info.max, np.inf]
    return np.array([*magnitudes, *(-dtype(m) for m in magnitudes), np.nan], dtype)


def pairs(type_, keep=lambda x, y: True):
    chosen = [pair for pair in itertools.product(awkward(type_), repeat=2) if keep(*pair)]
    return np.array(chosen, DTYPES[type_]).T.copy()


def run(device, type_, inputs, cases):
    """Each case is an op on `%x` and `%y`, its result's type, and the expected results."""
    array, names = f"!fa.array<{type_}>", [f"%r{n}" for n in range(len(cases))]
    results = [result for _, result, _ in cases]
    arrays = ", ".join(f"!fa.array<{result}>" for result in results)
    body = "\n".join(f"{name} = {op}" for name, (op, _, _) in zip(names, cases, strict=True))
    text = f"""func.func @f(%xs: {array}, %ys: {array}) -> ({arrays}) {{
      %out:{len(cases)} = fa.map %xs, %ys : ({array}, {array}) -> ({arrays}) {{
      ^bb0(%x: {type_}, %y: {type_}):
        {body}
        fa.yield {", ".join(names)} : {", ".join(results)}
      }}
      func.return {", ".join(f"%out#{n}" for n in range(len(cases)))} : {arrays}
    }}"""
    outputs = gpuopt.compile(text, "mlir", device=device)(*inputs)
    for got, (op, result, expected) in zip(outputs, cases, strict=True):
        yield op, got, np.asarray(expected).astype(DTYPES[result])


def assert_exact(outcomes):
    for op, got, expected in outcomes:
        np.testing.assert_array_equal(got, expected, err_msg=op)
        if got.dtype.kind == "f":
            numbers = ~np.isnan(expected)
            np.testing.assert_array_equal(
                np.signbit(got[numbers]), np.signbit(expected[numbers]), op
            )


def unsigned(xs):
    return xs.view(f"u{xs.itemsize}")


def on_both(type_, **expected):
    return [(f"arith.{name} %x, %y : {type_}", type_, value) for name, value in expected.items()]


def comparisons(type_, as_signed, as_unsigned):
    for name, holds in RELATIONS.items():
        signs = {"": as_signed} if name in ("eq", "ne") else {"s": as_signed, "u": as_unsigned}
        for sign, operands in signs.items():
            yield f"arith.cmpi {sign}{name}, %x, %y : {type_}", "i1", holds(*operands)


@pytest.mark.parametrize("type_", INTEGERS)
def test_integers(device, type_):
    xs, ys = pairs(type_)
    us, vs = unsigned(xs), unsigned(ys)
    cases = on_both(type_, addi=xs + ys, subi=xs - ys, muli=xs * ys)
    cases += on_both(type_, andi=xs & ys, ori=xs | ys, xori=xs ^ ys)
    cases += on_both(type_, minsi=np.minimum(xs, ys), maxsi=np.maximum(xs, ys))
    cases += on_both(type_, minui=np.minimum(us, vs), maxui=np.maximum(us, vs))
    cases += comparisons(type_, (xs, ys), (us, vs))
    cases += [(f"math.ctpop %x : {type_}", type_, np.bitwise_count(us))]
    cases += [(f"arith.trunci %x : {type_} to i1", "i1", xs & 1)]
    for other in INTEGERS[: INTEGERS.index(type_)]:
        cases += [(f"arith.trunci %x : {type_} to {other}", other, xs)]
    for other in INTEGERS[INTEGERS.index(type_) + 1 :] + FLOATS:
        names = ("sitofp", "uitofp") if other in FLOATS else ("extsi", "extui")
        for name, source in zip(names, (xs, us), strict=True):
            cases += [(f"arith.{name} %x : {type_} to {other}", other, source)]
    assert_exact(run(device, type_, (xs, ys), cases))


@pytest.mark.parametrize("type_", INTEGERS)
@np.errstate(over="ignore")
def test_divisions_and_shifts(device, type_):
    xs, ys = pairs(type_, lambda x, y: y != 0)
    us, vs, remainders = unsigned(xs), unsigned(ys), np.fmod(xs, ys)
    cases = on_both(type_, divsi=(xs - remainders) // ys, remsi=remainders)
    cases += on_both(type_, divui=us // vs, remui=us % vs)
    assert_exact(run(device, type_, (xs, ys), cases))
    xs, ys = pairs(type_)
    counts = ys % (8 * xs.itemsize)
    cases = on_both(type_, shli=xs << counts, shrsi=xs >> counts)
    cases += on_both(type_, shrui=unsigned(xs) >> unsigned(counts))
    assert_exact(run(device, type_, (xs, ys), cases))


def test_truth_values(device):
    xs, ys = pairs("i1")
    negative = -xs.astype(np.int8), -ys.astype(np.int8)
    cases = on_both("i1", andi=xs & ys, ori=xs | ys, xori=xs ^ ys, addi=xs ^ ys, subi=xs ^ ys)
    cases += on_both("i1", muli=xs & ys, minsi=xs | ys, maxsi=xs & ys, minui=xs & ys)
    cases += comparisons("i1", negative, (xs, ys))
    cases += [("arith.extsi %x : i1 to i16", "i16", negative[0])]
    cases += [("arith.extui %x : i1 to i64", "i64", xs), ("arith.uitofp %x : i1 to f32", "f32", xs)]
    cases += [("arith.sitofp %x : i1 to f64", "f64", negative[0])]
    assert_exact(run(device, "i1", (xs, ys), cases))


def saturated(xs, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    whole = [0 if np.isnan(x) else int(min(max(float(x), low), high)) for x in xs]
    return np.array(whole, dtype)


@pytest.mark.parametrize("type_", FLOATS)
@np.errstate(all="ignore")
def test_floats(device, type_):
    xs, ys = pairs(type_)
    other, bits = {"f32": ("f64", "i32"), "f64": ("f32", "i64")}[type_]
    unordered, zeros = np.isnan(xs) | np.isnan(ys), (xs == 0) & (ys == 0)
    least = np.where(zeros, -(-xs - ys), np.minimum(xs, ys))
    most = np.where(zeros, xs + ys, np.maximum(xs, ys))
    cases = on_both(type_, addf=xs + ys, subf=xs - ys, mulf=xs * ys, divf=xs / ys)
    cases += on_both(type_, minimumf=least, maximumf=most)
    cases += [(f"arith.negf %x : {type_}", type_, -xs)]
    cases += [(f"arith.bitcast %x : {type_} to {bits}", bits, xs.view(DTYPES[bits]))]
    cases += [
        (f"arith.{'extf' if other == 'f64' else 'truncf'} %x : {type_} to {other}", other, xs)
    ]
    exact = {"absf": np.abs, "sqrt": np.sqrt, "floor": np.floor, "ceil": np.ceil}
    exact |= {"trunc": np.trunc, "roundeven": np.rint}
    cases += [(f"math.{name} %x : {type_}", type_, f(xs)) for name, f in exact.items()]
    cases += [(f"math.copysign %x, %y : {type_}", type_, np.copysign(xs, ys))]
    predicates = {"ord": ~unordered, "uno": unordered}
    for name, holds in RELATIONS.items():
        predicates[f"o{name}"] = holds(xs, ys) & ~unordered
        predicates[f"u{name}"] = holds(xs, ys) | unordered
    cases += [(f"arith.cmpf {p}, %x, %y : {type_}", "i1", v) for p, v in predicates.items()]
    for to in INTEGERS:
        cases += [(f"arith.fptosi %x : {type_} to {to}", to, saturated(xs, DTYPES[to]))]
        cases += [(f"arith.fptoui %x : {type_} to {to}", to, saturated(xs, f"uint{to[1:]}"))]
    assert_exact(run(device, type_, (xs, ys), cases))


@pytest.mark.parametrize("type_", FLOATS)
def test_rounding_once(device, type_):
    """The product needs twice the digits, and all of them show once `y` is added."""
    xs = 1 + np.finfo(DTYPES[type_]).eps * np.arange(1, 9, dtype=DTYPES[type_])
    ys = -(xs * xs)
    exact = [
        float(Fraction(float(x)) ** 2 + Fraction(float(y))) for x, y in zip(xs, ys, strict=True)
    ]
    cases = [(f"math.fma %x, %x, %y : {type_}", type_, exact)]
    cases += [(f"math.round %y : {type_}", type_, -np.ones(8))]
    assert_exact(run(device, type_, (xs, ys), cases))


@pytest.mark.thorough
@pytest.mark.parametrize("type_", FLOATS)
def test_maths(device, type_):
    """OpenCL allows `pow` and `erf` 16 units in the last place, and the others fewer."""
    xs = np.linspace(0.05, 0.95, 19, dtype=DTYPES[type_])
    ys, wide = xs + 1, xs.astype(np.float64)
    names = "exp exp2 expm1 log log2 log10 log1p cbrt sin cos tan asin acos atan"
    names += " sinh cosh tanh asinh atanh"
    cases = [(f"math.{n} %x : {type_}", type_, getattr(np, n)(wide)) for n in names.split()]
    cases += [(f"math.acosh %y : {type_}", type_, np.acosh(ys.astype(np.float64)))]
    cases += [(f"math.powf %x, %y : {type_}", type_, wide**ys)]
    cases += [(f"math.atan2 %x, %y : {type_}", type_, np.atan2(wide, ys))]
    for op, got, expected in run(device, type_, (xs, ys), cases):
        np.testing.assert_allclose(got, expected, rtol=16 * np.finfo(got.dtype).eps, err_msg=op)
