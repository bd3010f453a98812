"""Turns of a loop, and whole work-groups, that a device runs several at a time."""

from functools import reduce

import numpy as np
import pytest

import gpuopt

SOURCE = """
kernel void digest(global const uint *x, global uint *out, uint start, uint stop, uint step) {
    uint hash = 0;
    for (uint i = start + get_global_id(0); i < stop; i += step) hash = 31 * hash + x[i & 63];
    out[get_global_id(0)] = hash;
}

kernel void gather(global const uint *x, global const int *at, global uint *out) {
    uint hash = 0;
    for (int j = 3, stop = get_global_id(0); j < stop; j++) hash = 31 * hash + x[at[j]];
    out[get_global_id(0)] = hash;
}

kernel void add(global int *x, global const int *y, global const int *at, int start, int stop) {
    int i = get_global_id(0);
    if (i < start) return;
    if (i < stop && get_group_id(0) % 3 != 1) x[i] = x[i] + y[at[i]] + get_num_groups(0);
}
"""
WORD = 2**32
RANGES = [(1, 0, 4), (7, 0, 28), (9, 10, 35), (4, 9, 9)]


@pytest.fixture(scope="module")
def kernels(device):
    return gpuopt.compile(SOURCE, "opencl", device=device)


@pytest.mark.parametrize(
    ("start", "stop", "step"),
    [(0, 0, 1), (0, 13, 1), (2, 64, 5), (0, 2**31 + 5, 2**30 + 1), (20, 40, WORD - 3)],
)
def test_every_turn_runs_once_and_in_order(kernels, start, stop, step):
    def digest(i):
        hashed = 0
        while i < stop:
            hashed, i = (31 * hashed + int(x[i & 63])) % WORD, (i + step) % WORD
        return hashed

    x, out = np.arange(64, dtype=np.uint32) ** 3, np.ones(16, np.uint32)
    kernels["digest"](x, out, start, stop, step, global_size=16)
    assert out.tolist() == [digest(start + item) for item in range(16)]


def test_gathers_of_every_length(kernels):
    x, at, out = np.arange(9, dtype=np.uint32), np.arange(40, dtype=np.int32) % 9, np.ones(40, "u4")
    kernels["gather"](x, at, out, global_size=40)
    expected = (reduce(lambda h, v: 31 * h + v, at[3:stop].tolist(), 0) for stop in range(40))
    assert out.tolist() == [hashed % WORD for hashed in expected]
    at[12] = 9
    with pytest.raises(gpuopt.RunError, match="index 9 is out of range"):
        kernels["gather"](x, at, out, global_size=40)


@pytest.mark.parametrize(("groups", "start", "stop"), RANGES)
def test_every_item_counts_once(kernels, groups, start, stop):
    i = np.arange(stop, dtype=np.int32)
    x, y, at = i * i, 100 * i, stop - 1 - i
    expected = x + (y[at] + groups) * ((i >= start) & (i // 4 % 3 != 1))
    kernels["add"](x, y, at, start, stop, global_size=4 * groups, local_size=4)
    assert x.tolist() == expected.tolist()


def test_coarse_groups_are_interpreted(interpreted_kernels):
    kernels = interpreted_kernels(SOURCE, "add", "lower-to-cuda")
    for case in RANGES:
        test_every_item_counts_once(kernels, *case)
