"""An integer as a sum of products. Wrapping keeps the laws of a ring, so the form is exact."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import TypeAlias

from xdsl.dialects import arith
from xdsl.ir import SSAValue

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of

Term: TypeAlias = tuple[int, ...]
"""The numbers of its factors, in order."""

_MOST_TERMS = 32
_LONGEST_CHAIN = 32


@dataclass(frozen=True)
class Polynomial:
    terms: Mapping[Term, int]
    """No coefficient is 0."""

    @staticmethod
    def of(terms: Iterable[tuple[Term, int]]) -> Polynomial:
        total = Counter[Term]()
        for term, coefficient in terms:
            total[term] += coefficient
        return Polynomial({term: number for term, number in total.items() if number})

    @property
    def constant(self) -> int | None:
        return None if any(self.terms) else self.terms.get((), 0)

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: Polynomial) -> Polynomial:
        return Polynomial.of([*self.terms.items(), *other.terms.items()])

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self + other * -1

    def __mul__(self, other: Polynomial | int) -> Polynomial:
        right = {(): other} if isinstance(other, int) else other.terms
        pairs = product(self.terms.items(), right.items())
        return Polynomial.of((tuple(sorted(s + t)), m * n) for (s, m), (t, n) in pairs)


class Algebra:
    """Expands values. What is not a sum, a difference or a product becomes a numbered factor."""

    def __init__(self) -> None:
        self._factors: list[SSAValue] = []
        self._known: dict[SSAValue, Polynomial] = {}

    def expand(self, value: SSAValue, room: int = _LONGEST_CHAIN) -> Polynomial:
        if value not in self._known:
            found = self._from_operands(value, room)
            if found is None or len(found.terms) > _MOST_TERMS:
                found = Polynomial({(len(self._factors),): 1})
                self._factors.append(value)
            self._known[value] = found
        return self._known[value]

    def _from_operands(self, value: SSAValue, room: int) -> Polynomial | None:
        if isinstance(number := constant_of(value), int):
            return Polynomial.of([((), number)])
        op = value.owner
        if not (room and isinstance(op, (arith.AddiOp, arith.SubiOp, arith.MuliOp))):
            return None
        x, y = (self.expand(operand, room - 1) for operand in op.operands)
        if isinstance(op, arith.MuliOp):
            return (
                x * y if all(len(term) < _LONGEST_CHAIN for term in (*x.terms, *y.terms)) else None
            )
        return x + y if isinstance(op, arith.AddiOp) else x - y

    def factors(self, polynomial: Polynomial) -> list[SSAValue]:
        return [self._factors[n] for n in sorted({n for term in polynomial.terms for n in term})]

    def divide(self, polynomial: Polynomial, factor: SSAValue) -> tuple[Polynomial, Polynomial]:
        """The quotient, and the terms that do not have the factor."""
        ((number,),) = self.expand(factor).terms
        quotient, rest = {}, {}
        for term, coefficient in polynomial.terms.items():
            if number in term:
                place = term.index(number)
                quotient[term[:place] + term[place + 1 :]] = coefficient
            else:
                rest[term] = coefficient
        return Polynomial(quotient), Polynomial(rest)

    def emit(self, b: Builder, polynomial: Polynomial) -> Value:
        """Of an `index`, at a point where all its factors can be used."""
        total = b.index(0)
        for term, coefficient in polynomial.terms.items():
            total += prod(b.values(self._factors[n] for n in term), start=b.index(coefficient))
        return total
