"""Lends the memory of written arguments to a call, and leaves their final values there.

An argument whose memory a program cannot use as it is, or which another argument reads, is
replaced by a copy for the length of the call.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from gpuopt.runtime import _native
from gpuopt.runtime.aliasing import overlap
from gpuopt.runtime.arguments import ArrayLeaf, Leaves
from gpuopt.runtime.conversion import Mismatch
from gpuopt.runtime.device_array import DeviceArray, HostArray, Shape, allocate, copy_bytes
from gpuopt.runtime.devices import Device
from gpuopt.runtime.filling import Target, targets_in
from gpuopt.runtime.records import require_one_shape
from gpuopt.support.errors import InputError, RunError
from gpuopt.support.signature import Array, Parameter, Scalar, Tuple, Type, leaves


class _Loan(NamedTuple):
    name: str
    target: Target
    place: int
    """Among the call's leaves."""


def make_leaf_finder(parameter: Parameter, device: Device) -> Callable[[object], ArrayLeaf | None]:
    """Quickly gives the leaf of the usual argument: one array, which a call can use as it is."""
    type_, rank, is_written = parameter.type, 0, parameter.written
    while isinstance(type_, Array):
        type_, rank = type_.element, rank + 1
    if type(type_) is not Scalar:
        return lambda value: None
    dtype = np.dtype(type_.dtype)

    def find(value: object) -> ArrayLeaf | None:
        if type(value) is np.ndarray:
            flags = value.flags
            is_usable = flags.carray or (flags.c_contiguous and flags.aligned and not is_written)
            if is_usable and value.dtype == dtype and value.ndim == rank:
                return value, value.shape
        elif type(value) is DeviceArray:
            shape = value._shape
            if value._device is device and value._dtype == dtype and len(shape) == rank:
                return value._memory, shape
        return None

    return find


class Loans:
    """The written arguments of one call. It stands in for the entry, whose `call` it wraps."""

    def __init__(self, device: Device, call: Callable[[Leaves, int], tuple[Any, ...]]) -> None:
        self._device = device
        self._call = call
        self._loans: list[_Loan] = []

    def call(self, arguments: Leaves, destination: int, /) -> tuple[Any, ...]:
        self._separate(arguments)
        return self._settle(arguments, self._call(arguments, destination))

    def lend(self, parameter: Parameter, value: object, arguments: Leaves) -> bool:
        """Appends the leaves, as a reader does, and says whether any lay on the device."""
        targets = list(targets_in(value, parameter.type))
        _require_common_shapes([target.array.shape for target in targets], parameter.type)
        for target in targets:
            self._loans.append(_Loan(parameter.name, target, len(arguments)))
            arguments.append(self._leaf_of(target))
        return any(self._is_resident(t.array) for t in targets) or self._is_resident(value)

    def lend_as_it_is(self, name: str, array: Any, leaf: ArrayLeaf, arguments: Leaves) -> bool:
        """The same, for an array whose leaf has been found."""
        self._loans.append(_Loan(name, Target(array), len(arguments)))
        arguments.append(leaf)
        return type(array) is DeviceArray

    def _separate(self, arguments: list[Any]) -> None:
        """Makes sure that a write shows through no other one."""
        for first, second in combinations(self._loans, 2):
            if overlap(first.target.array, second.target.array):
                if first.name == second.name:
                    raise InputError(f"argument '{first.name}' is written, but its fields overlap")
                names = f"'{first.name}' and '{second.name}'"
                raise InputError(f"arguments {names} overlap, and both are written")
        for _, target, place in self._loans:
            lent = arguments[place]
            for leaf in arguments:
                if type(leaf) is tuple and leaf is not lent and _native.overlap(lent[0], leaf[0]):
                    arguments[place] = self._copy(target), lent[1]
                    break

    def _settle(self, arguments: list[Any], parts: tuple[Any, ...]) -> tuple[Any, ...]:
        """Stores the final values, which come last among a call's results, and gives the others."""
        count = len(parts) - len(self._loans)
        stores = []
        for (name, target, place), final in zip(self._loans, parts[count:], strict=True):
            lent = arguments[place]
            if final is None and lent[0] is _memory_of(target.array):
                continue
            try:
                stores.append((target, target.prepare(self._device, *(final or lent))))
            except Mismatch as mismatch:
                message = f"argument '{name}' cannot take its final value: it has {mismatch}"
                raise RunError(message) from None
        for target, source in stores:
            target.store(source)
        return parts[:count]

    def _leaf_of(self, target: Target) -> ArrayLeaf:
        array = target.array
        if isinstance(array, DeviceArray):
            fits = array.device is self._device
        else:
            fits = array.dtype.kind in "biuf" and array.flags.c_contiguous and array.flags.aligned
        if fits:
            return _memory_of(array), array.shape
        copy = target.read()
        return copy, copy.shape

    def _copy(self, target: Target) -> _native.Memory | HostArray:
        if not isinstance(target.array, DeviceArray):
            return target.read()
        memory = allocate(self._device, target.array.nbytes)
        copy_bytes(memory, target.array._memory, self._device)
        return memory

    def _is_resident(self, value: object) -> bool:
        if isinstance(value, tuple | dict):
            return any(map(self._is_resident, value.values() if isinstance(value, dict) else value))
        return isinstance(value, DeviceArray) and value.device is self._device


def _memory_of(array: DeviceArray | HostArray) -> _native.Memory | HostArray:
    return array._memory if isinstance(array, DeviceArray) else array


def _require_common_shapes(shapes: Sequence[Shape], type_: Type, rank: int = 0) -> None:
    """`shapes` are those of the leaves of `rank` levels of array around `type_`."""
    if isinstance(type_, Array):
        _require_common_shapes(shapes, type_.element, rank + 1)
    elif isinstance(type_, Tuple):
        require_one_shape([shape[:rank] for shape in shapes])
        for field in type_.fields:
            count = len(leaves(field))
            _require_common_shapes(shapes[:count], field, rank)
            shapes = shapes[count:]
