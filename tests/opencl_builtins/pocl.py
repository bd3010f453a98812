"""The reference: PoCL's own compiler."""

from functools import cache

import numpy as np
import pyopencl as cl


@cache
def _queue():
    platform = next(p for p in cl.get_platforms() if p.name == "Portable Computing Language")
    return cl.CommandQueue(cl.Context(platform.get_devices()[:1]))


def run_on_pocl(source, arrays, items, group):
    """Copies of the arrays, as the kernel `test` leaves them."""
    queue, flags = _queue(), cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(queue.context, flags, hostbuf=array) for array in arrays]
    kernel = cl.Kernel(cl.Program(queue.context, source).build("-w"), "test")
    kernel(queue, items, group, *buffers)
    results = list(map(np.empty_like, arrays))
    for result, buffer in zip(results, buffers, strict=True):
        cl.enqueue_copy(queue, result, buffer)
    return results
