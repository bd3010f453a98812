"""Pointers. One is an offset into an array, and if it may be one of several, a number for which."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from math import gcd
from typing import TypeAlias

from xdsl.dialects import arith

from gpuopt.dialects.builder import Builder, Memory, Value
from gpuopt.dialects.types import i32, i64, index
from gpuopt.frontends.opencl.types import Type

OFFSET_BITS = 44
"""As an integer, a pointer is the number of its array, and below that, a signed count of bytes."""


@dataclass
class Usage:
    is_read: bool = False
    is_written: bool = False


@dataclass(eq=False)
class Storage:
    """An array, or a variable that is in memory."""

    number: int
    title: str
    """What messages call it."""
    element: Type
    """What messages count."""
    memory: Memory
    length: Value
    """In the scalars of `memory`."""
    start: Value | None = None
    """How many of those come before it in its buffer."""
    is_writable: bool = True
    is_shared: bool = True
    usage: Usage = field(default_factory=Usage)


@dataclass(eq=False)
class Targets:
    """What a pointer may point into. A loop or a store may add to it after it has been used."""

    sources: list[Storage | Targets | None] = field(default_factory=list)

    def add(self, address: Address) -> None:
        base = address.base
        self.sources.append(base.targets if isinstance(base, Choice) else base)

    def resolve(self) -> list[Storage | None]:
        reached: dict[Storage | Targets | None, None] = {}
        pending: list[Storage | Targets | None] = [self]
        while pending:
            if (source := pending.pop()) not in reached:
                reached[source] = None
                pending += reversed(source.sources) if isinstance(source, Targets) else ()
        return [source for source in reached if not isinstance(source, Targets)]


@dataclass(eq=False)
class Choice:
    number: Value
    targets: Targets


@dataclass(frozen=True)
class Address:
    """The byte `offset * unit + displacement` of `base`, which is None in a null pointer.

    The unit is as large as the arithmetic so far allows, so an index is usually the offset itself.
    """

    base: Storage | Choice | None
    offset: Value | None = None
    unit: int = 0
    displacement: int = 0
    is_inside: bool = False
    """Whether the object here is known to lie within `base`."""

    @property
    def alignment(self) -> int:
        """The largest number that is known to divide it, or 0 if all do."""
        return gcd(self.unit, self.displacement)

    def number(self, b: Builder) -> Value:
        if isinstance(self.base, Choice):
            return self.base.number
        return b.constant(self.base.number if self.base else 0, i32)

    def counted_in(self, b: Builder, unit: int) -> Value:
        """How many whole units come before it. The unit must divide its own."""
        whole = self.displacement // unit
        if self.offset is None:
            return b.index(whole)
        return self.offset * (self.unit // unit) + whole

    def displaced(self, bytes_: int) -> Address:
        return replace(self, displacement=self.displacement + bytes_)

    def advanced(self, count: Value, size: int) -> Address:
        """`count` objects of `size` bytes further on."""
        if isinstance(number := count.constant, int):
            return self.displaced(number * size)
        unit = gcd(self.unit, size)
        offset = count * (size // unit)
        if self.offset is not None:
            offset = self.offset * (self.unit // unit) + offset
        return replace(self, offset=offset, unit=unit)

    def aligned(self, b: Builder, type_: Type) -> Address:
        """As a pointer to this type, which must start at a multiple of its alignment."""
        if (known := self.alignment) % type_.alignment == 0:
            return self
        unit = gcd(known, type_.alignment)
        offset, ratio = self.counted_in(b, unit), type_.alignment // unit
        message = f"a pointer to '{type_}' must be aligned to {type_.alignment} bytes"
        b.check((offset & ratio - 1).eq(0), message)
        return Address(self.base, offset >> ratio.bit_length() - 1, type_.alignment)

    def as_integer(self, b: Builder) -> Value:
        return (self.number(b).to(i64) << OFFSET_BITS) + self.counted_in(b, 1).to(i64)

    @staticmethod
    def from_integer(b: Builder, bits: Value, targets: Targets) -> Address:
        number = (bits + (1 << OFFSET_BITS - 1)) >> OFFSET_BITS
        offset = bits - (number << OFFSET_BITS)
        return Address(Choice(number.to(i32), targets), offset.to(index), 1)


Part: TypeAlias = Value | Address
"""What a leaf of a type is while the program runs."""


def common_unit(addresses: Iterable[Address], *sizes: int) -> int:
    return gcd(*(address.alignment for address in addresses), *sizes) or 1


def compare(b: Builder, relation: str, p: Address, q: Address) -> Value:
    """Only pointers into one array have an order."""
    if relation in ("eq", "ne") and None in (p.base, q.base):
        return b.compare(relation, p.number(b), q.number(b))
    unit = common_unit([p, q])
    offsets = b.compare(relation, p.counted_in(b, unit), q.counted_in(b, unit))
    if relation not in ("eq", "ne") or p.base is q.base:
        return offsets
    bases = b.compare(relation, p.number(b), q.number(b))
    return offsets & bases if relation == "eq" else offsets | bases


def distance(b: Builder, p: Address, q: Address, size: int) -> Value:
    unit = common_unit([p, q], size)
    return quotient(b, p.counted_in(b, unit) - q.counted_in(b, unit), size // unit)


def quotient(b: Builder, value: Value, divisor: int) -> Value:
    return b.binary(arith.DivSIOp, None, value, divisor)
