"""What a condition says about integers, and what it takes for one to hold."""

from abc import ABC
from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import par
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.types import i1
from gpuopt.passes.analysis.arithmetic import relation_of
from gpuopt.passes.analysis.channels import alternatives
from gpuopt.passes.analysis.comparisons import NEGATED
from gpuopt.passes.bounds.conditions import NEVER, Condition, both, either
from gpuopt.passes.bounds.facts import Case, Doubt, Fact, Kind, Scope
from gpuopt.passes.bounds.integers import EXTREMA, Integers
from gpuopt.passes.bounds.polynomials import Polynomial
from gpuopt.passes.bounds.prover import Hope
from gpuopt.passes.bounds.scopes import extended

Claim = tuple[SSAValue, bool]
"""That a value is, or is not, other than zero."""

_MOST_PARTS = 32
_MOST_DOUBTS = 32


class Comparison(NamedTuple):
    """Of two integers. The relation is one of `arith.cmpi`'s."""

    relation: str
    lhs: SSAValue
    rhs: SSAValue

    @staticmethod
    def of(claim: Claim) -> "Comparison | None":
        value, truth = claim
        if not isinstance(test := value.owner, arith.CmpiOp) or test.lhs.type == i1:
            return None
        sign, relation = relation_of(test)[:-2], relation_of(test)[-2:]
        return Comparison(sign + (relation if truth else NEGATED[relation]), test.lhs, test.rhs)

    @property
    def is_order(self) -> bool:
        return self.relation not in ("eq", "ne")


class Branches(Integers, ABC):
    def __init__(self, root: par.Placed):
        super().__init__(root)
        self._assumed: dict[tuple[Scope, SSAValue, bool], Scope] = {}

    def assuming(self, scope: Scope, condition: SSAValue, *, truth: bool) -> Scope:
        if (key := (scope, condition, truth)) not in self._assumed:
            for claim in conjuncts((condition, truth)):
                test = Comparison.of(claim)
                facts = self.facts_of(test, scope) if test else []
                scope = extended(self, scope, *facts)
                if not self.is_invariant(claim[0]):
                    scope.doubts = [*scope.doubts, *_doubts(claim[0], facts)][-_MOST_DOUBTS:]
            self._assumed[key] = scope
        return self._assumed[key]

    def holds(self, condition: SSAValue, scope: Scope, hope: Hope) -> Condition:
        """What it takes for the condition to be true throughout the scope."""
        return both(*(self._holds(claim, scope, hope) for claim in conjuncts((condition, True))))

    def _holds(self, claim: Claim, scope: Scope, hope: Hope) -> Condition:
        value, truth = claim
        if (test := Comparison.of(claim)) and (test.is_order or not self.is_invariant(value)):
            return self.passes(test, scope, hope)
        if value.type != i1:
            return NEVER
        flag = self.exact(value).polynomial
        return self.prove(flag - 1 if truth else -flag, scope, hope)

    def passes(self, test: Comparison, scope: Scope, hope: Hope) -> Condition:
        relation, low, high, premise = self._ordered(test)
        if relation == "ne":
            goals = [high - low - 1, low - high - 1]
            return both(premise, either(self.prove(goal, scope, hope) for goal in goals))
        goals = [high - low - int(relation[-2:] == "lt")]
        goals += [low - high] if relation == "eq" else [low] if relation[0] == "u" else []
        return both(premise, *(self.prove(goal, scope, hope) for goal in goals))

    def _ordered(self, test: Comparison) -> tuple[str, Polynomial, Polynomial, Condition]:
        """With the lesser side first."""
        relation, *sides = test.relation, test.lhs, test.rhs
        low, high = map(self.exact, sides[:: -1 if "g" in relation else 1])
        premise = both(low.premise, high.premise)
        return relation.replace("g", "l"), low.polynomial, high.polynomial, premise

    def facts_of(self, test: Comparison, scope: Scope) -> list[Fact]:
        relation, low, high, premise = self._ordered(test)

        def given(goal: Polynomial) -> Condition:
            return both(premise, self.prove(goal, scope, Hope.IN_RANGE))

        if relation == "eq":
            return [Fact(high - low, premise), Fact(low - high, premise)]
        if relation == "ne":
            return [Fact(gap - 1, given(gap)) for gap in (high - low, low - high)]
        gap = high - low - int(relation[-2:] == "lt")
        if relation[0] == "s":
            return [Fact(gap, premise)]
        return [Fact(low, given(high)), Fact(gap, given(high))]

    def _cases(self, value: SSAValue, scope: Scope) -> Sequence[Case]:
        op = value.owner
        if isinstance(op, EXTREMA):
            return [Case(scope, *self.exact(operand)) for operand in op.operands]
        if not (isinstance(op, Operation) and (arms := alternatives(value))):
            return []
        scopes = (self.assuming(scope, op.operands[0], truth=truth) for truth in (True, False))
        return [Case(inner, *self.exact(arm)) for inner, arm in zip(scopes, arms, strict=True)]

    def _facts_of_choice(self, value: SSAValue, atom: Polynomial, scope: Scope) -> list[Fact]:
        """A clamped value lies on one side of each value that it is chosen from."""
        arms = alternatives(value)
        arms += [inner for arm in arms for inner in alternatives(arm)]
        start = self.places[value.owner] if isinstance(value.owner, Operation) else 0
        polynomials = dict.fromkeys(self.exact(arm).polynomial for arm in arms)
        limits = [p for p in polynomials if all(other.place < start for other in p.atoms)]
        (name,) = atom.atoms

        def holds(bound: Polynomial, case: Case) -> Condition:
            goal = bound.replacing(name, case.polynomial)
            return both(case.premise, self.prove(goal, case.scope, Hope.SIGN))

        def fact(bound: Polynomial) -> Fact:
            premise = both(*(holds(bound, case) for case in self._cases(value, scope)))
            # One that moves says less about a goal than the cases do, but much about a test.
            return Fact(bound, premise, Kind.RIVAL if bound.inner_atoms == [name] else Kind.LOOSE)

        return [fact(bound) for limit in limits for bound in (atom - limit, limit - atom)]


def _doubts(condition: SSAValue, facts: Sequence[Fact]) -> list[Doubt]:
    kept = [fact for fact in facts if fact.premise != NEVER]
    subjects = frozenset(
        atom
        for fact in kept
        for atom in fact.polynomial.inner_atoms
        if isinstance(atom.meaning, SSAValue) and isinstance(atom.meaning.owner, Operation)
    )
    return [Doubt(condition, subjects)] if subjects or not kept else []


def conjuncts(claim: Claim) -> list[Claim]:
    found, pending = list[Claim](), [claim]
    while pending:
        claim = pending.pop()
        parts = _parts(*claim) if len(found) + len(pending) < _MOST_PARTS else None
        pending += reversed(parts or ())
        found += [claim] * (parts is None)
    return found


def _parts(value: SSAValue, truth: bool) -> list[Claim] | None:
    """Claims that together say the same."""
    if (number := constant_of(value)) is not None:
        return [] if bool(number) == truth else None
    match op := value.owner:
        case arith.ExtUIOp() | arith.ExtSIOp():
            return [(op.input, truth)]
        case arith.CmpiOp() if constant_of(op.rhs) == 0 and _is_flag(op.lhs):
            relation = relation_of(op)
            return [(op.lhs, truth == (relation == "ne"))] if relation in ("eq", "ne") else None
        case arith.XOrIOp() if value.type == i1 and constant_of(op.rhs) == 1:
            return [(op.lhs, not truth)]
        case arith.AndIOp() | arith.OrIOp() if truth == isinstance(op, arith.AndIOp):
            return [(operand, truth) for operand in op.operands] if _is_flag(value) else None
    arms = alternatives(value)
    for taken, arm, other in zip((True, False), arms, reversed(arms), strict=False):
        if (number := constant_of(other)) is not None and bool(number) != truth:
            assert isinstance(op, Operation)
            return [(op.operands[0], taken), (arm, truth)]
    return None


def _is_flag(value: SSAValue, depth: int = 4) -> bool:
    """Whether it is 0 or 1."""
    if value.type == i1 or constant_of(value) in (0, 1):
        return True
    joins = isinstance(op := value.owner, (arith.ExtUIOp, arith.AndIOp, arith.OrIOp))
    sources = op.operands if joins and isinstance(op, Operation) else alternatives(value)
    return bool(depth and sources) and all(_is_flag(source, depth - 1) for source in sources)
