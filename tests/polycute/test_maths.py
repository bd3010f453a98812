"""The maths functions agree with the C library's, in a parallel loop on every device."""

import ctypes
import ctypes.util
from itertools import product

import numpy as np
import pytest

from gpuopt.frontends.polycute.maths import BY_NAME

LIBRARY = ctypes.CDLL(ctypes.util.find_library("m"))
EXACT = "floor ceil trunc round rint nearbyint fabs copysign fmin fmax fdim fmod"
EXACT += " logb remainder nextafter"
ROUNDED = """sqrt cbrt exp exp2 expm1 log log2 log10 log1p erf sin cos tan asin acos atan
    sinh cosh tanh asinh acosh atanh pow atan2 hypot fma erfc tgamma lgamma"""


@pytest.mark.thorough
@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize(("names", "ulps"), [(EXACT, 0), (ROUNDED, 16)], ids=["exact", "rounded"])
def test_function(build, bits, names, ulps):
    dtype, c_type = (np.float32, ctypes.c_float) if bits == 32 else (np.float64, ctypes.c_double)
    large = np.finfo(dtype).max / 1000
    samples = [0, 0.1, 0.5, -0.75, 1, 2.5, -3.5, 12, large, 1 / large, np.inf, np.nan]
    xs, ys = np.array(list(product(samples, samples)), dtype).T
    names = names.split()
    arities = [BY_NAME[name][0].arity for name in names]
    lines = [
        f"out[{row} * length(xs) + i] = {name}({', '.join(['xs[i]', 'ys[i]', '2'][:arity])});"
        for row, (name, arity) in enumerate(zip(names, arities, strict=True))
    ]
    table = build(f"""float {bits} [] Table(float {bits} [] xs, float {bits} [] ys) {{
        float {bits} [] out = float {bits} [{len(names)} * length(xs)];
        sync for (int 64 i to length(xs)) spawn {{ {" ".join(lines)} }}
        return out;
    }}""")(xs, ys)
    for name, arity, found in zip(names, arities, table.reshape(len(names), -1), strict=True):
        reference = getattr(LIBRARY, name + "f" * (bits == 32))
        reference.restype, reference.argtypes = c_type, [c_type] * arity
        expected = [reference(*(x, y, 2)[:arity]) for x, y in zip(xs, ys, strict=True)]
        tolerance = {"rtol": ulps * np.finfo(dtype).eps, "atol": np.finfo(dtype).tiny * bool(ulps)}
        np.testing.assert_allclose(found, np.array(expected, dtype), err_msg=name, **tolerance)


def test_the_type_follows_the_arguments_or_the_suffix(build, printed):
    program = build("""void main() {
        print(sqrt(2), sqrt(2.0f), sqrtf(2.0), pow(2.0f, 0.5), pow(2.0f, -1), ldexp(3, 2), M_PI);
        print(abs(-3), abs(-1.5f), labs(-2147483647 - 1), min(-1, 1u), max(2, 2.5), max(NAN, 1));
        print(isnan(NAN), isinf(-INFINITY), isfinite(1), lround(-2.5), lrint(2.5), hypot(5, 12));
    }""")
    assert printed(program) == [
        f"{2**0.5} 1.4142135 1.4142135 {2**0.5} 0.5 12.0 {np.pi}",
        "3 1.5 2147483648 1 2.5 nan",
        "true true true -3 2 13.0",
    ]
