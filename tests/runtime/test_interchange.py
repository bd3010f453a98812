"""Sharing arrays with other libraries, through DLPack and the CUDA array interface."""

import ctypes
import gc
import threading
import weakref
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from types import SimpleNamespace

import numpy as np
import pytest

from gpuopt.runtime import _native, interchange
from gpuopt.runtime.arrays import empty, to_device
from gpuopt.runtime.devices import open_device
from gpuopt.runtime.profiling import profile
from gpuopt.support.errors import DeviceError, InputError, RunError
from gpuopt.support.signature import Array, Scalar

MATRIX = Array(Array(Scalar("int32")))
DLPACK, INTERFACE = ("__dlpack__", "__dlpack_device__"), ("__cuda_array_interface__",)
PLAIN, VERSIONED = b"dltensor", b"dltensor_versioned"
READ_ONLY, IS_COPIED = 1, 2
Deleter = ctypes.CFUNCTYPE(None, c_void_p)


class Versioned(ctypes.Structure):
    """`DLManagedTensorVersioned`, flattened."""

    _fields_ = (
        *(("major", c_uint32), ("minor", c_uint32), ("manager", c_void_p), ("deleter", Deleter)),
        *(("flags", c_uint64), ("data", c_void_p), ("device", c_int32 * 2), ("ndim", c_int32)),
        *(("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16), ("shape", POINTER(c_int64))),
        *(("strides", POINTER(c_int64)), ("byte_offset", c_uint64)),
    )


def python_api(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((f"PyCapsule_{name}", ctypes.pythonapi))


new_capsule = python_api("New", ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)
name_of = python_api("GetName", ctypes.c_char_p, ctypes.py_object)
rename = python_api("SetName", c_int32, ctypes.py_object, ctypes.c_char_p)
pointer_in = python_api("GetPointer", POINTER(Versioned), ctypes.py_object, ctypes.c_char_p)


class Producer:
    """Shows a DeviceArray of int32 as a tensor with any fields, and counts its deletions."""

    def __init__(self, array, shape=None, strides=None, **fields):
        self.array, self.__dlpack_device__ = array, array.__dlpack_device__
        self.deletions, shape = 0, shape or array.shape
        self.tensor = Versioned(
            **{"major": 1, "bits": 32, "lanes": 1, "deleter": Deleter(self.delete)} | fields,
            data=array._memory.share(),
            device=array.__dlpack_device__(),
            ndim=len(shape),
            shape=(c_int64 * len(shape))(*shape),
            strides=strides and (c_int64 * len(strides))(*strides),
        )

    def delete(self, tensor):
        self.deletions += 1

    def __dlpack__(self, **options):
        self.options = options
        self.capsule = new_capsule(ctypes.addressof(self.tensor), VERSIONED, None)
        return self.capsule


def only(names, array):
    return SimpleNamespace(**{name: getattr(array, name) for name in names})


def before_version_1(array):
    def share(stream=None):
        return array.__dlpack__(stream=stream)

    return SimpleNamespace(__dlpack__=share, __dlpack_device__=array.__dlpack_device__)


@pytest.fixture(params=["mock", pytest.param("cuda", marks=pytest.mark.cuda)])
def gpu(request, mock_gpu, monkeypatch):
    """A GPU that foreign arrays are taken to lie on, even if it is the mock."""
    if request.param == "cuda":
        return open_device("cuda")
    cpu = open_device("cpu")
    monkeypatch.setattr(interchange, "open_device", lambda name: cpu if name == "cpu" else mock_gpu)
    monkeypatch.setattr(interchange.cuda, "device_holding", lambda address: 0)
    return mock_gpu


@pytest.fixture(params=["host", "device"])
def side(request, gpu):
    return gpu if request.param == "device" else open_device("cpu")


# Taking arrays


@pytest.mark.parametrize("names", [DLPACK, INTERFACE])
def test_device_memory_is_used_in_place(program, gpu, names):
    xs, ys = to_device(np.int32([50, 25]), gpu), empty(2, "i4", gpu)
    with profile() as p:
        got = program("divide", gpu)(only(names, xs), 1)
        program("divide", gpu)(only(names, xs), 1, out=only(names, ys))
    assert p.bytes_to_device == p.bytes_to_host == 0
    assert got.numpy().tolist() == ys.numpy().tolist() == [2, 4]


@pytest.mark.parametrize(
    "cut",
    [
        lambda m: m,
        lambda m: m.T,
        lambda m: m[1:, 1::2],
        lambda m: m[::-1, ::-2],
        lambda m: m[::2][:1],
        lambda m: m[:0, ::2],
        lambda m: np.broadcast_to(m[1], (3, 6)),
    ],
    ids=["whole", "transposed", "stepped", "reversed", "one row", "empty", "broadcast"],
)
def test_any_strides(echo, gpu, cut):
    whole = np.arange(24, dtype=np.int32).reshape(4, 6)
    part, resident = cut(whole), to_device(whole, gpu)
    offset = part.ctypes.data - whole.ctypes.data
    interface = resident.__cuda_array_interface__ | {"shape": part.shape, "strides": part.strides}
    interface["data"] = interface["data"][0] + offset, False
    for given in (
        only(DLPACK, part),
        Producer(
            resident, part.shape, [stride // 4 for stride in part.strides], byte_offset=offset
        ),
        SimpleNamespace(__cuda_array_interface__=interface),
    ):
        np.testing.assert_array_equal(echo(MATRIX, gpu)(given), part, strict=True)


def test_a_negative_stride_as_cupy_gives_it(program, gpu):
    xs = to_device(np.int32([10, 0, 20, 0, 50]), gpu)
    given = Producer(xs, [3], [(2**64 - 8) // 4], byte_offset=16)
    assert program("divide", gpu)(given, 1).numpy().tolist() == [2, 5, 10]


def test_a_strided_array_is_written_only_on_the_host(program, gpu):
    divide, out = program("divide", gpu), np.zeros(5, np.int32)
    divide([50, 25, 20], 1, out=only(DLPACK, out[::-2]))
    assert out.tolist() == [5, 0, 4, 0, 2]
    with pytest.raises(InputError, match=r"'out'.*contiguous"):
        divide([50, 25, 20], 1, out=Producer(to_device(out, gpu), [3], [2]))


@pytest.mark.parametrize("first", [50, 0], ids=["success", "fault"])
def test_a_tensor_is_taken_over_and_deleted_once(program, gpu, side, first):
    given = Producer(to_device(np.int32([first, 25]), side))
    try:
        assert np.asarray(program("divide", gpu)(given, 1)).tolist() == [2, 4]
    except RunError:
        assert not first
    assert (name_of(given.capsule), given.deletions) == (b"used_dltensor_versioned", 1)
    assert given.options == {"max_version": (1, 0)} | ({"stream": 1} if side is gpu else {})


def test_a_tensor_need_have_no_deleter(program, gpu, side):
    given = Producer(to_device(np.int32([50, 25]), side), deleter=Deleter())
    assert np.asarray(program("divide", gpu)(given, 1)).tolist() == [2, 4]


def test_a_tensor_outlives_the_array_that_it_was_made_from(program, gpu, side):
    """The array is gone as soon as it has been shared, and the pool then hands out its like."""

    def share(**options):
        capsule = to_device(np.full(2**15, 50, np.int32), side).__dlpack__(**options)
        given.successor = to_device(np.zeros(2**15, np.int32), side)
        return capsule

    place = empty(0, "i4", side).__dlpack_device__
    given = SimpleNamespace(__dlpack__=share, __dlpack_device__=place)
    assert set(np.asarray(program("divide", gpu)(given, 1)).tolist()) == {2}
    del given.successor


def test_a_result_does_not_need_the_tensor_that_it_repeats(echo):
    xs = np.int32([[1, 2]])
    watched, got = weakref.ref(xs), echo(MATRIX)(only(DLPACK, xs))
    xs[:] = 0
    del xs
    assert watched() is None and got.tolist() == [[1, 2]]


def test_a_tensor_from_before_version_1_is_read_and_written(program, gpu, side):
    xs = to_device(np.int32([50, 25]), side)
    program("divide_in_place", gpu)(before_version_1(xs))
    assert xs.numpy().tolist() == [2, 4]


@pytest.mark.parametrize("flags", [READ_ONLY, IS_COPIED])
def test_what_must_not_or_would_not_change_is_only_read(program, gpu, side, flags):
    given = Producer(to_device(np.int32([50, 25]), side), flags=flags)
    with pytest.raises(InputError, match="'xs': the array is read-only"):
        program("divide_in_place", gpu)(given)
    assert np.asarray(program("divide", gpu)(given, 1)).tolist() == [2, 4]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"major": 2}, "DLPack 2 is too new"),
        ({"lanes": 2}, "its elements are vectors"),
        ({"code": 4, "bits": 16}, "code 4, 16 bits"),
        ({"code": 2, "bits": 128}, "code 2, 128 bits"),
        ({"bits": 4}, "code 0, 4 bits"),
    ],
)
def test_tensors_that_are_refused(program, fields, message):
    with pytest.raises(InputError, match=f"'xs': this Producer cannot be shared: .*{message}"):
        program("scan")(Producer(to_device(np.int32([1]), "cpu"), [0], **fields))


def test_a_capsule_serves_once(program):
    xs = np.int32([50, 25])
    capsule = xs.__dlpack__()
    given = SimpleNamespace(__dlpack__=lambda **_: capsule, __dlpack_device__=xs.__dlpack_device__)
    assert program("scan")(given).tolist() == [2, 6]
    with pytest.raises(InputError, match="no unused DLPack capsule"):
        program("scan")(given)


@pytest.mark.parametrize(
    ("stream", "awaited"), [(None, []), (1, []), (2, []), (0xABC0, [0xABC0])], ids=str
)
def test_only_a_stream_that_ours_ignores_is_awaited(program, gpu, monkeypatch, stream, awaited):
    xs, streams = to_device(np.int32([50, 25]), gpu), []
    monkeypatch.setattr(interchange.cuda, "wait_for_stream", streams.append)
    given = SimpleNamespace(
        __cuda_array_interface__=xs.__cuda_array_interface__ | {"stream": stream}
    )
    assert program("divide", gpu)(given, 1).numpy().tolist() == [2, 4]
    assert streams == awaited


@pytest.mark.parametrize(
    ("interface", "message"),
    [
        ({"shape": (1,), "typestr": "<i4"}, "lacks 'data'"),
        ({"shape": (1,), "typestr": "what", "data": (0, False)}, "cannot be shared"),
        ({"shape": (1,), "typestr": "<c8", "data": (0, False)}, "expected numbers"),
        ({"shape": (1,), "typestr": "<i4", "data": (0, False), "mask": ()}, "has a mask"),
    ],
)
def test_interfaces_that_are_refused(program, interface, message):
    with pytest.raises(InputError, match=f"argument 'xs': .*{message}"):
        program("scan")(SimpleNamespace(__cuda_array_interface__=interface))


def test_an_interface_without_the_cuda_support_says_what_to_install(program, monkeypatch):
    monkeypatch.setattr(interchange.cuda, "survey", lambda: (0, "install it"))
    interface = {"shape": (1,), "typestr": "<i4", "data": (512, False)}
    with pytest.raises(DeviceError, match="'cuda' is not available: install it"):
        program("scan")(SimpleNamespace(__cuda_array_interface__=interface))


@pytest.mark.cuda
def test_an_interface_to_memory_that_cuda_does_not_know(program):
    interface = {"shape": (1,), "typestr": "<i4", "data": (512, False)}
    with pytest.raises(InputError, match="CUDA does not know its address 0x200"):
        program("scan")(SimpleNamespace(__cuda_array_interface__=interface))


# Giving arrays


@pytest.mark.parametrize(
    ("most", "name"), [(None, PLAIN), ((0, 8), PLAIN), ((1, 0), VERSIONED), ((2, 1), VERSIONED)]
)
def test_the_capsule_is_of_a_version_that_the_consumer_knows(side, most, name):
    assert name_of(empty(1, "i4", side).__dlpack__(max_version=most)) == name


@pytest.mark.parametrize("to_host", [False, True])
@pytest.mark.parametrize("copy", [None, True])
def test_a_capsule_describes_the_array_and_owns_up_to_a_copy(gpu, side, to_host, copy):
    array = empty((2, 3), "f8", side)
    place = (1, 0) if to_host else array.__dlpack_device__()
    capsule = array.__dlpack__(max_version=(1, 0), dl_device=place, copy=copy)
    tensor, is_copy = (
        pointer_in(capsule, VERSIONED).contents,
        bool(copy or (to_host and side is gpu)),
    )
    assert (tensor.major, tensor.flags, tuple(tensor.device)) == (1, IS_COPIED * is_copy, place)
    assert (tensor.code, tensor.bits, tensor.lanes) == (2, 64, 1)
    assert (tensor.ndim, tensor.shape[:2], tensor.strides[:2]) == (2, [2, 3], [3, 1])
    assert (tensor.data + tensor.byte_offset != array._memory.share()) == is_copy


@pytest.mark.parametrize("options", [{"dl_device": (1, 0), "copy": False}, {"dl_device": (2, 9)}])
def test_what_cannot_be_given(gpu, options):
    with pytest.raises(BufferError, match="cannot"):
        empty(1, "i4", gpu).__dlpack__(**options)


def test_numpy_shares_an_array_on_the_host_and_keeps_it():
    array = to_device(np.arange(2**15), "cpu")
    shared = np.from_dlpack(array)
    assert np.shares_memory(shared, np.asarray(array))
    del array
    successor = to_device(np.zeros(2**15, int), "cpu")
    assert shared.tolist() == list(range(2**15)) and not successor.numpy().any()


def test_a_consumer_may_delete_from_any_thread_without_the_gil(side):
    gc.collect()
    before = _native.counters()["live_blocks"]
    capsule = empty(9, "i4", side).__dlpack__(max_version=(1, 0))
    tensor, used = pointer_in(capsule, VERSIONED), b"used_dltensor_versioned"
    rename(capsule, used)
    del capsule
    assert _native.counters()["live_blocks"] == before + 1
    thread = threading.Thread(target=tensor.contents.deleter, args=[tensor])
    thread.start()
    thread.join()
    assert _native.counters()["live_blocks"] == before
