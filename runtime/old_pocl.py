"""Lets the PoCL of the `pocl` extra work on processors that are newer than it, such as Zen 5.

Its LLVM 14 calls a processor that it does not know "generic", and then refuses to compile for
that. It has no setting for the name, and PyPI has no later build. So the name is replaced where
this one release keeps it: in the device's record, right after the target triple.
"""

import ctypes
import struct
from contextlib import suppress
from typing import Any

from gpuopt.support.c_functions import c_function

_RELEASE = "3.0-rc2"
_TRIPLE, _UNKNOWN = b"x86_64-unknown-linux-gnu\0", b"generic\0"
_TRIPLE_OFFSET = 79 * 8
_STRDUP = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)

_STAND_INS = {"avx512f": b"skylake-avx512", "avx2": b"haswell"}
"""The processors that its libraries of built-ins were compiled for, in its order of choosing."""


def name_the_processor(device: Any) -> None:
    """Does nothing to any other driver, or if the record is not as expected."""
    if device.driver_version != _RELEASE or not device.version.endswith("-generic"):
        return
    import llvmlite.binding as llvm  # Slow, and most runs of `gpu-opt` do without it.

    features = llvm.get_host_cpu_features()
    name = next((name for flag, name in _STAND_INS.items() if features.get(flag)), None)
    fields = device.int_ptr + _TRIPLE_OFFSET
    with suppress(OSError, OverflowError):
        triple, processor = struct.unpack("PP", _peek(fields, 16))
        found = _peek(triple, len(_TRIPLE)), _peek(processor, len(_UNKNOWN))
        if name and found == (_TRIPLE, _UNKNOWN):
            strdup = ctypes.cast(c_function("strdup"), _STRDUP)  # The driver frees it.
            ctypes.c_void_p.from_address(fields + 8).value = strdup(name)


def _peek(address: int, size: int) -> bytes:
    """Unlike a plain read, this fails with an error where there is no memory."""
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        memory.seek(address)
        return memory.read(size)
