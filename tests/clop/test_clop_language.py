"""Ranges, work-groups, `reduce!` and patterns, beside NumPy."""

import runpy
from functools import reduce
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import gpuopt
from gpuopt import clop

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.thorough
@pytest.mark.parametrize(
    "name", ["needleman_wunsch", "backprop", "matrices", "heat", "cheapest_path"]
)
def test_examples(name, device, capsys):
    size = {"heat": 4, "backprop": 20}.get(name, 9) * (1 if device == "interp" else 7)
    runpy.run_path(EXAMPLES / f"{name}.py")["main"](device, size)
    assert capsys.readouterr().out


@pytest.mark.parametrize("size", ["", "$ 3"])
def test_ranges(size, device):
    source = f"""NDRange(i : low..high {size}, j : -1 .. 1) {{
        if (i == 2) return;
        y[i + 5, j + 1] += get_global_id(0) * 100 + get_global_size(0) * 10 + get_work_dim();
    }}"""
    for low, high in [(-5, 5), (3, 4), (4, 4), (5, -5), (2**31 - 1, -(2**31))]:
        y, expected = np.zeros((2, 10, 2), np.int32)
        clop.run(source, device=device)
        for i in set(range(low, high)) - {2}:
            expected[i + 5] = i * 100 + (high - low) * 10 + 2
        np.testing.assert_array_equal(y, expected)


def test_long_ranges_and_ends_that_are_computed(device):
    first, ends, y = 2**40, np.uint32([1, 3]), np.zeros(4, np.int64)
    source = """long twice(long k) { return 2 * k; }
    NDRange(i : first + ends[0] .. first + min(twice(ends[1]), 4L)) { y[i - first] = i; }"""
    clop.run(source, device=device)
    assert y.tolist() == [0, first + 1, first + 2, first + 3]


def test_declarations(device, capsys):
    source = """
    #define LARGER(a, b) ((a) > (b) ? (a) : (b))
    typedef struct { float low, high; } Span;
    constant int signs[2] = {1, -1};
    float later(global const float *row);
    Span around(float x) { return (Span){x - margin, x + margin}; }
    NDRange(r : 0 .. 2) {
        int pairs[2][2] = {{1, 2}, {3, 4}};
        y[r] = around(LARGER(A[r, 0], A[r, 1])).high * signs[r] + later(&A[r, 0]) * pairs[r, 1];
        if (r) printf("%d bytes\\n", (int)sizeof(A));
    }
    float later(global const float *row) { return dot(vload4(0, row), (float4)1); }
    """
    A, y, margin = np.float32([[1, 2, 3, 4], [8, 7, 6, 5]]), np.zeros(2, np.float32), 0.5
    clop.run(source, device=device)
    assert y.tolist() == [2.5 + 10 * 2, -8.5 + 26 * 4]
    assert capsys.readouterr().out == "32 bytes\n"


def test_local_tiles(device):
    source = """NDRange(c : 0 .. 6 $ w, r : 0 .. 4 $ h) {
        local int tile[h][w + 1];
        int x = get_local_id(0), y = get_local_id(1);
        tile[y, x] = A[r, c];
        barrier(CLK_LOCAL_MEM_FENCE);
        A[r, c] = tile[h - 1 - y][w - 1 - x];
    }"""
    for h, w in [(2, 3), (4, 1), (1, 6)]:
        A = np.arange(24, dtype=np.int32).reshape(4, 6)
        expected = A.reshape(4 // h, h, 6 // w, w)[:, ::-1, :, ::-1].reshape(4, 6).copy()
        clop.run(source, device=device)
        np.testing.assert_array_equal(A, expected)


def test_the_compiler_chooses_groups_and_atomics_count(device):
    source = """NDRange(i : 0 .. 70) {
        atomic_inc(&counts[i % 3]);
        y[i] = get_group_id(0) * get_local_size(0) + get_local_id(0);
    }"""
    counts, y = np.zeros(3, np.int32), np.zeros(70, np.int32)
    clop.run(source, device=device)
    assert counts.tolist() == [24, 23, 23] and y.tolist() == list(range(70))


REDUCTIONS = """
typedef struct { uint scale, shift; } Map;
Map then(Map f, Map g) { return (Map){f.scale * g.scale, f.shift * g.scale + g.shift}; }
NDRange(item : 0 .. size $ size, group : 0 .. 2 $ 1) {
    local int t[n];
    local Map maps[n];
    for (int k = item; k < n; k += size) {
        t[k] = x[group, k];
        maps[k] = (Map){2 * x[group, k] + 1, k};
    }
    y[0, group, item] = reduce!"a + b"(item, t);
    y[1, group, item] = reduce!"a < b ? b : a"(-1000, t);
    y[2, group, item] = reduce!then((Map){1, 7}, maps).shift;
    y[3, group, item] = reduce!"a * 3 - b"(5, t);
    y[4, group, item] = reduce!fmin(0.5f, t) * 2;
}"""


@pytest.mark.thorough
def test_reductions(device):
    """The maps do not commute, and the difference is not associative."""
    shapes = [(1, 1), (3, 20), (9, 2)]
    shapes += [(64, 64), (48, 1000), (200, 200), (256, 65), (70, 513)] * (device != "interp")
    for size, n in shapes:
        x = np.random.default_rng(n).integers(-99, 99, (2, n), np.int32)
        y, expected = np.zeros((5, 2, size), np.int32), np.zeros((5, 2, size), np.int64)
        clop.run(REDUCTIONS, device=device)
        for group, row in enumerate(x.tolist()):
            expected[0, group] = sum(row) + np.arange(size)
            expected[1, group] = max(row)
            expected[2, group] = reduce(lambda s, k: s * (2 * row[k] + 1) + k, range(n), 7) % 2**32
            expected[3, group] = reduce(lambda a, b: a * 3 - b, row, 5) % 2**32
            expected[4, group] = 2 * min(0.5, *row)
        np.testing.assert_array_equal(y, expected.astype(np.int32))
    remarks = clop.compile(REDUCTIONS, device=device).remarks
    lines = [r.position.line for r in remarks if "not known to be associative" in r.message]
    quoted = [Path(__file__).read_text().splitlines()[line - 1].split()[0] for line in lines]
    assert quoted == ["y[3,"] * (device != "interp")


def test_reductions_in_loops_and_after_returns(device):
    source = """NDRange(i : 0 .. 24 $ 12) {
        local float2 t[3][4];
        int item = get_local_id(0);
        float2 sum = 1;
        for (int turn = 0; turn < 3; turn++) {
            t[item / 4, item % 4] = sum + (float2)(i, 0);
            sum = reduce!"a + b"(0, t);
        }
        y[0, i] = sum.x + reduce!"a + b"(0, t[item % 3]).y;
        if (item < 5) return;
        y[1, i] = reduce!("a + b")(0, t).y;
    }"""
    y = np.zeros((2, 24), np.float32)
    clop.run(source, device=device)
    sums = [reduce(lambda s, _: 12 * s + sum(range(k, k + 12)), "abc", 1) for k in (0, 12)]
    assert y[0].tolist() == [sums[i // 12] + 4 * 144 for i in range(24)]
    assert y[1].tolist() == ([0] * 5 + [12 * 144] * 7) * 2


@pytest.mark.parametrize(("pattern", "hint"), [("Antidiagonal", "4, 8"), ("Horizontal", "h, w")])
def test_patterns_over_part_of_a_grid(pattern, hint, device):
    left = "F[r + 3, c - 1]" if pattern == "Antidiagonal" else "F[r + 2, c + 1]"
    source = f"""{pattern} NDRange(r : -1 .. h - 4, c : 1 .. w - 1) {{
        if (c == 5) return;
        F[r + 3, c] += F[r + 2, c] ^ {left};
    }} apply(rectangular_tiling({hint}))"""
    for h, w in [(3, 9), (12, 2), (21, 30)]:
        F = np.random.default_rng(h).integers(0, 256, (h, w), np.uint8)
        expected = F.tolist()
        for r, c in ((r, c) for r in range(2, h - 1) for c in range(1, w - 1) if c != 5):
            other = expected[r][c - 1] if pattern == "Antidiagonal" else expected[r - 1][c + 1]
            expected[r][c] = (expected[r][c] + (expected[r - 1][c] ^ other)) % 256
        clop.run(source, device=device)
        assert F.tolist() == expected


def test_either_order_of_ranges_gives_the_same_loops():
    A, h, w = np.zeros((2, 3)), 2, 3
    for ranges, reorders in [("r : 0 .. h, c : 0 .. w", False), ("c : 0 .. w, r : 0 .. h", True)]:
        program = clop.compile(f"NDRange({ranges}) {{ A[r, c] += A[r * w + c] + r - c; }}")
        assert any("reordered" in remark.message for remark in program.remarks) == reorders
        program()
    assert A.tolist() == [[0, -3, -6], [3, 0, -3]]


def test_groups_that_lie_along_the_last_range(device):
    source = """NDRange(z : 1 .. 3 $ 1, y : 0 .. 3 $ 1, x : 0 .. 8 $ 4) {
        local int t[4];
        t[get_local_id(2)] = A[z, y, x];
        A[z, y, x] = reduce!"a + b"(get_group_id(0) * 1000 + get_num_groups(2), t);
    }"""
    A = np.arange(72, dtype=np.int32).reshape(3, 3, 8)
    expected = A.copy()
    expected[1:] = A[1:].reshape(2, 3, 2, 4).sum(3).repeat(4, 2) + 2
    expected[2] += 1000
    clop.run(source, device=device)
    np.testing.assert_array_equal(A, expected)


TRANSFERS = {
    "NDRange(c : 0 .. w, r : 0 .. h) { y[r, c] = 1; }": True,
    "NDRange(i : 1 .. h * w + 1) { if (i & 1) y[60 - i] = 1; else y[60 - i] = i > 0; }": True,
    "NDRange(r : 0 .. h) { for (int c = 0; c < w; c++) { y[r, c] = 3; y[r, c] /= 2; } }": True,
    "NDRange(c : 0 .. w $ 4, r : 0 .. h $ 4) { y[r, c] = 1; }": True,
    "NDRange(i : 0 .. 64 $ 8) { if (i >= h * w) return; y[i] = 1; }": True,
    "Horizontal NDRange(r : 0 .. h, c : 0 .. w) { y[r, c] = 1; }": True,
    "NDRange(i : 0 .. h * w) { y[i] -= 6; }": False,
}


@pytest.mark.thorough
@pytest.mark.parametrize(("source", "overwrites"), TRANSFERS.items(), ids=range(len(TRANSFERS)))
@pytest.mark.parametrize("device", ["opencl", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_an_array_is_sent_unless_it_is_overwritten(source, overwrites, device):
    for h, w in [(6, 10), (5, 10), (6, 9), (0, 10)]:
        y = np.full((6, 10), 7, np.int64)
        with gpuopt.profile() as profile:
            clop.run(source, device=device)
        assert sorted(y.flat) == [1] * (h * w) + [7] * (60 - h * w)
        if h:
            assert (profile.bytes_to_device < y.nbytes) == (overwrites and h * w == y.size)


@pytest.mark.parametrize("device", ["opencl", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_only_written_arrays_come_back(device):
    n, source = 1000, "NDRange(i : 0 .. n) { y[i] += x[i]; }"
    x, y = np.ones(n), np.ones(n)
    with gpuopt.profile() as profile:
        clop.run(source, device=device)
    assert (profile.bytes_to_device // y.nbytes, profile.bytes_to_host // y.nbytes) == (2, 1)
    x, y = gpuopt.to_device(x, device), gpuopt.to_device(y, device)
    with gpuopt.profile() as profile:
        clop.run(source, device=device)
    assert profile.bytes_to_device + profile.bytes_to_host < 100 and y.numpy().sum() == 3 * n


@pytest.mark.parametrize("device", ["opencl", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_fault_brings_nothing_stale_back(device):
    """The device's memory for `y` is what the call before has left."""
    source = "NDRange(i : 0 .. 4) { y[i] = 8 / x[i]; }"
    clop.run(source, {"x": [1, 1, 1, 1], "y": np.zeros(4, np.int32)}, device=device)
    x, y = [2, 2, 0, 2], np.full(4, 5, np.int32)
    with pytest.raises(gpuopt.RunError, match="division by zero"):
        clop.run(source, device=device)
    assert set(y) <= {4, 5}


@pytest.mark.thorough
@pytest.mark.parametrize("sizes", [("", ""), ("$ 2", "$ 3")])
@pytest.mark.parametrize("device", ["opencl", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_elements_that_a_linear_index_misses_keep_their_values(sizes, device):
    source = """NDRange(i : low .. 2 {}, j : 0 .. 3 {}) {{
        if (j < limit) y[base + p * i + q * j] = -1;
    }}""".format(*sizes)
    steps, skipped = (-3, -1, 0, 1, 2, 3), 0
    for fill, (low, limit, p, q) in enumerate(product((-1, 0, 1), (0, 2, 4), steps, steps)):
        places = {p * i + q * j for i in range(low, 2) for j in range(min(limit, 3))}
        for before, after in [(0, 0), (1, 0), (0, 1)]:
            base = before - min(places, default=0)
            y = np.full(base + max(places, default=0) + 1 + after, fill, np.int64)
            with gpuopt.profile() as profile:
                clop.run(source, device=device)
            assert y.tolist() == [-1 if k - base in places else fill for k in range(len(y))]
            skipped += profile.bytes_to_device < y.nbytes
    assert skipped


def test_a_local_array_that_the_host_sizes_may_hold_arrays(device):
    n, x, y = 3, np.arange(12, dtype=np.int32), np.zeros(2, np.int32)
    source = """typedef int row[4];
    NDRange(r : 0 .. n $ n) {
        local row t[n];
        for (int c = 0; c < 4; c++) t[r][c] = x[4 * r + c];
        int sum = reduce!"a + b"(0, t);
        if (r == 0) y[0] = sum, y[1] = sizeof t;
    }"""
    clop.run(source, {"n": n, "x": x, "y": y}, device=device)
    assert y.tolist() == [x.sum(), x.nbytes]


def test_a_group_copies_to_local_memory(device):
    x, y = np.arange(16, dtype=np.int32), np.zeros(4, np.int32)
    source = """NDRange(i : 0 .. 4 $ 4) {
        local int t[16];
        event_t copied = async_work_group_copy(t, x, 16, 0);
        wait_group_events(1, &copied);
        y[i] = t[12 + i];
    }"""
    clop.run(source, {"x": x, "y": y}, device=device)
    assert y.tolist() == x[12:].tolist()
