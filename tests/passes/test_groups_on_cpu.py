"""The edges of running work-groups as loops in lanes: wraps, gaps, faults and large arrays."""

import ctypes
import mmap
from functools import cache

import numpy as np
import pytest

import gpuopt

pytestmark = pytest.mark.usefixtures("nothing_outlives_a_test")

SOURCE = """
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)

kernel void divide(global const int *a, global const int *b, global int *out) {
    size_t i = get_global_id(0), n = get_global_size(0);
    out[i] = a[i] / b[i];
    out[n + i] = a[i] % b[i];
    out[2 * n + i] = (uint)a[i] / (uint)b[i];
    out[3 * n + i] = (uint)a[i] % (uint)b[i];
}

// `shift` is loaded, so that nothing is known of it before the kernel runs.
kernel void wraps(global const int *xs, global const int *shift, global int *out) {
    int i = get_global_id(0);
    int signed_at = shift[0] + i;
    uint unsigned_at = shift[1] + i;
    out[i] = xs[signed_at < 0 ? signed_at + 2147483648L : 0]
           + (unsigned_at < 64 ? xs[unsigned_at] : 0)
           + xs[((long)signed_at + 2147483648L) & 63];
}

kernel void gaps(global const int *xs, global const int *shift, global int *out) {
    int i = get_global_id(0);
    if (i % 7 != 3) out[3 * i + 1] = xs[shift[0] + 2 * i] - xs[shift[1] - i];
}

kernel void large(global int *out, local int *tile, int length) {
    int own[20000], me = get_local_id(0);
    for (int k = 0; k < 20000; k++) own[k] = k * me;
    for (int k = me; k < length; k += get_local_size(0)) tile[k] = k;
    SYNC;
    out[get_global_id(0)] = own[19999 - me] + tile[length - 1 - me];
}

kernel void tickets(global int *next, global int *out) {
    local int taken, first;
    if (get_local_id(0) == 0) taken = 0;
    SYNC;
    int id = get_global_id(0), mine = id % 3 ? atomic_inc(&taken) : -1;
    SYNC;
    if (get_local_id(0) == 0) first = atomic_add(next, taken);
    SYNC;
    if (mine >= 0) out[first + mine] = id;
}

// Only the stretch inside the loop touches `seen`, which must last from turn to turn.
kernel void remembers(global int *out, int turns) {
    int seen[4], me = get_local_id(0);
    for (int k = 0; k < turns; k++) {
        if (k > 0) out[me] += seen[(me + k - 1) & 3];
        seen[(me + k) & 3] = me * k;
        SYNC;
    }
}

kernel void then_swaps(global int *counts, global int *out) {
    int i = get_global_id(0);
    atomic_inc(counts + i);
    out[i] = atomic_cmpxchg(counts + i, 1, 7);
}

kernel void then_overwrites(volatile global int *counts, global int *out) {
    int i = get_global_id(0);
    atomic_inc(counts + i);
    out[i] = counts[i];
    counts[i] = 7;
}

#define TWICE(x) (((x) * 0.5f + y) * 0.5f + y)
kernel void long_condition(global const float *xs, global int *out) {
    int i = get_global_id(0), turns = 0;
    float y = xs[i];
    while (turns < 9 && TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(2 * y))))))) < 200) {
        y *= 2;
        turns++;
    }
    out[i] = turns;
}

kernel void last_bytes(global const uchar *xs, global uchar *out, int first, int last) {
    int i = get_global_id(0);
    if ((i >= first) == (i <= last)) out[i - first] = xs[i - first] + 1;
}

kernel void far(global char *xs, global const int *steps) {
    long i = get_global_id(0), at = (long)steps[i] * 3;
    for (int k = 0; k < steps[0] + 20; k++) xs[at] = xs[at + 1] + k + i;
}
"""


@cache
def kernel(name):
    return gpuopt.compile(SOURCE, "opencl", device="cpu")[name]


def ints(*numbers):
    return np.array(numbers, np.int64).astype(np.int32)


def test_division_in_doubles_is_exact():
    random = np.random.default_rng(0)
    edges = ints(1, -1, 2, -2, 3, 49, 2**31 - 1, 2**31 - 2, 2**31, 2**31 + 1)
    b = (random.integers(1, 2**31, 30_000) >> random.integers(0, 31, 30_000) | 1) * random.choice(
        [1, -1], 30_000
    )
    multiples = random.integers(-(2**31), 2**31, len(b)) // b * b + random.integers(-1, 2, len(b))
    a, b = ints(*edges.repeat(len(edges)), *multiples), ints(*np.tile(edges, len(edges)), *b)
    out = np.zeros((4, len(a)), np.int32)
    kernel("divide")(a, b, out, global_size=(len(a),), local_size=(100,))
    rest = np.fmod(a.astype(np.int64), b)
    unsigned = np.divmod(a.view(np.uint32), b.view(np.uint32))
    np.testing.assert_array_equal(
        out, np.int64([(a - rest) // b, rest, *unsigned]).astype(np.int32)
    )


def test_positions_that_wrap_within_a_batch():
    xs, out, i = np.arange(64, dtype=np.int32) ** 2, np.zeros(64, np.int32), np.arange(64)
    kernel("wraps")(xs, ints(2**31 - 5, -21), out, global_size=(64,), local_size=(64,))
    expected = xs[np.maximum(i - 5, 0)] + np.where(i >= 21, xs[i - 21], 0) + xs[(i - 5) & 63]
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("n", [1, 15, 16, 18, 100])
def test_strided_accesses_leave_their_gaps_alone(n):
    xs, out, i = (
        np.arange(2 * n - 1, dtype=np.int32) ** 2,
        np.full(3 * n, 9, np.int32),
        np.arange(n),
    )
    kernel("gaps")(xs, ints(0, n - 1), out, global_size=(n,), local_size=(1,))
    expected = np.full((n, 3), 9)
    expected[:, 1] = np.where(i % 7 != 3, xs[2 * i] - xs[n - 1 - i], 9)
    np.testing.assert_array_equal(out, expected.ravel())


@pytest.mark.parametrize(("shifts", "wrong"), [((1, 63), 127), ((0, 62), -1), ((-1, 63), -1)])
def test_a_fault_at_either_end_of_a_batch(shifts, wrong):
    xs, out = np.zeros(127, np.int32), np.zeros(192, np.int32)
    with pytest.raises(gpuopt.RunError, match=f"index {wrong} is out of"):
        kernel("gaps")(xs, ints(*shifts), out, global_size=(64,), local_size=(1,))


def test_arrays_that_no_stack_would_hold():
    out, me, length = np.zeros(256, np.int32), np.arange(256) % 128, 4_000_000
    kernel("large")(out, length, length, global_size=(256,), local_size=(128,))
    np.testing.assert_array_equal(out, (19999 - me) * me + length - 1 - me)


def test_each_lane_gets_its_own_result_of_an_update():
    count, out = ints(0), np.zeros(20_000, np.int32)
    kernel("tickets")(count, out, global_size=(30_000,), local_size=(40,))
    assert count[0] == len(out)
    np.testing.assert_array_equal(np.sort(out), np.flatnonzero(np.arange(30_000) % 3))


@pytest.mark.parametrize("name", ["then_swaps", "then_overwrites"])
def test_an_item_sees_its_own_update(name):
    counts, out = np.zeros((2, 64), np.int32)
    kernel(name)(counts, out, global_size=(64,), local_size=(16,))
    assert (counts.tolist(), out.tolist()) == ([7] * 64, [1] * 64)


def test_a_loop_with_a_long_second_condition():
    xs, out = np.arange(64, dtype=np.float32) * 2, np.zeros(64, np.int32)
    kernel("long_condition")(xs, out, global_size=(64,), local_size=(32,))
    np.testing.assert_array_equal(out, [sum(x * 2**k < 100 for k in range(9)) for x in xs])


def test_a_private_array_lasts_through_the_turns_of_a_loop():
    out = np.zeros(100, np.int32)
    kernel("remembers")(out, 6, global_size=(100,), local_size=(100,))
    np.testing.assert_array_equal(out, np.arange(100) * sum(range(5)))


def test_lanes_that_are_off_touch_no_page_beside_an_array():
    size, pages = mmap.PAGESIZE, np.frombuffer(mmap.mmap(-1, 3 * mmap.PAGESIZE), np.uint8)
    for start in (0, 2 * size):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(pages[start:].ctypes.data), size, 0) == 0
    xs, out = pages[size : 2 * size], np.zeros(size, np.uint8)
    xs[:] = np.arange(size) % 251
    kernel("last_bytes")(xs, out, 5, size + 4, global_size=(size + 64,), local_size=(64,))
    np.testing.assert_array_equal(out, xs + 1)


def test_positions_beyond_32_bits():
    steps = np.arange(64, dtype=np.int32) * 30_000_000
    xs = np.zeros(3 * int(steps[-1]) + 2, np.int8)  # Only the pages that are touched take memory.
    kernel("far")(xs, steps, global_size=(64,), local_size=(64,))
    np.testing.assert_array_equal(xs[3 * steps.astype(int)], np.arange(64) + 19)
