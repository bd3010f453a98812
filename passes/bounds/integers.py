"""The integers that a parallel op computes, as polynomials."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.dialects import arith, scf
from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue

from gpuopt.dialects import par
from gpuopt.dialects.folding import DIVISIONS, constant_of
from gpuopt.dialects.types import bit_width, i1
from gpuopt.passes.analysis.arithmetic import (
    CASTS,
    can_recompute,
    guarded_divisor,
    narrows,
    shift_count,
    uncast,
)
from gpuopt.passes.analysis.ranges import Range, Ranges
from gpuopt.passes.bounds.conditions import ALWAYS, NEVER, Condition, both
from gpuopt.passes.bounds.facts import Case, Definition, Fact, Kind, Scope
from gpuopt.passes.bounds.polynomials import Polynomial
from gpuopt.passes.bounds.prover import Hope, Prover, is_small

WRAPPING = (arith.AddiOp, arith.SubiOp, arith.MuliOp, arith.ShLIOp)

_QUOTIENTS = (arith.DivSIOp, arith.DivUIOp, arith.ShRSIOp, arith.ShRUIOp)
_WIDEST = 57
"""More bits would only make the host's own sums overflow."""
_LONGEST_CHAIN = 128


class Exact(NamedTuple):
    """If the premise holds, a value taken as signed equals the polynomial. True is 1."""

    polynomial: Polynomial
    premise: Condition = ALWAYS


class Integers(Prover, ABC):
    """Straight-line arithmetic. A value that is no polynomial, or that may wrap, is an atom."""

    def __init__(self, root: par.Placed):
        super().__init__()
        self.root = root
        self.places: dict[SSAValue | Operation, int] = {}
        self.invariants: set[SSAValue] = set()
        """The values in the body that the host could compute as well."""
        self.exacts: dict[SSAValue, Exact] = {}
        self.unknowns: set[SSAValue] = set()
        self._ranges, self._depth = Ranges(), 0
        self._number(root)

    @abstractmethod
    def scope_of(self, block: Block | None) -> Scope: ...

    @abstractmethod
    def _argument(self, value: BlockArgument) -> Exact | None: ...

    @abstractmethod
    def _result(self, value: OpResult) -> Exact | None:
        """Of an `scf.for`."""

    @abstractmethod
    def _cases(self, value: SSAValue, scope: Scope) -> Sequence[Case]: ...

    @abstractmethod
    def _facts_of_choice(self, value: SSAValue, atom: Polynomial, scope: Scope) -> list[Fact]: ...

    def _number(self, op: Operation) -> None:
        self.places[op] = len(self.places) + 1
        for block in (block for region in op.regions for block in region.blocks):
            for argument in block.args:
                self.places[argument] = len(self.places) + 1
            for inner in block.ops:
                self._number(inner)
        for result in op.results:
            self.places[result] = len(self.places) + 1
        if can_recompute(op) and all(map(self.is_invariant, op.operands)):
            self.invariants.update(op.results)

    def is_invariant(self, value: SSAValue) -> bool:
        return value not in self.places or value in self.invariants

    def exact(self, value: SSAValue) -> Exact:
        if value not in self.exacts:
            self._depth += 1
            found = self._polynomial(value) if self._depth < _LONGEST_CHAIN else None
            self._depth -= 1
            if value not in self.exacts:  # A loop's variable may have been needed on the way.
                is_usable = found and found.premise != NEVER and is_small(found.polynomial)
                self.exacts[value] = found if found and is_usable else Exact(self._unknown(value))
        return self.exacts[value]

    def at_least(self, number: int, value: SSAValue, scope: Scope, hope: Hope) -> Condition:
        polynomial, premise = self.exact(value)
        return both(premise, self.prove(polynomial - number, scope, hope))

    def variable(
        self,
        value: SSAValue,
        facts: Callable[[Polynomial], Sequence[Fact]],
        span: Range | None = None,
    ) -> Polynomial:
        """A new atom for a value in the body."""

        def define(atom: Polynomial) -> Definition:
            return Definition(lambda: facts(atom), lambda scope: self._cases(value, scope))

        return self.atom(self.places[value], span or span_of_type(value), value, define)

    def _polynomial(self, value: SSAValue) -> Exact | None:
        if isinstance(number := constant_of(value), int):
            return Exact(Polynomial.of(number))
        op = value.owner
        if value.type == i1 or (isinstance(op, CASTS) and op.input.type == i1):
            return None
        if isinstance(op, (arith.IndexCastOp, arith.ExtSIOp)) and not narrows(op):
            return self.exact(op.input)
        if value not in self.places:
            return None
        if isinstance(value, BlockArgument):
            return self._argument(value)
        assert isinstance(value, OpResult) and isinstance(op, Operation)
        if isinstance(op, scf.ForOp):
            return self._result(value)
        scope = self.scope_of(op.parent)
        if isinstance(op, arith.ExtUIOp):
            premise = self.at_least(0, op.input, scope, Hope.IN_RANGE)
            return Exact(self.exact(op.input).polynomial, premise)
        if isinstance(op, arith.SelectOp) and (divisor := guarded_divisor(op.cond)):
            polynomial, premise = self.exact(op.rhs)
            return Exact(polynomial, both(premise, self.at_least(0, divisor, scope, Hope.SIGN)))
        if (division := _division(op)) and isinstance(division[1], int):
            return self._exact_division(op, division[0], division[1], scope)
        if (found := self._unwrapped(op)) is None or not is_small(found.polynomial):
            return None
        half = 1 << min(bit_width(value.type), _WIDEST) - 1
        return found._replace(
            premise=both(found.premise, self.within(half, found.polynomial, scope))
        )

    def _unwrapped(self, op: Operation) -> Exact | None:
        if isinstance(op, CASTS):
            return self.exact(op.input)
        if not isinstance(op, WRAPPING):
            return None
        (left, first), (right, second) = map(self.exact, op.operands)
        if isinstance(op, arith.ShLIOp):
            if (count := shift_count(op)) is None:
                return None
            return Exact(left * 2**count, first)
        if isinstance(op, arith.MuliOp):
            return Exact(left * right, both(first, second))
        return Exact(
            left + (right if isinstance(op, arith.AddiOp) else -right), both(first, second)
        )

    def _exact_division(self, op: Operation, value: SSAValue, n: int, scope: Scope) -> Exact | None:
        dividend = self.exact(value).polynomial
        quotient, rest = dividend.divided((), n)
        if rest.terms:
            return None
        premise = self.at_least(0, value, scope, Hope.IN_RANGE)
        return Exact(quotient if isinstance(op, _QUOTIENTS) else rest, premise)

    def _unknown(self, value: SSAValue) -> Polynomial:
        self.unknowns.add(value)
        if self.is_invariant(value):
            least, most = Range(0, 1) if value.type == i1 else self._ranges.of(value)
            if any(uncast(extent) is value for extent in self.root.operands):
                least = min(max(least, 1), most)  # Or else the body does not run.
            return self.atom(0, Range(least, most), value)
        op = value.owner
        if not isinstance(op, Operation) or value.type == i1:
            return self.variable(value, lambda _: ())
        return self.variable(
            value, lambda atom: self._facts(value, op, atom), _span_of_result(value, op)
        )

    def _facts(self, value: SSAValue, op: Operation, atom: Polynomial) -> list[Fact]:
        scope = self.scope_of(op.parent)

        def natural(operand: SSAValue) -> Condition:
            return self.at_least(0, operand, scope, Hope.IN_RANGE)

        if division := _division(op):
            return self._facts_of_division(op, atom, *division, natural(division[0]))
        if not isinstance(op, (arith.AndIOp, arith.OrIOp, arith.XOrIOp, *EXTREMA)):
            return self._facts_of_choice(value, atom, scope)
        (left, _), (right, _) = sides = [self.exact(operand) for operand in op.operands]
        match op:
            case arith.MinSIOp():
                return [Fact(side - atom, premise, Kind.RIVAL) for side, premise in sides]
            case arith.MaxSIOp():
                return [Fact(atom - side, premise, Kind.RIVAL) for side, premise in sides]
            case arith.AndIOp() | arith.MinUIOp():
                bounds = (
                    (left - atom, op.lhs),
                    (right - atom, op.rhs),
                    (atom, op.lhs),
                    (atom, op.rhs),
                )
                return [Fact(bound, natural(operand), Kind.RIVAL) for bound, operand in bounds]
        premise = both(*map(natural, op.operands))
        return [Fact(atom, premise), Fact(left + right - atom, premise, Kind.LOOSE)]

    def _facts_of_division(
        self, op: Operation, atom: Polynomial, a: SSAValue, n: SSAValue | int, natural: Condition
    ) -> list[Fact]:
        if isinstance(n, int):
            divisor, positive = Polynomial.of(n), ALWAYS
        else:
            divisor = self.exact(n).polynomial
            positive = self.at_least(1, n, self.scope_of(op.parent), Hope.IN_RANGE)
        dividend, premise = self.exact(a).polynomial, both(natural, positive)
        quotient = self.quotient(dividend, divisor)
        if isinstance(op, _QUOTIENTS):
            return [
                Fact(atom, premise),
                Fact(atom - quotient, premise, Kind.RIVAL),
                Fact(quotient - atom, premise),
            ]
        rest = dividend - quotient * divisor
        return [
            Fact(atom, premise if isinstance(op, arith.RemSIOp) else positive),
            Fact(divisor - 1 - atom, positive),
            Fact(rest - atom, premise, Kind.RIVAL),
            Fact(atom - rest, premise, Kind.RIVAL),
        ]


EXTREMA = (arith.MinSIOp, arith.MaxSIOp, arith.MinUIOp, arith.MaxUIOp)


def span_of_type(value: SSAValue) -> Range:
    half = 1 << bit_width(value.type) - 1
    return Range(0, 1) if value.type == i1 else Range(-half, half - 1)


def _division(op: Operation) -> tuple[SSAValue, SSAValue | int] | None:
    """The operands of a quotient or a remainder, however spelt. A constant divisor is positive."""
    if isinstance(op, DIVISIONS):
        number = constant_of(op.rhs)
        return op.lhs, number if isinstance(number, int) and number > 0 else op.rhs
    if isinstance(op, (arith.ShRSIOp, arith.ShRUIOp)) and (count := shift_count(op)) is not None:
        return op.lhs, 2**count
    if isinstance(op, arith.AndIOp) and isinstance(mask := constant_of(op.rhs), int):
        return (op.lhs, mask + 1) if mask > 0 and mask & (mask + 1) == 0 else None
    return None


def _span_of_result(value: SSAValue, op: Operation) -> Range | None:
    """Whatever the operands are."""
    number = constant_of(op.operands[1]) if len(op.operands) == 2 else None
    match op:
        case arith.ExtUIOp():
            return Range(0, 2 ** bit_width(op.input.type) - 1)
        case arith.ShRUIOp() if isinstance(number, int) and 0 < number < bit_width(value.type):
            return Range(0, 2 ** (bit_width(value.type) - number) - 1)
        case arith.AndIOp() | arith.RemUIOp() if isinstance(number, int) and number > 0:
            return Range(0, number - isinstance(op, arith.RemUIOp))
    return None
