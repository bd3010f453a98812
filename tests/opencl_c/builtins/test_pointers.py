"""The functions that take pointers to arrays."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import gpuopt

from .. import pocl

SOURCE = Path(__file__).with_name("pointers.cl")
ITEMS, GROUP = (8, 6), (4, 3)


def arguments():
    rng = np.random.default_rng(0)
    return {
        "floats": rng.uniform(1, 9, 200).astype(np.float32),
        "bytes": rng.integers(-128, 128, 800, np.int8),
        "moved": np.zeros(36 * 48, np.float32),
        "ints": np.arange(80, dtype=np.int32),
        "longs": np.arange(80, dtype=np.uint64),
        "swapped": np.array([70], np.float32),
        "copied": np.zeros((128, 2), np.float32),
    }


@cache
def expected():
    arrays = list(arguments().values())
    pocl.loaded(SOURCE)("test", ITEMS, GROUP, *arrays)
    return arrays


@pytest.mark.thorough
def test_against_pocl(device):
    given = arguments()
    gpuopt.load(SOURCE, device=device)["test"](*given.values(), global_size=ITEMS, local_size=GROUP)
    for (name, found), wanted in zip(given.items(), expected(), strict=True):
        np.testing.assert_array_equal(found, wanted, err_msg=name)


FAULTY = """kernel void test(global int *xs, int which) {
    local int tile[4];
    if (which == 0) xs[0] = vload4(2, xs).x;
    if (which == 1) vstore3((int3)7, 3, xs);
    if (which == 2) atomic_inc(xs + 11);
    if (which == 3) async_work_group_copy(tile, xs, 5, 0);
    if (which == 4) async_work_group_strided_copy(xs, tile, 4, 4, 0);
    if (which == 5) frexp(1.0f, xs - 1);
}"""


def test_every_access_is_checked(device):
    kernel = gpuopt.compile(FAULTY, "opencl", device=device)["test"]
    for which in range(6):
        with pytest.raises(gpuopt.RunError, match=f":{which + 3}:.*out of range"):
            kernel(np.zeros(11, np.int32), which, global_size=(2,), local_size=(2,))


def test_a_group_copies_vectors_of_three_as_those_of_four(device):
    source = """kernel void test(global int3 *to, global const int3 *from) {
        local int3 tile[2];
        event_t done = async_work_group_copy(tile, from, 2, 0);
        wait_group_events(1, &done);
        done = async_work_group_strided_copy(to, tile, 2, 2, 0);
        wait_group_events(1, &done);
    }"""
    kernel, to = gpuopt.compile(source, "opencl", device=device), np.zeros(12, np.int32)
    kernel(to, np.arange(1, 9, dtype=np.int32), global_size=2, local_size=2)
    assert to.tolist() == [1, 2, 3, 4, 0, 0, 0, 0, 5, 6, 7, 8]
