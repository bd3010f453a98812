"""What must be true of the outer atoms for a proof to hold."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

from gpuopt.passes.bounds.polynomials import Polynomial


@dataclass(frozen=True)
class Either:
    options: frozenset[Condition]


@dataclass(frozen=True)
class Hypothesis:
    """Something about a loop that is true at first. Its `step` may assume it of earlier turns."""

    serial: int
    prove_step: Callable[[], Condition] = field(compare=False)

    @cached_property
    def step(self) -> Condition:
        return self.prove_step()


Clause: TypeAlias = Polynomial | Either | Hypothesis
"""A polynomial stands for the claim that it is not negative."""
Condition: TypeAlias = frozenset[Clause]
"""All of the clauses hold."""

_IMPOSSIBLE = Either(frozenset())
ALWAYS: Condition = frozenset()
NEVER: Condition = frozenset([_IMPOSSIBLE])

_DEEPEST_INDUCTION = 6


def both(*conditions: Condition) -> Condition:
    joined = ALWAYS.union(*conditions)
    return NEVER if _IMPOSSIBLE in joined else joined


def either(conditions: Iterable[Condition]) -> Condition:
    options: list[Condition] = []
    for option in conditions:
        if not option:
            return ALWAYS
        if option != NEVER and not any(implies(option, other) for other in options):
            options = [other for other in options if not implies(other, option)] + [option]
    if len(options) < 2:
        return options[0] if options else NEVER
    shared = frozenset.intersection(*options)
    return shared | {Either(frozenset(option - shared for option in options))}


def implies(known: Condition, wanted: Condition) -> bool:
    """It may miss some cases."""
    return all(follows(clause, known) for clause in wanted - known)


def follows(clause: Clause, known: Iterable[Clause]) -> bool:
    if isinstance(clause, Either):
        return any(implies(frozenset(known), option) for option in clause.options)
    if isinstance(clause, Hypothesis):
        return False
    related = (p for p in known if isinstance(p, Polynomial) and p.atoms & clause.atoms)
    return clause.span.least >= 0 or any((clause - other).span.least >= 0 for other in related)


class Inductions:
    """Replaces hypotheses by what their steps need."""

    def __init__(self) -> None:
        self._needs: dict[tuple[Clause, frozenset[Hypothesis]], Condition] = {}

    def resolve(
        self, condition: Condition, assumed: frozenset[Hypothesis] = frozenset()
    ) -> Condition:
        open_ = [clause for clause in condition if not isinstance(clause, Polynomial)]
        return both(condition.difference(open_), *(self._of(c, assumed) for c in open_))

    def _of(self, clause: Either | Hypothesis, assumed: frozenset[Hypothesis]) -> Condition:
        if (key := (clause, assumed)) not in self._needs:
            if isinstance(clause, Either):
                needs = either(self.resolve(option, assumed) for option in clause.options)
            elif clause in assumed:
                needs = ALWAYS
            elif len(assumed) < _DEEPEST_INDUCTION:
                needs = self.resolve(clause.step, assumed | {clause})
            else:
                needs = NEVER
            self._needs[key] = needs
        return self._needs[key]
