"""A compiled entry point, loaded on a device and callable from Python."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from gpuopt.runtime import _native
from gpuopt.runtime.arguments import Leaves, bind, make_reader
from gpuopt.runtime.conversion import Mismatch
from gpuopt.runtime.devices import Device
from gpuopt.runtime.failures import explain
from gpuopt.runtime.filling import Output
from gpuopt.runtime.lending import Loans, make_leaf_finder
from gpuopt.runtime.loader import load
from gpuopt.runtime.results import make_builder
from gpuopt.support.errors import CompileError, Error, InputError, RunError
from gpuopt.support.executable import Executable, Site
from gpuopt.support.quoting import quote_sources
from gpuopt.support.signature import Parameter, Signature, leaves
from gpuopt.support.source import Position

if TYPE_CHECKING:
    from gpuopt.runtime.ranks.communicator import Ranks


class Entry(Protocol):
    """What runs a function: native code, or the interpreter."""

    def call(self, leaves: Leaves, destination: int, /) -> tuple[Any, ...]:
        """A scalar goes in and comes out as bytes, an array as its memory and its shape.

        A written leaf whose argument holds its final value already may come out as None.
        """


class _Preceded(NamedTuple):
    check: Callable[[Leaves], None]
    entry: Entry

    def call(self, leaves: Leaves, destination: int, /) -> tuple[Any, ...]:
        self.check(leaves)
        return self.entry.call(leaves, destination)


class _Chosen(NamedTuple):
    choose: Callable[[Leaves], Function]

    def call(self, leaves: Leaves, destination: int, /) -> tuple[Any, ...]:
        return self.choose(leaves).run(leaves, destination)


class Function:
    """Any number of threads may call it at once. Its code is unloaded when it is collected."""

    def __init__(
        self,
        signature: Signature,
        device: Device,
        entry: Entry,
        sites: Sequence[Site] = (),
        peers: Sequence[Device] = (),
        position: Position | None = None,
    ) -> None:
        self.signature = signature
        self.device = device
        self.sources: Mapping[str, bytes] = {}
        """The content of the files to quote in run-time errors, by name."""
        self._entry = entry
        self._sites, self._position = sites, position
        self._devices = device, *peers
        self._readers = [
            (p, make_reader(p.type, device), make_leaf_finder(p, device))
            for p in signature.parameters
        ]
        self._writes = any(p.written for p in signature.parameters)
        self._has_parameter_out = any(p.name == "out" for p in signature.parameters)
        self._build = make_builder(signature.result, device)

    @classmethod
    def load(
        cls,
        executable: Executable,
        device: Device,
        peers: Sequence[Device] = (),
        ranks: Ranks | None = None,
    ) -> Function:
        """Tasks that launch kernels may use the `peers` too. Collectives are among the `ranks`."""
        signature = executable.signature
        try:
            entry = _native.Entry(
                *load(executable.object_code, executable.symbol, executable.c_functions),
                recursive=executable.recursive,
                parameters=_layout(signature.parameters),
                results=_layout(signature.returned()),
                device=device.handle,
                peers=[peer.handle for peer in peers if executable.launching_tasks],
                kernels=tuple(executable.kernels),
                device_code=executable.device_code,
                launching_tasks=executable.launching_tasks,
                executable=executable,
                ranks=ranks,
            )
        except _native.Failure as failure:
            raise explain(failure, [device, *peers]) from None
        return cls(signature, device, entry, executable.sites, peers, executable.position)

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        """Run it to its end. Unless a parameter has that name, `out` gives the arrays to fill."""
        out = kwargs.pop("out", None) if kwargs and not self._has_parameter_out else None
        values: Sequence[object] = args
        if kwargs or len(args) != len(self._readers):
            values = bind(self.signature, args, kwargs)

        arguments: Leaves = []
        loans = Loans(self.device, self._entry.call) if self._writes else None
        resident = False
        for position, (parameter, read, find_leaf) in enumerate(self._readers):
            value = values[position]
            try:
                if not (loans and parameter.written):
                    resident |= read(value, arguments)
                elif leaf := find_leaf(value):
                    resident |= loans.lend_as_it_is(parameter.name, value, leaf, arguments)
                else:
                    resident |= loans.lend(parameter, value, arguments)
            except Mismatch as mismatch:
                raise InputError(f"argument '{parameter.name}': {mismatch}") from None
            except MemoryError:
                message = f"argument '{parameter.name}': it does not fit in memory"
                raise InputError(message) from None

        entry = loans or self._entry
        try:
            if out is not None:
                return self._fill(out, entry, arguments)
            parts = entry.call(arguments, _native.TO_DEVICE if resident else _native.TO_HOST)
            return self._build(iter(parts), resident)
        except (_native.Failure, Error, MemoryError) as cause:
            raise self._explain(cause) from None

    def _explain(self, cause: _native.Failure | Error | MemoryError) -> Error:
        if isinstance(cause, _native.Failure):
            cause = explain(cause, self._devices, self._sites, self._position)
        elif isinstance(cause, MemoryError):
            cause = RunError("out of memory: the result does not fit", self._position)
        return quote_sources(cause, self.sources)

    def run(self, arguments: Leaves, destination: int = _native.TO_HOST) -> tuple[Any, ...]:
        """Call it with leaves that fit as they are, and give those that it returns."""
        try:
            return self._entry.call(arguments, destination)
        except (_native.Failure, Error, MemoryError) as cause:
            raise self._explain(cause) from None

    def preceded_by(self, check: Callable[[Leaves], None]) -> Function:
        """The same function, but `check` sees the leaves of each call first, and may raise."""
        entry, peers = _Preceded(check, self._entry), self._devices[1:]
        return Function(self.signature, self.device, entry, self._sites, peers, self._position)

    def choosing(self, choose: Callable[[Leaves], Function]) -> Function:
        """The same function, but each call runs the code that `choose` gives for its leaves."""
        return Function(self.signature, self.device, _Chosen(choose), (), self._devices[1:])

    def _fill(self, out: object, entry: Entry, arguments: Leaves) -> object:
        try:
            output = Output(out, self.signature.result, self.device)
            output.fill(entry.call(arguments, _native.TO_EITHER))
        except Mismatch as mismatch:
            raise InputError(f"argument 'out': {mismatch}") from None
        return out

    def __repr__(self) -> str:
        return f"<Function {self.signature} on {self.device}>"


def _layout(values: Iterable[Parameter]) -> list[tuple[int, int, bool]]:
    """The element size and the rank of each leaf, and whether it is written."""
    layout = [
        (np.dtype(dtype).itemsize, rank, value.written)
        for value in values
        for dtype, rank in leaves(value.type)
    ]
    if any(rank > _native.MAX_RANK for _, rank, _ in layout):
        raise CompileError(f"an argument or result has more than {_native.MAX_RANK} dimensions")
    return layout
