"""Calls on the CPU: binding, results, faults, stacks and threads."""

import ctypes
import dataclasses
import math
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gpuopt.runtime import _native
from gpuopt.runtime.arrays import DeviceArray, to_device, zeros
from gpuopt.runtime.devices import open_device
from gpuopt.runtime.function import Function
from gpuopt.support.errors import CompileError, InputError, RunError


def divisors(n):
    return np.random.default_rng(n).integers(1, 100, n, dtype=np.int32)


def test_arguments_go_by_position_or_name(program):
    subtract = program("subtract")
    assert subtract(5, 3) == subtract(5, out=3) == subtract(out=3, self=5) == 2
    assert program("nothing")() is None


@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ((1, 2, 3), {}, "too many arguments"),
        ((1,), {}, "missing argument 'out'"),
        ((1, 2), {"self": 1}, "'self' is given twice"),
        ((1, 2), {"k": 1}, "'k' is not a parameter"),
    ],
)
def test_wrong_argument_lists(program, args, kwargs, message):
    with pytest.raises(InputError, match=message):
        program("subtract")(*args, **kwargs)


def test_programs_may_call_the_maths_library(program):
    assert program("exponential")(1.0) == pytest.approx(math.e + math.sin(1))


def test_code_that_cannot_be_linked_is_an_error(executable):
    for change in ({"symbol": "absent"}, {"object_code": b"rubbish"}):
        with pytest.raises(CompileError, match="cannot load"):
            Function.load(dataclasses.replace(executable("nothing"), **change), open_device("cpu"))


@pytest.mark.parametrize("n", [0, 1, 999, 1001, 300_007])
def test_chunks_pass_through_the_ordered_section_in_order(program, n):
    xs = divisors(n)
    np.testing.assert_array_equal(program("scan")(xs), (100 // xs).cumsum())


def test_a_fault_is_located_and_quoted(program):
    scan = program("scan")
    scan.sources = {"test.src": b"first\nlet second\n"}
    xs = divisors(50_000)
    xs[31_234] = 0
    with pytest.raises(RunError) as caught:
        scan(xs)
    assert str(caught.value) == (
        "test.src:2:5: error: element 31234 is zero {not a field} (-1)\nlet second\n    ^"
    )
    assert scan([50, 25]).tolist() == [2, 6]


@pytest.mark.parametrize("n", [2**45, 2**61, 2**63 - 1, -1])
def test_absurd_sizes_run_out_of_memory_at_their_site(program, n):
    with pytest.raises(RunError, match=r"test\.src:1:1: error: out of memory"):
        program("zeros")(n)


def test_reused_memory_is_zeroed_again(program):
    make = program("zeros")
    for n in (10, 100_000, 5_000_001):
        make(n).fill(7)
        assert not make(n).any()


def test_a_repeated_call_reuses_its_memory(program):
    scan, xs = program("scan"), divisors(100_000)
    address = scan(xs).ctypes.data
    assert address % 64 == 0
    assert scan(xs).ctypes.data == address


def test_results_overlap_nothing(program):
    first, second = program("window")(100, 3, 90)
    assert first.tolist() == second.tolist() == list(range(3, 93))
    assert not np.shares_memory(first, second)
    assert first.flags.writeable


def test_a_tiny_result_does_not_keep_a_huge_buffer(program):
    window = program("window")
    kept = [window(1_000_000, 5, 2)]
    misses = _native.counters()["pool_misses"]
    kept.append(window(1_000_000, 5, 2))
    assert _native.counters()["pool_misses"] == misses
    assert np.array(kept).tolist() == [[[5, 6]] * 2] * 2


def test_a_result_outside_its_buffer_is_refused(program):
    with pytest.raises(RunError, match="outside its buffer"):
        program("window")(10, 5, 6)


def test_a_null_buffer_is_an_empty_array(program):
    result = program("null_result")()
    assert (result.shape, result.dtype) == ((0,), np.int32)


def test_resizing_keeps_the_contents(program):
    np.testing.assert_array_equal(program("append")(300_000), np.arange(300_000))


def test_unreleased_buffers_are_counted(program):
    before = _native.counters()["leaked_buffers"]
    program("scan")(divisors(5000))
    assert _native.counters()["leaked_buffers"] == before
    program("leak")()
    assert _native.counters()["leaked_buffers"] == before + 1


def test_results_stay_where_an_argument_was(program):
    result = program("scan")(to_device([50, 25], "cpu"))
    assert isinstance(result, DeviceArray)
    assert result.numpy().tolist() == [2, 6]


def test_out_is_filled_and_returned(program):
    scan, xs = program("scan"), np.array([50, 25, 20], np.int32)
    for out in (np.empty(3, np.int32), np.empty(6, np.int32)[::-2], zeros(3, "i4", "cpu"), xs):
        assert scan(xs, out=out) is out
        assert np.asarray(out).tolist() == [2, 6, 11]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (np.zeros(3, np.int32), "shape"),
        (np.zeros(2, np.int64), "holds int64"),
        (np.zeros(2, ">i4"), "holds >i4"),
        (np.broadcast_to(np.int32(0), 2), "read-only"),
        (np.ma.array(np.zeros(2, np.int32), mask=[0, 1]), "masked"),
        ([0, 0], "expected an array"),
    ],
)
def test_out_must_fit_before_any_of_it_is_written(program, second, message):
    first = np.zeros(2, np.int32)
    with pytest.raises(InputError, match=f"'out'.*{message}"):
        program("window")(10, 1, 2, out=(first, second))
    assert not first.any()


def test_the_arrays_of_out_must_not_overlap(program):
    window, out = program("window"), np.zeros(4, np.int32)
    with pytest.raises(InputError, match="'out': its arrays overlap"):
        window(10, 1, 2, out=(out[:2], out[1:3]))
    window(10, 1, 2, out=(out[::2], out[1::2]))
    assert out.tolist() == [1, 1, 2, 2]


def test_out_needs_an_array_result(program):
    with pytest.raises(InputError, match="only arrays"):
        program("exponential")(1.0, out=np.zeros(1))


@pytest.mark.parametrize("chunks", [1, 4])
def test_recursion_goes_deep_but_not_for_ever(program, chunks):
    recurse = program("recurse")
    with pytest.raises(RunError, match=r"test\.src:3:1: error: stack exhausted"):
        recurse(-1, chunks)
    assert recurse(100_000 // chunks, chunks) == 100_000


def test_a_thread_with_a_small_stack_may_call(program):
    use_stack = program("use_stack")
    usual = threading.stack_size(256 * 1024)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(use_stack, 8).result() is None
    finally:
        threading.stack_size(usual)


def test_calls_from_many_threads(program):
    inputs = [divisors(100_000 + i) for i in range(32)]
    with ThreadPoolExecutor(8) as pool:
        for xs, got in zip(inputs, pool.map(program("scan"), inputs), strict=True):
            np.testing.assert_array_equal(got, (100 // xs).cumsum())


def test_ctrl_c_ends_a_call(program):
    running = ctypes.c_int64()

    def interrupt():
        while not running.value:
            os.sched_yield()
        os.kill(os.getpid(), signal.SIGINT)

    forever = program("forever")
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            forever(ctypes.addressof(running))
    finally:
        signal.signal(signal.SIGINT, usual)


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_a_forked_child_starts_its_own_threads(program):
    scan, xs = program("scan"), divisors(200_000)
    expected = scan(xs)
    if not (child := os.fork()):
        try:
            right = np.array_equal(scan(xs), expected)
            os._exit(
                0 if right and len(os.listdir("/proc/self/task")) == _native.thread_count() else 1
            )
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
