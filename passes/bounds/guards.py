"""Testing a condition on the host, with no overflow in the test itself."""

from collections.abc import Iterable, Sequence
from functools import reduce
from math import prod
from operator import and_, mul, or_

from xdsl.ir import Operation, SSAValue

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import f64, i1
from gpuopt.passes.analysis.ranges import Range
from gpuopt.passes.bounds.conditions import Clause, Condition, Either, either, follows
from gpuopt.passes.bounds.polynomials import Atom, Monomial, Polynomial, span_of
from gpuopt.passes.bounds.prover import MOST_TERMS
from gpuopt.passes.rewriting import defined_in

_LARGEST_TERM = 2**62 // (2 * MOST_TERMS)
_MOST_RIVALS, _MOST_KNOWN = 12, 32
"""With how many others a claim is compared, to see whether it is needed."""


def emit_test(b: Builder, condition: Condition, root: Operation) -> Value:
    """It narrows the spans of the atoms, so nothing more can be proved about them afterwards."""
    test = _Test(b, root)
    simple = [p for p in condition if isinstance(p, Polynomial) and _bounds_one_atom(p)]
    test.narrow(simple)
    rest = test.all(_essential(condition.difference(simple)))
    return reduce(and_, test.provisos, rest)


def _bounds_one_atom(claim: Polynomial) -> bool:
    return claim.degree == 1 and len(claim.atoms) == 1


def _essential(clauses: Condition, known: Sequence[Polynomial] = ()) -> Condition:
    """Without what follows from the others."""
    claims: list[Polynomial] = []
    for claim in sorted((c for c in clauses if isinstance(c, Polynomial)), key=_gains):
        if not follows(claim, [*(rivals := claims[-_MOST_RIVALS:]), *known]):
            claims[-_MOST_RIVALS:] = [rival for rival in rivals if not follows(rival, [claim])]
            claims.append(claim)
    found = set[Clause](claims)
    given = [*known, *claims][-_MOST_KNOWN:]
    for clause in clauses:
        if isinstance(clause, Either):
            found |= either(_essential(option, given) for option in clause.options)
    return frozenset(found)


def _gains(claim: Polynomial) -> list[Monomial]:
    """Sorting by this brings together the claims about one array's length."""
    return sorted(monomial for monomial, factor in claim if monomial and factor > 0)


class _Test:
    def __init__(self, b: Builder, root: Operation):
        self.b, self.root = b, root
        self.provisos: list[Value] = []
        """What the evaluation of the other clauses takes for granted."""
        self._copies: dict[SSAValue, SSAValue] = {}
        self._products: dict[Monomial, Value] = {}
        self._modest: set[tuple[Monomial, int]] = set()

    def narrow(self, claims: Iterable[Polynomial]) -> None:
        spans: dict[Atom, Range] = {}
        for claim in claims:
            (atom,) = claim.atoms
            (least, most), factor = spans.get(atom, atom.span), claim.terms[atom,]
            edge = claim.constant // abs(factor)
            spans[atom] = (
                Range(max(least, -edge), most) if factor > 0 else Range(least, min(most, edge))
            )
        for atom, (least, most) in sorted(spans.items()):
            value = self._product((atom,))
            if least > min(most, atom.span.most) or most < atom.span.least:
                self.provisos.append(self.b.constant(0, i1))
                continue
            self.provisos += [value >= least] if least > atom.span.least else []
            self.provisos += [value <= most] if most < atom.span.most else []
            atom.span = Range(least, most)

    def all(self, condition: Condition) -> Value:
        return reduce(and_, map(self._clause, condition), self.b.constant(1, i1))

    def _clause(self, clause: Clause) -> Value:
        if isinstance(clause, Either):
            return reduce(or_, map(self.all, clause.options), self.b.constant(0, i1))
        assert isinstance(clause, Polynomial)
        clause -= max(clause.constant - _LARGEST_TERM, 0)  # That only asks for more.
        gains = Polynomial((m, factor) for m, factor in clause if factor > 0)
        return self._sum(gains) >= self._sum(gains - clause)

    def _sum(self, polynomial: Polynomial) -> Value:
        total = self.b.index(0)
        for monomial, factor in polynomial:
            if not -(2**63) <= polynomial.span.least <= polynomial.span.most < 2**63:
                self._require_modest(monomial, factor)
            total += self._product(monomial) * factor
        return total

    def _require_modest(self, monomial: Monomial, factor: int) -> None:
        """A double tells the size of a product, even where the integer has wrapped."""
        key = monomial, abs(factor)
        if max(map(abs, span_of(*key))) > _LARGEST_TERM and key not in self._modest:
            self._modest.add(key)
            sizes = [self._product((atom,)).to(f64) for atom in monomial]
            size = reduce(mul, sizes) if sizes else self.b.constant(1, f64)
            self.provisos.append(abs(size) <= _LARGEST_TERM / abs(factor))

    def _product(self, monomial: Monomial) -> Value:
        if monomial not in self._products:
            if len(monomial) == 1:
                value = self._atom(*monomial)
            else:
                value = prod((self._product((atom,)) for atom in monomial), start=self.b.index(1))
            self._products[monomial] = value
        return self._products[monomial]

    def _atom(self, atom: Atom) -> Value:
        if isinstance(atom.meaning, SSAValue):
            return self.b.index(self.b.value(self._outside(atom.meaning)))
        assert atom.meaning is not None
        a, n = map(self._sum, atom.meaning)
        n = self.b.max(n, 1)
        return a // n if atom.span.least >= 0 else self.b.select(a < 0, ~(~a // n), a // n)

    def _outside(self, value: SSAValue) -> SSAValue:
        if value not in self._copies and defined_in(value, self.root):
            assert isinstance(value.owner, Operation)
            for operand in value.owner.operands:
                self._outside(operand)
            self.b.copy(value.owner, self._copies)
        return self._copies.get(value, value)
