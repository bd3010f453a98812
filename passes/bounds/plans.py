"""Choosing what the fast version of a parallel op does without, and what the host must test."""

from collections.abc import Iterator

from xdsl.dialects import arith, memref, scf
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import check, par
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import i1, index, is_integer
from gpuopt.passes.analysis.arithmetic import CASTS, guarded_divisor
from gpuopt.passes.bounds.analysis import Analysis
from gpuopt.passes.bounds.conditions import ALWAYS, NEVER, Condition, both, implies
from gpuopt.passes.bounds.integers import WRAPPING
from gpuopt.passes.bounds.odds import Odds
from gpuopt.passes.bounds.polynomials import Polynomial
from gpuopt.passes.bounds.prover import Hope
from gpuopt.passes.bounds.variables import variables_of


class Plan:
    def __init__(self, root: par.Placed):
        self.analysis = Analysis.of(root)
        self.needs: Condition = ALWAYS
        self._ops = nested_ops(root)
        checks = [op for op in self._ops if isinstance(op, check.ThatOp)]
        self._odds = Odds(self.analysis, checks)
        self.passes = {that: self._passes(that) for that in checks}
        """For each check, whether it can go."""
        self.positions: dict[SSAValue, Polynomial] = {}
        for value in (value for op in self._ops for value in _steering(op)):
            polynomial, premise = self.analysis.exact(value)
            if self.demand(premise) and value.type == index:
                self.positions[value] = polynomial
        self.natural = [op for op in self._ops if self._divides_naturals(op)]
        """The signed divisions in which nothing is negative."""

    def demand(self, condition: Condition) -> bool:
        """Add it to the needs, unless it never holds."""
        if (resolved := self.analysis.resolve(condition)) != NEVER:
            self.needs |= resolved
        return resolved != NEVER

    def fits(self, polynomial: Polynomial, op: Operation, limit: int) -> bool:
        """Demand that it is from `-limit` to below `limit` where the op stands."""
        return self.demand(
            self.analysis.within(limit, polynomial, self.analysis.scope_of(op.parent))
        )

    def exact_ops(self) -> dict[Operation, None]:
        """Those that lose nothing, given the needs."""
        return dict.fromkeys(filter(self._is_exact, self._ops))

    def _passes(self, that: check.ThatOp) -> bool:
        scope = self.analysis.scope_of(that.parent)
        hope = Hope.IN_RANGE if self._odds.are_good(that, scope) else Hope.NONE
        return self.demand(self.analysis.holds(that.condition, scope, hope))

    def _divides_naturals(self, op: Operation) -> bool:
        if not isinstance(op, (arith.DivSIOp, arith.RemSIOp)):
            return False
        scope = self.analysis.scope_of(op.parent)
        return self.demand(
            both(*(self.analysis.at_least(0, operand, scope, Hope.SIGN) for operand in op.operands))
        )

    def _is_exact(self, op: Operation) -> bool:
        guards = isinstance(op, arith.SelectOp) and guarded_divisor(op.cond)
        if not (isinstance(op, (*WRAPPING, *CASTS)) or guards) or i1 in op.result_types:
            return False
        analysis, (value,) = self.analysis, op.results
        if value not in analysis.exacts or value in analysis.unknowns:
            return False
        return implies(self.needs, analysis.resolve(analysis.exact(value).premise))


def _steering(op: Operation) -> Iterator[SSAValue]:
    """The positions of accesses, and the variables of loops."""
    if any(isinstance(operand.type, MemRefType) for operand in op.operands):
        stored = op.operands[0] if isinstance(op, memref.StoreOp) else None
        yield from (v for v in op.operands if v.type == index and v is not stored)
    if isinstance(op, scf.WhileOp):
        yield from (v.value for v in variables_of(op) if is_integer(v.value.type))
