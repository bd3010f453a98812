"""The parameters of an entry point that launches a kernel over a range of work-items.

Its data is laid out as in C. Each type here extends the type of `signature` that it crosses the
boundary as, and adds what a caller needs to know.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from gpuopt.support.signature import Array, Scalar, Signature, Tuple

T = TypeVar("T")

DIMENSIONS = 3


# ---- Layouts ----


@dataclass(frozen=True)
class Row:
    """A vector, or an array of fixed length."""

    element: Layout
    length: int
    room: int
    """The elements that it takes the space of: 4 for a vector of 3."""

    def __str__(self) -> str:
        inner, bracket, lengths = str(self.element).partition("[")
        return f"{inner}[{self.length}]{bracket}{lengths}"


@dataclass(frozen=True)
class Struct:
    """A union has one field with no name, which is a row of integers."""

    name: str
    names: tuple[str, ...]
    fields: tuple[Layout, ...]
    offsets: tuple[int, ...]
    size: int

    def __str__(self) -> str:
        return self.name

    @property
    def is_union(self) -> bool:
        return self.names == ("",)


Layout: TypeAlias = Scalar | Row | Struct


def size_of(layout: Layout) -> int:
    match layout:
        case Scalar(dtype):
            return 1 if dtype == "bool" else int(dtype.lstrip("floatuin")) // 8
        case Row(element, room=room):
            return room * size_of(element)
    return layout.size


def layouts_in(layout: Layout) -> Iterator[Layout]:
    """It, and all those within it."""
    yield layout
    if isinstance(layout, Row):
        yield from layouts_in(layout.element)
    for field in layout.fields if isinstance(layout, Struct) else ():
        yield from layouts_in(field)


def has_union(layout: Layout) -> bool:
    return any(isinstance(part, Struct) and part.is_union for part in layouts_in(layout))


def scalars_of(layout: Layout, start: int = 0) -> list[tuple[int, Scalar]]:
    """Each with its offset in bytes, in the order of their declarations."""
    match layout:
        case Scalar():
            return [(start, layout)]
        case Row(element, length):
            step = size_of(element)
            return [part for k in range(length) for part in scalars_of(element, start + k * step)]
    fields = zip(layout.fields, layout.offsets, strict=True)
    return [part for field, offset in fields for part in scalars_of(field, start + offset)]


# ---- Parameters ----


@dataclass(frozen=True)
class Pointer(Array):
    """An array of any rank, taken flat. Its bytes cross as one row of `element`."""

    target: Layout | None
    """None for `void`, which is any array's bytes."""

    def __str__(self) -> str:
        return f"[{self.target or 'void'}]"


@dataclass(frozen=True)
class Local(Scalar):
    """The length of an array that each group has one of."""

    element_bytes: int

    def __str__(self) -> str:
        return "local size"


@dataclass(frozen=True)
class Packed(Tuple):
    """A vector or a struct, which crosses as its scalars."""

    layout: Layout

    def __str__(self) -> str:
        return str(self.layout)


@dataclass(frozen=True)
class Range(Tuple):
    """The last parameter, which crosses as `Slots`."""

    required_size: tuple[int, ...]
    """Of a group, or () if any will do."""
    tells_groups: bool
    """Whether the items could notice how they are grouped."""

    def __str__(self) -> str:
        return "range"


class Slots(NamedTuple, Generic[T]):
    """A range's numbers. The first four have one for each of three dimensions."""

    counts: Sequence[T]
    """Of groups."""
    sizes: Sequence[T]
    offsets: Sequence[T]
    limits: Sequence[T]
    """The items that are asked for, which are fewer than the groups hold if it is `ragged`."""
    rank: T
    ragged: T

    @staticmethod
    def last_of(values: Sequence[T]) -> Slots[T]:
        *rows, rank, ragged = values[-SLOTS:]
        counts, sizes, offsets, limits = (rows[k : k + 3] for k in range(0, len(rows), 3))
        return Slots(counts, sizes, offsets, limits, rank, ragged)

    def flat(self) -> list[T]:
        return [*self.counts, *self.sizes, *self.offsets, *self.limits, self.rank, self.ragged]


SLOTS = 4 * DIMENSIONS + 2


def range_of(signature: Signature) -> Range | None:
    """None if it is no kernel's."""
    last = signature.parameters[-1].type if signature.parameters else None
    return last if isinstance(last, Range) else None


def address_name(array: str) -> str:
    """Of an `int64` that says where the caller has an array, for code that compares pointers.

    Such parameters follow all that callers see. The code never reads through one.
    """
    return f"(address of {array})"


def addressed(signature: Signature) -> list[int]:
    """For each address that it takes, the place of its array among the parameters."""
    arrays = {address_name(p.name): place for place, p in enumerate(signature.parameters)}
    return [arrays[p.name] for p in signature.parameters if p.name in arrays]


def as_given(signature: Signature) -> Signature:
    """Without a kernel's range, which callers give in another way, and without addresses."""
    hidden = len(addressed(signature)) + (range_of(signature) is not None)
    return replace(signature, parameters=signature.parameters[:-hidden]) if hidden else signature


class Variant(NamedTuple):
    """What a launch's code may count on. The defaults serve all whose arrays lie apart."""

    rank: int | None = None
    sizes: tuple[int, ...] = ()
    """Of a group, if they are fixed."""
    offset: bool = True
    ragged: bool = True
    """Whether it may have offsets, or groups that reach past its limits."""
    same: tuple[str, ...] = ()
    """Pairs of parameters, of which the second is given the array of the first."""
