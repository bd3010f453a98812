"""Where a place turns out to be: among the SSA values of a variable, or in memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from gpuopt.frontends.opencl.core import Variable
from gpuopt.frontends.opencl.lowering.accesses import Accesses
from gpuopt.frontends.opencl.lowering.addresses import Address, Part
from gpuopt.frontends.opencl.lowering.state import State
from gpuopt.frontends.opencl.types import Leaf, Type


@dataclass(frozen=True)
class InRegisters:
    accesses: Accesses
    state: State
    variable: Variable
    chosen: Sequence[int] | None = None
    """Which of the variable's leaves it is, if not all. A 3-vector has a fourth that is lost."""

    def read(self) -> Sequence[Part]:
        parts = self._whole()
        if self.chosen is None:
            return parts
        return [parts[max(number, 0)] for number in self.chosen]

    def write(self, parts: Sequence[Part]) -> None:
        if self.chosen is not None:
            changed = dict(zip(self.chosen, parts, strict=True))
            parts = [changed.get(number, old) for number, old in enumerate(self._whole())]
        self.state[self.variable] = parts

    def select(self, numbers: Sequence[int], count: int) -> InRegisters:
        """Some of its `count` leaves."""
        own = self.chosen or range(count)
        return replace(self, chosen=[own[n] if n < count else -1 for n in numbers])

    def member(self, record: Type, offset: int, type_: Type) -> InRegisters:
        offsets = [leaf.offset - offset for leaf in record.leaves()]
        return self.select(
            [n for n, at in enumerate(offsets) if 0 <= at < type_.size], len(offsets)
        )

    def _whole(self) -> Sequence[Part]:
        parts = self.state.get(self.variable)
        return self.accesses.zeros(list(self.variable.type.leaves())) if parts is None else parts


@dataclass(frozen=True)
class InMemory:
    """The value of a type that is not split is its address."""

    accesses: Accesses
    address: Address
    type: Type
    volatile: bool = False
    chosen: Sequence[Leaf | None] | None = None
    """Which components of a vector it is, if not all. None is the fourth of a 3-vector."""

    def read(self) -> Sequence[Part]:
        if not self.type.is_split:
            return [self.address]
        leaves = [leaf or next(self.type.leaves()) for leaf in self._leaves()]
        return self.accesses.load(self.address, leaves, self.volatile)

    def write(self, parts: Sequence[Part]) -> None:
        if not self.type.is_split:
            self.accesses.copy(self.address, only_address(parts), self.type, self.volatile)
        elif kept := {leaf: x for leaf, x in zip(self._leaves(), parts, strict=True) if leaf}:
            self.accesses.store(self.address, list(kept), list(kept.values()), self.volatile)

    def select(self, numbers: Sequence[int], count: int) -> InMemory:
        own = self._leaves()
        return replace(self, chosen=[own[n] if n < count else None for n in numbers])

    def member(self, record: Type, offset: int, type_: Type) -> InMemory:
        return replace(self, address=self.address.displaced(offset), type=type_)

    def _leaves(self) -> Sequence[Leaf | None]:
        return self.chosen or list(self.type.leaves())


Location: TypeAlias = InRegisters | InMemory


def only_address(parts: Sequence[Part]) -> Address:
    (address,) = parts
    assert isinstance(address, Address)
    return address
