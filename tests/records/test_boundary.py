"""Records as arguments and results, and the bytes that travel."""

import mmap

import numpy as np
import pytest

import gpuopt
from gpuopt.dialects import place
from gpuopt.dialects.types import i32, index

from .building import array, compiled, text_of

pytestmark = pytest.mark.usefixtures("nothing_outlives_a_test")

VECTOR = [("xs", place.records), ("n", index)]
LARGE = 1 << 20


def double(b, xs):
    with b.parallel_for(b.ask(place.CountOp, xs)) as i:
        b.put("x", xs, i, b.get("x", xs, i, i32) * 2)
    return [xs, b.index(0), b.ask(place.CountOp, xs)]


@pytest.mark.parametrize("n", [0, 3, 1000])
@pytest.mark.parametrize("resident", [False, True])
def test_the_last_copy_of_an_argument_leaves_it_alone(device, n, resident):
    def build(b, xs, n):
        return double(b, b.duplicate(xs, "x", last=True))

    program = compiled(text_of(build, VECTOR, ([array(i32)], [array(i32)])), device)
    xs = np.arange(n, dtype=np.int32)
    given = gpuopt.to_device(xs, device) if resident else xs.copy()
    assert np.asarray(program(given)).tolist() == (2 * xs).tolist()
    assert np.asarray(given).tolist() == xs.tolist()


@pytest.mark.parametrize("n", [0, 3, 1000])
@pytest.mark.parametrize("resident", [False, True])
@pytest.mark.parametrize("kernel", [False, True])
def test_a_written_argument(device, n, resident, kernel):
    def build(b, xs, n):
        with b.for_(0, n) as i:
            b.put("x", xs, i, b.get("x", xs, i, i32) + 1)
        return double(b, xs) if kernel else [xs, b.index(0), n]

    program = compiled(text_of(build, VECTOR, ([array(i32, written=True)], [])), device)
    xs = np.arange(n, dtype=np.int32)
    given = gpuopt.to_device(xs, device) if resident else xs.copy()
    program(given)
    assert np.asarray(given).tolist() == ((xs + 1) * (1 + kernel)).tolist()


def test_new_records_and_null_as_results(device):
    def build(b, n):
        return [b.new(n, 4), b.index(0), n, b.null(), b.index(0), b.index(0)]

    program = compiled(text_of(build, outside=([index], [array(i32)] * 2)), device)
    for n in (0, 5, 5000):
        assert [xs.tolist() for xs in program(n)] == [[0] * n, []]


def test_memory_that_cannot_be_written_survives_a_store_that_is_never_made(device, tmp_path):
    def build(b, xs, n):
        with b.parallel_for(n) as i, b.if_(b.get("x", xs, i, i32) < 0):
            b.put("x", xs, i, 0, i32)
        zero = [b.constant(0, i32)]
        return b.accumulate(n, zero, lambda i, total: [total + b.get("x", xs, i, i32)])

    np.arange(2000, dtype=np.int32).tofile(tmp_path / "xs")
    with (tmp_path / "xs").open("rb") as file:
        xs = np.frombuffer(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ), np.int32)
    assert compiled(text_of(build, VECTOR, ([array(i32)], [i32])), device)(xs) == sum(range(2000))


def test_zeros_and_copies_stay_on_the_device_and_one_field_comes_back():
    def build(b, n):
        xs = b.new(n, 8)
        with b.parallel_for(n) as i:
            b.put("x", xs, 2 * i + 1, b.get("x", xs, 2 * i + 1, i32) + i.to(i32))
        ys = b.duplicate(xs, "x")
        with b.parallel_for(n) as i:
            b.put("x", ys, 2 * i + 1, b.get("x", ys, 2 * i + 1, i32) * 2)
        return [b.get("x", records, 2 * n - 1, i32) for records in (xs, ys)]

    program = compiled(text_of(build), "opencl")
    with gpuopt.profile() as p:
        assert program(LARGE) == (LARGE - 1, 2 * LARGE - 2)
    assert (p.launches, p.bytes_to_device, p.bytes_to_host) == (2, 0, 8)


@pytest.mark.parametrize("device", ["cpu", "interp"])
@pytest.mark.parametrize("n", [-1, 2**40, 2**62])
def test_too_many_records(device, n):
    program = compiled(text_of(lambda b, n: [b.ask(place.PinOp, b.new(n, 24, [8]))]), device)
    with pytest.raises(gpuopt.RunError, match="out of memory"):
        program(n)


def test_the_last_copy_takes_a_pinned_buffer_for_shared():
    def build(b, n):
        outer = b.new(1, 8, owned=[0])
        b.put("inner", outer, 0, b.new(n, 4))
        address = b.ask(place.PinOp, b.follow("inner", outer, 0))
        moved = b.follow("inner", b.duplicate(outer, "inner", "x", last=True), 0)
        return [address.ne(b.ask(place.PinOp, moved))]

    assert compiled(text_of(build), "cpu")(1000)
