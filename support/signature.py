"""The types of an entry point as its callers see them, and how values cross the boundary.

A compiled entry point takes and returns rows of 8-byte slots. A value is first split into its
`leaves`, so that an array of tuples is a tuple of arrays. Then each leaf takes these slots:

    scalar            its bytes, at the start of the slot; a bool is one byte, 0 or 1
    array argument    buffer, then one extent a dimension
    array result      buffer, offset of the first element, then one extent a dimension

Arrays are contiguous and row-major.
"""

from __future__ import annotations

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


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Type


@dataclass(frozen=True)
class Signature:
    name: str
    parameters: tuple[Parameter, ...]
    result: Type | None
    """None for a function that returns nothing."""

    def __str__(self) -> str:
        parameters = ", ".join(f"{p.name}: {p.type}" for p in self.parameters)
        return f"{self.name}({parameters})" + (f" -> {self.result}" if self.result else "")
