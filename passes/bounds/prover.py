"""Finding a condition on the outer atoms under which a polynomial is never negative.

It is Fourier-Motzkin elimination, driven by the goal and extended to products. The highest atom of
the goal is cancelled against a fact that bounds it on the right side, until only outer atoms
remain. What is left is the condition. Several facts give alternatives, and a value that is one of
two others gives cases. The search is cut short in many ways, which can only lose a proof.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from functools import partial
from itertools import count, islice
from typing import NamedTuple

from xdsl.ir import SSAValue

from gpuopt.passes.analysis.ranges import Range
from gpuopt.passes.bounds.conditions import ALWAYS, NEVER, Condition, both, either
from gpuopt.passes.bounds.facts import Definition, Fact, Kind, Scope
from gpuopt.passes.bounds.polynomials import Atom, Polynomial, common_factor

MOST_TERMS = 16
MOST_DEGREE = 5
_MOST_STEPS, _FEW_STEPS = 400, 50
_LEAST_TILE = 8
_MOST_BOUNDS = 2
_ONE = Polynomial.of(1)
_PATIENCE = 8
"""After so many searches have run out of steps, the others get few."""


class Hope(Enum):
    """Which conditions are likely enough to be worth a test: those that hold for these atoms.

    One that fails sends the whole op to its slow version.
    """

    NONE = 0, 0
    IN_RANGE = 2**40, 2
    """Arrays may be as long as it takes, but other numbers are not all tiny."""
    NO_WRAP = 0, 16
    """Sizes are moderate."""
    SIGN = 16, 2**20
    """Numbers are positive, in no particular order."""


class Prover:
    def __init__(self) -> None:
        self.definitions: dict[Atom, Definition] = {}
        self.serials = count(1)
        self._quotients: dict[tuple[Polynomial, Polynomial], Polynomial] = {}
        self._proofs: dict[tuple[Polynomial, Scope, Hope], Condition] = {}
        self._steps_left, self._patience = 0, _PATIENCE

    def atom(
        self,
        place: int,
        span: Range,
        meaning: SSAValue | tuple[Polynomial, Polynomial] | None,
        definition: Callable[[Polynomial], Definition] = lambda _: Definition(),
    ) -> Polynomial:
        atom = Atom(place, next(self.serials), span, meaning)
        self.definitions[atom] = definition(polynomial := Polynomial.of(atom))
        return polynomial

    def quotient(self, a: Polynomial, n: Polynomial) -> Polynomial:
        """Rounded down. A fact that mentions it must have the premise that `n` is positive."""
        if not (a.atoms or n.atoms) and n.constant > 0:
            return Polynomial.of(a.constant // n.constant)
        if (a, n) not in self._quotients:
            place = max(atom.place for atom in (*a.atoms, *n.atoms)) if a.atoms | n.atoms else 0
            (least, most), smallest = a.span, max(n.span.least, 1)
            span = Range(min(least // smallest, 0), max(most // smallest, 0))
            self._quotients[a, n] = self.atom(
                place,
                span,
                (a, n),
                lambda q: Definition(lambda: [Fact(a - n * q), Fact(n * q + n - 1 - a)]),
            )
        return self._quotients[a, n]

    def prove(self, goal: Polynomial, scope: Scope, hope: Hope) -> Condition:
        """A condition under which the goal is not negative anywhere in the scope."""
        outer = self._steps_left
        self._steps_left = _MOST_STEPS if self._patience > 0 else _FEW_STEPS
        condition = self._prove(goal, scope, hope)
        self._patience -= self._steps_left < 0
        self._steps_left = outer
        return condition

    def within(self, limit: int, polynomial: Polynomial, scope: Scope) -> Condition:
        """One under which it is from `-limit` to below `limit`."""
        goals = polynomial + limit, -polynomial + (limit - 1)
        return both(*(self.prove(goal, scope, Hope.NO_WRAP) for goal in goals))

    def _prove(self, goal: Polynomial, scope: Scope, hope: Hope) -> Condition:
        if (key := (goal, scope, hope)) not in self._proofs:
            self._steps_left -= 1
            least, most = goal.span
            if least >= 0:
                self._proofs[key] = ALWAYS
            elif self._steps_left < 0 or not is_small(goal):
                return NEVER
            elif not goal.inner_atoms:
                is_likely = most >= 0 and hope is not Hope.NONE and goal.guess(*hope.value) >= 0
                self._proofs[key] = _outer(goal, scope, is_likely=is_likely)
            else:
                self._proofs[key] = self._eliminate(goal, scope, hope)
        return self._proofs[key]

    def _eliminate(self, goal: Polynomial, scope: Scope, hope: Hope) -> Condition:
        """The highest atom."""
        atom = goal.inner_atoms[-1]
        own, (least, most) = self.definitions[atom], atom.span
        facts = (*own.facts, *scope.about(atom), *self._quotient_bounds(atom, scope))
        ends = Fact(Polynomial.of(atom) - least), Fact(-Polynomial.of(atom) + most)
        steps, last = (_steps(goal, atom, each) for each in (facts, ends))

        def by_cases() -> Condition:
            cases = own.cases(scope)
            proofs = (self._prove(goal.replacing(atom, c.polynomial), c.scope, hope) for c in cases)
            return both(*proofs, *(case.premise for case in cases)) if cases else NEVER

        if hope is Hope.NO_WRAP:  # Any bound will do, however rough.
            ways: list[Callable[[], Condition]]
            ways = [partial(self._take, step, scope, hope) for step in (*steps, *last)]
            ways.insert(len(steps), by_cases)
            return next((found for way in ways if (found := way()) != NEVER), NEVER)

        def options() -> Iterator[Condition]:
            is_bounded = False
            for fact, option in self._ventures(steps, own, scope, hope):
                is_bounded |= fact in own.facts and fact.kind is not Kind.LOOSE
                yield option
            yield NEVER if is_bounded else by_cases()
            yield from (self._take(step, scope, Hope.NONE) for step in last)

        return either(options())

    def _ventures(
        self, steps: Sequence[_Step], own: Definition, scope: Scope, hope: Hope
    ) -> Iterator[tuple[Fact, Condition]]:
        """The steps that lead to a proof. An unlikely one must do so without a test."""
        fewest, has_option = MOST_TERMS * MOST_DEGREE, False
        for step in sorted(
            steps, key=lambda s: (s.fact.kind is Kind.LOOSE, len(s.goal.inner_atoms))
        ):
            kind, left = step.fact.kind, len(step.goal.inner_atoms)
            if kind is Kind.LOOSE:  # A further way to pass a test that is made anyway is no risk.
                is_likely = has_option and step.fact not in own.facts
            else:  # The facts that cancel the most atoms are nearly always those that were meant.
                is_likely = kind is Kind.RIVAL or left <= fewest
            if (option := self._take(step, scope, hope if is_likely else Hope.NONE)) != NEVER:
                fewest, has_option = min(fewest, left) if kind is Kind.DIRECT else fewest, True
                yield step.fact, option

    def _quotient_bounds(self, atom: Atom, scope: Scope) -> Iterator[Fact]:
        """From `i < w * h`, that `i / w < h`. Cancelling `i` would forget that it rounds down."""
        if isinstance(atom.meaning, tuple) and not atom.meaning[1].inner_atoms:
            dividend, divisor = atom.meaning
            for least, premise in islice(self._lower_bounds(-dividend, scope), _MOST_BOUNDS):
                bound = self.quotient(-least, divisor) - Polynomial.of(atom)
                yield Fact(bound, premise, Kind.RIVAL)

    def _lower_bounds(
        self, polynomial: Polynomial, scope: Scope
    ) -> Iterator[tuple[Polynomial, Condition]]:
        """Some that have only outer atoms, each with its premise."""
        if not polynomial.inner_atoms:
            yield polynomial, ALWAYS
            return
        self._steps_left -= 1
        atom = polynomial.inner_atoms[-1]
        for fact in (*scope.about(atom), *self.definitions[atom].facts):
            step = _cancel(polynomial, atom, fact) if fact.kind is not Kind.LOOSE else None
            if step and step.scale == _ONE and self._steps_left >= 0 and is_small(step.goal):
                for bound, premise in self._lower_bounds(step.goal, scope):
                    if (needs := both(premise, self._needs(step, scope))) != NEVER:
                        yield bound, needs

    def _take(self, step: _Step, scope: Scope, hope: Hope) -> Condition:
        if (rest := self._prove(step.goal, scope, hope)) == NEVER:
            return NEVER
        return both(rest, self._needs(step, scope))

    def _needs(self, step: _Step, scope: Scope) -> Condition:
        signs = (self._prove(sign, scope, Hope.IN_RANGE) for sign in (step.weight, step.scale - 1))
        return both(step.fact.premise, *signs)


class _Step(NamedTuple):
    """The old goal follows from the fact and the new goal, given the signs of the two factors."""

    fact: Fact
    goal: Polynomial
    weight: Polynomial = _ONE
    scale: Polynomial = _ONE


def is_small(polynomial: Polynomial) -> bool:
    return len(polynomial.terms) <= MOST_TERMS and polynomial.degree <= MOST_DEGREE


def likely_sign(polynomial: Polynomial) -> int:
    """Both `n - 2` and `16 - 2 * halo` are taken to be positive, and so are their multiples."""
    if len(polynomial.terms) > 1:
        polynomial = polynomial.divided(common_factor(polynomial)[0], 1)[0]
    others = (abs(factor) + 1 for monomial, factor in polynomial if monomial)
    is_tile = abs(polynomial.constant) >= max([_LEAST_TILE, *others])
    return -1 if (polynomial.constant if is_tile else polynomial.guess(16, 16)) < 0 else 1


def _steps(goal: Polynomial, atom: Atom, facts: Sequence[Fact]) -> list[_Step]:
    return [step for fact in facts if (step := _cancel(goal, atom, fact))]


def _cancel(goal: Polynomial, atom: Atom, fact: Fact) -> _Step | None:
    """With positive weights, `scale * goal - weight * fact` has a lower power of the atom.

    If that is above `-scale`, the goal is above -1.
    """
    slope, given = goal.slope(atom), fact.polynomial.slope(atom)
    if fact.premise == NEVER or not given.terms or atom in given.atoms:
        return None
    if slope == given:  # Then its sign does not matter.
        return _Step(fact, goal - fact.polynomial)
    if likely_sign(given) != (sign := likely_sign(slope)):
        return None
    divisor, factor = common_factor(slope, given)
    weight, scale = (each.divided(divisor, sign * factor)[0] for each in (slope, given))
    return _Step(fact, scale * goal - weight * fact.polynomial + scale - 1, weight, scale)


def _outer(goal: Polynomial, scope: Scope, *, is_likely: bool) -> Condition:
    """The goal may hold by itself, or follow from a fact, or the scope may never be entered."""
    options: list[Condition] = [frozenset([goal])] if is_likely else []
    for polynomial, premise, kind in scope.facts:
        if not polynomial.inner_atoms and kind is Kind.DIRECT:
            if (goal - polynomial).span.least >= 0 or polynomial.span.most < 0:
                options.append(premise)
            elif is_likely:
                options.append(both(premise, frozenset([-polynomial - 1])))
    return either(options)
