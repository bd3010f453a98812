"""A kernel called `k` with its arguments, and how it is checked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

import gpuopt

from ...opencl_c import pocl


@dataclass
class Kernel:
    text: str
    arguments: list
    global_size: tuple
    local_size: tuple | None
    suits_pocl: bool = True
    """If not, the interpreter is the reference."""

    @cached_property
    def expected(self):
        if not self.suits_pocl:
            return self._results_of(gpuopt.compile(self.text, "opencl", device="interp"))
        # Unoptimised, it wraps signed integers and lets any two pointers alias.
        launch = pocl.compiled(self.text, flags=["-cl-opt-disable"])
        launch("k", self.global_size, self.local_size, *(results := self._copies()))
        return results

    def check(self, compiled):
        for found, expected in zip(self._results_of(compiled), self.expected, strict=True):
            np.testing.assert_array_equal(found, expected)
        assert not all(map(np.array_equal, self.expected, self.arguments))

    def _results_of(self, compiled):
        results = self._copies()
        compiled["k"](*results, global_size=self.global_size, local_size=self.local_size)
        return results

    def _copies(self):
        return [argument.copy() for argument in self.arguments]
