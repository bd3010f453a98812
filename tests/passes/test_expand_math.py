"""The expansions of `exp` and `log` against NumPy's in extended precision."""

import numpy as np
import pytest

import gpuopt


def samples(dtype):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    any_bits = rng.integers(0, 256, 200_000 * info.bits // 8, dtype=np.uint8).view(dtype)
    widest = -1.1 * np.log(info.smallest_subnormal)
    ranges = [(-widest, widest), (-2, 2), (0.99, 1.01), (0, float(info.tiny))]
    edges = [0, -0.0, 1, -1, np.inf, -np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal]
    spread = (rng.uniform(*bounds, 200_000) for bounds in ranges)
    return np.concatenate([part.astype(dtype) for part in (any_bits, *spread, np.array(edges))])


@pytest.mark.parametrize("function", ["exp", "log"])
@pytest.mark.parametrize(("type_", "dtype"), [("Float", np.float32), ("Double", np.float64)])
def test_within_two_units_in_the_last_place(function, type_, dtype):
    program = gpuopt.compile(f"let xs :: [{type_}] in map {function} xs", "hywar", device="cpu")
    xs = samples(dtype)
    with np.errstate(all="ignore"):
        exact = getattr(np, function)(xs.astype(np.longdouble))
        rounded, got = exact.astype(dtype), program(xs)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(got[~finite], rounded[~finite])
    units = np.abs(got[finite] - exact[finite]) / np.spacing(np.abs(rounded[finite]))
    assert units.max() <= 2
