"""Choosing devices, and making arrays on them."""

import os
import subprocess
import sys

import numpy as np
import pytest

from gpuopt.runtime.arrays import empty, to_device, zeros
from gpuopt.runtime.devices import list_devices, open_device
from gpuopt.support.errors import DeviceError, InputError, RunError


def test_a_device_is_opened_once(device, monkeypatch):
    opened = open_device(device)
    assert opened.kind == device
    assert opened in list_devices()
    monkeypatch.setenv("GPUOPT_DEVICE", opened.name)
    assert open_device(None) is opened


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gpu", "unknown device.*cpu"),
        ("cuda:x", "unknown"),
        pytest.param("cuda:" + "9" * 5000, "unknown", id="5000 digits"),
        ("cuda:999", "not available"),
    ],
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
    with pytest.raises(InputError, match="'xs': it does not fit in memory"):
        to_device(range(2**50), "cpu")
