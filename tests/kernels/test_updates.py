"""`par.update` in kernels, against NumPy's unbuffered ufuncs."""

import numpy as np
import pytest

DTYPES = {"i32": np.int32, "i64": np.int64, "f32": np.float32, "f64": np.float64}
ARITHMETIC = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}
ON_BITS = {
    "umin": np.minimum,
    "umax": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}

# `%xs` holds `%n` bins, and then `%m` values, each of which changes one of them.
UPDATES = """par.for %m {{
^bb0(%i: index):
  %at = arith.addi %n, %i : index
  %x = memref.load %xs[%at] : memref<?xT>
  %key = arith.remui %i, %n : index
  %old = par.update {change} %xs[%key], %x : memref<?xT>, T -> T
  {then}
  par.yield
}}"""
KEEP_OLD = "memref.store %old, %xs[%at] : memref<?xT>"


def values_for(change, dtype, count):
    """Floats give the same result in any order."""
    random = np.random.default_rng(count)
    if np.issubdtype(dtype, np.floating):
        return random.choice([-1, 1] if change == "mul" else np.arange(-9, 10), count).astype(dtype)
    info = np.iinfo(dtype)
    return random.integers(info.min, info.max, count, dtype) | (change == "mul")


@pytest.mark.thorough
@pytest.mark.parametrize("then", ["", KEEP_OLD], ids=["tallied", "direct"])
@pytest.mark.parametrize(
    ("change", "type_"),
    [(c, t) for t in DTYPES for c in (ARITHMETIC | ON_BITS if t[0] == "i" else ARITHMETIC)],
)
def test_no_update_is_lost(in_place, change, type_, then):
    program = in_place(UPDATES.format(change=change, then=then), type_)
    for count, bins in [(0, 1), (1, 1), (7, 3), (5000, 3), (20_001, 5000)]:
        xs = values_for(change, DTYPES[type_], bins + count)
        expected = xs.copy().view(f"u{xs.itemsize}" if change in ON_BITS else xs.dtype)
        (ARITHMETIC | ON_BITS)[change].at(expected, np.arange(count) % bins, expected[bins:].copy())
        np.testing.assert_array_equal(
            program(xs, count, bins)[:bins], expected.view(xs.dtype)[:bins]
        )


@pytest.mark.thorough
@pytest.mark.parametrize("type_", DTYPES)
def test_the_old_values_form_a_chain(in_place, type_):
    def run(change, xs):
        program = in_place(UPDATES.format(change=change, then=KEEP_OLD), type_)
        return sorted(program(xs.astype(DTYPES[type_]), len(xs) - 1, 1))

    assert run("add", np.ones(3000)) == list(range(1, 3001))
    assert run("replace", np.arange(3000)) == list(range(3000))
    assert run("keep", np.arange(5, 3005)) == [5] * 3000


@pytest.mark.parametrize("then", ["", KEEP_OLD], ids=["tallied", "direct"])
@pytest.mark.parametrize("type_", ["f32", "f64"])
def test_awkward_floats(in_place, type_, then):
    dtype = DTYPES[type_]
    tiny = np.finfo(dtype).smallest_subnormal
    bins = np.array([tiny, tiny, np.nan, 1, -0.0, 0.0, -0.0], dtype)
    values = np.array([tiny, 0, 1, np.nan, 0.0, -0.0, -0.0], dtype)
    for change, expected in {
        "add": bins + values,
        "min": np.array([tiny, 0, np.nan, np.nan, -0.0, -0.0, -0.0], dtype),
        "max": np.array([tiny, tiny, np.nan, np.nan, 0.0, 0.0, -0.0], dtype),
    }.items():
        program = in_place(UPDATES.format(change=change, then=then), type_)
        got = program(np.concatenate([bins, values]), 7, 7)[:7]
        np.testing.assert_array_equal(got, expected, change)
        np.testing.assert_array_equal(np.signbit(got[4:]), np.signbit(expected[4:]), change)


def test_an_iteration_sees_its_own_update(in_place):
    then = "%now = memref.load %xs[%key] : memref<?xT>\nmemref.store %now, %xs[%at] : memref<?xT>"
    program = in_place(UPDATES.format(change="add", then=then))
    assert program([1, 2, 10, 20], 2, 2).tolist() == [11, 22, 11, 22]


@pytest.mark.parametrize("type_", ["i8", "i16"])
def test_narrow_updates_stay_on_the_cpu(in_place, type_):
    program = in_place(UPDATES.format(change="add", then=""), type_)
    assert program([0, *[1] * 100], 100, 1)[0] == 100
    assert any("atomics only of 32 and 64 bits" in str(remark) for remark in program.remarks)


@pytest.mark.parametrize("type_", ["i8", "i16"])
def test_narrow_swaps_stay_on_the_cpu(in_place, type_):
    swaps = """par.for %m {
    ^bb0(%i: index):
      %expected = arith.constant 1 : T
      %new = arith.constant 7 : T
      %old = simt.compare_swap %xs[%i], %expected, %new : memref<?xT>, T, T -> T
      par.yield
    }"""
    program = in_place(swaps, type_)
    assert program([1, 2, 1, 1], 3, 0).tolist() == [7, 2, 7, 1]
    assert any("atomics only of 32 and 64 bits" in str(remark) for remark in program.remarks)
