"""`par.update` on the host."""

import operator
from functools import reduce

import numpy as np
import pytest

import gpuopt
from gpuopt.dialects import par, place
from gpuopt.dialects.types import f32, f64, i1, i8, i16, i32, i64

from .building import compiled, text_of

pytestmark = pytest.mark.usefixtures("nothing_outlives_a_test")

TYPES = {"int8": i8, "int16": i16, "int32": i32, "int64": i64, "float32": f32, "float64": f64}
ON_ALL = {
    "keep": lambda old, _: old,
    "replace": lambda _, value: value,
    "add": np.add,
    "mul": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}


def unsigned(join):
    return lambda *xs: join(*(x.view(f"u{x.dtype}") for x in xs)).view(xs[0].dtype)


ON_INTEGERS = ON_ALL | {"umin": unsigned(np.minimum), "umax": unsigned(np.maximum)}
ON_INTEGERS |= {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
ON_BITS = {"replace": ON_ALL["replace"], "and": min, "or": max, "xor": operator.ne, "umax": max}


def each_change(changes, type_, device):
    """A program that gives, for each change, what it found and what it left between two others."""

    def build(b, old, value):
        results = []
        for change in changes:
            cells = b.new(3, 8)
            for position in range(3):
                b.put("cell", cells, position, old)
            results.append(b.change(change, cells, value, 1))
            results += [b.get("cell", cells, position, type_) for position in range(3)]
        return results

    return compiled(text_of(build, [("old", type_), ("value", type_)]), device)


def check(program, changes, old, value):
    with np.errstate(all="ignore"):
        expected = [x for join in changes.values() for x in (old, old, join(old, value), old)]
    np.testing.assert_array_equal(np.array(program(old, value), old.dtype), expected)


@pytest.mark.parametrize("device", ["cpu", "interp"])
@pytest.mark.parametrize("dtype", TYPES)
def test_every_change(dtype, device):
    is_float = dtype.startswith("float")
    changes = ON_ALL if is_float else ON_INTEGERS
    numbers = [-1.5, 2.25, np.nan, np.inf] if is_float else [-3, 6, 0, np.iinfo(dtype).max]
    program = each_change(changes, TYPES[dtype], device)
    for old in np.array(numbers, dtype):
        for value in np.array(numbers, dtype):
            check(program, changes, old, value)


@pytest.mark.parametrize("device", ["cpu", "interp"])
def test_truth_values(device):
    program = each_change(ON_BITS, i1, device)
    for old, value in np.array([[0, 0], [0, 1], [1, 0], [1, 1]], bool):
        check(program, ON_BITS, old, value)


def test_threads_lose_no_update():
    def build(b, n):
        count, total, product = b.new(1, 2), b.new(1, 8), b.new(1, 8)
        b.put("cell", product, 0, 1)
        with b.parallel_for(n) as i:
            b.change("add", count, b.constant(1, i16))
            b.change("add", total, i.to(f64))
            b.change("mul", product, (2 * i + 1).to(i64))
        return [b.get("cell", c, 0, t) for c, t in ((count, i16), (total, f64), (product, i64))]

    n = 1_000_000
    count, total, product = compiled(text_of(build), "cpu")(n)
    assert (count % 2**16, total) == (n % 2**16, sum(range(n)))
    assert product % 2**64 == reduce(lambda p, i: p * (2 * i + 1) % 2**64, range(n), 1)


def test_a_polling_loop_ends_when_another_task_faults():
    def build(b, n):
        flag, one = b.new(1, 4), b.constant(1, i32)
        with b.within(par.SpawnOp):
            b.check(n > 0, "no flag for you")
            b.change("replace", flag, one)
        b.repeat([], lambda: [b.change("keep", flag, one).eq(0)])
        return [b.ask(place.CountOp, flag)]

    program = compiled(text_of(build), "cpu")
    assert program(1) == 1
    with pytest.raises(gpuopt.RunError, match="no flag for you"):
        program(0)
