"""Work-groups as kernels: their grids, their memory, their limits and their faults."""

from pathlib import Path

import numpy as np
import pytest

import gpuopt

PATH = Path(__file__).with_name("groups.cl")

SIZED = """
  %t = par.local %n : memref<?xi32, 3 : i32>
  %item = arith.index_cast %i : index to i32
  memref.store %item, %t[%i] : memref<?xi32, 3 : i32>
  par.barrier
  %last = arith.subi %m, %c1 : index
  %other = arith.subi %last, %i : index
  %seen = memref.load %t[%other] : memref<?xi32, 3 : i32>
  memref.store %seen, %xs[%i] : memref<?xi32>
"""


@pytest.fixture(scope="module")
def kernels(device):
    return gpuopt.load(PATH, device=device)


def line_of(text):
    return next(n for n, line in enumerate(PATH.read_text().splitlines(), 1) if text in line)


@pytest.mark.parametrize("counts", [(3, 4, 5), (1, 65535 + 7, 1), (1, 2, 65535 + 1)])
def test_every_item_of_a_grid_runs_once(kernels, counts):
    sizes = (2, 3, 2)
    shape = tuple(np.multiply(counts, sizes))
    out = np.full(shape[::-1], -1)
    kernels["ids"](out, global_size=shape, local_size=sizes)
    z, y, x = np.indices(out.shape)
    groups = x // 2 + 10 * (y // 3 + 100000 * (z // 2))
    np.testing.assert_array_equal(out, x % 2 + 10 * (y % 3) + 100 * (z % 2) + 1000 * groups)


@pytest.mark.parametrize("doubles", [37, 7001], ids=["small", "beyond 48 KiB"])
def test_local_arguments_do_not_overlap(kernels, device, doubles):
    out, me = np.zeros((74, 4), np.float32), np.arange(74) % 37

    def run():
        kernels["locals"](out, 37, 37, doubles, doubles - 1, global_size=(74,), local_size=(37,))

    if run_within(run, 8 * doubles, device):
        other = 36 - me
        expected = np.stack([other, 1 + other, 2 + other / 2, 3 + 1000 * (me % 3)], 1)
        np.testing.assert_array_equal(out, expected)


def test_a_declared_array_beyond_48_kib(kernels, device):
    out = np.zeros(128, np.int32)
    if run_within(
        lambda: kernels["large"](out, global_size=(128,), local_size=(64,)), 60000, device
    ):
        np.testing.assert_array_equal(out, 14999 - np.arange(128))


def run_within(run, local_bytes, device):
    """Whether the device has so much local memory. If not, the launch must say so."""
    if device == "cuda" or local_bytes <= opencl_device().local_mem_size:
        run()
        return True
    with pytest.raises(gpuopt.RunError, match="bytes of local memory"):
        run()
    return False


def opencl_device():
    from gpuopt.runtime.opencl import _devices

    return _devices()[0]


def test_sizes_that_are_known_only_at_the_launch(in_place, device):
    program = in_place(
        f"par.groups(%c1) of(%m) {{ ^bb0(%g: index, %i: index): {SIZED} par.yield }}"
    )
    xs = np.zeros(1 << 13, np.int32)
    for m, n, message in [
        (8192, 8192, r"a work-group has 8192 items, but can have at most \d+ on " + device),
        (1 << 40, 1, "a work-group has 1099511627776 items"),
        (8, 1 << 24, r"a work-group needs 671\d+ bytes of local memory, but can have at most"),
        (8, 1 << 62, "2 GiB or more of local memory"),
    ]:
        with pytest.raises(gpuopt.RunError, match=r":\d+:\d+: error: .*" + message):
            program(xs, m, n)
    for m in (1, 33, 1024):
        np.testing.assert_array_equal(program(xs, m, m)[:m], np.arange(m)[::-1])


def test_a_declared_array_that_no_device_has_room_for(kernels):
    with pytest.raises(gpuopt.RunError, match=rf"cl:{line_of('void enormous')}:.*local memory"):
        kernels["enormous"](np.zeros(64, np.int32), global_size=(64,), local_size=(64,))


def test_memory_is_seen_as_other_types(kernels):
    out = np.zeros(12, np.uint32)
    kernels["puns"](np.zeros(4, np.float32), out, global_size=(4,), local_size=(4,))
    table = np.uint8([1, 2, 254, 255, 5, 6, 7, 8])
    patched = np.float32([-1, -2, -1, -2]).view(np.uint32) + 7 + 256 * table[:4].astype(np.uint32)
    weights = np.float32([0.5, -0.0, 1e-40, np.inf]).view(np.uint32)
    np.testing.assert_array_equal(out, [*patched, *weights, *table.view(np.uint16)])


def test_the_last_group_sees_what_the_others_left(kernels):
    x, total = np.arange(200 * 48, dtype=np.int32) % 101, np.zeros(1, np.float32)
    parts, counter = np.zeros(200, np.int32), np.zeros(1, np.int32)
    kernels["last_sums"](x, parts, counter, total, global_size=(len(x),), local_size=(48,))
    assert total[0] == x.sum()


WAITING = [
    ("waits_for_flag", np.arange(64) - 9, [10] * 64),
    ("follows_links", np.arange(64) - 1, np.arange(64) + 1),
]


@pytest.mark.parametrize(("name", "x", "expected"), WAITING)
def test_a_fault_leaves_no_item_waiting(kernels, name, x, expected):
    at, out = np.arange(64, dtype=np.int32), np.zeros(128, np.int32)

    def run():
        kernels[name](np.int32(x), at, out, global_size=(128,), local_size=(64,))

    at[5] = 64
    with pytest.raises(gpuopt.RunError, match="index 64 is out of range"):
        run()
    at[5] = 5
    run()
    np.testing.assert_array_equal(out, np.tile(expected, 2))


def test_a_loop_that_only_a_fault_ends(kernels):
    with pytest.raises(gpuopt.RunError, match=rf"cl:{line_of('out[i * get')}:.*out of range"):
        kernels["runs_off"](np.zeros(128, np.int32), global_size=(64,), local_size=(64,))


@pytest.mark.thorough
@pytest.mark.parametrize("pipeline", ["lower-to-cuda", "lower-to-opencl"])
def test_the_kernels_are_interpreted(interpreted_kernels, pipeline):
    def kernels(name):
        return interpreted_kernels(PATH.read_text(), name, pipeline)

    test_memory_is_seen_as_other_types(kernels("puns"))
    test_local_arguments_do_not_overlap(kernels("locals"), "cuda", 37)
    test_a_fault_leaves_no_item_waiting(kernels("waits_for_flag"), *WAITING[0])


NEIGHBOURS = """
kernel void k(global const int *from, global int *to) {
    int i = 2 * get_global_id(0);
    to[i] = from[i + 1] + 1;
    to[i + 1] = from[i] + from[i + 1];
}
"""


@pytest.mark.parametrize("same", [False, True], ids=["apart", "one array"])
def test_joined_accesses_keep_their_order_in_one_array(device, same):
    x = np.arange(256, dtype=np.int32)
    even, odd, y = x[::2].copy(), x[1::2].copy(), x if same else np.zeros_like(x)
    gpuopt.compile(NEIGHBOURS, "opencl", device=device)(x, y, global_size=128, local_size=64)
    np.testing.assert_array_equal(y[::2], odd + 1)
    np.testing.assert_array_equal(y[1::2], (odd + 1 if same else even) + odd)


SHARED_ROW = """
kernel void k(global const int *ends, global const int *x, global int *out) {
    int stop = ends[1], sum = 0;
    for (int j = ends[0] + get_local_id(0); j < stop; j += 4) sum += x[j];
    out[get_local_id(0)] = sum;
}
"""


def test_a_strided_loop_faults_only_at_an_index_that_it_reaches(device):
    kernel, out = gpuopt.compile(SHARED_ROW, "opencl", device=device), np.zeros(1, np.int32)
    kernel([1, 13], np.arange(10, dtype=np.int32), out, global_size=1, local_size=1)
    assert out[0] == 1 + 5 + 9
    with pytest.raises(gpuopt.RunError, match="index 13 is out of range for 'x'"):
        kernel([1, 99], np.arange(10, dtype=np.int32), out, global_size=1, local_size=1)
