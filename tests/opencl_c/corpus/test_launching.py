"""What a call from Python makes of its arguments and its range."""

import re
import subprocess
import sys

import numpy as np
import pytest
from pyopencl import cltypes

import gpuopt
from gpuopt import InputError

f32, i32 = np.float32, np.int32

SOURCE = """
typedef struct { char tag; double weight; int pair[2]; } Item;
typedef union { uint bits; float real; } Either;

kernel void add(global const float *a, global float *b, global float *out) {
    size_t i = get_global_id(0);
    out[i] = a[i] + b[i];
}
kernel void in_turn(global int *a, global int *b, global const int *c) {
    size_t i = get_global_id(0);
    int before = c[i];
    a[i] = 10;
    b[i] += c[i];
    a[i] += before + c[i];
}
kernel void ids(global int *out, int global_size) {
    size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
    out[(get_global_id(2) * get_global_size(1) + y) * get_global_size(0) + x] +=
        global_size * get_work_dim() + get_global_id(0) + 100 * get_global_id(1);
}
kernel void sizes(global int *out, local int *spare) {
    spare[get_local_id(0)] = 0;
    if (!get_global_id(0) && !get_global_id(1))
        for (int d = 0; d < 3; d++) out[d] = get_local_size(d);
}
kernel __attribute__((reqd_work_group_size(4, 2, 1))) void fixed(global int *out) {
    if (!get_global_id(0) && !get_global_id(1)) *out = get_local_size(0) * 10 + get_local_size(1);
}
kernel void items(global Item *to, global const Item *from, Item extra, short3 v, Either e) {
    size_t i = get_global_id(0);
    to[i].tag = from[i].tag + extra.tag + v.z;
    to[i].weight = from[i].weight * extra.weight + e.real;
    to[i].pair[1] = from[i].pair[0] + extra.pair[1];
}
kernel void vectors(global float4 *to, global const float3 *from) {
    to[get_global_id(0)] = (float4)(from[get_global_id(0)].zyx, 7);
}
kernel void bytes(global void *to, global const float *from, global bool *flag) {
    ((global float *)to)[0] = from[0];
    *flag = true;
}
"""
ITEM = np.dtype([("tag", np.int8), ("weight", float), ("pair", i32, 2)], align=True)


@pytest.fixture(scope="module")
def kernels(device):
    return gpuopt.compile(SOURCE, "opencl", device=device)


@pytest.fixture(scope="module")
def interpreted():
    """For what is settled before any device is involved."""
    return gpuopt.compile(SOURCE, "cl", device="interp")


def test_only_what_is_stored_to_counts_as_written(interpreted):
    assert [p.written for p in interpreted["add"].signature.parameters[:3]] == [False, False, True]


def test_arrays_of_any_rank_and_layout(kernels):
    a, wide = np.arange(12).reshape(3, 4), np.zeros((6, 4), f32)
    kernels["add"](a.T, [0.5] * 12, out=wide[:, ::2], global_size=12, local_size=np.int64(4))
    assert wide[:, ::2].ravel().tolist() == list(a.T.ravel() + 0.5) and not wide[:, 1::2].any()
    for _ in range(2):  # The second call knows these arrays.
        out = np.zeros((2, 2, 3), f32)
        kernels["add"](a.astype(f32), a.astype(f32), out, global_size=[12], local_size=[4])
        assert out.ravel().tolist() == list(range(0, 24, 2))


def test_device_arrays_stay_where_they_are(kernels, device):
    a, out = gpuopt.to_device(np.arange(4096, dtype=f32), device), gpuopt.zeros(4096, f32, device)
    with gpuopt.profile() as p:
        for _ in range(2):
            kernels["add"](a, a, out, global_size=(12,), local_size=(4,))
    assert out.numpy()[:13].tolist() == [*range(0, 24, 2), 0]
    assert p.bytes_to_device + p.bytes_to_host < 4096


@pytest.mark.parametrize("resident", [False, True])
def test_one_array_for_several_pointers(kernels, device, resident):
    def run(*which):
        arrays = [np.full(8, n, i32) for n in (1, 2, 3)]
        arrays = [gpuopt.to_device(a, device) for a in arrays] if resident else arrays
        kernels["in_turn"](*(arrays[n] for n in which), global_size=8, local_size=4)
        return [np.unique(np.asarray(a)).item() for a in arrays]

    assert run(0, 1, 2) == [16, 5, 3]
    assert run(0, 1, 0) == [21, 12, 3]
    assert run(0, 0, 0) == [41, 2, 3]
    assert run(0, 1, 2) == [16, 5, 3]


def test_views_of_one_array(interpreted):
    def run(*arrays):
        interpreted["in_turn"](*arrays, global_size=4, local_size=4)

    a = np.ones(8, i32)
    run(a[:4], a[:4].reshape(2, 2), a[:4])
    assert a.tolist() == [41] * 4 + [1] * 4
    a = np.ones(8, i32)
    run(a[::2], a[1::2], a[::2])
    assert a.tolist() == [21, 11] * 4
    with pytest.raises(InputError, match="'a' and 'b' overlap without being the same"):
        run(a[:4], a[2:6], np.ones(4, i32))


def test_an_input_that_overlaps_part_of_an_output_keeps_its_first_values(kernels):
    a = np.arange(65, dtype=f32)
    for _ in range(2):
        wanted = [0, *(a[:-1] + a[1:])]
        kernels["add"](a[:-1], a[1:], a[1:], global_size=64, local_size=4)
        assert a.tolist() == wanted


def test_complex_numbers_are_pairs():
    source = "kernel void turn(global float2 *z) { *z = z->yx * (float2)(-1, 1); }"
    turn = gpuopt.compile(source, "opencl", device="interp")
    turn(z := np.array([1 + 2j], np.complex64), global_size=1)
    assert z[0] == (1 + 2j) * 1j
    with pytest.raises(InputError, match="it holds complex128"):
        turn(z.astype(complex), global_size=1)


@pytest.mark.parametrize(("size", "offset"), [((307,), None), ((7, 5, 2), (3, 1, 0))])
def test_any_range_runs_each_item_once(kernels, size, offset):
    out = np.zeros(size[::-1], i32)
    kernels["ids"](out, 1000, global_size=size, global_offset=offset)
    ids = np.indices(size) + np.reshape(offset or 0, (-1, *[1] * len(size)))
    wanted = 1000 * len(size) + ids[0] + (100 * ids[1] if len(size) > 1 else 0)
    np.testing.assert_array_equal(out, wanted.T)


def test_the_local_size_that_is_chosen(kernels):
    def chosen(*size):
        kernels["sizes"](out := np.zeros(3, i32), 256, global_size=size)
        return out.tolist()

    assert [chosen(n)[0] for n in (300, 263, 5)] == [150, 1, 5]
    assert chosen(64, 16) == [32, 8, 1]
    assert chosen(1, 1, 256) == [1, 1, 64]
    kernels["fixed"](out := np.zeros(1, i32), global_size=(8, 4))
    assert out[0] == 42


def test_an_empty_range_runs_nothing(interpreted):
    interpreted["add"]([], [], out := np.ones(1, f32), global_size=(0,))
    assert out[0] == 1


def test_structs_and_vectors(kernels):
    rows = [(1, 0.5, (3, 4)), (2, 1.5, (5, 6))]
    reordered = np.dtype([("pair", int, 2), ("weight", f32), ("tag", int)])
    extra = {"tag": 10, "weight": 2, "pair": [0, 100]}
    for given in (
        (np.array(rows, ITEM), extra, (0, 0, 20)),
        (np.array([row[::-1] for row in rows], reordered), (10, 2.0, (0, 100)), np.arange(18, 21)),
        (rows, np.array(tuple(extra.values()), ITEM)[()], cltypes.make_short3(0, 0, 20)),
        (np.array(rows, ITEM).view(np.uint8), extra, [0, 0, 20, 0]),
    ):
        to = np.zeros(2, ITEM)
        kernels["items"](to, *given, f32(0.25), global_size=2)
        assert [to[name].tolist() for name in ITEM.names] == [
            *([31, 32], [1.25, 3.25], [[0, 103], [0, 105]])
        ]


def test_arrays_of_vectors(interpreted):
    source = np.arange(8, dtype=f32)
    for to in (np.zeros(8, f32), np.zeros((2, 4), f32), np.zeros(2, cltypes.float4)):
        for given in (source, source.reshape(2, 4).tolist(), source.view(cltypes.float3)):
            to.view(f32)[...] = 0
            interpreted["vectors"](to, given, global_size=2)
            assert to.view(f32).ravel().tolist() == [2, 1, 0, 7, 6, 5, 4, 7]


def test_each_field_of_a_vector_is_converted_alone(interpreted):
    to, given = np.zeros(4, f32), np.array([(1, 2.5, 3)], "i8,f8,u1")
    interpreted["vectors"](to, given, global_size=1)
    assert to.tolist() == [3, 2.5, 1, 7]
    with pytest.raises(InputError, match="argument 'from': field 'f2'"):
        interpreted["vectors"](to, np.zeros(1, "f4,f4,M8[s]"), global_size=1)


def test_void_takes_any_bytes(interpreted):
    interpreted["bytes"](to := np.zeros(1, i32), [1], flag := np.zeros(1, bool), global_size=1)
    assert to[0] == 0x3F800000 and flag[0]


def floats(*shape):
    return np.zeros(shape or 8, f32)


ADD = "add", floats(), floats(), floats()
ITEMS = np.zeros(1, ITEM), (0, 0, (0, 0)), (0, 0, 0), f32(0)
SWAPPED = np.dtype({"names": ["tag", "pair", "weight"], "formats": ["i1", "f8", "2i4"]}, True)
MISTAKES = {
    "needs global_size=": (ADD, {"global_size": None}),
    "an integer or a tuple of one to three, not 2.5": (ADD, {"global_size": 2.5}),
    "one to three, not (1, 1, 1, 1)": (ADD, {"global_size": (1, 1, 1, 1)}),
    "one to three, not '8'": (ADD, {"global_size": "8"}),
    "global_size (-1,) has a number below 0": (ADD, {"global_size": -1}),
    "is too large": (ADD, {"global_size": (2**40, 2**40)}),
    "or its offset is too large": (ADD, {"global_size": (0, 2**70)}),
    "local_size (0,) has a number below 1": (ADD, {"local_size": 0}),
    "local_size (3,) does not divide global_size (8,)": (ADD, {"local_size": 3}),
    "as many dimensions": (ADD, {"local_size": (2, 1)}),
    "global_offset (1, 1) must have": (ADD, {"global_offset": (1, 1)}),
    "groups of 8192 work-items": (ADD, {"global_size": 8192, "local_size": 8192}),
    "'local' is not a parameter": (ADD, {"local": 8}),
    "missing argument 'out'": (ADD[:3], {}),
    "too many arguments": ((*ADD, 8), {}),
    "'out': it holds float64, but the kernel writes float32": ((*ADD[:3], np.zeros(8)), {}),
    "'out': expected an array that can be written": ((*ADD[:3], [0.0] * 8), {}),
    "'out': the array is read-only": ((*ADD[:3], np.broadcast_to(f32(0), 8)), {}),
    "'a': expected an array, got 1.5": (("add", 1.5, *ADD[2:]), {}),
    "'a': expected an array, got None": (("add", None, *ADD[2:]), {}),
    "'a': expected float32, got text": (("add", ["x"], *ADD[2:]), {}),
    "'global_size': expected int32, got the float": (("ids", np.zeros(8, i32), 1.5), {}),
    "size in elements, got an array": (("sizes", np.zeros(3, i32), floats()), {}),
    "size in elements, got -1": (("sizes", np.zeros(3, i32), -1), {}),
    "no device has local memory": (("sizes", np.zeros(3, i32), 2**70), {}),
    "(8,) does not fit reqd_work_group_size(4, 2, 1)": (("fixed", np.zeros(1, i32)), {}),
    "(2, 2) does not fit": (("fixed", floats()), {"global_size": (4, 2), "local_size": (2, 2)}),
    "reqd_work_group_size (4, 2) does not divide": (("fixed", floats()), {"global_size": (6, 2)}),
    "24 bytes are no whole number of float32[4]": (("vectors", floats(6), floats()), {}),
    "give it four columns": (("vectors", floats(), floats(4, 3)), {}),
    "'to': it holds [('tag'": (("items", np.zeros(1, ITEM.descr[:1] + ITEM.descr[2:]), *ITEMS), {}),
    "but the kernel writes {'names'": (("items", np.zeros(1, SWAPPED), *ITEMS), {}),
    "'from': expected a structured array": (("items", ITEMS[0].copy(), floats(), *ITEMS[1:]), {}),
    "'extra': field 'tag': 300 is out of range": (
        ("items", ITEMS[0], [], (300, 0, (0, 0)), *ITEMS[2:]),
        {},
    ),
    "'v': expected 3 values": (("items", ITEMS[0], [], ITEMS[1], (1, 2), f32(0)), {}),
    "'e': expected a NumPy value": (("items", ITEMS[0], [], *ITEMS[1:3], 1), {}),
    "'to' and 'from' are the same array": (("bytes", *[floats()] * 2, np.zeros(1, bool)), {}),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes(message, interpreted):
    (name, *arguments), range_ = MISTAKES[message]
    with pytest.raises(InputError, match=re.escape(message)):
        interpreted[name](*arguments, **{"global_size": 8, **range_})


def test_a_fault_names_its_line_and_spares_the_device(kernels):
    with pytest.raises(gpuopt.RunError, match=r"<string>:7:.*out of range(?s:.*)a\[i\] \+ b"):
        kernels["add"](floats(), floats(12), floats(12), global_size=12, local_size=4)
    kernels["add"](np.ones(12), floats(12), out := floats(12), global_size=12, local_size=4)
    assert out.all()


@pytest.mark.parametrize("device", ["cpu"])
def test_printed_ir_is_launched_in_the_same_way(interpreted, device):
    again = gpuopt.compile(interpreted.ir(), "mlir", device=device)
    assert again.signatures == interpreted.signatures
    again["in_turn"](a := np.ones(8, i32), a, a, global_size=8)
    assert a.tolist() == [41] * 8


STORE = '#include "value.h"\nkernel void store(global int *out) { *out = VALUE + EXTRA; }'


def test_the_cache_sees_definitions_and_includes(tmp_path):
    def load(extra, *folders):
        options = {"defines": {"EXTRA": extra}, "include_dirs": [tmp_path / f for f in folders]}
        return gpuopt.load(tmp_path / "k.cl", device="cpu", **options)

    def stored(program):
        program(out := np.zeros(1, i32), global_size=1)
        return out[0]

    (tmp_path / "k.cl").write_text(STORE)
    for name, value in (("a", 10), ("b", 20)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "value.h").write_text(f"#define VALUE {value}")
    assert [stored(load(1, "a")), stored(load(2, "a")), stored(load(True, "b", "a"))] == [
        11,
        12,
        21,
    ]
    loaded_before = load(3, "a")
    (tmp_path / "a/value.h").write_text("#define VALUE 30")
    assert [stored(load(1, "a")), stored(loaded_before)] == [31, 13]
    (tmp_path / "value.h").write_text("#define VALUE 40")
    assert stored(load(1, "a")) == 41

    script = """import sys, gpuopt, numpy
at = sys.argv[1]
gpuopt.load(at + '/k.cl', device='cpu', defines=['EXTRA=1'], include_dirs=at + '/a')(
    out := numpy.zeros(1, 'i4'), global_size=1)
assert out[0] == 41 and 'xdsl' not in sys.modules"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)


def test_bad_options():
    with pytest.raises(InputError, match="defines= is a dict"):
        gpuopt.compile(SOURCE, "opencl", defines=[("A", 1)])
    with pytest.raises(InputError, match="include_dirs= is a list of paths"):
        gpuopt.compile(SOURCE, "opencl", include_dirs=3)
    with pytest.raises(gpuopt.CompileError, match="'hywar' has no preprocessor"):
        gpuopt.compile("let x = 1 in x", "hywar", defines={"A": None})


def test_a_size_that_has_changed_since_the_last_launch_is_read_again(interpreted):
    class Tensor:
        number = 2

        def __index__(self):
            return self.number

    size, ones, out = Tensor(), np.ones(4, f32), floats(4)
    interpreted["add"](ones, ones, out, global_size=(size,))
    size.number = 3
    interpreted["add"](ones, ones, out, global_size=(size,))
    assert out.tolist() == [2, 2, 2, 0]
