"""Integers that grow by the same amount in every iteration of a loop."""

import math
from collections.abc import Iterable, Mapping, Sequence

from xdsl.dialects import arith, scf
from xdsl.ir import Block, Operation, SSAValue

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.types import bit_width, index
from gpuopt.passes.analysis.arithmetic import can_recompute
from gpuopt.passes.rewriting import defined_in

SOME_SLOPE = math.nan
"""One that is known only when the loop starts. Sums and products with it are such slopes too."""
_LONGEST_CHAIN = 32


def counts_by_one(op: Operation) -> bool:
    if isinstance(op, scf.ForOp):
        return constant_of(op.step) == 1 and op.step.type == index
    return isinstance(op, par.Loop)


def limits_of(loop: Operation) -> Sequence[SSAValue]:
    return loop.operands[: 2 if isinstance(loop, scf.ForOp) else 1]


def bounds_of(b: Builder, loop: Operation) -> list[Value]:
    """Where the counter starts, and where it stops."""
    *start, stop = b.values(limits_of(loop))
    return [*(start or [b.index(0)]), stop]


def trip_count(loop: scf.ForOp) -> int | None:
    start, stop, step = map(constant_of, loop.operands[:3])
    if not (isinstance(start, int) and isinstance(stop, int) and isinstance(step, int)):
        return None
    return max(-((start - stop) // step), 0) if step > 0 else None


class Induction:
    def __init__(self, loop: Operation, fixed: Iterable[SSAValue] = ()):
        """`fixed` are values of the loop that are to count as invariant."""
        self.loop = loop
        self.counter = loop.regions[0].block.args[0]
        self._slopes: dict[SSAValue, float | None] = {self.counter: 1, **dict.fromkeys(fixed, 0)}

    def bounds(self, b: Builder) -> list[Value]:
        return bounds_of(b, self.loop)

    def slope(self, value: SSAValue, depth: int = 0) -> float | None:
        """How much the value grows in each iteration, if `at` can compute it."""
        if value not in self._slopes:
            self._slopes[value] = self._slope(value, depth) if defined_in(value, self.loop) else 0
        return self._slopes[value]

    def _slope(self, value: SSAValue, depth: int) -> float | None:
        op = value.owner
        if isinstance(op, Block) or depth > _LONGEST_CHAIN or not can_recompute(op):
            return None
        slopes = [s for v in op.operands if (s := self.slope(v, depth + 1)) is not None]
        if len(slopes) < len(op.operands):
            return None
        if not any(slopes):
            return 0
        match op:
            case arith.AddiOp():
                return slopes[0] + slopes[1]
            case arith.SubiOp():
                return slopes[0] - slopes[1]
            case arith.MuliOp() if 0 in slopes:
                factor = constant_of(op.operands[slopes.index(0)])
                return sum(slopes) * factor if factor and abs(factor) < 2**16 else SOME_SLOPE
            case arith.IndexCastOp() if bit_width(value.type) == 64:
                return slopes[0]
        return None

    def at(
        self,
        b: Builder,
        value: SSAValue,
        counter: Value,
        known: Mapping[SSAValue, SSAValue] | None = None,
    ) -> Value:
        """What a value that has a slope is in that iteration, computed outside the loop.

        `known` replaces values from outside the loop.
        """
        copies: dict[SSAValue, SSAValue] = {**(known or {}), self.counter: counter.ssa}

        def copy(value: SSAValue) -> None:
            if value not in copies and defined_in(value, self.loop):
                assert isinstance(value.owner, Operation)
                for operand in value.owner.operands:
                    copy(operand)
                b.copy(value.owner, copies)

        copy(value)
        return b.value(copies.get(value, value))
