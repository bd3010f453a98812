"""The types of OpenCL C, and how each is laid out in memory. Each prints as C spells it."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

from xdsl.dialects.builtin import AnyFloat, IntegerType

from gpuopt.dialects.types import f32, f64

WIDTHS = (2, 3, 4, 8, 16)
MOST_LEAVES = 64
"""A struct with more scalars than this is kept in memory."""


class Space(StrEnum):
    PRIVATE = auto()
    LOCAL = auto()
    GLOBAL = auto()
    CONSTANT = auto()


class Type:
    @property
    def size(self) -> int:
        """In bytes, or 0 if the type is incomplete."""
        return 0

    @property
    def alignment(self) -> int:
        return max(self.size, 1)

    @property
    def is_split(self) -> bool:
        """Whether a value travels as its leaves. One that does not stays in memory."""
        return True

    def leaves(self, start: int = 0) -> Iterator[Leaf]:
        """The scalars and pointers that make up a value, in order. A union is made of integers."""
        return iter(())


class Leaf(NamedTuple):
    offset: int
    type: Scalar | Pointer


class Void(Type):
    def __str__(self) -> str:
        return "void"


@dataclass(frozen=True)
class Scalar(Type):
    name: str
    bits: int
    is_signed: bool = False
    """Of integers only."""
    is_float: bool = False

    def __str__(self) -> str:
        return self.name

    @property
    def size(self) -> int:
        return (self.bits + 7) // 8

    @property
    def is_unsigned(self) -> bool:
        """Whether it is one of `uchar` to `ulong`."""
        return not (self.is_signed or self.is_float or self == BOOL)

    @property
    def ir(self) -> IntegerType | AnyFloat:
        return IntegerType(self.bits) if not self.is_float else f32 if self.bits == 32 else f64

    @property
    def rank(self) -> tuple[bool, int, bool]:
        """Of two operands, the one of lower rank is converted to the other's type."""
        return self.is_float, self.bits, not self.is_signed

    @property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest value of an integer."""
        least = -(1 << self.bits - 1) if self.is_signed else 0
        return least, least + (1 << self.bits) - 1

    def encode(self, number: int | float) -> bytes:
        if self.is_float:
            return struct.pack("<f" if self.bits == 32 else "<d", number)
        return (int(number) % (1 << self.bits)).to_bytes(self.size, "little")

    @property
    def element(self) -> Scalar:
        return self

    @property
    def width(self) -> int:
        return 1

    def leaves(self, start: int = 0) -> Iterator[Leaf]:
        yield Leaf(start, self)


VOID = Void()
BOOL = Scalar("bool", 1)
CHAR, UCHAR = Scalar("char", 8, True), Scalar("uchar", 8)
SHORT, USHORT = Scalar("short", 16, True), Scalar("ushort", 16)
INT, UINT = Scalar("int", 32, True), Scalar("uint", 32)
LONG, ULONG = Scalar("long", 64, True), Scalar("ulong", 64)
FLOAT, DOUBLE = Scalar("float", 32, is_float=True), Scalar("double", 64, is_float=True)
SIZE_T = ULONG

INTEGERS = (CHAR, UCHAR, SHORT, USHORT, INT, UINT, LONG, ULONG)
FLOATS = (FLOAT, DOUBLE)


@dataclass(frozen=True)
class Vector(Type):
    element: Scalar
    width: int

    def __str__(self) -> str:
        return f"{self.element}{self.width}"

    @property
    def size(self) -> int:
        return self.element.size * (4 if self.width == 3 else self.width)

    def leaves(self, start: int = 0) -> Iterator[Leaf]:
        return (Leaf(start + k * self.element.size, self.element) for k in range(self.width))


Numeric = Scalar | Vector
"""Both have an `element` and a `width`."""


@dataclass(frozen=True)
class Pointer(Type):
    """The qualifiers are those of what it points to."""

    target: Type
    space: Space = Space.PRIVATE
    const: bool = False
    volatile: bool = False

    def __str__(self) -> str:
        space = "" if self.space is Space.PRIVATE else f"{self.space} "
        return f"{space}{'const ' * self.const}{'volatile ' * self.volatile}{self.target} *"

    @property
    def size(self) -> int:
        return 8

    @property
    def is_writable(self) -> bool:
        return not self.const and self.space is not Space.CONSTANT

    def leaves(self, start: int = 0) -> Iterator[Leaf]:
        yield Leaf(start, self)


@dataclass(frozen=True)
class Array(Type):
    element: Type
    length: int | None
    """None if the source leaves it open."""

    def __str__(self) -> str:
        inner, bracket, lengths = str(self.element).partition("[")
        return f"{inner}[{'' if self.length is None else self.length}]{bracket}{lengths}"

    @property
    def size(self) -> int:
        return self.element.size * (self.length or 0)

    @property
    def alignment(self) -> int:
        return self.element.alignment

    @property
    def is_split(self) -> bool:
        return False

    def leaves(self, start: int = 0) -> Iterator[Leaf]:
        step = self.element.size
        for k in range(self.length or 0):
            yield from self.element.leaves(start + k * step)


@dataclass(frozen=True)
class Field:
    name: str
    """Empty for a struct or a union whose fields count as those of the one around it."""
    type: Type
    offset: int
    const: bool = False
    volatile: bool = False


@dataclass(eq=False)
class Record(Type):
    """A struct or a union. It is incomplete until `lay_out`."""

    name: str
    is_union: bool = False
    fields: list[Field] = field(default_factory=list)
    paths: dict[str, list[Field]] = field(default_factory=dict)
    """Each field by its name, after those without names that it lies in."""
    unit: Scalar = UCHAR
    _size: int = 0
    _alignment: int = 1
    _is_split: bool = False

    def __str__(self) -> str:
        return self.name

    def lay_out(self, fields: list[Field], end: int, alignment: int) -> None:
        self.fields, self._size, self._alignment = fields, round_up(end, alignment), alignment
        for member in fields:
            if member.name:
                self.paths[member.name] = [member]
            elif isinstance(member.type, Record):
                self.paths |= {name: [member, *path] for name, path in member.type.paths.items()}
        units = {unit_of(f.type) for f in fields}
        size = min(max(unit.size for unit in units), alignment)
        is_uniform = [unit.size for unit in units] == [size]
        self.unit = units.pop() if is_uniform else integer(8 * size, signed=False)
        self._is_split = (
            not self.is_union
            and all(f.type.is_split for f in fields)
            and sum(1 for _ in self.leaves()) <= MOST_LEAVES
        )

    @property
    def size(self) -> int:
        return self._size

    @property
    def alignment(self) -> int:
        return self._alignment

    @property
    def is_split(self) -> bool:
        return self._is_split

    def leaves(self, start: int = 0) -> Iterator[Leaf]:
        if self.is_union:
            yield from words(self).leaves(start)
        else:
            for member in self.fields:
                yield from member.type.leaves(start + member.offset)


def round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def integer(bits: int, *, signed: bool) -> Scalar:
    return next(t for t in INTEGERS if t.bits == bits and t.is_signed == signed)


def numeric(element: Scalar, width: int) -> Numeric:
    return element if width == 1 else Vector(element, width)


def truth_of(type_: Numeric) -> Numeric:
    """What a comparison gives: an `int` that is 0 or 1, or components that are 0 or -1."""
    if isinstance(type_, Scalar):
        return INT
    return Vector(integer(type_.element.bits, signed=True), type_.width)


def words(type_: Type) -> Array:
    """The same bytes, as the widest integers that are aligned."""
    word = integer(8 * min(type_.alignment, ULONG.size), signed=False)
    return Array(word, type_.size // word.size)


def unit_of(type_: Type) -> Scalar:
    """The scalar that an array of this type is best held as."""
    while isinstance(type_, Array):
        type_ = type_.element
    if isinstance(type_, Numeric):
        return UCHAR if type_ == BOOL else type_.element
    if isinstance(type_, Record):
        return type_.unit
    return ULONG if isinstance(type_, Pointer) else UCHAR


EVENT = Record("event_t")
EVENT.lay_out([Field("done", INT, 0)], INT.size, INT.size)

BY_NAME: dict[str, Type] = {
    "void": VOID,
    "bool": BOOL,
    "size_t": SIZE_T,
    "uintptr_t": ULONG,
    "ptrdiff_t": LONG,
    "intptr_t": LONG,
    "cl_mem_fence_flags": UINT,
    "event_t": EVENT,
    **{str(t := numeric(s, n)): t for s in (*INTEGERS, *FLOATS) for n in (1, *WIDTHS)},
}
