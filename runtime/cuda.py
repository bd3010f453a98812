"""Sets CUDA devices up through cuda-bindings. After that, the C core calls the driver itself."""

from __future__ import annotations

import ctypes
from functools import cache
from importlib import import_module
from typing import Any

from gpuopt.runtime import _native
from gpuopt.runtime.drivers import Facts, Survey
from gpuopt.support.errors import DeviceError


def _driver() -> Any:
    return import_module("cuda.bindings.driver")


def _call(function: str, *arguments: object) -> Any:
    """Call the driver, and return its first output if there is one."""
    status, *outputs = getattr(_driver(), function)(*arguments)
    if status:
        raise DeviceError(f"CUDA's {function} failed with {status.name}")
    return outputs[0] if outputs else None


@cache
def survey() -> Survey:
    # Importing cuda-bindings takes long, so a machine with no driver is spared it.
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return Survey(
            0,
            "no NVIDIA driver was found; install one, and the CUDA support with "
            "`pip install 'gpuopt[cuda]'`",
        )
    try:
        _call("cuInit", 0)
        count = _call("cuDeviceGetCount")
    except ImportError:
        return Survey(0, "install the CUDA support with `pip install 'gpuopt[cuda]'`")
    except (DeviceError, RuntimeError) as error:
        detail = error.message if isinstance(error, DeviceError) else error
        return Survey(0, f"the NVIDIA driver has no usable GPU ({detail})")
    return Survey(count, "" if count else "the NVIDIA driver finds no GPU")


def _attribute(index: int, name: str) -> int:
    attribute = getattr(_driver().CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
    return int(_call("cuDeviceGetAttribute", attribute, _call("cuDeviceGet", index)))


def describe(index: int) -> Facts:
    device = _call("cuDeviceGet", index)
    name = _call("cuDeviceGetName", 256, device).partition(b"\0")[0].decode()
    gibibytes = _call("cuDeviceTotalMem", device) / 2**30
    major, minor = (_attribute(index, f"COMPUTE_CAPABILITY_{part}") for part in ("MAJOR", "MINOR"))
    return Facts(f"{name}, {gibibytes:.0f} GiB", arch=f"sm_{major}{minor}")


def _address_of(function: bytes) -> int:
    legacy_stream = _driver().CUdriverProcAddress_flags.CU_GET_PROC_ADDRESS_LEGACY_STREAM
    if address := int(
        _call("cuGetProcAddress", function, _native.CUDA_VERSION, int(legacy_stream))
    ):
        return address
    raise DeviceError(f"the NVIDIA driver lacks {function.decode()}; install a newer one")


def connect(index: int) -> _native._Handle:
    """Open the device in its primary context, where PyTorch's and CuPy's memory lies too."""
    device = _call("cuDeviceGet", index)
    context = _call("cuDevicePrimaryCtxRetain", device)
    table, state = _native.cuda_table(int(device), int(context), _address_of)
    multiprocessors = _attribute(index, "MULTIPROCESSOR_COUNT")
    memory = _call("cuDeviceTotalMem", device)
    return _native.open_device(table, state, multiprocessors, memory, memory)


def device_holding(address: int) -> int:
    attribute = _driver().CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    status, ordinal = _driver().cuPointerGetAttribute(attribute, address)
    if status:
        raise ValueError(f"CUDA does not know its address {address:#x} ({status.name})")
    return int(ordinal)


def wait_for_stream(stream: int) -> None:
    _call("cuStreamSynchronize", stream)
