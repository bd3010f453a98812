"""`break`, `continue` and `return`, in IR that has only nested regions.

A statement gives an `Outcome`, and the regions around it yield as much of that as is needed. What
follows a statement that may jump runs only if it did not.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import TypeAlias

from xdsl.ir import Attribute

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i1
from gpuopt.frontends.kit.jumps import GOES_ON, Exit, Exits
from gpuopt.frontends.polycute import core
from gpuopt.frontends.polycute.core import Statement
from gpuopt.frontends.polycute.lowering.representation import zeros

Division: TypeAlias = tuple[list[Statement], Statement | None]
"""Statements of which only the last may jump, and what runs if it does not."""


@dataclass(frozen=True)
class Outcome:
    flags: dict[Exit, Value] = field(default_factory=dict)
    """Whether each jump was made. One that is missing was not, or is of no interest."""
    results: Sequence[Value] | None = None
    """What was returned, if anything was."""

    def jumped(self) -> Value:
        return reduce(Value.__or__, self.flags.values())

    def without(self, *exits: Exit) -> "Outcome":
        return Outcome({e: flag for e, flag in self.flags.items() if e not in exits}, self.results)


class Shape:
    """The values that carry an outcome out of a region: the `needed` flags, then the results."""

    def __init__(self, b: Builder, exits: Exits, needed: Exits, results: Sequence[Attribute]):
        self.b = b
        self.jumps = [exit_ for exit_ in Exit if exit_ in exits & needed]
        self.results = results if Exit.RETURN in exits else None

    def pack(self, outcome: Outcome) -> list[Value]:
        b, flags = self.b, outcome.flags
        results = outcome.results or zeros(b, self.results or [])
        return [*(flags[e] if e in flags else b.constant(0, i1) for e in self.jumps), *results]

    def unpack(self, values: Sequence[Value]) -> Outcome:
        results = None if self.results is None else values[len(self.jumps) :]
        return Outcome(dict(zip(self.jumps, values, strict=False)), results)


def segments(statements: Sequence[Statement]) -> list[list[Statement]]:
    """Runs in which only the last statement may jump. What can never run is left out."""
    found: list[list[Statement]] = [[]]
    for statement in statements:
        if found[-1] and found[-1][-1].exits != GOES_ON:
            found.append([])
        found[-1].append(statement)
        if Exit.NEXT not in statement.exits:
            break
    return found


def halved(parts: list[list[Statement]]) -> Division:
    """The first half of the segments, after the declarations that the second half may need."""
    if len(parts) == 1:
        return parts[0], None
    middle, at = len(parts) // 2, parts[1][0].position
    first, rest = ([s for part in half for s in part] for half in (parts[:middle], parts[middle:]))
    declarations = [s for s in first if isinstance(s, core.Declare)]
    others = [s for s in first if not isinstance(s, core.Declare)]
    return [*declarations, core.Block(at, others)], core.Block(at, rest)


def nested(parts: list[list[Statement]]) -> Division:
    """The first segment. `if (c) return x; rest` becomes `if (c) return x; else rest`."""
    first, *later = parts
    at, last = later[0][0].position, first[-1]
    rest = [statement for segment in later for statement in segment]
    if isinstance(last, core.If) and _arms_jump(last):
        arms, otherwise, taken = list(last.arms), last.otherwise, 0
        for following in rest:
            if not (_is_empty(otherwise) and isinstance(following, core.If)):
                break
            if not _arms_jump(following):
                break
            arms += following.arms
            otherwise, taken = following.otherwise, taken + 1
        joined = core.If(last.position, arms, core.Block(at, [otherwise, *rest[taken:]]))
        return [*first[:-1], joined], None
    if isinstance(last, core.If) and len(last.arms) == 1 and Exit.NEXT not in last.otherwise.exits:
        ((test, body),) = last.arms
        joined = core.If(last.position, [(test, core.Block(at, [body, *rest]))], last.otherwise)
        return [*first[:-1], joined], None
    return first, core.Block(at, rest)


def _arms_jump(statement: core.If) -> bool:
    return all(Exit.NEXT not in body.exits for _, body in statement.arms)


def _is_empty(statement: Statement) -> bool:
    return isinstance(statement, core.Block) and not statement.items
