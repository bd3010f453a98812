"""Where control may be after a piece of code, and what the variables then hold."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import TypeAlias

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i1, i32
from gpuopt.frontends.dfssl import patterns
from gpuopt.frontends.dfssl.patterns import UNASSIGNED, Slot
from gpuopt.frontends.dfssl.types import I32
from gpuopt.frontends.dfssl.values import Leaf, Staged

Variables: TypeAlias = dict[str, Staged]
"""The stager's own have names in parentheses."""

RESULT, STATUS = "(result)", "(status)"
STREAM = "(stream)"
"""The state of the random numbers, in a program that has any."""
SHARED = "(nonlocal)"
"""Starts the key of each variable of `nonlocals`."""


def threaded(variables: Variables) -> Variables:
    """Those that every call passes in and out."""
    return {key: value for key, value in variables.items() if key.startswith((STREAM, SHARED))}


class Way(IntEnum):
    NEXT = 0
    CONTINUE = auto()
    BREAK = auto()
    DONE = auto()
    """Out of a loop that has run to its end."""
    FOUND = auto()
    """Out of all the loops of an `any` or an `all`."""
    RETURN = auto()
    EXIT = auto()
    TAKEN = auto()
    """Out of a long chain of `elif`s, from the end of a branch."""


@dataclass(frozen=True)
class Flow:
    """The ways on from some code, each with its variables. One that always faults has none."""

    ways: dict[Way, Variables] = field(default_factory=dict)
    which: Value | None = None
    """The way that is taken, if there are several."""

    def takes(self, b: Builder, way: Way) -> Value:
        if self.which is None or way not in self.ways or len(self.ways) == 1:
            return b.constant(way in self.ways, i1)
        return self.which.eq(int(way))

    def without(self, way: Way) -> Flow:
        ways = {other: variables for other, variables in self.ways.items() if other != way}
        return Flow(ways, self.which if len(ways) > 1 else None)


class Jumped(Exception):
    """Ends the staging of code that control cannot get past."""

    def __init__(self, flow: Flow):
        self.flow = flow


@dataclass
class Junction:
    """Where flows meet: a pattern for each variable of each way."""

    ways: dict[Way, Variables] = field(default_factory=dict)

    def add(self, flow: Flow, is_inner: Callable[[Leaf], bool]) -> Junction:
        """One that also takes `flow`, whose inner leaves are out of sight from here."""
        ways = dict(self.ways)
        for way, variables in flow.ways.items():
            old = ways.get(way, {})
            new = {
                name: value if value is old.get(name) else patterns.loosened(value, is_inner)
                for name, value in variables.items()
            }
            if way in ways:
                new = {
                    name: patterns.join(old.get(name, UNASSIGNED), new.get(name, UNASSIGNED))
                    for name in old | new
                }
            ways[way] = new
        return Junction(ways)

    def pack(self, b: Builder, flow: Flow) -> list[Value]:
        values = []
        if len(self.ways) > 1:
            only = int(next(iter(flow.ways), Way.NEXT))
            values.append(b.constant(only, i32) if flow.which is None else flow.which)
        for way, variables in self.ways.items():
            given = flow.ways.get(way, {})
            for name, pattern in variables.items():
                values += patterns.pack(b, pattern, given.get(name))
        return values

    def unpack(self, values: Iterable[Value]) -> Flow:
        rest = iter(values)
        which = next(rest) if len(self.ways) > 1 else None
        return Flow(self.changed(lambda pattern: patterns.unpack(pattern, rest)).ways, which)

    def changed(self, change: Callable[[Staged], Staged]) -> Junction:
        ways = {way: {n: change(x) for n, x in held.items()} for way, held in self.ways.items()}
        return Junction(ways)

    def slots(self) -> Iterator[Slot]:
        yield from [Slot(I32)] * (len(self.ways) > 1)
        for variables in self.ways.values():
            for pattern in variables.values():
                yield from patterns.slots(pattern)
