"""The types of an entry point as its callers see them, and how values cross the boundary.

A compiled entry point takes and returns rows of 8-byte slots. A value is first split into its
`leaves`, so that an array of tuples is a tuple of arrays. Then each leaf takes these slots:

    scalar            its bytes, at the start of the slot; a bool is one byte, 0 or 1
    array argument    buffer, then one extent a dimension
    array result      buffer, offset of the first element, then one extent a dimension

Arrays are contiguous and row-major. After its declared results, an entry point returns the final
value of each written parameter, in order.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias


@dataclass(frozen=True)
class Scalar:
    dtype: str
    """NumPy's name for the type, such as "bool", "int32" or "float64"."""

    def __str__(self) -> str:
        return self.dtype


@dataclass(frozen=True)
class Array:
    element: Type

    def __str__(self) -> str:
        return f"[{self.element}]"


@dataclass(frozen=True)
class Tuple:
    fields: tuple[Type, ...]

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.fields))})"


@dataclass(frozen=True)
class Char(Scalar):
    """One byte of text."""

    dtype: str = "uint8"

    def __str__(self) -> str:
        return "char"


@dataclass(frozen=True)
class Text(Array):
    """UTF-8. In an array of text, the rows are padded with NUL bytes to one width."""

    element: Type = Char()

    def __str__(self) -> str:
        return "text"


@dataclass(frozen=True)
class Record(Tuple):
    """A tuple whose fields have names."""

    names: tuple[str, ...]
    name: str = ""

    def __str__(self) -> str:
        fields = (f"{name}: {field}" for name, field in zip(self.names, self.fields, strict=True))
        return f"{self.name}({', '.join(fields)})"


Type: TypeAlias = Scalar | Array | Tuple


class Leaf(NamedTuple):
    """A scalar (rank 0) or an array of scalars."""

    dtype: str
    rank: int


def leaves(type_: Type, rank: int = 0) -> list[Leaf]:
    """The parts of a value, depth first. An empty tuple has one, a bool that is always false."""
    match type_:
        case Scalar(dtype):
            return [Leaf(dtype, rank)]
        case Array(element):
            return leaves(element, rank + 1)
        case Tuple(fields):
            return [leaf for f in fields for leaf in leaves(f, rank)] or [Leaf("bool", rank)]


def outer_parts(type_: Type) -> list[Type]:
    """The scalars and arrays of a value that lie in no array, in the order of its leaves."""
    if isinstance(type_, Tuple) and type_.fields:
        return [part for field in type_.fields for part in outer_parts(field)]
    return [type_]


def comes_in_blocks(part: Type) -> bool:
    """Whether each rank of a distributed call has just its own block of such an outer part."""
    return isinstance(part, Array) and not isinstance(part, Text)


def which_are_blocks(type_: Type) -> list[bool]:
    """For each leaf, whether it comes in blocks."""
    return [comes_in_blocks(part) for part in outer_parts(type_) for _ in leaves(part)]


def which_are_text(type_: Type) -> list[bool]:
    """For each leaf, whether its last dimension is text."""
    if isinstance(type_, Array) and not isinstance(type_, Text):
        return which_are_text(type_.element)
    if isinstance(type_, Tuple) and type_.fields:
        return [is_text for field in type_.fields for is_text in which_are_text(field)]
    return [isinstance(type_, Text)]


def parts_of(type_: Type) -> Iterator[Type]:
    """The type, and all those within it."""
    yield type_
    if isinstance(type_, Array):
        yield from parts_of(type_.element)
    elif isinstance(type_, Tuple):
        for field in type_.fields:
            yield from parts_of(field)


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Type
    written: bool = False
    """Whether it is an array that the program may change, for the caller to see."""

    def __str__(self) -> str:
        return f"{'written ' * self.written}{self.name}: {self.type}"


@dataclass(frozen=True)
class Signature:
    name: str
    parameters: tuple[Parameter, ...]
    result: Type | None
    """None for a function that returns nothing."""

    def returned(self) -> list[Parameter]:
        """What the entry point returns: its result, then the written parameters."""
        results = [Parameter("", self.result)] if self.result else []
        return results + [parameter for parameter in self.parameters if parameter.written]

    def __str__(self) -> str:
        parameters = ", ".join(map(str, self.parameters))
        return f"{self.name}({parameters})" + (f" -> {self.result}" if self.result else "")
