"""What a proof may build on."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import SSAValue

from gpuopt.passes.bounds.conditions import ALWAYS, Condition
from gpuopt.passes.bounds.polynomials import Atom, Polynomial


class Kind(Enum):
    DIRECT = auto()
    RIVAL = auto()
    """One of several, any of which may be the one that counts."""
    LOOSE = auto()
    """Far from what the data will be, as the range of a type is."""


class Fact(NamedTuple):
    """The polynomial is not negative, if the premise holds."""

    polynomial: Polynomial
    premise: Condition = ALWAYS
    kind: Kind = Kind.DIRECT


class Doubt(NamedTuple):
    """A condition that says more than the facts do about the counters."""

    condition: SSAValue
    subjects: frozenset[Atom]
    """The data, remainders or the like that its facts are about, if it gives any facts."""


class Scope:
    """What the conditions around a block say."""

    def __init__(self, facts: Sequence[Fact] = (), doubts: Sequence[Doubt] = ()):
        self.facts, self.doubts = facts, doubts

    def about(self, atom: Atom) -> list[Fact]:
        """The facts in which it is the highest."""
        return [fact for fact in self.facts if fact.polynomial.inner_atoms[-1:] == [atom]]


class Case(NamedTuple):
    scope: Scope
    polynomial: Polynomial
    premise: Condition


class Definition:
    """What is known of an atom wherever it exists. It is worked out on demand."""

    def __init__(
        self,
        facts: Callable[[], Sequence[Fact]] = tuple,
        cases: Callable[[Scope], Sequence[Case]] = lambda _: (),
    ):
        self._facts, self.cases = facts, cases

    @cached_property
    def facts(self) -> Sequence[Fact]:
        return self._facts()
