"""What a function knows of its arguments, and what its results then mean to a caller.

Within a function, the *origins* of a buffer say what it may be: a parameter, by its number, or one
that was made at some place. Two parameters that may be one buffer also have that pair in common.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from gpuopt.dialects.builder import Builder
from gpuopt.frontends.dfssl.conversions import value_of
from gpuopt.frontends.dfssl.flow import Junction
from gpuopt.frontends.dfssl.patterns import Slot
from gpuopt.frontends.dfssl.types import INT
from gpuopt.frontends.dfssl.values import FALSE, Constant, Handle, HandleType, Leaf, Number, Staged
from gpuopt.frontends.dfssl.views import Span, View
from gpuopt.support.source import Position


@dataclass(frozen=True)
class Parameter(Slot):
    number: int


class _Returned(NamedTuple):
    """The origin of a buffer that a callee has made."""

    call: Position | None
    made: Position


def generalised(b: Builder, value: Staged, earlier: Staged) -> Staged:
    """Its constants become numbers of the program, where an earlier call had something else.

    The bounds of a view always do: they gain little, and would make for many more versions.
    """
    if isinstance(value, View | Span) and isinstance(earlier, View | Span):
        earlier = replace(earlier, start=FALSE, length=FALSE)
    if isinstance(value, Constant) and value != earlier:
        fits = value.type != INT or INT.holds(value.number)
        return Number(value.type, value_of(b, value)) if fits else value
    if value.parts and value.label == earlier.label:
        pairs = zip(value.parts, earlier.parts, strict=True)
        return value.with_parts(generalised(b, *pair) for pair in pairs)
    return value


def abstracted(given: Staged, *, shares_numbers: bool) -> tuple[Staged, list[Leaf]]:
    """With a `Parameter` for each leaf, and the leaves. A buffer that is given twice is one."""
    leaves: list[Leaf] = []
    numbers: dict[Leaf, int] = {}

    def numbered(part: Staged) -> Staged | None:
        if not isinstance(part, Leaf):
            return None
        if part not in numbers or (isinstance(part, Number) and not shares_numbers):
            numbers[part] = len(leaves)
            leaves.append(part)
        return Parameter(part.type, numbers[part])

    def with_own_origins(part: Staged) -> Staged | None:
        if not (isinstance(part, Parameter) and isinstance(part.type, HandleType)):
            return None
        k, origins = part.number, part.type.origins
        rivals = (j for j, x in enumerate(leaves) if j != k and origins & origins_of(x))
        own = frozenset([k, *(frozenset([j, k]) for j in rivals)])
        return replace(part, type=HandleType(part.type.element, own))

    return given.transformed(numbered).transformed(with_own_origins), leaves


def origins_of(leaf: Leaf) -> frozenset[Hashable]:
    return leaf.type.origins if isinstance(leaf.type, HandleType) else frozenset()


def for_caller(
    origins: Iterable[Hashable], arguments: Sequence[Leaf], call: Position | None
) -> frozenset[Hashable]:
    found: set[Hashable] = set()
    for origin in origins:
        if isinstance(origin, int):
            found |= origins_of(arguments[origin])
        elif isinstance(origin, Position | _Returned):
            found.add(_Returned(call, origin if isinstance(origin, Position) else origin.made))
    return frozenset(found)


def returned(
    result: Junction, parameters: Sequence[Leaf], arguments: Sequence[Leaf], call: Position | None
) -> Junction:
    """The only leaves in a function's result are its parameters."""
    actual = {x.value.ssa: y for x, y in zip(parameters, arguments, strict=True)}

    def change(part: Staged) -> Staged | None:
        if isinstance(part, Leaf):
            argument = actual[part.value.ssa]
            return argument if isinstance(part, Handle) else replace(part, value=argument.value)
        if isinstance(part, Slot) and isinstance(part.type, HandleType):
            return Slot(replace(part.type, origins=for_caller(part.type.origins, arguments, call)))
        return None

    return result.changed(lambda value: value.transformed(change))
