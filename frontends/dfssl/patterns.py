"""What several values have in common: the tree that they share, with a `Slot` where they differ.

Only what is in the slots passes through a branch or a loop, or out of a function.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

from gpuopt.dialects.builder import Builder, Value
from gpuopt.frontends.dfssl.conversions import TEXT_HANDLE, as_string, fit, value_of
from gpuopt.frontends.dfssl.types import BOOL, I64, INT, Type, promote
from gpuopt.frontends.dfssl.values import (
    FALSE,
    TRUE,
    Choice,
    Constant,
    Handle,
    HandleType,
    Leaf,
    Number,
    Perhaps,
    Routine,
    Staged,
    String,
    Text,
    Unusable,
    number_noun,
)
from gpuopt.frontends.dfssl.views import View

UNASSIGNED = Unusable("may not have been assigned here")
NOT_YET = Unusable("has not been assigned here")
"""Before a loop that assigns it. Where it meets a number, they make a `Perhaps`."""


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
    if x is y or x == y:
        return x
    if x is NOT_YET or y is NOT_YET or Perhaps in (type(x), type(y)):
        return _join_perhaps(x, y)
    if isinstance(x, Unusable):
        return x
    if isinstance(y, Unusable):
        return y
    joined = _join_different(x, y)
    if joined is None or isinstance(joined, Unusable):
        both = f"{x} or {y}" if str(x) != str(y) else f"{x} or a different one"
        return Unusable(f"may be {both} here, which a program cannot choose between as it runs")
    return joined


def _join_perhaps(*sides: Staged) -> Staged:
    held = (x.number if isinstance(x, Perhaps) else x for x in sides if x is not NOT_YET)
    if isinstance(number := reduce(join, held), Constant | Number | Slot):
        return Perhaps(Slot(BOOL), number)
    return number if isinstance(number, Unusable) else UNASSIGNED


def _join_different(x: Staged, y: Staged) -> Staged | None:
    if isinstance(x, Constant | Leaf | Slot) and isinstance(y, Constant | Leaf | Slot):
        common = _common_type(x, y)
        return None if common is None else Slot(common)
    if isinstance(x, Text | String) and isinstance(y, Text | String):
        return String.of(Slot(TEXT_HANDLE), Slot(INT))
    joined = _join_parts(x, y)
    if joined is None and isinstance(x, Routine) and isinstance(y, Routine):
        return _join_options(Choice.of(x), Choice.of(y))
    return joined


def _join_parts(x: Staged, y: Staged) -> Staged | None:
    x, y = x.like(y), y.like(x)
    if x.label != y.label or isinstance(x, Choice):
        return None
    parts = list(map(join, x.parts, y.parts))
    return None if any(isinstance(part, Unusable) for part in parts) else x.with_parts(parts)


def _join_options(x: Choice, y: Choice) -> Choice | None:
    options = list(x.options)
    for new in y.options:
        for place, old in enumerate(options):
            if (joined := _join_parts(old, new)) is not None:
                options[place] = joined
                break
        else:
            options.append(new)
    if not all(_suits_an_option(part) for option in options for part in option.walk()):
        return None
    return Choice(tuple(options), (Slot(BOOL),) * len(options))


def _suits_an_option(part: Staged) -> bool:
    """Nested choices could grow with each turn of a loop, and a buffer can have no filler."""
    return not (isinstance(part, Choice) or (isinstance(part, View | String) and slots(part)))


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
        for inner, part in zip(pattern.parts, _parts_for(b, pattern, value), strict=True):
            yield from pack(b, inner, part)


def _parts_for(b: Builder, pattern: Staged, value: Staged) -> Sequence[Staged | None]:
    if isinstance(pattern, String):
        return as_string(b, value).parts
    if isinstance(pattern, Perhaps) and not isinstance(value, Perhaps):
        return (FALSE, None) if value is NOT_YET else (TRUE, value)
    if not isinstance(pattern, Choice):
        return value.like(pattern).parts
    given, count = Choice.of(value), len(pattern.options)
    parts: list[Staged | None] = [None] * count + [FALSE] * count
    for option, test in zip(given.options, given.tests, strict=True):
        place = next(k for k, x in enumerate(pattern.options) if _join_parts(x, option) == x)
        parts[place], parts[count + place] = option, test
    return parts


def unpack(pattern: Staged, values: Iterator[Value]) -> Staged:
    return pattern.transformed(lambda x: x.holding(next(values)) if isinstance(x, Slot) else None)
