"""All that one run of a program gives, with nothing of it seen outside."""

import io
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any, NamedTuple

import numpy as np

from gpuopt.runtime import _native
from gpuopt.runtime.arguments import Leaves
from gpuopt.runtime.device_array import HostArray, allocate, copy_bytes, view
from gpuopt.runtime.devices import Device
from gpuopt.support.c_functions import c_function
from gpuopt.support.errors import RunError
from gpuopt.support.signature import Leaf, Parameter, Signature, leaves

_STDOUT = 1


class Outcome(NamedTuple):
    values: Sequence[tuple[str, HostArray]]
    """Each leaf of the result and of the written arguments, with a name for it."""
    printed: str
    fault: RunError | None


class Trial:
    """One call's arguments, kept on the host, so that any number of runs can have copies."""

    def __init__(self, signature: Signature, given: Leaves, device: Device) -> None:
        self._signature = signature
        kinds = [(leaf, p.written) for p in signature.parameters for leaf in leaves(p.type)]
        self.inputs = [
            _to_array(leaf, kind, device).copy()
            for leaf, (kind, _) in zip(given, kinds, strict=True)
        ]
        self._is_array = [type(leaf) is tuple for leaf in given]
        self._written = [place for place, (_, written) in enumerate(kinds) if written]
        self._device = device

    def run(self, function: Callable[[Leaves], tuple[Any, ...]]) -> Outcome:
        copies = [array.copy() for array in self.inputs]
        given: Leaves = [
            (copy, copy.shape) if is_array else copy.tobytes()
            for copy, is_array in zip(copies, self._is_array, strict=True)
        ]
        printed: list[str] = []
        try:
            with _capturing(printed):
                parts = function(given)
        except RunError as fault:
            return Outcome((), printed[0], fault)
        kinds = [named for value in self._signature.returned() for named in _named(value)]
        lent = [None] * (len(kinds) - len(self._written)) + [given[n] for n in self._written]
        values = [
            (name, _to_array(own if part is None else part, kind, self._device))
            for (name, kind), part, own in zip(kinds, parts, lent, strict=True)
        ]
        return Outcome(values, printed[0], None)


def _named(value: Parameter) -> Iterator[tuple[str, Leaf]]:
    name, kinds = f"'{value.name}'" if value.written else "the result", leaves(value.type)
    for number, kind in enumerate(kinds):
        yield (f"field {number} of {name}" if len(kinds) > 1 else name), kind


def _to_array(leaf: Any, kind: Leaf, device: Device) -> HostArray:
    memory, shape = leaf if type(leaf) is tuple else (leaf, ())
    dtype = np.dtype(kind.dtype)
    if isinstance(memory, _native.Memory) and memory.on_device:
        memory, resident = allocate(None, int(np.prod(shape)) * dtype.itemsize), memory
        copy_bytes(memory, resident, device)
    return view(memory, shape, dtype)


@contextmanager
def _capturing(printed: list[str]) -> Iterator[None]:
    """Appends what the block prints, whether through Python's stream or through C's."""
    flush_c = c_function("fflush")
    if sys.__stdout__:
        sys.__stdout__.flush()
    flush_c(None)
    with tempfile.TemporaryFile(buffering=0) as file:
        stream = io.TextIOWrapper(file, "utf-8", "surrogateescape", newline="", write_through=True)
        usual = os.dup(_STDOUT)
        os.dup2(file.fileno(), _STDOUT)
        try:
            with redirect_stdout(stream):
                yield
        finally:
            flush_c(None)
            os.dup2(usual, _STDOUT)
            os.close(usual)
            stream.detach().seek(0)
            printed.append(file.read().decode(errors="surrogateescape"))
