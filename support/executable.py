"""A compiled entry point: what the compiler makes, the cache keeps and the runtime loads."""

from dataclasses import dataclass
from typing import NamedTuple

from gpuopt.support.signature import Signature
from gpuopt.support.source import Position


class Site(NamedTuple):
    """A place where the program can fault."""

    position: Position | None
    message: str
    """What a failed check says, with `{0}` and `{1}` standing for its details.

    Where the runtime finds the fault, as when memory runs out, it is empty or names a kernel.
    """


class Kernel(NamedTuple):
    name: str
    layout: str = ""
    """For a driver that cannot tell: each parameter's size in bytes, or `m` for a `memref`."""


class CFunction(NamedTuple):
    symbol: str
    """What stands for it in the object code."""
    name: str
    library: str | None = None
    """None for a function that the process has."""


@dataclass(frozen=True)
class Executable:
    signature: Signature
    symbol: str
    """The `gpuopt_entry` function in `object_code`."""
    object_code: bytes
    sites: tuple[Site, ...]
    """Generated code names a site by its place here, counting from 1."""
    recursive: bool
    """Whether the program recurses, and so needs a large stack."""
    kernels: tuple[Kernel, ...] = ()
    """The kernels in `device_code`. Generated code names one by its place here, counting from 0."""
    device_code: bytes = b""
    c_functions: tuple[CFunction, ...] = ()
    launching_tasks: bool = False
    """Whether tasks launch its kernels, which can then be spread over several devices."""
    stoppable: bool = False
    """Whether it has a loop or a recursion that can be told to end early."""
    position: Position | None = None
    """Of the entry point, which is blamed for a lack of memory that no site has caused."""
