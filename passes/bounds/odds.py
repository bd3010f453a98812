"""Guessing which checks are worth a test on the host. A wrong guess costs time and nothing else.

The test takes no account of conditions that are not understood. If one of those is what keeps an
index in range, the test fails for a correct program, which then runs with all its checks.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import check
from gpuopt.passes.analysis.arithmetic import tested_index
from gpuopt.passes.analysis.influence import flows
from gpuopt.passes.analysis.loops import LOOPS
from gpuopt.passes.bounds.facts import Doubt, Scope
from gpuopt.passes.bounds.integers import Integers
from gpuopt.passes.bounds.polynomials import Polynomial
from gpuopt.passes.bounds.prover import likely_sign
from gpuopt.passes.rewriting import enclosing

_MOST_NEIGHBOURS = 64


class Odds:
    def __init__(self, integers: Integers, checks: Sequence[check.ThatOp]):
        root = integers.root
        self._looped = {that for that in checks if enclosing(that, *LOOPS) is not root}
        self._counters = defaultdict[SSAValue, int](int)
        """The ids and loops that each value depends on, as bits."""
        self._bits = count()
        for argument in root.body.block.args:
            self._counters[argument] = 1 << next(self._bits)
        self._trace(root.body.ops)
        tests = {that: that.condition.owner for that in checks}
        self._indices = {
            that: (integers.exact(test.lhs).polynomial, test.rhs)
            for that, test in tests.items()
            if isinstance(test, arith.CmpiOp) and tested_index(test)
        }
        self._by_counters = defaultdict[Polynomial, dict[Polynomial, None]](dict)
        self._by_limit = defaultdict[SSAValue, dict[Polynomial, None]](dict)
        for position, limit in self._indices.values():
            for kin in (self._by_counters[position.moving], self._by_limit[limit]):
                if position.inner_atoms and len(kin) < _MOST_NEIGHBOURS:
                    kin[position] = None

    def are_good(self, that: check.ThatOp, scope: Scope) -> bool:
        if that not in self._indices:
            return True
        doubts = [doubt for doubt in scope.doubts if self._concerns(doubt, that)]
        if doubts and self._looped and that not in self._looped:
            return False  # It costs little, and puts at stake those that cost much.
        return not (doubts and self._is_halo(*self._indices[that]))

    def _concerns(self, doubt: Doubt, that: check.ThatOp) -> bool:
        """Whether it may bound the index in a way that no proof can use."""
        if doubt.subjects and doubt.subjects <= self._indices[that][0].atoms:
            return False
        return bool(self._counters[doubt.condition] & self._counters[that.condition])

    def _is_halo(self, position: Polynomial, limit: SSAValue) -> bool:
        """Whether the index is another one plus something."""
        parts = (other for other in self._by_limit[limit] if set(other) <= set(position))
        shifts = (position - other for other in (*self._by_counters[position.moving], *parts))
        return any(shift.terms and likely_sign(shift) > 0 for shift in shifts)

    def _trace(self, ops: Iterable[Operation]) -> None:
        """In one sweep, which misses what takes a whole turn of a loop to arrive."""
        for op in ops:
            for region in (region for region in op.regions if region.blocks):
                self._counters.update(dict.fromkeys(region.block.args, 1 << next(self._bits)))
                self._pass_on(op)
                self._trace(region.ops)
            self._pass_on(op)

    def _pass_on(self, op: Operation) -> None:
        for sources, targets in flows(op):
            for target in targets:
                for source in sources:
                    self._counters[target] |= self._counters[source]
