"""What a kind of accelerator tells about itself. `cuda` and `opencl` each fit `Driver`."""

from collections.abc import Hashable
from typing import NamedTuple, Protocol

from gpuopt.runtime import _native
from gpuopt.support.capabilities import Capabilities


class Survey(NamedTuple):
    devices: int
    obstacle: str = ""
    """Why there are none, and what to do about it."""


class Facts(NamedTuple):
    description: str
    is_gpu: bool = True
    arch: str | None = None
    capabilities: Capabilities | None = None
    largest_allocation: int | None = None
    family: Hashable = None
    """Unless it is None, devices with the same one can share a program's kernels among them."""


class Driver(Protocol):
    def survey(self) -> Survey: ...

    def describe(self, index: int) -> Facts: ...

    def connect(self, index: int) -> "_native._Handle": ...
