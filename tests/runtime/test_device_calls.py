"""Calls with kernels, on a mock device and on real ones: coherence, faults and profiles."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gpuopt.runtime import _native
from gpuopt.runtime.arrays import DeviceArray, empty, to_device, zeros
from gpuopt.runtime.function import Function
from gpuopt.runtime.profiling import profile
from gpuopt.support.errors import DeviceError, RunError
from gpuopt.support.signature import Array, Scalar


def divisors(n):
    return np.random.default_rng(n).integers(1, 100, n, dtype=np.int32)


def traffic(p):
    return p.launches, p.bytes_to_device, p.bytes_to_host


@pytest.mark.parametrize("n", [0, 1, 1000, 5_000_003])
def test_host_arrays_cross_once_each_way(program, gpu, n):
    xs = divisors(n)
    with profile() as p:
        got = program("divide", gpu)(xs, 3)
    assert type(got) is np.ndarray
    np.testing.assert_array_equal(got, 100 // (100 // (100 // xs)))
    assert traffic(p) == (3 if n else 0, xs.nbytes, xs.nbytes)


def test_resident_arrays_do_not_cross(program, gpu):
    xs = divisors(1000)
    resident = to_device(xs, gpu)
    with profile() as p:
        got = program("divide", gpu)(resident, 201)
    assert isinstance(got, DeviceArray)
    assert traffic(p) == (201, 0, 0)
    assert p.kernel_seconds > 0
    np.testing.assert_array_equal(got, 100 // xs)


def test_a_warm_call_allocates_nothing(program, gpu):
    divide, resident = program("divide", gpu), to_device(divisors(100_000), gpu)
    divide(resident, 2)
    misses = _native.counters()["pool_misses"]
    divide(resident, 2)
    assert _native.counters()["pool_misses"] == misses


def test_a_write_on_the_host_makes_the_device_stale(program, gpu):
    xs = divisors(1000)
    with profile() as p:
        np.testing.assert_array_equal(program("ping_pong", gpu)(xs), 100 // (100 // xs + 1))
    assert traffic(p) == (2, 2 * xs.nbytes, 2 * xs.nbytes)


def test_chunks_share_one_download(program, gpu):
    xs = divisors(100_000)
    resident = to_device(xs, gpu)
    with profile() as p:
        got = program("scan", gpu)(resident)
    assert traffic(p) == (0, xs.nbytes, xs.nbytes)
    np.testing.assert_array_equal(got, (100 // xs).cumsum())


@pytest.mark.parametrize("start", [0, 7])
def test_a_kernel_writes_mapped_memory(program, gpu, start):
    total = program("sum", gpu)
    for n in (1000, 0, 10):
        assert total(divisors(n), start) == start + divisors(n).sum()


def test_one_peek_fetches_an_element_and_many_fetch_the_buffer(program, gpu):
    peek, xs = program("peek", gpu), divisors(100_000)
    with profile() as p:
        assert peek(xs, 1) == 100 // xs[0]
    assert p.bytes_to_host == 4
    with profile() as p:
        assert peek(xs, len(xs)) == (100 // xs).sum()
    assert xs.nbytes <= p.bytes_to_host < xs.nbytes + 100


def test_zeros_are_made_and_lengthened_on_the_device(program, gpu):
    with profile() as p:
        assert program("grow_zeros", gpu)(100, 5000).tolist() == [0] * 5000
    assert p.bytes_to_device == 0


@pytest.mark.parametrize("name", ["divide", "peek"])
@pytest.mark.parametrize("resident", [False, True])
def test_a_kernel_fault_leaves_the_device_usable(program, gpu, name, resident):
    function, xs = program(name, gpu), divisors(70_000)
    xs[60_000] = 0
    with pytest.raises(RunError, match=r"test\.src:2:5: error: element 60000 is zero.*\(-1\)"):
        function(to_device(xs, gpu) if resident else xs, 1)
    assert np.sum(function([50], 1)) == 2


def test_exhausted_device_memory_leaves_the_device_usable(program, gpu):
    grow = program("grow_zeros", gpu)
    with pytest.raises(RunError, match=f":1:1: error: out of memory on {gpu}: .* 4.0 TiB"):
        grow(2**40, 2**40)
    assert grow(1, 2).tolist() == [0, 0]


def test_a_fault_belongs_to_its_own_call(program, gpu):
    divide = program("divide", gpu)

    def run(divisor):
        try:
            return set(divide(np.full(10_000, divisor), 1).tolist())
        except RunError:
            return None

    divisors = [i % 5 for i in range(100)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, divisors)) == [{100 // d} if d else None for d in divisors]


@pytest.mark.parametrize("change", [{"device_code": b"rubbish"}, {"kernels": (("absent", ""),)}])
def test_kernels_that_do_not_load(executable, gpu, change):
    with pytest.raises(DeviceError, match="cannot load the kernels"):
        Function.load(dataclasses.replace(executable("divide", gpu), **change), gpu)


def test_a_resident_result_is_never_the_argument(echo, gpu):
    identity, xs = echo(Array(Scalar("int32")), gpu), to_device(np.int32([1, 2]), gpu)
    got = identity(xs)
    identity([8, 9], out=xs)
    assert (got.numpy().tolist(), xs.numpy().tolist()) == ([1, 2], [8, 9])


def test_out_may_lie_on_either_side(program, gpu):
    divide, resident = program("divide", gpu), to_device(np.int32([50, 25]), gpu)
    for out in (empty(2, "i4", gpu), np.empty(2, "i4"), np.empty(4, "i4")[::2]):
        with profile() as p:
            assert divide(resident, 1, out=out) is out
        assert traffic(p) == (1, 0, 0 if isinstance(out, DeviceArray) else 8)
        assert np.asarray(out).tolist() == [2, 4]


def test_resident_arrays_of_another_type_or_device_are_converted(program, gpu):
    wide = to_device(np.int64([50, 25]), gpu)
    assert program("divide", gpu)(wide, 1).numpy().tolist() == [2, 4]
    assert program("scan")(wide).tolist() == [2, 6]
    assert program("divide", gpu)(to_device(wide, "cpu"), 1).tolist() == [2, 4]


def test_profiles_nest_and_count_every_thread(gpu):
    with profile() as outer, ThreadPoolExecutor(1) as pool:
        xs = pool.submit(to_device, np.zeros(10), gpu).result()
        with profile() as inner:
            xs.numpy()
    zeros(3, "i4", gpu).numpy()
    assert traffic(inner) == (0, 0, 80)
    assert outer.as_dict() == {
        "launches": 0,
        "bytes_to_device": 80,
        "bytes_to_host": 80,
        "kernel_seconds": 0,
    }
