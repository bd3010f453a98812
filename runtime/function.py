"""A compiled entry point, loaded on a device and callable from Python."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import numpy as np

from gpuopt.runtime import _native
from gpuopt.runtime.arguments import Leaves, bind, make_reader
from gpuopt.runtime.conversion import Mismatch
from gpuopt.runtime.devices import Device
from gpuopt.runtime.failures import explain
from gpuopt.runtime.loader import load
from gpuopt.runtime.results import Output, make_builder
from gpuopt.support.errors import CompileError, Error, InputError
from gpuopt.support.executable import Executable, Site
from gpuopt.support.signature import Signature, Type, leaves


class Entry(Protocol):
    """What runs a function: native code, or the interpreter."""

    def call(self, leaves: Leaves, destination: int, /) -> tuple[Any, ...]:
        """A scalar goes in and comes out as bytes, an array as its memory and its shape."""


class Function:
    """Any number of threads may call it at once. Its code is unloaded when it is collected."""

    def __init__(
        self, signature: Signature, device: Device, entry: Entry, sites: Sequence[Site] = ()
    ) -> None:
        self.signature = signature
        self.device = device
        self.source: tuple[str, str] | None = None
        """The name and text of the file to quote in run-time errors."""
        self._entry = entry
        self._sites = sites
        self._readers = [(p.name, make_reader(p.type, device)) for p in signature.parameters]
        self._has_parameter_out = any(p.name == "out" for p in signature.parameters)
        self._build = make_builder(signature.result, device)

    @classmethod
    def load(cls, executable: Executable, device: Device) -> Function:
        signature = executable.signature
        try:
            entry = _native.Entry(
                *load(executable.object_code, executable.symbol),
                recursive=executable.recursive,
                parameters=_layout(p.type for p in signature.parameters),
                results=_layout([signature.result] if signature.result else []),
                device=device.handle,
                kernels=tuple(executable.kernels),
                device_code=executable.device_code,
            )
        except _native.Failure as failure:
            raise explain(failure, device) from None
        return cls(signature, device, entry, executable.sites)

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        """Run it to its end. Unless a parameter has that name, `out` gives the arrays to fill."""
        out = kwargs.pop("out", None) if kwargs and not self._has_parameter_out else None
        values: Sequence[object] = args
        if kwargs or len(args) != len(self._readers):
            values = bind(self.signature, args, kwargs)

        arguments: Leaves = []
        resident = False
        for position, (name, read) in enumerate(self._readers):
            try:
                resident |= read(values[position], arguments)
            except Mismatch as mismatch:
                raise InputError(f"argument '{name}': {mismatch}") from None
            except MemoryError:
                raise InputError(f"argument '{name}': it does not fit in memory") from None

        try:
            if out is not None:
                return self._fill(out, arguments)
            parts = self._entry.call(arguments, _native.TO_DEVICE if resident else _native.TO_HOST)
        except _native.Failure as failure:
            raise self._quoted(explain(failure, self.device, self._sites)) from None
        except Error as error:
            raise self._quoted(error) from None
        return self._build(iter(parts), resident)

    def _fill(self, out: object, arguments: Leaves) -> object:
        try:
            output = Output(out, self.signature.result, self.device)
            output.fill(self._entry.call(arguments, _native.TO_EITHER))
        except Mismatch as mismatch:
            raise InputError(f"argument 'out': {mismatch}") from None
        return out

    def _quoted(self, error: Error) -> Error:
        return error.quoting(*self.source) if self.source else error

    def __repr__(self) -> str:
        return f"<Function {self.signature} on {self.device}>"


def _layout(types: Iterable[Type]) -> list[tuple[int, int, bool]]:
    """The element size and the rank of each leaf."""
    layout = [
        (np.dtype(dtype).itemsize, rank, False) for type_ in types for dtype, rank in leaves(type_)
    ]
    if any(rank > _native.MAX_RANK for _, rank, _ in layout):
        raise CompileError(f"an argument or result has more than {_native.MAX_RANK} dimensions")
    return layout
