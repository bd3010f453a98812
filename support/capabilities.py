"""What an OpenCL device offers, as far as the code for it depends on that."""

from typing import NamedTuple


class Capabilities(NamedTuple):
    """The defaults are what nearly every GPU has."""

    threads: int = 256
    """In one work-group."""
    local_bytes: int = 32 << 10
    parameter_bytes: int = 1024
    """Of one kernel."""
    doubles: bool = True
    atomics64: bool = True
    spirv: bool = True
    """Whether kernels reach it as SPIR-V, rather than as OpenCL C."""
    devices: int = 1
    """How many such devices a program's tasks are spread over."""


DEEPEST_GROUP = 64
"""The most items that every GPU allows in the third dimension of a work-group."""
