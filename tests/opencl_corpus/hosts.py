"""Two ways to launch the kernels of one file. Both change the NumPy arrays that they are given."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyopencl as cl

import gpuopt


class Local(NamedTuple):
    elements: int
    element_bytes: int = 4


@cache
def _queue():
    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    pocl = [device for device in devices if "Portable" in device.platform.name]
    return cl.CommandQueue(cl.Context((pocl or devices)[:1]))


def driver(path, defines, include_dirs):
    queue = _queue()
    options = [f"-D{name}={value}" for name, value in defines.items()]
    options += [f"-I{folder}" for folder in (path.parent, *include_dirs)]
    program = cl.Program(queue.context, path.read_text()).build([*options, "-w"])
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR

    def launch(name, global_size, local_size, *arguments, offset=None):
        arrays = {id(a): a for a in arguments if isinstance(a, np.ndarray)}
        buffers = {key: cl.Buffer(queue.context, flags, hostbuf=a) for key, a in arrays.items()}
        kernel = cl.Kernel(program, name)
        for place, a in enumerate(arguments):
            local = cl.LocalMemory(a.elements * a.element_bytes) if isinstance(a, Local) else a
            kernel.set_arg(place, buffers.get(id(a), local))
        cl.enqueue_nd_range_kernel(queue, kernel, global_size, local_size, offset)
        for key, array in arrays.items():
            cl.enqueue_copy(queue, array, buffers[key])

    return launch


def ours(path, defines, include_dirs, device):
    program = gpuopt.load(path, device=device, defines=defines, include_dirs=include_dirs)

    def launch(name, global_size, local_size, *arguments, offset=None):
        given = [a.elements if isinstance(a, Local) else a for a in arguments]
        program[name](*given, global_size=global_size, local_size=local_size, global_offset=offset)

    return launch


def assert_agree(actual, wanted):
    if wanted.dtype.names:
        for field in wanted.dtype.names:
            assert_agree(actual[field], wanted[field])
    elif wanted.dtype.kind == "f":
        assert np.isfinite(wanted).all()
        within = 2e-5 if wanted.dtype == np.float32 else 1e-12
        np.testing.assert_allclose(actual, wanted, within, within * np.abs(wanted).mean())
    else:
        np.testing.assert_array_equal(actual, wanted)
