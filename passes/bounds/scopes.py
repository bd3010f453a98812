"""Adding a fact to a scope, with what follows from it about lower atoms."""

from collections.abc import Iterator, Sequence
from itertools import islice

from gpuopt.passes.bounds.conditions import NEVER, both
from gpuopt.passes.bounds.facts import Fact, Kind, Scope
from gpuopt.passes.bounds.polynomials import Atom, Polynomial, common_factor
from gpuopt.passes.bounds.prover import Hope, Prover, is_small

_MOST_DERIVED = 8
_MOST_FACTS = 128


def extended(prover: Prover, scope: Scope, *facts: Fact) -> Scope:
    known = list(scope.facts)
    for fact in facts:
        if fact.premise != NEVER and fact.polynomial.span.least < 0:
            known += [fact, *islice(_consequences(prover, fact, known), _MOST_DERIVED)]
    return Scope(known[-_MOST_FACTS:], scope.doubts)


def _consequences(prover: Prover, fact: Fact, known: Sequence[Fact]) -> Iterator[Fact]:
    pending = [fact]
    while pending:
        if rounded := _rounded(prover, fact := pending.pop(0)):
            yield rounded
        for found in _projections(prover, fact, known):
            pending.append(found)
            yield found


def _projections(prover: Prover, fact: Fact, known: Sequence[Fact]) -> Iterator[Fact]:
    """From `t < s` and `s <= 128`, that `t < 128`. A goal needs it once `s` is cancelled."""
    for atom in fact.polynomial.inner_atoms[-1:]:
        around = (other for other in Scope(known).about(atom) if other.kind is Kind.DIRECT)
        for other in (*prover.definitions[atom].facts, *around):
            pair = fact.polynomial, other.polynomial
            for lower, upper in (pair, pair[::-1]):
                rise, fall = lower.slope(atom), -upper.slope(atom)
                if not (_is_positive(rise, atom) and _is_positive(fall, atom)):
                    continue
                total, premise = lower * fall + upper * rise, both(fact.premise, other.premise)
                if total.inner_atoms and atom not in total.atoms and is_small(total):
                    is_bare = other.polynomial == Polynomial.of(atom)
                    kind = Kind.LOOSE if is_bare or fact.kind is Kind.LOOSE else Kind.RIVAL
                    yield from [Fact(total, premise, kind)] * (premise != NEVER)


def _is_positive(factor: Polynomial, atom: Atom) -> bool:
    """Wherever a fact mentions a quotient, its divisor is."""
    return factor.span.least > 0 or (isinstance(atom.meaning, tuple) and factor == atom.meaning[1])


def _rounded(prover: Prover, fact: Fact) -> Fact | None:
    """From `16 * k + t < n` and `t >= 0`, that `k <= (n - 1) / 16`, rounded down.

    So `16 * k + 15 < n` too, if the host finds that 16 divides `n`.
    """
    slopes: list[Polynomial] = []
    for atom in reversed(fact.polynomial.inner_atoms):
        monomial, factor = common_factor(*slopes, slope := fact.polynomial.slope(atom))
        if (monomial or factor > 1) and not any(each.place for each in monomial):
            slopes.append(slope)
        elif not slopes:
            break
    if not slopes or fact.kind is Kind.LOOSE:
        return None
    multiples, rest = fact.polynomial.divided(*(unit := common_factor(*slopes)))
    inner = rest.moving
    if inner.span.most > 0 or not multiples.inner_atoms:
        return None
    divisor = Polynomial([unit])
    premise = both(fact.premise, prover.prove(divisor - 1, Scope(), Hope.SIGN))
    return Fact(multiples + prover.quotient(rest - inner, divisor), premise, Kind.RIVAL)
