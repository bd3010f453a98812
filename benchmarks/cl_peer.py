"""An OpenCL driver's own compiler, running a kernel on resident data."""

from functools import cache

import numpy as np
import pyopencl as cl

from case import Contender
from cl_problems import Local, Problem


class Driver:
    def __init__(self, model: str = "") -> None:
        """Takes the first device whose name starts with `model`."""
        devices = (d for platform in cl.get_platforms() for d in platform.get_devices())
        self.device = next(d for d in devices if d.name.startswith(model))
        self.context = cl.Context([self.device])
        self.queue = cl.CommandQueue(self.context)
        self.build = cache(lambda source, flags: cl.Program(self.context, source).build(flags))

    def contender(self, source: str, name: str, problem: Problem, flags: str = "") -> Contender:
        """Its arguments are set beforehand, so a call only launches and waits."""
        kernel = cl.Kernel(self.build(source, flags), name)
        resident = [self._resident(argument) for argument in problem.arguments]
        kernel.set_args(*resident)

        def run() -> None:
            cl.enqueue_nd_range_kernel(self.queue, kernel, problem.global_size, problem.local_size)
            self.queue.finish()

        def fetch(position: int) -> np.ndarray:
            result = np.empty_like(problem.arguments[position])
            cl.enqueue_copy(self.queue, result, resident[position])
            return result

        return Contender(run, lambda _: problem.check(*map(fetch, problem.outputs)))

    def _resident(self, argument: object) -> object:
        if isinstance(argument, Local):
            return cl.LocalMemory(argument.elements * argument.element_bytes)
        if not isinstance(argument, np.ndarray):
            return argument
        buffer = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, argument.nbytes)
        cl.enqueue_copy(self.queue, buffer, argument)
        return buffer
