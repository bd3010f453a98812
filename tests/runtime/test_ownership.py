"""Boxes, buffers of handles, constants, and copy on write."""

import sys

import numpy as np
import pytest

from gpuopt.runtime import _native
from gpuopt.runtime.arrays import to_device
from gpuopt.runtime.profiling import profile
from gpuopt.support.errors import RunError


def leaks_of(function, *arguments):
    before = _native.counters()["leaked_buffers"]
    result = function(*arguments)
    return result, _native.counters()["leaked_buffers"] - before


@pytest.mark.parametrize("n", [0, 1, 10_000_000])
def test_a_chain_is_freed_without_recursion(program, n):
    assert leaks_of(program("chain"), n, 0) == (None, 0)


def test_a_cycle_is_freed_when_the_call_ends(program):
    assert leaks_of(program("chain"), 1000, 1) == (None, 1001)


def test_a_chain_is_freed_after_a_fault(program):
    with pytest.raises(RunError, match="is zero"):
        program("chain")(1000, 2)


def test_reused_boxes_start_zeroed(program):
    assert leaks_of(program("dirty_slots"), 600) == (0, 0)


@pytest.mark.parametrize("n", [2, 9, 100_000])
def test_handles_are_counted_through_copies_and_resizes(program, n):
    assert leaks_of(program("shelve"), n) == (sum(range(n)[1:][: n // 2]), 0)


@pytest.mark.parametrize("on_both_sides", [False, True])
@pytest.mark.parametrize(("start", "count"), [(0, 1000), (7, 500), (1000, 0)])
def test_a_shared_buffer_is_copied_where_it_lies(program, gpu, start, count, on_both_sides):
    xs = np.arange(1000, dtype=np.int32) % 99 + 1
    resident = to_device(xs, gpu)
    with profile() as p:
        (ys, zs), leaks = leaks_of(
            program("own_shared", gpu), resident, start, count, on_both_sides
        )
    assert (leaks, p.bytes_to_device, p.bytes_to_host) == (0, 0, xs.nbytes * on_both_sides)
    np.testing.assert_array_equal(ys, 100 // xs)
    np.testing.assert_array_equal(zs, 100 // (100 // xs)[start : start + count])


@pytest.mark.parametrize("on_device", [False, True])
def test_a_constant_is_never_written(program, gpu, on_device):
    constant = program("constant", gpu)
    assert constant(10, on_device).tolist() == [12, 3, 5, 7]
    constant(0, on_device)[:] = 0
    assert constant(0, on_device).tolist() == [2, 3, 5, 7]


@pytest.mark.parametrize(("setting", "is_reused"), [("", True), ("1", False)])
def test_exact_memory_is_never_reused(command, monkeypatch, setting, is_reused):
    monkeypatch.setenv("GPUOPT_EXACT_MEMORY", setting)
    script = """if True:
        import gpuopt
        from gpuopt.runtime import _native
        for _ in range(20):
            gpuopt.zeros(1 << 20, "int32", "cpu")
        print(_native.counters()["pool_misses"])"""
    assert int(command(sys.executable, "-c", script).stdout) == (1 if is_reused else 20)
