"""Choosing devices, making arrays on them, and sharing those with other libraries."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from gpuopt.runtime import interchange
from gpuopt.runtime.arrays import empty, to_device, zeros
from gpuopt.runtime.devices import list_devices, open_device
from gpuopt.runtime.profiling import profile
from gpuopt.support.errors import DeviceError, InputError, RunError


@pytest.fixture(params=["mock", pytest.param("cuda", marks=pytest.mark.cuda)])
def sharing_gpu(request, mock_gpu, monkeypatch):
    """A GPU that foreign arrays are taken to lie on, even if it is the mock."""
    if request.param == "cuda":
        return open_device("cuda")
    monkeypatch.setattr(interchange, "open_device", lambda name: mock_gpu)
    monkeypatch.setattr(interchange.cuda, "device_holding", lambda address: 0)
    return mock_gpu


def test_a_device_is_opened_once(device, monkeypatch):
    opened = open_device(device)
    assert opened.kind == device
    assert opened in list_devices()
    monkeypatch.setenv("GPUOPT_DEVICE", opened.name)
    assert open_device(None) is opened


@pytest.mark.parametrize(
    ("name", "message"),
    [("gpu", "unknown device.*cpu"), ("cuda:x", "unknown"), ("cuda:999", "not available")],
)
def test_a_missing_device_is_an_error(name, message):
    with pytest.raises(DeviceError, match=message):
        open_device(name)


@pytest.mark.parametrize(
    ("threads", "message"),
    [("3", "3 threads"), *((bad, "GPUOPT_THREADS must be") for bad in ("0", "2x", "99999"))],
)
def test_the_thread_count_comes_from_the_environment(threads, message):
    code = "from gpuopt.runtime.devices import *; print(open_device('cpu').description)"
    environment = {**os.environ, "GPUOPT_THREADS": threads}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
    assert message in (done.stdout + done.stderr).decode()


@pytest.mark.parametrize(
    "xs",
    [np.arange(12.0).reshape(3, 4).T, np.array([1, 2], ">i2"), [True], np.zeros((0, 3)), 5],
)
def test_arrays_come_back_as_they_went(xs, gpu):
    expected = np.asarray(xs)
    for device in (gpu, "cpu"):
        array = to_device(to_device(xs, device), device)
        assert (array.shape, array.dtype.name) == (expected.shape, expected.dtype.name)
        for got in (array.numpy(), np.asarray(array), np.from_dlpack(array, device="cpu")):
            np.testing.assert_array_equal(got, expected)


def test_to_device_and_numpy_copy():
    xs = np.ones(3)
    array = to_device(xs, "cpu")
    xs[0] = array.numpy()[1] = 0
    assert array.numpy().tolist() == [1, 1, 1]


def test_zeros_overwrites_reused_memory(gpu):
    for device in (gpu, "cpu"):
        to_device(np.ones((300, 100)), device)
        assert not zeros((300, 100), float, device).numpy().any()


@pytest.mark.parametrize(
    ("shape", "dtype"), [(-1, "i4"), (1.5, "i4"), ((2**40, 2**40), "i4"), (1, "U3"), (1, "nope")]
)
def test_bad_shapes_and_types(shape, dtype):
    with pytest.raises(InputError):
        empty(shape, dtype, "cpu")


def test_an_array_too_large_for_memory():
    with pytest.raises(RunError, match="out of memory"):
        empty(2**50, "i1", "cpu")


@pytest.mark.parametrize(
    "names", [("__dlpack__", "__dlpack_device__"), ("__cuda_array_interface__",)]
)
def test_foreign_device_memory_is_used_in_place(program, sharing_gpu, names):
    xs, ys = to_device(np.int32([50, 25]), sharing_gpu), empty(2, "i4", sharing_gpu)
    given, out = (SimpleNamespace(**{n: getattr(a, n) for n in names}) for a in (xs, ys))
    with profile() as p:
        got = program("divide", sharing_gpu)(given, 1)
        program("divide", sharing_gpu)(given, 1, out=out)
    assert p.bytes_to_device == p.bytes_to_host == 0
    assert got.numpy().tolist() == ys.numpy().tolist() == [2, 4]


def test_strided_foreign_memory_is_gathered(program, sharing_gpu):
    xs = to_device(np.int32([10, 0, 20, 0, 50]), sharing_gpu)
    interface = xs.__cuda_array_interface__
    interface |= {"shape": (3,), "strides": (-8,), "data": (interface["data"][0] + 16, False)}
    backwards = SimpleNamespace(__cuda_array_interface__=interface)
    divide = program("divide", sharing_gpu)
    assert divide(backwards, 1).numpy().tolist() == [2, 5, 10]
    with pytest.raises(InputError, match=r"'out'.*contiguous"):
        divide([1, 2, 3], 1, out=backwards)


@pytest.mark.parametrize("stride", [-2, (2**64 - 8) // 4], ids=["signed", "as CuPy gives it"])
def test_negative_dlpack_strides(program, sharing_gpu, monkeypatch, stride):
    xs = to_device(np.int32([10, 0, 20, 0, 50]), sharing_gpu)
    tensor = (xs.__cuda_array_interface__["data"][0] + 16, 0, 32, (3,), (stride,), False)
    monkeypatch.setattr(interchange._native, "read_capsule", lambda capsule: tensor)
    given = SimpleNamespace(__dlpack__=xs.__dlpack__, __dlpack_device__=xs.__dlpack_device__)
    assert program("divide", sharing_gpu)(given, 1).numpy().tolist() == [2, 5, 10]
