"""Types, and C's rules for their sizes and their arithmetic."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

MAX_LEAVES = 16384
"""The scalars, vectors and refs in one struct. A few lines could otherwise ask for billions."""


@dataclass(frozen=True)
class Integer:
    bits: int
    signed: bool

    @property
    def most(self) -> int:
        return (1 << self.bits - self.signed) - 1

    def wrap(self, number: int) -> int:
        number %= 1 << self.bits
        return number if number <= self.most else number - (1 << self.bits)

    def __str__(self) -> str:
        return f"{'int' if self.signed else 'uint'} {self.bits}"


@dataclass(frozen=True)
class Float:
    bits: int

    def __str__(self) -> str:
        return f"float {self.bits}"


@dataclass(frozen=True)
class Basic:
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Vector:
    element: Type

    def __str__(self) -> str:
        return f"{self.element} []"


@dataclass(frozen=True)
class Ref:
    target: Type

    def __str__(self) -> str:
        return f"{self.target} ref"


@dataclass(frozen=True)
class Pointer:
    target: Type

    def __str__(self) -> str:
        return f"{self.target} pointer"


@dataclass(frozen=True)
class Lock:
    inner: Type

    def __str__(self) -> str:
        return f"{self.inner} lock"


@dataclass(frozen=True)
class FunctionPointer:
    result: Type
    parameters: tuple[Type, ...]

    def __str__(self) -> str:
        return f"{self.result} ({', '.join(map(str, self.parameters))}) pointer"


@dataclass(eq=False)
class Field:
    owner: Struct
    name: str
    type: Type
    offset: int = 0


@dataclass(eq=False)
class Struct:
    name: str
    fields: dict[str, Field] = field(default_factory=dict, repr=False)
    size: int = 1
    alignment: int = 1

    def __str__(self) -> str:
        return f"struct {self.name}"


Type: TypeAlias = Integer | Float | Basic | Vector | Ref | Pointer | Lock | FunctionPointer | Struct

BOOL, VOID, NULL = Basic("bool"), Basic("void"), Basic("null")
INT8, INT32, INT64 = (Integer(bits, signed=True) for bits in (8, 32, 64))
UINT8, UINT64 = (Integer(bits, signed=False) for bits in (8, 64))
FLOAT32, FLOAT64 = Float(32), Float(64)
STRING = Pointer(INT8)


def is_integral(type_: Type) -> bool:
    return isinstance(type_, Integer) or type_ == BOOL


def is_number(type_: Type) -> bool:
    return isinstance(type_, Float) or is_integral(type_)


def is_nullable(type_: Type) -> bool:
    return isinstance(type_, (Ref, Pointer, FunctionPointer)) or type_ == NULL


def is_unsigned(type_: Type) -> bool:
    return isinstance(type_, Integer) and not type_.signed


def unlocked(type_: Type) -> Type:
    return type_.inner if isinstance(type_, Lock) else type_


def promoted(type_: Type) -> Type:
    return INT32 if is_integral(type_) and size_of(type_) < 4 else type_


def common(a: Type, b: Type) -> Type:
    """The type in which C combines two numbers."""
    return max(
        map(promoted, (a, b)), key=lambda t: (isinstance(t, Float), size_of(t), is_unsigned(t))
    )


def size_of(type_: Type) -> int:
    """A ref is a handle and an offset, a function pointer is a number, and a lock takes no room."""
    match type_ := unlocked(type_):
        case Integer(bits) | Float(bits):
            return bits // 8
        case Struct():
            return type_.size
    return {Basic: 1, FunctionPointer: 4, Vector: 8, Pointer: 8, Ref: 16}[type(type_)]


def alignment_of(type_: Type) -> int:
    type_ = unlocked(type_)
    return type_.alignment if isinstance(type_, Struct) else min(size_of(type_), 8)


def lay_out(struct: Struct) -> None:
    """Place the fields as C does. The structs among them must have been laid out."""
    end = 0
    for member in struct.fields.values():
        alignment = alignment_of(member.type)
        member.offset = end + -end % alignment
        end = member.offset + size_of(member.type)
        struct.alignment = max(struct.alignment, alignment)
    struct.size = max(end + -end % struct.alignment, 1)


def leaves(type_: Type, offset: int = 0) -> Iterator[tuple[Type, int]]:
    """The parts of a value that are neither structs nor locks, each with its offset."""
    if isinstance(type_ := unlocked(type_), Struct):
        for member in type_.fields.values():
            yield from leaves(member.type, offset + member.offset)
    elif type_ not in (VOID, NULL):
        yield type_, offset


def parts(type_: Type) -> list[Type]:
    """The types that a value holds directly."""
    match type_:
        case Vector(inner) | Lock(inner):
            return [inner]
        case Struct():
            return [member.type for member in type_.fields.values()]
    return []


def within(type_: Type, *, through_refs: bool = False) -> list[Type]:
    """The type, and all that its values hold at any depth."""
    found, seen = [type_], {type_}
    for outer in found:
        for inner in [outer.target] if through_refs and isinstance(outer, Ref) else parts(outer):
            if inner not in seen:
                seen.add(inner)
                found.append(inner)
    return found


def holds(type_: Type, *classes: type) -> bool:
    return any(isinstance(inner, classes) for inner in within(type_))
