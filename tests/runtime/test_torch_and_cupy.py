"""Arrays of PyTorch and CuPy on a GPU: strided, on other streams, and freed first."""

from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest

import gpuopt

pytestmark = [pytest.mark.cuda, pytest.mark.needs("torch", "cupy")]

XS = np.arange(2**20, dtype=np.int32)


def dlpack_of(array):
    return SimpleNamespace(__dlpack__=array.__dlpack__, __dlpack_device__=array.__dlpack_device__)


def interface_of(array):
    return SimpleNamespace(__cuda_array_interface__=array.__cuda_array_interface__, owner=array)


@pytest.fixture(scope="module")
def torch():
    return import_module("torch")


@pytest.fixture(scope="module")
def cupy():
    return import_module("cupy")


@pytest.fixture(scope="module")
def double():
    """It is warm, since loading and allocating may wait for all streams."""
    program = gpuopt.compile("let xs :: [Int] in map (* 2) xs", "hywar", device="cuda")
    program(gpuopt.to_device(XS, "cuda"))
    return program


@pytest.fixture
def late(cupy):
    """A stream that the default one does not wait for, and `keep_busy` for some milliseconds."""
    stream, junk = cupy.cuda.Stream(non_blocking=True), cupy.empty(2**29, np.uint8)

    def keep_busy():
        cupy.cuda.Device().synchronize()
        for _ in range(400):
            junk.data.memset_async(0, junk.nbytes, stream)

    yield SimpleNamespace(stream=stream, keep_busy=keep_busy)
    stream.synchronize()


@pytest.mark.parametrize("protocol", [dlpack_of, interface_of])
def test_strided_arrays(torch, cupy, double, protocol):
    tensor, array = torch.from_numpy(XS).cuda(), cupy.asarray(XS)
    for given, expected in [
        (tensor[1:], XS[1:]),
        (tensor[5::3], XS[5::3]),
        (tensor[7:8].expand(9), XS[[7] * 9]),
        (tensor[:0], XS[:0]),
        (array[::-2], XS[::-2]),
        (array.reshape(-1, 4)[:, 1], XS[1::4]),
    ]:
        np.testing.assert_array_equal(double(protocol(given)), 2 * expected)


def test_a_tensor_on_the_host_is_read_and_written(torch, double):
    for pinned in (False, True):
        xs, out = (torch.zeros(len(XS), dtype=torch.int32, pin_memory=pinned) for _ in range(2))
        xs.numpy()[:] = XS
        double(xs, out=out)
        np.testing.assert_array_equal(out.numpy(), 2 * XS)


def test_a_tensor_that_another_stream_is_still_writing(torch, double, late):
    source, tensor = torch.from_numpy(XS).cuda(), torch.from_numpy(0 * XS).cuda()
    late.keep_busy()
    with torch.cuda.stream(torch.cuda.ExternalStream(late.stream.ptr)):
        tensor.copy_(source)
        got = double(tensor)
    np.testing.assert_array_equal(got, 2 * XS)


@pytest.mark.parametrize("protocol", [dlpack_of, interface_of])
def test_an_array_that_another_stream_is_still_writing(cupy, double, late, protocol):
    source, array = cupy.asarray(XS), cupy.asarray(0 * XS)
    late.keep_busy()
    with late.stream:
        array.data.copy_from_device_async(source.data, XS.nbytes, late.stream)
        got = double(protocol(array))
    np.testing.assert_array_equal(got, 2 * XS)


def test_a_tensor_that_is_freed_as_soon_as_it_is_shared(torch, double):
    def share(**options):
        capsule = torch.from_numpy(XS).cuda().__dlpack__(**options)
        given.successor = torch.from_numpy(0 * XS).cuda()
        return capsule

    given = SimpleNamespace(__dlpack__=share, __dlpack_device__=lambda: (2, 0))
    np.testing.assert_array_equal(double(given), 2 * XS)


def test_a_result_is_shared_in_place_and_outlives_its_array(torch, cupy, double):
    result = double(gpuopt.to_device(XS, "cuda"))
    address = result.__cuda_array_interface__["data"][0]
    tensor, arrays = torch.from_dlpack(result), [cupy.from_dlpack(result), cupy.asarray(result)]
    assert {tensor.data_ptr(), *(array.data.ptr for array in arrays)} == {address}
    del result
    gpuopt.zeros(len(XS), XS.dtype, "cuda")
    for got in (tensor.cpu().numpy(), *(array.get() for array in arrays)):
        np.testing.assert_array_equal(got, 2 * XS)


def test_memory_is_not_reused_while_another_stream_reads_it(cupy, late):
    copy, shared = cupy.asarray(0 * XS), cupy.from_dlpack(gpuopt.to_device(XS, "cuda"))
    late.keep_busy()
    copy.data.copy_from_device_async(shared.data, XS.nbytes, late.stream)
    del shared
    gpuopt.zeros(len(XS), XS.dtype, "cuda")
    late.stream.synchronize()
    np.testing.assert_array_equal(copy.get(), XS)
