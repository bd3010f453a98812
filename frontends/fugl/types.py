"""Types."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from itertools import islice
from typing import TypeAlias


class Basic(Enum):
    BOOL = "Bool"
    CHAR = "Char"
    INT = "Int"
    INT64 = "Int64"
    FLOAT = "Float"
    DOUBLE = "Double"
    VOID = "Void"
    GPU = "gpu"
    NOTHING = "<unknown>"
    """Of the elements of `[]`, and of a type variable that no argument decides."""
    GENERIC = "a generic function"
    """Of one whose context has yet to say what it is given."""
    UNKNOWN = "?"
    """Of what had an error. It fits everywhere, so that one mistake gives one error."""

    def __str__(self) -> str:
        return self.value


BOOL, CHAR, INT, INT64, FLOAT, DOUBLE, VOID, GPU, NOTHING, GENERIC, UNKNOWN = Basic

NUMBERS = (BOOL, CHAR, INT, INT64, FLOAT, DOUBLE)
"""Each is cast implicitly to those after it."""
FLOATS = (FLOAT, DOUBLE)
_MOST_FLAT_PARTS = 9


@dataclass(frozen=True)
class Array:
    element: Type
    on_device: bool = False

    def __str__(self) -> str:
        return "gpu " * self.on_device + ("String" if self.element is CHAR else f"[{self.element}]")


@dataclass(frozen=True)
class Tuple:
    names: tuple[str, ...]
    fields: tuple[Type, ...]

    def __str__(self) -> str:
        return f"({', '.join(f'{t} {n}' for t, n in zip(self.fields, self.names, strict=True))})"


@dataclass(eq=False)
class Record:
    name: str
    names: tuple[str, ...] = ()
    fields: tuple[Type, ...] = field(default=(), repr=False)
    recursive: bool = False
    """Whether it holds others of its type, in arrays or functions, and so lives on the heap."""

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Function:
    parameters: tuple[Type, ...]
    result: Type

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.parameters))} -> {self.result})".replace("( ", "(")


@dataclass(frozen=True)
class Mutable:
    """Of a parameter that is the caller's variable."""

    held: Type

    def __str__(self) -> str:
        return f"mutable {self.held}"


@dataclass(frozen=True)
class Variable:
    name: str

    def __str__(self) -> str:
        return self.name


Type: TypeAlias = Basic | Array | Tuple | Record | Function | Mutable | Variable

STRING = Array(CHAR)
NAMED_TYPES: dict[str, Type] = {str(type_): type_ for type_ in (*NUMBERS, VOID, GPU, STRING)}


def parts(type_: Type) -> Sequence[Type]:
    match type_:
        case Array(element) | Mutable(element):
            return [element]
        case Tuple() | Record():
            return type_.fields
        case Function(parameters, result):
            return [*parameters, result]
    return []


def constructor_name(type_: Type) -> str:
    """That of a record, without its namespace. A tuple has none."""
    return type_.name.rpartition(".")[2] if isinstance(type_, Record) else ""


def within(type_: Type, enters: Callable[[Type], bool] = lambda _: True) -> Iterator[Type]:
    """The type and those that it is made of. A record comes once."""
    pending, records = [type_], set[Record]()
    while pending:
        if isinstance(inner := pending.pop(), Record):
            if inner in records:
                continue
            records.add(inner)
        yield inner
        pending += parts(inner) if enters(inner) else ()


def held_by(type_: Type) -> Iterator[Type]:
    """The types of the values in a value of this type."""
    return within(type_, lambda inner: not isinstance(inner, Function))


def spelt_in(type_: Type) -> Iterator[Type]:
    """The types that writing this one would name: not the fields of its records."""
    return within(type_, lambda inner: not isinstance(inner, Record))


def is_flat(type_: Type) -> bool:
    """Whether it is a number, or a record or tuple of a few, so that its text is short."""
    inner = list(islice(within(type_), _MOST_FLAT_PARTS + 1))
    plain = all(isinstance(t, (Record, Tuple)) or t in NUMBERS for t in inner)
    return plain and len(inner) <= _MOST_FLAT_PARTS


def is_unknown(*types: Type) -> bool:
    return any(UNKNOWN in spelt_in(type_) for type_ in types)


def has_nothing(type_: Type) -> bool:
    return NOTHING in within(type_, lambda inner: isinstance(inner, (Array, Tuple)))


def is_on_device(type_: Type) -> bool:
    type_ = type_.held if isinstance(type_, Mutable) else type_
    return isinstance(type_, Array) and type_.on_device


def placed(type_: Type, on_device: bool) -> Type:
    """The same array, if it is one, on that side."""
    if isinstance(type_, Mutable):
        return Mutable(placed(type_.held, on_device))
    return replace(type_, on_device=on_device) if isinstance(type_, Array) else type_


def substitute(type_: Type, meaning: Callable[[Variable], Type]) -> Type:
    def each(types: Sequence[Type]) -> tuple[Type, ...]:
        return tuple(substitute(inner, meaning) for inner in types)

    match type_:
        case Variable():
            return meaning(type_)
        case Array(element, on_device):
            return Array(substitute(element, meaning), on_device)
        case Mutable(held):
            return Mutable(substitute(held, meaning))
        case Tuple(names, fields):
            return Tuple(names, each(fields))
        case Function(parameters, result):
            return Function(each(parameters), substitute(result, meaning))
    return type_


def join(a: Type, b: Type) -> Type | None:
    """The least common type, if there is one. Only literals can be cast to a wider array."""
    if a == b or b in (NOTHING, UNKNOWN) or (b is GENERIC and isinstance(a, Function)):
        return a
    if a in (NOTHING, UNKNOWN) or (a is GENERIC and isinstance(b, Function)):
        return b
    match a, b:
        case Basic(), Basic() if a in NUMBERS and b in NUMBERS:
            return NUMBERS[max(NUMBERS.index(a), NUMBERS.index(b))]
        case Array(x, here), Array(y, there) if element := join(x, y):
            return Array(element, here or there)
        case Tuple(names, xs), Tuple(others, ys) if names == others:
            fields = tuple(filter(None, map(join, xs, ys)))
            return Tuple(names, fields) if len(fields) == len(names) else None
    return a if is_unknown(b) else b if is_unknown(a) else None
