"""A kernel, loaded on a device and callable from Python."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from gpuopt.runtime import _native
from gpuopt.runtime.arguments import Reader, bind, make_reader
from gpuopt.runtime.conversion import Mismatch, describe
from gpuopt.runtime.devices import Device
from gpuopt.runtime.function import Function
from gpuopt.runtime.launches.addresses import addresses_of
from gpuopt.runtime.launches.layouts import pack
from gpuopt.runtime.launches.pointers import Given, Port, bring_home, find_same, set_apart
from gpuopt.runtime.launches.ranges import Groups, pack_index, plan
from gpuopt.support.errors import InputError
from gpuopt.support.launches import Local, Packed, Pointer, Variant, addressed, as_given, range_of
from gpuopt.support.remarks import Remark
from gpuopt.support.signature import Signature, Type, leaves

_Build: TypeAlias = Callable[[Variant], tuple[Function, tuple[Remark, ...]]]

_MOST_RANGES_KEPT = 256
_MOST_LOCAL_BYTES = 1 << 30


class Launcher:
    """Each variant of the code is compiled, or fetched from the cache, when a launch needs it."""

    def __init__(self, signature: Signature, device: Device, build: _Build) -> None:
        range_ = range_of(signature)
        assert range_ is not None
        self.signature, self.device = signature, device
        self._range, self._build = range_, build
        self._arguments = as_given(signature)
        self._functions: dict[Variant, Function] = {}
        self._groups: dict[object, Groups] = {}
        self._remarks: tuple[Remark, ...] | None = None
        self._steps: list[Port | Reader] = []
        self._addressed, place = addressed(signature), 0
        for parameter in self._arguments.parameters:
            is_pointer = isinstance(type_ := parameter.type, Pointer)
            port = is_pointer and Port(parameter, place, device, is_quick=not self._addressed)
            self._steps.append(port or _reader(type_, device))
            place += len(leaves(type_))
        ports = sorted((s for s in self._steps if isinstance(s, Port)), key=lambda p: not p.written)
        self._rivals = [(a, b) for k, b in enumerate(ports) for a in ports[:k] if a.written]
        """The pairs that must lie apart, or else be the same."""

    @property
    def remarks(self) -> tuple[Remark, ...]:
        """What the compiler did with the newest variant, or else with the general one."""
        if self._remarks is None:
            self._function(Variant())
        return self._remarks or ()

    def __call__(
        self,
        /,
        *args: object,
        global_size: object = None,
        local_size: object = None,
        global_offset: object = None,
        **kwargs: object,
    ) -> None:
        """Run the kernel once for each work-item, and wait for all."""
        values: Sequence[object] = args
        if kwargs or len(args) != len(self._steps):
            values = bind(self._arguments, args, kwargs)
        groups = self._plan(global_size, local_size, global_offset)
        arguments, same = self._read_quickly(values)
        pointers = None
        if arguments is None:
            arguments, pointers = self._read(values)
            same = find_same(pointers)
            for given in pointers:
                if given.port not in same:
                    arguments[given.port.place] = set_apart(given, pointers)
            if self._addressed:
                arguments += self._addresses(values, pointers, same)
        if groups.is_empty:
            return
        variant = groups.variant
        if same:
            names = (name for port, kept in same.items() for name in (kept.name, port.name))
            variant = variant._replace(same=tuple(names))
            for port in same:
                arguments[port.place] = port.nothing
        finals = self._function(variant).run(arguments + groups.leaves)
        if pointers or any(finals):
            written = (given for given in pointers or self._read(values)[1] if given.port.written)
            for given, final in zip(written, finals, strict=True):
                if given.port not in same:
                    bring_home(given, final, self.device)

    def _plan(self, *given: object) -> Groups:
        try:
            return self._groups[given]
        except KeyError:
            groups = plan(self._range, self.device, *given)
            if len(self._groups) >= _MOST_RANGES_KEPT:
                self._groups.clear()
            if _cannot_change(given):
                self._groups[given] = groups
            return groups
        except TypeError:  # A list cannot be a key.
            return plan(self._range, self.device, *given)

    def _function(self, variant: Variant) -> Function:
        if (function := self._functions.get(variant)) is None:
            function, self._remarks = self._build(variant)
            self._functions[variant] = function
        return function

    def _read_quickly(self, values: Sequence[object]) -> tuple[list[Any] | None, dict[Port, Port]]:
        """The leaves and what `find_same` gives, if all arrays can be used where they lie."""
        arguments: list[Any] = []
        same: dict[Port, Port] = {}
        try:
            for step, value in zip(self._steps, values, strict=True):
                if not isinstance(step, Port):
                    step(value, arguments)
                elif leaf := step.quickly(value):
                    arguments.append(leaf)
                else:
                    return None, same
        except Mismatch:
            return None, same
        for kept, other in self._rivals:
            a, b = arguments[kept.place][0], arguments[other.place][0]
            if _native.overlap(a, b):
                if a is not b or not kept.is_like(other):
                    return None, same
                same.setdefault(other, kept)
        return arguments, same

    def _read(self, values: Sequence[object]) -> tuple[list[Any], list[Given]]:
        arguments: list[Any] = []
        pointers = []
        for parameter, step, value in zip(
            self.signature.parameters, self._steps, values, strict=False
        ):
            try:
                if isinstance(step, Port):
                    pointers.append(step.examine(value))
                    arguments.append(pointers[-1].leaf)
                else:
                    step(value, arguments)
            except (Mismatch, MemoryError) as error:
                reason = error if isinstance(error, Mismatch) else "it does not fit in memory"
                raise InputError(f"argument '{parameter.name}': {reason}") from None
        return arguments, pointers

    def _addresses(
        self, values: Sequence[object], pointers: list[Given], same: dict[Port, Port]
    ) -> list[bytes]:
        given = zip(self._steps, values, strict=True)
        arrays = (value for step, value in given if isinstance(step, Port))
        seen = {p.port: p.seen(value) for p, value in zip(pointers, arrays, strict=True)}
        ports = (port for k in self._addressed if isinstance(port := self._steps[k], Port))
        return list(map(pack_index, addresses_of([seen[same.get(p, p)] for p in ports])))

    def __repr__(self) -> str:
        return f"<Kernel {self._arguments} on {self.device}>"


def _cannot_change(size: object) -> bool:
    """A tensor can be a key too, but it stays the same key when its number changes."""
    if isinstance(size, tuple):
        return all(map(_cannot_change, size))
    return size is None or isinstance(size, int | np.integer)


def _reader(type_: Type, device: Device) -> Reader:
    """For a parameter that is no array."""

    def read_length(value: Any, arguments: list[Any]) -> bool:
        assert isinstance(type_, Local)
        if not isinstance(value, int | np.integer) or value < 0:
            raise Mismatch(f"expected a local array's size in elements, got {describe(value)}")
        if operator.index(value) * type_.element_bytes > _MOST_LOCAL_BYTES:
            raise Mismatch(f"no device has local memory for {describe(int(value))} elements")
        arguments.append(pack_index(value))
        return False

    def read_packed(value: Any, arguments: list[Any]) -> bool:
        assert isinstance(type_, Packed)
        arguments += pack(value, type_.layout)
        return False

    if isinstance(type_, Local | Packed):
        return read_length if isinstance(type_, Local) else read_packed
    return make_reader(type_, device)
