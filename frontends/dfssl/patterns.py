"""What several values have in common: the tree that they share, with a `Slot` where they differ.

Only what is in the slots passes through a branch or a loop, or out of a function.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from gpuopt.dialects.builder import Builder, Value
from gpuopt.frontends.dfssl.conversions import TEXT_HANDLE, as_string, fit, value_of
from gpuopt.frontends.dfssl.types import BOOL, I64, INT, Type, promote
from gpuopt.frontends.dfssl.values import (
    Constant,
    Handle,
    HandleType,
    Leaf,
    Number,
    Staged,
    String,
    Text,
    Unusable,
    number_noun,
)

UNASSIGNED = Unusable("may not have been assigned here")


@dataclass(frozen=True)
class Slot(Staged):
    type: Type | HandleType

    def __str__(self) -> str:
        return number_noun(self.type) if isinstance(self.type, Type) else "a buffer"

    def holding(self, value: Value) -> Leaf:
        return Number(self.type, value) if isinstance(self.type, Type) else Handle(self.type, value)


def slots(pattern: Staged) -> list[Slot]:
    return [part for part in pattern.walk() if isinstance(part, Slot)]


def join(x: Staged, y: Staged) -> Staged:
    """Each is a value or a pattern. The result is `Unusable` if they have no pattern in common."""
    if x is y or x == y or isinstance(x, Unusable):
        return x
    if isinstance(y, Unusable):
        return y
    joined = _join_different(x, y)
    if joined is None or isinstance(joined, Unusable):
        both = f"{x} or {y}" if str(x) != str(y) else f"{x} or a different one"
        return Unusable(f"may be {both} here, which a program cannot choose between as it runs")
    return joined


def _join_different(x: Staged, y: Staged) -> Staged | None:
    if isinstance(x, Constant | Leaf | Slot) and isinstance(y, Constant | Leaf | Slot):
        common = _common_type(x, y)
        return None if common is None else Slot(common)
    if isinstance(x, Text | String) and isinstance(y, Text | String):
        return String.of(Slot(TEXT_HANDLE), Slot(INT))
    x, y = x.like(y), y.like(x)
    if x.label != y.label:
        return None
    parts = list(map(join, x.parts, y.parts))
    return None if any(isinstance(part, Unusable) for part in parts) else x.with_parts(parts)


def _common_type(x: Constant | Leaf | Slot, y: Constant | Leaf | Slot) -> Type | HandleType | None:
    if isinstance(x.type, HandleType) and isinstance(y.type, HandleType):
        is_alike = x.type.element == y.type.element
        return HandleType(x.type.element, x.type.origins | y.type.origins) if is_alike else None
    if isinstance(x.type, HandleType) or isinstance(y.type, HandleType):
        return None
    common = promote(x.type, y.type)
    if common.is_float:
        return common if x.type.is_float or y.type.is_float else None
    # A Python `int` takes the other's type only where it is likely to fit.
    for side in (x, y):
        if side.type == INT and common not in (INT, BOOL):
            fits = common.holds(side.number) if isinstance(side, Constant) else common.bits >= 32
            if not fits:
                return I64 if common.bits < 64 else None
    return common


def loosened(value: Staged, is_loose: Callable[[Leaf], bool]) -> Staged:
    """With a slot for each of those leaves."""
    return value.transformed(
        lambda x: Slot(x.type) if isinstance(x, Leaf) and is_loose(x) else None
    )


def pack(b: Builder, pattern: Staged, value: Staged | None) -> Iterator[Value]:
    """What goes in each slot. With no value, it is filler that nothing will look at."""
    if pattern is value or isinstance(pattern, Unusable):
        return
    if value is None:
        for slot in slots(pattern):
            is_number = isinstance(slot.type, Type)
            yield b.constant(0, slot.type.ir) if is_number else b.undefined(slot.type.ir)
    elif isinstance(pattern, Slot):
        if isinstance(value, Handle):
            yield value.value
        else:
            assert isinstance(value, Constant | Number) and isinstance(pattern.type, Type)
            yield value_of(b, fit(b, value, pattern.type))
    else:
        value = as_string(b, value) if isinstance(pattern, String) else value.like(pattern)
        for inner, part in zip(pattern.parts, value.parts, strict=True):
            yield from pack(b, inner, part)


def unpack(pattern: Staged, values: Iterator[Value]) -> Staged:
    return pattern.transformed(lambda x: x.holding(next(values)) if isinstance(x, Slot) else None)
