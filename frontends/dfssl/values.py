"""What a Python value is while a program is staged.

Each is a tree. Its `Leaf`s are known only when the program runs, and all else is known now. So a
new kind of value is a frozen dataclass: its fields that are `Staged`, or tuples of them, are its
parts, and it then passes through branches, loops and calls like any other.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeAlias

from xdsl.ir import Attribute

from gpuopt.dialects import place
from gpuopt.dialects.builder import Value
from gpuopt.frontends.dfssl.types import BOOL, FLOAT, INT, Type


@dataclass(frozen=True)
class Staged:
    noun: ClassVar[str] = "a value"

    def __str__(self) -> str:
        """What messages call it."""
        return self.noun

    @cached_property
    def parts(self) -> tuple[Staged, ...]:
        held = (getattr(self, field.name) for field in fields(self))
        return tuple(part for value in held for part in _parts_in(value))

    @cached_property
    def bulk(self) -> int:
        """How many values a walk over it meets."""
        return 1 + sum(part.bulk for part in self.parts)

    @property
    def label(self) -> tuple[object, ...]:
        """All of it but its parts."""
        held = (getattr(self, field.name) for field in fields(self))
        return type(self), *(len(_parts_in(value)) or (value,) for value in held)

    def with_parts(self, parts: Iterable[Staged]) -> Self:
        rest = iter(parts)
        changes: dict[str, Any] = {}
        for field in fields(self):
            if old := _parts_in(held := getattr(self, field.name)):
                new = tuple(next(rest) for _ in old)
                changes[field.name] = new if isinstance(held, tuple) else new[0]
        return replace(self, **changes) if changes else self

    def like(self, other: Staged) -> Staged:
        """The same value, laid out as `other` is, if that helps one variable to hold either."""
        return self

    def walk(self) -> Iterator[Staged]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def transformed(self, change: Callable[[Staged], Staged | None]) -> Staged:
        """With each outermost part replaced for which `change` has a replacement."""
        if (changed := change(self)) is not None:
            return changed
        parts = [part.transformed(change) for part in self.parts]
        is_same = all(new is old for new, old in zip(parts, self.parts, strict=True))
        return self if is_same else self.with_parts(parts)


def _parts_in(held: object) -> tuple[Staged, ...]:
    if isinstance(held, tuple) and held and isinstance(held[0], Staged):
        return held
    return (held,) if isinstance(held, Staged) else ()


@dataclass(frozen=True)
class HandleType:
    element: Type
    origins: frozenset[Hashable] = frozenset()
    """Where its buffer may come from, as `boundary` describes."""

    @property
    def ir(self) -> Attribute:
        return place.BufferType(self.element.ir)


@dataclass(frozen=True, eq=False)
class Leaf(Staged):
    type: Type | HandleType
    value: Value

    def __eq__(self, other: object) -> bool:
        is_same = isinstance(other, Leaf) and self.value.ssa is other.value.ssa
        return is_same and isinstance(other, Leaf) and self.type == other.type

    def __hash__(self) -> int:
        return hash(self.value.ssa)


@dataclass(frozen=True, eq=False)
class Number(Leaf):
    type: Type

    def __str__(self) -> str:
        return number_noun(self.type)


@dataclass(frozen=True, eq=False)
class Handle(Leaf):
    """A buffer of `place`."""

    type: HandleType


@dataclass(frozen=True, eq=False)
class Constant(Staged):
    """A number that is known now. Until it has to run, a Python `int` may be of any size."""

    type: Type
    number: int | float

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and self.label == other.label

    def __hash__(self) -> int:
        return hash(self.label)

    def __str__(self) -> str:
        return number_noun(self.type)

    @property
    def label(self) -> tuple[object, ...]:
        """It tells 0.0 from -0.0, and takes one NaN for another."""
        return self.type, self.number.hex() if isinstance(self.number, float) else self.number


Numeric: TypeAlias = Number | Constant


def constant(number: int | float) -> Constant:
    """One of Python's own numbers."""
    type_ = BOOL if isinstance(number, bool) else INT if isinstance(number, int) else FLOAT
    return Constant(type_, number)


def number_noun(type_: Type) -> str:
    return f"{'an' if type_.name[0] in 'if' and type_ != FLOAT else 'a'} {type_}"


ZERO, ONE, TRUE, FALSE = constant(0), constant(1), constant(True), constant(False)


@dataclass(frozen=True)
class Perhaps(Staged):
    """What a variable holds if a loop may have given it its first value, a number."""

    is_assigned: Staged
    number: Staged

    def __str__(self) -> str:
        return str(self.number)


@dataclass(frozen=True)
class Nothing(Staged):
    noun = "None"


NONE = Nothing()


@dataclass(frozen=True)
class Text(Staged):
    """A string that is known now."""

    noun = "a str"
    text: str


@dataclass(frozen=True)
class String(Staged):
    """Any other: `length` bytes of UTF-8, which nothing writes, and so no task need declare."""

    noun = "a str"
    handle: Handle
    length: Numeric

    @classmethod
    def of(cls, *parts: Any) -> String:
        """Also of what stands for its parts, in a pattern."""
        return cls(*parts)


@dataclass(frozen=True)
class Items(Staged):
    """A tuple, or a list, which cannot change either."""

    items: tuple[Staged, ...]
    is_list: bool = False

    def __str__(self) -> str:
        return f"a {'list' if self.is_list else 'tuple'} of length {len(self.items)}"


@dataclass(frozen=True)
class Unordered(Items):
    """A set, or a view of a dict. It serves as a tuple, but would not compare as one."""

    is_hashed: bool = True
    """Whether `in` finds its items as the keys of a dict are found."""

    def __str__(self) -> str:
        return "a set or a view of a dict"


@dataclass(frozen=True)
class Table(Staged):
    """A dict, whose keys are known now."""

    noun = "a dict"
    keys: tuple[Staged, ...]
    values: tuple[Staged, ...]


@dataclass(frozen=True)
class Record(Staged):
    """A module or another object, with those of its attributes that the program can read."""

    title: str
    names: tuple[str, ...]
    values: tuple[Staged, ...]
    is_tuple: bool = False

    def __str__(self) -> str:
        return self.title


@dataclass(frozen=True)
class Member(Record):
    """Of an enum. Unlike other objects, it can be compared."""


@dataclass(frozen=True)
class Cast(Staged):
    """A type of number, as a value."""

    type: Type
    is_dtype: bool = False
    """Then it also equals the other names of its type, such as `float` and "f8"."""

    def __str__(self) -> str:
        return f"the type {self.type}"


@dataclass(frozen=True)
class Routine(Staged):
    """A function or a kernel. Where paths meet, unlike ones make a `Choice`."""


@dataclass(frozen=True)
class Choice(Routine):
    """The one option whose test holds. The numbers in the others mean nothing."""

    noun = "a function or a kernel that is chosen as the program runs"
    options: tuple[Staged, ...]
    tests: tuple[Staged, ...]

    @classmethod
    def of(cls, x: Staged) -> Choice:
        return x if isinstance(x, Choice) else cls((x,), (TRUE,))


@dataclass(frozen=True)
class Builtin(Routine):
    """A function of the stager's, with the arguments that it has been given already."""

    name: str
    bound: tuple[Staged, ...] = ()

    def __str__(self) -> str:
        return f"'{self.name}'"


@dataclass(frozen=True)
class Unusable(Staged):
    """What a variable holds if reading it is an error. The reason follows its name."""

    reason: str
