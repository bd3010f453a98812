"""Proving that a `while` loop ends, because it counts towards a limit."""

from xdsl.dialects import arith, scf
from xdsl.ir import BlockArgument, Operation, SSAValue

from gpuopt.dialects.folding import constant_of, evaluate, wrap
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import bit_width
from gpuopt.passes.analysis.channels import alternatives
from gpuopt.passes.rewriting import defined_in


def may_be_endless(op: Operation) -> bool:
    if not isinstance(op, scf.WhileOp):
        return False
    turn = _Turn(op)
    counters: set[SSAValue] = {v for v in op.before_region.block.args if turn.step(v) in (1, -1)}
    return not any(_stops(test.owner, holds, counters, op) for test, holds in turn.facts.items())


def nears_limit(op: Operation) -> bool:
    """Whether a counter with a constant step must stay on one side of a limit. That is no proof."""
    if not isinstance(op, scf.WhileOp):
        return False
    turn = _Turn(op)
    counters: set[SSAValue] = {v for v in op.before_region.block.args if turn.step(v)}
    tests = (fact.owner for fact in turn.facts if isinstance(fact.owner, arith.CmpiOp))
    return any(
        counter in counters and (constant_of(limit) is not None or not defined_in(limit, op))
        for test in tests
        if arith.CMPI_COMPARISON_OPERATIONS[test.predicate.value.data] not in ("eq", "ne")
        for counter, limit in (test.operands, test.operands[::-1])
    )


def _stops(test: object, holds: bool, counters: set[SSAValue], loop: Operation) -> bool:
    """A counter comes to every value, so it is enough that one of them turns the test round."""
    if not isinstance(test, arith.CmpiOp):
        return False
    for counter, limit in (test.operands, test.operands[::-1]):
        known = constant_of(limit)
        if counter not in counters or (known is None and defined_in(limit, loop)):
            continue
        at = int(known or 0)
        near = [at] if known is None else [at - 1, at, at + 1]
        pairs = ([wrap(n, limit.type), at][:: 1 if test.lhs is counter else -1] for n in near)
        if bit_width(limit.type) > 1 and any(evaluate(test, pair) != holds for pair in pairs):
            return True
    return False


class _Turn:
    """What is known of a turn after which the loop goes on."""

    def __init__(self, loop: scf.WhileOp):
        self.loop = loop
        self.facts: dict[SSAValue, bool] = {}
        pending = [(yielded(loop.before_region)[0], True)]
        while pending:
            condition, holds = pending.pop()
            if condition not in self.facts:
                self.facts[condition] = holds
                pending += _implied(condition, holds)

    def step(self, variable: BlockArgument) -> int | float | None:
        """The constant that each turn adds to it, or takes from it."""
        change = self._source(yielded(self.loop.after_region)[variable.index]).owner
        if not isinstance(change, (arith.AddiOp, arith.SubiOp)):
            return None
        return constant_of(change.rhs) if self._source(change.lhs) is variable else None

    def _source(self, value: SSAValue) -> SSAValue:
        while True:
            owner, options = value.owner, alternatives(value)
            if isinstance(value, BlockArgument) and owner is self.loop.after_region.block:
                value = yielded(self.loop.before_region)[1 + value.index]
            elif isinstance(owner, Operation) and options and owner.operands[0] in self.facts:
                value = options[not self.facts[owner.operands[0]]]
            else:
                return value


def _implied(condition: SSAValue, holds: bool) -> list[tuple[SSAValue, bool]]:
    op, options = condition.owner, alternatives(condition)
    if isinstance(op, arith.AndIOp if holds else arith.OrIOp):
        return [(operand, holds) for operand in op.operands]
    if isinstance(op, arith.XOrIOp) and constant_of(op.rhs) == 1:
        return [(op.lhs, not holds)]
    possible = [way for way, value in enumerate(options) if constant_of(value) != (not holds)]
    if isinstance(op, Operation) and len(possible) == 1:
        return [(op.operands[0], possible == [0]), (options[possible[0]], holds)]
    return []
