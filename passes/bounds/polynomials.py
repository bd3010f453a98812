"""Polynomials in integers that do not wrap."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Self, TypeAlias

from xdsl.ir import SSAValue

from gpuopt.passes.analysis.ranges import Range

_PLACE = 2**32


class Atom(int):
    """An unknown. As a number it is its rank: what is known of it mentions only lower ones.

    Those of `place` 0 are *outer*: the host can compute them before the parallel op starts.
    """

    span: Range
    meaning: SSAValue | tuple[Polynomial, Polynomial] | None
    """A value taken as signed, or a quotient that rounds down, or a count of a loop's turns."""

    def __new__(
        cls,
        place: int,
        serial: int,
        span: Range,
        meaning: SSAValue | tuple[Polynomial, Polynomial] | None,
    ) -> Self:
        atom = super().__new__(cls, place * _PLACE + serial)
        atom.span, atom.meaning = span, meaning
        return atom

    @property
    def place(self) -> int:
        return self // _PLACE


Monomial: TypeAlias = tuple[Atom, ...]
"""A product of atoms, in order."""


class Polynomial:
    def __init__(self, terms: Iterable[tuple[Monomial, int]]):
        self.terms: dict[Monomial, int] = {}
        for monomial, factor in terms:
            if total := self.terms.pop(monomial, 0) + factor:
                self.terms[monomial] = total
        self._hash: int | None = None
        self._slopes: dict[Atom, Polynomial] = {}

    @staticmethod
    def of(source: Polynomial | Atom | int) -> Polynomial:
        if isinstance(source, Polynomial):
            return source
        return Polynomial([((source,), 1) if isinstance(source, Atom) else ((), source)])

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.terms == other.terms

    def __iter__(self) -> Iterator[tuple[Monomial, int]]:
        return iter(self.terms.items())

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial([*self, *Polynomial.of(other)])

    def __neg__(self) -> Polynomial:
        return Polynomial((monomial, -factor) for monomial, factor in self)

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial([*self, *((m, -factor) for m, factor in Polynomial.of(other))])

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        right = Polynomial.of(other)
        return Polynomial((tuple(sorted(m + n)), f * g) for m, f in self for n, g in right)

    @property
    def constant(self) -> int:
        """The term that has no atom."""
        return self.terms.get((), 0)

    @cached_property
    def atoms(self) -> frozenset[Atom]:
        return frozenset(atom for monomial in self.terms for atom in monomial)

    @cached_property
    def inner_atoms(self) -> list[Atom]:
        """The highest comes last."""
        return sorted(atom for atom in self.atoms if atom.place)

    @property
    def moving(self) -> Polynomial:
        """The terms that have an inner atom."""
        return Polynomial((m, factor) for m, factor in self if any(atom.place for atom in m))

    @property
    def degree(self) -> int:
        return max(map(len, self.terms), default=0)

    @property
    def span(self) -> Range:
        """From the spans of the atoms alone."""
        least = most = 0
        for monomial, factor in self.terms.items():
            low, high = span_of(monomial, factor)
            least, most = least + low, most + high
        return Range(least, most)

    def slope(self, atom: Atom) -> Polynomial:
        """What multiplies the atom, in the terms that have it."""
        if atom not in self._slopes:
            self._slopes[atom] = Polynomial((_without(m, (atom,)), f) for m, f in self if atom in m)
        return self._slopes[atom]

    def replacing(self, atom: Atom, other: Polynomial) -> Polynomial:
        if atom not in self.atoms:
            return self
        rest = Polynomial((m, factor) for m, factor in self if atom not in m)
        return self.slope(atom).replacing(atom, other) * other + rest

    def divided(self, divisor: Monomial, factor: int) -> tuple[Polynomial, Polynomial]:
        """The quotient of the terms that are multiples of `factor * divisor`, and the others."""
        multiples = {m: f for m, f in self if f % factor == 0 and _common(m, divisor) == divisor}
        quotient = Polynomial((_without(m, divisor), f // factor) for m, f in multiples.items())
        return quotient, Polynomial((m, f) for m, f in self if m not in multiples)

    def guess(self, gaining: int, losing: int) -> int:
        """The value if the atoms are `gaining` in positive terms, and `losing` in negative ones."""
        return sum(factor * (gaining if factor > 0 else losing) ** len(m) for m, factor in self)


def span_of(monomial: Monomial, factor: int) -> tuple[int, int]:
    least = most = factor
    for atom in monomial:
        low, high = atom.span
        corners = least * low, least * high, most * low, most * high
        least, most = min(corners), max(corners)
    return least, most


def common_factor(*polynomials: Polynomial) -> tuple[Monomial, int]:
    """The greatest term that divides all of theirs. They must have some."""
    (shared, _), *terms = [term for polynomial in polynomials for term in polynomial]
    for monomial, _ in terms:
        shared = _common(shared, monomial)
    return shared, math.gcd(*(factor for polynomial in polynomials for _, factor in polynomial))


def _without(monomial: Monomial, atoms: Monomial) -> Monomial:
    rest = list(monomial)
    for atom in atoms:
        if atom in rest:
            rest.remove(atom)
    return tuple(rest)


def _common(first: Monomial, second: Monomial) -> Monomial:
    return _without(first, _without(first, second))
