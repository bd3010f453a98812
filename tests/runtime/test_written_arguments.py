"""Arguments that a program changes: in their own memory where that can be."""

from types import SimpleNamespace

import numpy as np
import pytest

from gpuopt.runtime import _native
from gpuopt.runtime.arrays import to_device
from gpuopt.runtime.profiling import profile
from gpuopt.support.errors import InputError, RunError


@pytest.fixture(autouse=True)
def every_reference_is_released():
    before = _native.counters()["leaked_buffers"]
    yield
    assert _native.counters()["leaked_buffers"] == before


def ints(*values):
    return np.array(values, np.int32)


def test_a_contiguous_array_is_written_where_it_lies(program):
    xs = ints(1, 2, 3)
    assert program("add_reversed")(xs, [10, 20, 30]) == xs.ctypes.data
    assert xs.tolist() == [31, 22, 13]


def test_so_is_a_dlpack_object_or_an_array_on_the_cpu_device(program):
    xs, resident = ints(1, 2), to_device(ints(1, 2), "cpu")
    foreign = SimpleNamespace(__dlpack__=xs.__dlpack__, __dlpack_device__=xs.__dlpack_device__)
    assert program("add_reversed")(foreign, [10, 20]) == xs.ctypes.data
    assert program("add_reversed")(resident, [10, 20]) == np.asarray(resident).ctypes.data
    assert xs.tolist() == resident.numpy().tolist() == [21, 12]


def test_strided_and_misaligned_arrays_go_through_a_copy(program):
    whole, misaligned = ints(1, 2, 3, 4), np.zeros(9, np.uint8)[1:].view(np.int32)
    program("add_reversed")(whole[::-2], [10, 20])
    program("add_reversed")(misaligned, [10, 20])
    assert (whole.tolist(), misaligned.tolist()) == ([1, 12, 3, 24], [20, 10])


@pytest.mark.parametrize("n", [0, 1000])
@pytest.mark.parametrize("resident", [False, True])
@pytest.mark.parametrize("on_device", [False, True])
def test_the_final_value_comes_home(program, gpu, n, resident, on_device):
    values = np.arange(n, dtype=np.int32) % 99 + 1
    xs = to_device(values, gpu) if resident else values.copy()
    with profile() as p:
        if on_device:
            assert program("divide_in_place", gpu)(xs) is None
        else:
            program("add_reversed", gpu)(xs, values)
    assert p.bytes_to_device == p.bytes_to_host == values.nbytes * (resident != on_device)
    np.testing.assert_array_equal(xs, 100 // values if on_device else values + values[::-1])


def test_an_array_on_another_device_is_written_too(program, gpu):
    xs = to_device(ints(1, 2), gpu)
    program("add_reversed")(xs, [10, 20])
    assert xs.numpy().tolist() == [21, 12]


@pytest.mark.parametrize("resident", [(False, False), (True, False), (True, True)])
def test_swapped_arguments_and_a_result_that_views_one(program, gpu, resident):
    arrays = ints(1, 2), ints(3, 4)
    xs, ys = (to_device(a, gpu) if r else a for a, r in zip(arrays, resident, strict=True))
    old = program("swap", gpu)(xs, ys)
    assert [np.asarray(a).tolist() for a in (old, xs, ys)] == [[1, 2], [3, 4], [1, 2]]
    assert isinstance(old, np.ndarray) != resident[0]


def test_out_goes_with_written_arguments(program):
    xs, ys, out = ints(1), ints(2), ints(0)
    program("swap")(xs, ys, out=out)
    assert (xs[0], ys[0], out[0]) == (2, 1, 1)


def test_an_argument_that_is_only_read_does_not_see_the_writes(program, gpu):
    host, resident = ints(1, 2, 4, 8), to_device(ints(1, 2, 4), gpu)
    program("add_reversed", gpu)(host[1:], host[:3])
    program("add_reversed", gpu)(resident, resident)
    assert (host.tolist(), resident.numpy().tolist()) == ([1, 6, 6, 9], [5, 4, 5])


def test_written_arguments_must_not_overlap(program, gpu):
    xs, resident = ints(1, 2, 3, 4), to_device(ints(1), gpu)
    for pair in ((xs[:2], xs[1:3]), (xs[::2], xs[2:]), (resident, resident)):
        with pytest.raises(InputError, match="'xs' and 'ys' overlap"):
            program("swap", gpu)(*pair)
    program("swap", gpu)(xs[::2], xs[1::2])
    assert xs.tolist() == [2, 1, 4, 3]


def test_a_final_shape_that_differs_is_an_error(program):
    xs, ys = ints(1, 2), ints(3)
    with pytest.raises(RunError, match=r"argument 'xs'.*shape \(2,\).*shape \(1,\)"):
        program("swap")(xs, ys)
    assert (xs.tolist(), ys.tolist()) == ([1, 2], [3])


@pytest.mark.parametrize(
    ("xs", "message"),
    [
        ([1], "can be written, got a list"),
        (np.zeros(1, np.int64), "holds int64"),
        (np.zeros(1, ">i4"), "holds >i4"),
        (np.zeros((1, 1), np.int32), "1 dimension"),
        (np.frombuffer(bytes(4), np.int32), "read-only"),
        (np.ma.array(ints(1), mask=True), "masked"),
    ],
)
def test_nothing_is_converted(program, xs, message):
    with pytest.raises(InputError, match=f"argument 'xs'.*{message}"):
        program("add_reversed")(xs, [1])
