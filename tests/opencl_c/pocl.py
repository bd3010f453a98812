"""The reference: PoCL's own compiler.

If `GPUOPT_POCL_RESULTS` names a folder, the results of each launch are kept there and used again.
A machine without PoCL can then run these tests on a copy of that folder.
"""

import hashlib
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyopencl as cl
import pytest

from gpuopt.runtime.devices import list_devices


class Local(NamedTuple):
    """The argument for a `local` pointer."""

    elements: int
    element_bytes: int = 4


def compiled(source, defines=None, include_dirs=(), flags=()):
    """A function that launches a kernel of `source`, and changes the arrays that it is given."""
    options = ["-w", *flags, *(f"-D{name}={value}" for name, value in (defines or {}).items())]
    headers = [path.read_text() for folder in include_dirs for path in sorted(folder.glob("*.h"))]
    folders = [f"-I{folder}" for folder in include_dirs]

    def launch(name, global_size, local_size, *arguments, offset=None):
        arrays = list({id(a): a for a in arguments if isinstance(a, np.ndarray)}.values())
        grid = global_size, local_size, offset
        record = _record_of([source, headers, options, name, grid], arguments)
        if record and record.exists():
            _replay(record, arrays)
            return
        before = [array.tobytes() for array in arrays]
        _run(cl.Kernel(_build(source, *options, *folders), name), grid, arguments, arrays)
        if record:
            changed = {str(k): a for k, a in enumerate(arrays) if a.tobytes() != before[k]}
            record.parent.mkdir(parents=True, exist_ok=True)
            np.savez_compressed(unfinished := record.with_suffix(f".{os.getpid()}.npz"), **changed)
            unfinished.replace(record)

    return launch


def loaded(path, defines=None, include_dirs=()):
    return compiled(path.read_text(), defines, [path.parent, *include_dirs])


@cache
def _queue():
    list_devices()  # Which makes PoCL 3.0 fit for a processor that it does not know.
    for platform in cl.get_platforms():
        if platform.name == "Portable Computing Language":
            return cl.CommandQueue(cl.Context(platform.get_devices()[:1]))
    pytest.fail("PoCL is not installed, and GPUOPT_POCL_RESULTS does not hold this launch")


@cache
def _build(source, *options):
    return cl.Program(_queue().context, source).build(list(options))


def _run(kernel, grid, arguments, arrays):
    queue, flags = _queue(), cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = {id(array): cl.Buffer(queue.context, flags, hostbuf=array) for array in arrays}
    for place, argument in enumerate(arguments):
        if isinstance(argument, Local):
            kernel.set_arg(place, cl.LocalMemory(argument.elements * argument.element_bytes))
        else:
            kernel.set_arg(place, buffers.get(id(argument), argument))
    cl.enqueue_nd_range_kernel(queue, kernel, *grid)
    for array in arrays:
        cl.enqueue_copy(queue, array, buffers[id(array)])


def _record_of(description, arguments):
    if not (folder := os.environ.get("GPUOPT_POCL_RESULTS")):
        return None
    digest = hashlib.sha256(repr(description).encode())
    for argument in arguments:
        aliases = [a is argument for a in arguments if isinstance(a, np.ndarray)]
        digest.update(bytes(aliases) + _contents(np.asarray(argument)))
    return Path(folder, f"{digest.hexdigest()[:32]}.npz")


def _contents(array):
    """Without the padding of structs, which holds anything."""
    if array.dtype.names:
        return b"".join(_contents(array[field]) for field in array.dtype.names)
    return f"{array.dtype}{array.shape}".encode() + array.tobytes()


def _replay(record, arrays):
    with np.load(record) as changed:
        for place, array in changed.items():
            arrays[int(place)][...] = array
