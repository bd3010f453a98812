"""The usual call: numbers and arrays of the same kinds as last time, all apart."""

import struct
from collections.abc import Callable, Sequence
from operator import call
from typing import Any

import numpy as np

from gpuopt.clop.kinds import INTS, Kind
from gpuopt.runtime import _native
from gpuopt.runtime.aliasing import overlap
from gpuopt.runtime.arguments import Leaves
from gpuopt.runtime.filling import Target
from gpuopt.runtime.function import Function
from gpuopt.runtime.lending import make_leaf_finder
from gpuopt.support.signature import Array

_SMALL = 4096
"""The most elements to copy, as that is in vain if the long way has to be taken after all."""


class Shortcut:
    """It converts nothing and reports nothing. That is left to the long way."""

    def __init__(
        self, function: Function, kinds: Sequence[Kind], rivals: Sequence[tuple[int, int]]
    ) -> None:
        """`rivals` are the pairs of places whose arrays must lie apart."""
        self._function, self._rivals = function, rivals
        parameters = function.signature.parameters
        self._written = [place for place, parameter in enumerate(parameters) if parameter.written]
        self._finders = [
            make_leaf_finder(p, function.device) if isinstance(p.type, Array) else _packer(kind)
            for p, kind in zip(parameters, kinds, strict=True)
        ]

    def run(self, values: Sequence[Any]) -> bool:
        """False if it could not."""
        leaves: list[Any] = list(map(call, self._finders, values))
        if not all(leaves):
            return self._run_on_copies(values)
        for written, other in self._rivals:
            if _native.overlap(leaves[written][0], leaves[other][0]):
                return False
        self._call(leaves, values)
        return True

    def _run_on_copies(self, values: Sequence[Any]) -> bool:
        copies = [value.copy() if _is_small_and_strided(value) else value for value in values]
        leaves: list[Any] = list(map(call, self._finders, copies))
        if not all(leaves) or any(overlap(values[a], values[b]) for a, b in self._rivals):
            return False
        copied = [place for place in self._written if copies[place] is not values[place]]
        if not all(values[place].flags.writeable for place in copied):
            return False
        self._call(leaves, copies)
        for place in copied:
            values[place][...] = copies[place]
        return True

    def _call(self, leaves: Leaves, values: Sequence[Any]) -> None:
        if any(finals := self._function.run(leaves)):
            for place, final in zip(self._written, finals, strict=True):
                if final:
                    target = Target(values[place])
                    target.store(target.prepare(self._function.device, *final))


def _is_small_and_strided(value: object) -> bool:
    return type(value) is np.ndarray and not value.flags.c_contiguous and value.size <= _SMALL


def _packer(kind: Kind) -> Callable[[Any], bytes | None]:
    """Gives the bytes of a number, if it is of this kind."""
    match kind:
        case "int32":
            pack = struct.Struct("=i").pack
            return lambda value: pack(value) if type(value) is int and value in INTS else None
        case "float":
            pack = struct.Struct("=d").pack
            return lambda value: pack(value) if type(value) is float else None
        case "bool":
            return lambda value: bytes([value]) if type(value) is bool else None
        case (np.dtype(type=type_), _):
            return lambda value: bytes(value.data) if type(value) is type_ else None
    return lambda value: None
