"""What the core asks of CUDA's driver, seen by a stand-in for it that runs no kernel."""

import ctypes
import os
from ctypes import c_uint64

import numpy as np
import pytest

import gpuopt
from gpuopt.runtime import _native, cuda, devices
from gpuopt.runtime.arrays import empty, to_device
from gpuopt.runtime.devices import Device
from gpuopt.runtime.drivers import Facts, Survey
from gpuopt.support.errors import DeviceError, RunError

OUT_OF_MEMORY, ILLEGAL_ADDRESS = 2, 700
USES_HOST_PAGE_TABLES = 100
OURS, THEIRS = 0x100, 0x200
MiB = 2**20
Entry = ctypes.CFUNCTYPE(ctypes.c_int, *[c_uint64] * 4)
KEPT = []
"""What the core has the addresses of. A device stays open until the process ends."""


class Driver:
    """It has 64 MiB, of which loading or launching needs `own_bytes` for a moment."""

    def __init__(self, ordinal=0, attributes=()):
        self.calls, self.contexts, self.blocks = [], [], {}
        self.attributes, self.own_bytes, self.lasting_error = attributes, 0, 0
        table, state = _native.cuda_table(ordinal, OURS, self.address_of)
        handle = _native.open_device(table, state, 4, 64 * MiB, 64 * MiB)
        self.device = Device("cuda:9", "cuda", Facts("a stand-in"), _handles=[handle])

    def address_of(self, name):
        def call(*arguments):
            self.calls.append(name.decode())
            return getattr(self, name.decode(), lambda *_: 0)(*arguments) or 0

        KEPT.append(Entry(call))
        return ctypes.cast(KEPT[-1], ctypes.c_void_p).value

    def lacks(self, size):
        return OUT_OF_MEMORY * (sum(map(len, self.blocks.values())) + size > 64 * MiB)

    def cuCtxGetCurrent(self, out, *_):
        c_uint64.from_address(out).value = self.contexts[-1] if self.contexts else 0

    def cuCtxPushCurrent(self, context, *_):
        self.contexts.append(context)

    def cuCtxPopCurrent(self, *_):
        self.contexts.pop()

    def cuDeviceGetAttribute(self, out, which, *_):
        ctypes.c_int.from_address(out).value = ctypes.c_int(which).value in self.attributes

    def cuMemAlloc(self, out, size, *_):
        if self.lacks(size):
            return OUT_OF_MEMORY
        address = c_uint64.from_address(out).value = max(self.blocks, default=0) + 64 * MiB
        self.blocks[address] = range(size)
        return 0

    def cuMemFree(self, address, *_):
        del self.blocks[address]

    def cuMemHostAlloc(self, out, size, *_):
        KEPT.append(memory := ctypes.create_string_buffer(size))
        c_uint64.from_address(out).value = ctypes.addressof(memory)

    def cuModuleLoadDataEx(self, *_):
        return self.lacks(self.own_bytes)

    def cuLaunchKernelEx(self, *_):
        return self.lasting_error or self.lacks(self.own_bytes)


@pytest.mark.parametrize(
    ("ordinal", "before", "after"),
    [(0, [], [OURS]), (1, [], []), (0, [THEIRS], [THEIRS]), (1, [THEIRS], [THEIRS])],
)
def test_other_libraries_keep_their_choice_of_gpu(ordinal, before, after):
    driver = Driver(ordinal)
    driver.contexts += before
    to_device([1], driver.device)
    assert "cuCtxPushCurrent" in driver.calls and driver.contexts == after


@pytest.mark.parametrize(("attributes", "waits"), [((), False), ((USES_HOST_PAGE_TABLES,), True)])
def test_an_upload_is_awaited_if_the_gpu_reads_the_hosts_pages(program, attributes, waits):
    driver = Driver(attributes=attributes)
    program("divide", driver.device)(np.int32([1]), 1)
    upload, launch = map(driver.calls.index, ("cuMemcpyHtoDAsync", "cuLaunchKernelEx"))
    assert ("cuStreamSynchronize" in driver.calls[upload:launch]) == waits


def test_idle_memory_gives_way_to_the_drivers_needs(program):
    driver = Driver()
    driver.own_bytes = 56 * MiB
    empty(12 * MiB, "i1", driver.device)
    divide = program("divide", driver.device)
    empty(12 * MiB, "i1", driver.device)
    divide([1], 1)
    assert driver.calls.count("cuModuleLoadDataEx") == driver.calls.count("cuLaunchKernelEx") == 2


def test_a_launch_with_no_room_is_a_fault_of_the_program(program):
    driver = Driver()
    divide, driver.own_bytes = program("divide", driver.device), 56 * MiB
    held = empty(12 * MiB, "i1", driver.device)
    with pytest.raises(RunError, match=r"error: out of memory on cuda:9$"):
        divide([1], 1)
    del held
    assert len(divide([1], 1)) == 1


def test_an_array_that_just_fits_is_not_rounded_up():
    driver = Driver()
    assert empty(63 * MiB + 1, "i1", driver.device).nbytes == 63 * MiB + 1


def test_an_error_that_lasts_says_so(program):
    driver = Driver()
    driver.lasting_error = ILLEGAL_ADDRESS
    driver.cuFuncGetAttribute = lambda *_: ILLEGAL_ADDRESS
    with pytest.raises(DeviceError, match=r"illegal address, .* all work in this process"):
        program("divide", driver.device)([1], 1)


def test_the_child_of_a_fork_does_not_call_the_driver(monkeypatch):
    monkeypatch.setattr(cuda, "survey", lambda: Survey(99))
    monkeypatch.setitem(devices._started_in, "cuda", os.getppid())
    with pytest.raises(DeviceError, match="cuda:98 was found before this process was forked"):
        devices.open_device("cuda:98")
    with pytest.raises(DeviceError, match="forked"):
        empty(1, "i4", Device("cuda:0", "cuda", Facts("found, but not yet opened")))


@pytest.mark.cuda
def test_a_real_gpu_with_too_little_left():
    """It is never filled, since other tests may be using it."""
    program = gpuopt.compile("let n :: Int64\nin plow (+) [1 .. n]", "hywar", device="cuda")
    gibibytes = int(program.device.description.split()[-2])
    held = empty(gibibytes * 600 * MiB, "i1", "cuda")
    with pytest.raises(RunError, match=r"<string>:2:\d+: error: out of memory on cuda:0: cannot"):
        program(held.nbytes // 8)
    with pytest.raises(RunError, match="out of memory on cuda:0"):
        empty(held.nbytes, "i1", "cuda")
    assert program(3).tolist() == [1, 3, 6]
