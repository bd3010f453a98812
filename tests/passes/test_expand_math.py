"""The expansions of mathematical functions against NumPy's in extended precision."""

import re
from functools import cache
from itertools import product

import numpy as np
import pytest

import gpuopt

BOUNDS = {
    **dict.fromkeys(["log2", "log10", "powf"], 1),
    **dict.fromkeys(["exp", "exp2", "expm1", "log", "log1p", "cosh", "sin", "cos"], 2),
    **dict.fromkeys(["exp10", "sinpi", "cospi", "hypot", "rsqrt"], 2),
    **dict.fromkeys(["fmod", "logb"], 0),
    **dict.fromkeys(["sinh", "tanh", "tan", "atan", "atan2"], 3),
}
"""In units in the last place."""
IN_MATHX = ("exp10", "sinpi", "cospi", "hypot", "fmod", "logb")
BINARY = ("powf", "atan2", "hypot", "fmod")
COUNT = 50_000

both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def sinpi(x):
    whole = np.rint(abs(x))
    size = np.sin((abs(x) - whole) * np.arccos(np.longdouble(-1))) * (1 - whole % 2 * 2) + 0
    return size * np.copysign(1, x)


EXACT = {
    "powf": np.power,
    "exp10": lambda x: 10**x,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "logb": lambda x: np.where(np.isfinite(np.log(abs(x))), np.frexp(x)[1] - 1, np.log(abs(x))),
    "sinpi": sinpi,
    "cospi": lambda x: sinpi(0.5 - abs(x - 2 * np.rint(x / 2))),
}


@cache
def mapping(function, dtype):
    """The function of each element of the first array, or of each pair."""
    type_, operands = f"f{np.finfo(dtype).bits}", "%x, %y" if function in BINARY else "%x"
    array = f"!fa.array<{type_}>"
    text = f"""
    func.func @f(%xs: {array}, %ys: {array}) -> {array} {{
      %zs = fa.map %xs, %ys : ({array}, {array}) -> {array} {{
      ^bb0(%x: {type_}, %y: {type_}):
        %z = math{"x" * (function in IN_MATHX)}.{function} {operands} : {type_}
        fa.yield %z : {type_}
      }}
      func.return %zs : {array}
    }}"""
    return gpuopt.compile(text, "mlir", device="cpu")


def edges(dtype):
    info = np.finfo(dtype)
    sizes = [0, 0.5, 1, 2, 3, 2.0**info.nmant + 1, np.inf, np.nan]
    sizes += [info.max, info.tiny, info.smallest_subnormal]
    return np.array([*sizes, *np.negative(sizes)], dtype)


def samples(dtype, rng):
    info = np.finfo(dtype)
    any_bits = rng.integers(0, 256, COUNT * info.bits // 8, dtype=np.uint8).view(dtype)
    widest, overflow = -1.5 * np.log(info.smallest_subnormal), float(np.log(info.max))
    ranges = [(-widest, widest), (-20, 20), (-2, 2), (0.99, 1.01), (0, float(info.tiny))]
    ranges += [(-1, -0.99), (overflow - 1, overflow + 1)]
    spread = [rng.uniform(*bounds, COUNT) for bounds in ranges]
    spread.append(2 ** rng.uniform(-60, 45, COUNT))
    near_zeros = np.round(2 ** rng.uniform(0, info.nmant, COUNT)) * np.arccos(np.longdouble(0))
    return np.concatenate([part.astype(dtype) for part in (any_bits, *spread, near_zeros)])


def arguments(function, dtype):
    rng = np.random.default_rng(0)
    xs, ys = samples(dtype, rng), samples(dtype, rng)
    pairs = [(xs, ys), np.transpose(list(product(edges(dtype), repeat=2)))]
    if function in BINARY:
        pairs += [(xs, rng.permutation(ys)), (xs, np.round(ys))]
    if function == "powf":  # Results all over the range, where the logarithm's error shows most.
        reach = np.log(np.finfo(dtype).smallest_subnormal) * rng.uniform(-1, 1, len(xs))
        pairs.append((abs(xs), (reach / np.log(abs(xs))).astype(dtype)))
    return np.concatenate(pairs, axis=1)


@both_types
@pytest.mark.parametrize("function", BOUNDS)
def test_within_the_bound_with_all_special_values(function, dtype):
    with np.errstate(all="ignore"):
        xs, ys = arguments(function, dtype)
        given = np.array([xs, ys] if function in BINARY else [xs], np.longdouble)
        exact = (EXACT.get(function) or getattr(np, function))(*given)
        rounded, got = exact.astype(dtype), mapping(function, dtype)(xs, ys)
        spacing = np.spacing(np.minimum(abs(rounded), np.nextafter(np.finfo(dtype).max, 0)))
    # The library may treat a signalling NaN as it likes, and widening has made it quiet.
    quiet_bit = 1 << np.finfo(dtype).nmant - 1
    signals = [np.isnan(a) & (a.view(f"u{a.itemsize}") & quiet_bit == 0) for a in (xs, ys)]
    special = (~np.isfinite(rounded) | (exact == 0)) & ~np.any(signals, axis=0)
    np.testing.assert_array_equal(got[special], rounded[special])
    numbers = ~np.isnan(rounded) & ~np.isnan(got)
    np.testing.assert_array_equal(np.signbit(got[numbers]), np.signbit(rounded[numbers]))
    finite = np.isfinite(rounded) & ~np.any(signals, axis=0)
    assert (abs(got[finite] - exact[finite]) / spacing[finite]).max() <= BOUNDS[function]


@both_types
def test_exact_results_are_exact(dtype):
    info = np.finfo(dtype)
    exponents = np.arange(info.minexp - info.nmant, info.maxexp)
    twos = np.ldexp(dtype(1), exponents)
    np.testing.assert_array_equal(mapping("exp2", dtype)(exponents.astype(dtype), twos), twos)
    np.testing.assert_array_equal(mapping("log2", dtype)(twos, twos), exponents)
    tens = [10**k for k in range(23) if 5**k < 2 ** (info.nmant + 1)]
    assert mapping("log10", dtype)(*np.array([tens] * 2, dtype)).tolist() == [*range(len(tens))]
    powers = [(x, y, x**y) for x in range(-99, 100) for y in range(54)]
    xs, ys, expected = np.array([p for p in powers if abs(p[2]) <= 2**info.nmant], dtype).T
    np.testing.assert_array_equal(mapping("powf", dtype)(xs, ys), expected)


@both_types
@pytest.mark.parametrize(
    "function", [f for f in BOUNDS if f not in ("hypot", "rsqrt", "fmod", "logb")]
)
def test_the_series_is_summed_in_vectors(function, dtype):
    code = mapping(function, dtype).emit("llvm-ir")
    assert len(re.findall(r"fmul contract <\d+ x (?:float|double)>", code)) >= 6
    has_slow_path = function in ("sin", "cos", "tan", "powf", "atan2")
    assert has_slow_path == bool(re.search(r"call (float|double) @(?!llvm)", code))
