"""The C core, as `native/python/` presents it."""

from collections.abc import Callable
from typing import Any, Final, NewType, TypeAlias, final

import numpy as np

from gpuopt.runtime.ranks.communicator import Ranks
from gpuopt.support.executable import Executable

CUDA_VERSION: Final[int]
MAX_THREADS: Final[int]
MAX_DEVICES: Final[int]
MAX_RANK: Final[int]
TO_HOST: Final[int]
TO_DEVICE: Final[int]
TO_EITHER: Final[int]

_Handle = NewType("_Handle", object)
"""An open device. Where one is expected, None stands for the CPU."""

_Bytes: TypeAlias = Memory | np.ndarray[Any, Any]
"""An array has to be contiguous."""

class Failure(Exception):
    """Its arguments are the kind, the site, two details, a text and a device's number."""

@final
class Memory:
    """Bytes on the host or a device. On the host, it has the buffer protocol."""

    @property
    def on_device(self) -> bool: ...
    def share(self) -> int:
        """The address, for another library. Freeing the memory will wait for that one's work."""
    def __buffer__(self, flags: int, /) -> memoryview: ...

@final
class Entry:
    def __new__(
        cls,
        address: int,
        library: object,
        recursive: bool,
        parameters: list[tuple[int, int, bool]],
        results: list[tuple[int, int, bool]],
        device: _Handle | None,
        peers: list[_Handle | None],
        kernels: tuple[tuple[str, str], ...],
        device_code: bytes,
        launching_tasks: bool,
        executable: Executable,
        ranks: Ranks | None = None,
    ) -> Entry:
        """Each leaf is given as its element size, its rank, and whether it is written."""
    @property
    def executable(self) -> Executable: ...
    def call(
        self, leaves: list[bytes | tuple[_Bytes, tuple[int, ...]]], destination: int, /
    ) -> tuple[Any, ...]:
        """A scalar goes in and comes out as bytes, an array as its memory and its shape.

        A written leaf whose argument holds its final value already comes out as None.
        """

def symbols() -> dict[str, int]: ...
def thread_count() -> int: ...
def share_cores(rivals: int, neighbours: int, /) -> bool: ...
def counters() -> dict[str, int]: ...
def add_profilers(change: int, /) -> None: ...
def start_tracing() -> int: ...
def stop_tracing(started: int, /) -> tuple[bytearray, int, dict[int, Entry]]:
    """The spans as rows of `timeline.Span`, how many were dropped, and entries by `program`."""

def place_of(device: _Handle, /) -> int:
    """What stands for it in a span."""

def open_device(
    table: int, state: int, compute_units: int, memory_bytes: int, largest_allocation: int, /
) -> _Handle: ...
def cuda_table(device: int, context: int, find: Callable[[bytes], int], /) -> tuple[int, int]:
    """A table and its state. `find` gives a driver function's address by its name."""

def opencl_table(
    handles: tuple[int, int, int],
    build_options: str,
    memory_bytes: int,
    find: Callable[[bytes], int],
    /,
) -> tuple[int, int]:
    """Likewise. The handles are those of the context, the device and the queue."""

def trim(device: _Handle | None, /) -> None: ...
def allocate(device: _Handle | None, size: int, zeroed: bool, /) -> Memory: ...
def borrow(device: _Handle | None, address: int, size: int, owner: object, /) -> Memory: ...
def copy(to: _Bytes, source: _Bytes, /) -> None: ...
def overlap(a: _Bytes, b: _Bytes, /) -> bool: ...
def take_capsule(
    capsule: object, /
) -> tuple[object, int, int, int, tuple[int, ...], tuple[int, ...], bool]:
    """The tensor's new owner, its address, type code, bits, shape and strides in elements, if any.

    The flag says that writing is forbidden, or would change only a copy.
    """

def make_capsule(
    owner: object,
    address: int,
    device: tuple[int, int],
    type_code: int,
    bits: int,
    shape: tuple[int, ...],
    is_versioned: bool,
    is_copy: bool,
    /,
) -> object: ...
