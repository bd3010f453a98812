"""Sets OpenCL devices up through pyopencl. After that, the C core calls the driver itself."""

from __future__ import annotations

import ctypes
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from typing import Any

from gpuopt.runtime import _native
from gpuopt.runtime.drivers import Facts, Survey
from gpuopt.runtime.old_pocl import name_the_processor
from gpuopt.support.capabilities import Capabilities
from gpuopt.support.errors import DeviceError

_MOST_USEFUL = Capabilities(threads=1024, local_bytes=48 << 10, parameter_bytes=255 * 8)
"""No kernel asks for more: SPIR-V, for one, allows a function 255 parameters."""

_connections: list[object] = []
"""Keeps alive what the C core holds the handles of."""


def _cl() -> Any:
    return import_module("pyopencl")


@contextmanager
def _asking(what: str) -> Iterator[Any]:
    try:
        yield _cl()
    except _cl().Error as error:
        raise DeviceError(f"cannot {what}: {error}") from None


@cache
def _devices() -> list[Any]:
    """GPUs come first. A platform with no devices reports an error, and so does having none."""
    cl, found = _cl(), []
    with suppress(cl.Error):
        for platform in cl.get_platforms():
            with suppress(cl.Error):
                found += [device for device in platform.get_devices() if device.available]
    for device in found:
        name_the_processor(device)
    # A driver that is registered twice lists its devices twice.
    return sorted(dict.fromkeys(found), key=lambda device: not device.type & cl.device_type.GPU)


@cache
def survey() -> Survey:
    try:
        count = len(_devices())
    except ImportError:
        return Survey(
            0,
            "install the OpenCL support with `pip install 'gpuopt[opencl]'`, "
            "or with a driver for the CPU, `pip install 'gpuopt[pocl]'`",
        )
    advice = "install your device's, or one for the CPU with `pip install 'gpuopt[pocl]'`"
    return Survey(count, "" if count else f"no OpenCL driver was found; {advice}")


def describe(index: int) -> Facts:
    device = _devices()[index]
    with _asking(f"ask opencl:{index} for its limits") as cl:
        capabilities = Capabilities(
            threads=min(device.max_work_group_size, device.max_work_item_sizes[0]),
            local_bytes=device.local_mem_size,
            parameter_bytes=device.max_parameter_size,
            doubles="cl_khr_fp64" in device.extensions.split(),
            atomics64="cl_khr_int64_base_atomics" in device.extensions.split(),
            spirv=_takes_spirv(device),
        )
        floats = device.single_fp_config
        features = {
            "64-bit floats": capabilities.doubles,
            "64-bit atomics": capabilities.atomics64,
            "subnormal 32-bit floats": floats & cl.device_fp_config.DENORM,
            "correctly rounded 32-bit division": _divides_exactly(device),
            "SPIR-V": capabilities.spirv,
        }
        lacks = ", ".join(feature for feature, present in features.items() if not present)
        description = (
            f"{device.name.strip()} ({device.platform.name}), "
            f"{device.global_mem_size / 2**30:.0f} GiB" + (f"; lacks {lacks}" if lacks else "")
        )
        useful = capabilities._replace(
            threads=min(capabilities.threads, _MOST_USEFUL.threads),
            local_bytes=min(capabilities.local_bytes, _MOST_USEFUL.local_bytes),
            parameter_bytes=min(capabilities.parameter_bytes, _MOST_USEFUL.parameter_bytes),
        )
        is_usable = not _disqualification(device)
        is_gpu = is_usable and bool(device.type & cl.device_type.GPU)
        family = (device.type & ~cl.device_type.DEFAULT, useful, lacks) if is_usable else None
        return Facts(description, is_gpu, None, useful, device.max_mem_alloc_size, family)


def _version(device: Any) -> tuple[int, ...]:
    found = re.match(r"OpenCL (\d+)\.(\d+)", device.version)
    return tuple(map(int, found.groups())) if found else (1, 0)


def _takes_spirv(device: Any) -> bool:
    """The modules that we emit are of version 1.2, with 64-bit addresses."""
    if _version(device) < (2, 1) or device.address_bits != 64:
        return False
    return any(int(minor) >= 2 for minor in re.findall(r"SPIR-V_1\.(\d+)", device.il_version))


def _divides_exactly(device: Any) -> bool:
    return bool(device.single_fp_config & _cl().device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT)


def _disqualification(device: Any) -> str | None:
    """What the device lacks that every kernel needs."""
    needs = {
        "OpenCL 1.2": _version(device) >= (1, 2),
        "a compiler": device.compiler_available,
        "little-endian numbers": device.endian_little,
        "64-bit integers": device.profile == "FULL_PROFILE"
        or "cles_khr_int64" in device.extensions,
    }
    return next((need for need, met in needs.items() if not met), None)


def in_chosen_format(name: str, capabilities: Capabilities) -> Capabilities:
    """The device's capabilities, less SPIR-V if GPUOPT_OPENCL_FORMAT says so."""
    match os.environ.get("GPUOPT_OPENCL_FORMAT", ""):
        case "c":
            return capabilities._replace(spirv=False)
        case "spirv" if not capabilities.spirv:
            raise DeviceError(
                f"GPUOPT_OPENCL_FORMAT is 'spirv', but the driver of {name} takes no SPIR-V 1.2; "
                "unset it, or set it to 'c'"
            )
        case "spirv" | "":
            return capabilities
        case other:
            raise DeviceError(f"GPUOPT_OPENCL_FORMAT must be 'spirv' or 'c', not '{other}'")


def _address_of(function: bytes) -> int:
    """In the ICD loader that pyopencl is linked to, which need not be the system's."""
    found = getattr(ctypes.CDLL(_cl()._cl.__file__), function.decode(), None)
    if found is None and function != b"clCreateProgramWithIL":
        raise DeviceError(f"the OpenCL loader lacks {function.decode()}; install a newer one")
    return ctypes.cast(found or 0, ctypes.c_void_p).value or 0


def connect(index: int) -> _native._Handle:
    device = _devices()[index]
    with _asking(f"open opencl:{index}") as cl:
        if need := _disqualification(device):
            raise DeviceError(f"opencl:{index} lacks {need}, which every kernel needs")
        if "PoCL 3." in device.platform.version and not shutil.which("ld"):
            # It would abort the process at the first launch.
            raise DeviceError(f"opencl:{index} links its kernels with `ld`; install binutils")
        context = cl.Context([device])
        queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
        _connections.append(queue)
        options = "-w" + " -cl-fp32-correctly-rounded-divide-sqrt" * _divides_exactly(device)
        handles = (context.int_ptr, device.int_ptr, queue.int_ptr)
        memory = device.global_mem_size
        table, state = _native.opencl_table(handles, options, memory, _address_of)
        largest = device.max_mem_alloc_size
        return _native.open_device(table, state, device.max_compute_units, memory, largest)
