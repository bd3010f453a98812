"""The usual call: numbers and contiguous arrays of the same kinds as last time, all apart."""

import struct
from collections.abc import Callable, Sequence
from operator import call
from typing import Any

import numpy as np

from gpuopt.clop.kinds import INTS, Kind
from gpuopt.runtime import _native
from gpuopt.runtime.filling import Target
from gpuopt.runtime.function import Function
from gpuopt.runtime.lending import make_leaf_finder
from gpuopt.support.signature import Array


class Shortcut:
    """It looks at each value once. Whatever needs a second look is left to the long way."""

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
            return False
        for written, other in self._rivals:
            if _native.overlap(leaves[written][0], leaves[other][0]):
                return False
        if any(finals := self._function.run(leaves)):
            for place, final in zip(self._written, finals, strict=True):
                if final:
                    target = Target(values[place])
                    target.store(target.prepare(self._function.device, *final))
        return True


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
