"""Reductions inside parallel loops, against NumPy."""

import numpy as np
import pytest

import gpuopt

pytestmark = pytest.mark.usefixtures("nothing_outlives_a_test")

SHAPES = [
    (1, 1),
    (1, 17),
    (17, 1),
    (5, 18),
    (33, 67),
    (64, 128),
    (257, 300),
    (3001, 20),
    (20, 3001),
]
SHAPES += [(1, 300_001), (3, 200_000), (300_001, 1), (200_000, 3), (100_000, 8)]

CASES = {
    "map sum m": lambda m: m.sum(1, m.dtype),
    "map sum (transpose m)": lambda m: m.sum(0, m.dtype),
    "map (sum . drop 1) m": lambda m: m[:, 1:].sum(1, m.dtype),
    "map sum (drop 1 (transpose m))": lambda m: m[:, 1:].sum(0, m.dtype),
    "map (sum . zipWith (*) (last m)) m": lambda m: m @ m[-1],
    "map (sum . zipWith (*) (map head m)) (transpose m)": lambda m: m[:, 0] @ m,
    r"map (\r -> maximum r - minimum r) (transpose m)": lambda m: np.ptp(m, 0),
    r"map (\r -> let top = maximum r in sum (map (top -) r)) m": (
        lambda m: (m.max(1, keepdims=True) - m).sum(1)
    ),
    r"map (\r -> map (subtract (sum r)) r) m": lambda m: m - m.sum(1, keepdims=True),
    r"map (\x -> sum (map (max x) (head m))) (take 9 (map head m))": (
        lambda m: np.maximum(m[:9, :1], m[0]).sum(1)
    ),
    "sum (map sum m)": np.sum,
    "sum (map sum (transpose m))": np.sum,
    "sum (map maximum m)": lambda m: m.max(1).sum(),
    "plow (+) (map sum m)": lambda m: m.sum(1).cumsum(),
}


def compare(device, body, element, dtype):
    program = gpuopt.compile(f"let m :: [[{element}]] in {body}", "hywar", device=device)
    for shape in SHAPES:
        m = np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)
        np.testing.assert_array_equal(program(m), CASES[body](m), err_msg=str(shape))


@pytest.mark.thorough
@pytest.mark.parametrize("body", CASES)
def test_integers(device, body):
    compare(device, body, "Int", np.int32)


@pytest.mark.thorough
@pytest.mark.parametrize("body", list(CASES)[:2])
@pytest.mark.parametrize(
    ("element", "dtype"), [("Float", np.float32), ("Double", np.float64), ("Int64", np.int64)]
)
def test_other_types(device, body, element, dtype):
    compare(device, body, element, dtype)


def test_nothing_to_reduce(device):
    program = gpuopt.compile("let m :: [[Int]] in map sum m", "hywar", device=device)
    assert program(np.zeros((0, 100), np.int32)).tolist() == []
    assert program(np.zeros((3, 0), np.int32)).tolist() == [0, 0, 0]


@pytest.mark.thorough
@pytest.mark.parametrize("rows", ["m", "transpose m"])
@pytest.mark.parametrize("shape", [(70, 90), (2, 300_000), (300_000, 2)])
def test_a_term_faults(device, rows, shape):
    source = f"let m :: [[Int]] in map (sum . map (div 6)) ({rows})"
    program, m = gpuopt.compile(source, "hywar", device=device), np.ones(shape, np.int32)
    assert set(program(m)) == {6 * shape[rows == "m"]}
    m[-1, -1] = 0
    with pytest.raises(gpuopt.RunError, match="division by zero"):
        program(m)


SUMS = """par.for %m {
^bb0(%i: index):
  %size = arith.muli %m, %n : index
  %slot = arith.addi %size, %i : index
  %fits = arith.cmpi ult, %slot, %length : index
  check.that %fits, "no room for total {0}"(%i)
  %old = memref.load %xs[%slot] : memref<?xT>
  PRELUDE
  %zero = arith.constant 0 : T
  %sum = par.reduce commutative %n neutral(%zero : T) -> T {
  ^bb0(%j: index):
    POSITION
    %x = memref.load %xs[%at] : memref<?xT>
    TERM
    par.yield %x : T
  } combine {
  ^bb0(%a: T, %b: T):
    %c = arith.addi %a, %b : T
    par.yield %c : T
  }
  %now = memref.load %xs[%slot] : memref<?xT>
  %both = arith.addi %old, %now : T
  %new = arith.addi %both, %sum : T
  memref.store %new, %xs[%slot] : memref<?xT>
  par.yield
}"""
ORDERS = {
    "C": "%top = arith.muli %i, %n : index\n%at = arith.addi %top, %j : index",
    "F": "%top = arith.muli %j, %m : index\n%at = arith.addi %top, %i : index",
}


def doubling(name, position):
    return f"""%twice{name} = arith.addi %{name}, %{name} : T
    memref.store %twice{name}, %xs[%{position}] : memref<?xT>"""


@pytest.mark.thorough
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(
    ("type_", "effects"), [("i32", False), ("i32", True), ("i8", False), ("i16", False)]
)
def test_effects_happen_once(in_place, order, type_, effects):
    text = SUMS.replace("POSITION", ORDERS[order])
    text = text.replace("PRELUDE", doubling("old", "slot") * effects)
    program = in_place(text.replace("TERM", doubling("x", "at") * effects), type_)
    for m, n in [(0, 40), (4, 0), *SHAPES]:
        xs = np.random.default_rng([m, n]).integers(-9, 10, m * n + m, f"int{type_[1:]}")
        terms, totals = xs[: m * n], xs[m * n :]
        sums = terms.reshape((m, n), order=order).sum(1, xs.dtype)
        expected = np.concatenate([terms * (1 + effects), totals * (2 + effects) + sums])
        np.testing.assert_array_equal(program(xs, m, n), expected, err_msg=f"{m} by {n}")
    with pytest.raises(gpuopt.RunError, match="no room for total 49"):
        program(np.ones(50 * 60 + 49, xs.dtype), 50, 60)
