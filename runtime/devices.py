"""Finding and opening the devices that programs run on."""

from __future__ import annotations

import os
import threading
from dataclasses import dataclass, field
from functools import cache

from gpuopt.runtime import _native, cuda, opencl
from gpuopt.runtime.drivers import Driver, Facts, Survey
from gpuopt.support.capabilities import Capabilities
from gpuopt.support.errors import DeviceError

_DRIVERS: dict[str, Driver] = {"cuda": cuda, "opencl": opencl}
"""In the order in which `auto` tries them."""


@dataclass(frozen=True, eq=False)
class Device:
    """There is one object for each device, so they compare by identity."""

    name: str
    """Such as "cpu" or "cuda:0"."""
    kind: str
    facts: Facts
    index: int = 0
    """Its number among the devices of its kind."""
    _handles: list[_native._Handle] = field(default_factory=list, repr=False)

    @property
    def description(self) -> str:
        return self.facts.description

    @property
    def arch(self) -> str | None:
        """For CUDA, what to compile kernels for, such as "sm_90"."""
        return self.facts.arch

    @property
    def capabilities(self) -> Capabilities | None:
        """For OpenCL, what to compile kernels for."""
        known = self.facts.capabilities
        return None if known is None else opencl.in_chosen_format(self.name, known)

    @property
    def handle(self) -> _native._Handle | None:
        """The device as the C core knows it. The first use sets it up, which takes a while."""
        if self.kind not in _DRIVERS:
            return None
        if not self._handles:
            driver = _usable_driver(self.kind, self.index)
            with _lock:
                if not self._handles:
                    self._handles.append(driver.connect(self.index))
        return self._handles[0]

    def trim(self) -> None:
        """Give the memory that is being kept for reuse back to the system."""
        _native.trim(self.handle)

    def __str__(self) -> str:
        return self.name


_lock = threading.Lock()
_known: dict[str, Device] = {}
_started_in: dict[str, int] = {}
"""For each driver, the process. It is of no use to a child, which lacks its threads."""
_INTERPRETER = Device("interp", "interp", Facts("the reference interpreter", is_gpu=False))


def chosen_name(name: str | None) -> str:
    return (os.environ.get("GPUOPT_DEVICE") or "auto") if name is None else name


def open_device(name: str | None = None) -> Device:
    """The device called `name`: by default the one in GPUOPT_DEVICE, or else the best there is."""
    cpu = _cpu()
    name, origin = chosen_name(name), " in GPUOPT_DEVICE" * (name is None)
    if not isinstance(name, str):
        raise DeviceError(f"a device is named by a string, such as 'cpu' or 'cuda:0', not {name!r}")
    if name in ("cpu", "interp"):
        return cpu if name == "cpu" else _INTERPRETER
    if name == "auto":
        return next((d for kind in _DRIVERS for d in _accelerators(kind) if d.facts.is_gpu), cpu)

    kind, colon, number = name.partition(":")
    if kind not in _DRIVERS or (colon and not (number.isdecimal() and len(number) < 10)):
        raise DeviceError(f"unknown device '{name}'{origin}; choose auto or one of: {_names()}")
    index, (count, obstacle) = int(number or 0), _survey(kind)
    if index >= count:
        reason = obstacle or f"this machine has: {_names()}"
        raise DeviceError(f"device '{name}'{origin} is not available: {reason}")
    return _accelerator(kind, index)


def peers_of(device: Device, name: str | None) -> list[Device]:
    """The further devices that `name` stands for: unless it has a number, all that are alike."""
    if device.facts.family is None or ":" in chosen_name(name):
        return []
    others = (other for other in _accelerators(device.kind) if other is not device)
    alike = [other for other in others if other.facts.family == device.facts.family]
    return alike[: _native.MAX_DEVICES - 1]


def in_turn(name: str | None, number: int) -> Device:
    """For one of several processes, which share out alike devices unless `name` has a number."""
    device = open_device(name)
    if device.kind not in _DRIVERS or ":" in chosen_name(name):
        return device
    alike = [d for d in _accelerators(device.kind) if d.facts.family == device.facts.family]
    return alike[number % len(alike)]


def opened_devices() -> dict[_native._Handle, Device]:
    return {handle: device for device in list(_known.values()) for handle in device._handles}


def list_devices() -> list[Device]:
    return [_cpu(), *(d for kind in _DRIVERS for d in _accelerators(kind)), _INTERPRETER]


def _names() -> str:
    return ", ".join(device.name for device in list_devices())


def _unique(device: Device) -> Device:
    # `cache` alone would let two threads that race each keep an object of their own.
    return _known.setdefault(device.name, device)


@cache
def _cpu() -> Device:
    threads = _native.thread_count()
    if not threads:
        raise DeviceError(
            f"GPUOPT_THREADS must be a whole number from 1 to {_native.MAX_THREADS}, "
            f"not '{os.environ['GPUOPT_THREADS']}'"
        )
    description = f"{os.uname().machine}, {threads} thread{'s' * (threads > 1)}"
    return _unique(Device("cpu", "cpu", Facts(description, is_gpu=False)))


def _survey(kind: str) -> Survey:
    _started_in.setdefault(kind, os.getpid())
    return _DRIVERS[kind].survey()


def _usable_driver(kind: str, index: int) -> Driver:
    if _started_in[kind] != os.getpid():
        advice = "start processes by 'spawn' instead"
        raise DeviceError(f"{kind}:{index} was found before this process was forked; {advice}")
    return _DRIVERS[kind]


def _accelerators(kind: str) -> list[Device]:
    return [_accelerator(kind, index) for index in range(_survey(kind).devices)]


@cache
def _accelerator(kind: str, index: int) -> Device:
    facts = _usable_driver(kind, index).describe(index)
    return _unique(Device(f"{kind}:{index}", kind, facts, index))
