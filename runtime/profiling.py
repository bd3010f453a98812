"""Counting what the devices do."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from gpuopt.runtime import _native
from gpuopt.runtime.timeline import tracing


class Profile:
    """What all threads did during a `profile()` block; inside it, what they have done so far."""

    def __init__(self) -> None:
        self._start = _native.counters()
        self._end: dict[str, int] | None = None

    def _growth(self, counter: str) -> int:
        return (self._end or _native.counters())[counter] - self._start[counter]

    @property
    def launches(self) -> int:
        return self._growth("launches")

    @property
    def bytes_to_device(self) -> int:
        return self._growth("bytes_to_device")

    @property
    def bytes_to_host(self) -> int:
        return self._growth("bytes_to_host")

    @property
    def kernel_seconds(self) -> float:
        return self._growth("kernel_nanoseconds") / 1e9

    def as_dict(self) -> dict[str, int | float]:
        names = ("launches", "bytes_to_device", "bytes_to_host", "kernel_seconds")
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        return f"Profile({', '.join(f'{key}={value}' for key, value in self.as_dict().items())})"


@contextmanager
def profile(*, trace: str | os.PathLike[str] | None = None) -> Iterator[Profile]:
    """Count launches and transfers, and time kernels, which adds some microseconds to each.

    `trace` names a file for a timeline of tasks, kernels and copies, which Perfetto opens. It is
    written when the block ends, even by an exception.
    """
    with nullcontext() if trace is None else tracing(trace):
        result = Profile()
        _native.add_profilers(1)
        try:
            yield result
        finally:
            _native.add_profilers(-1)
            result._end = _native.counters()
