"""Comparing values by how they are computed, wherever that is done."""

from collections.abc import Hashable

from xdsl.ir import Operation, SSAValue
from xdsl.traits import Commutative

from gpuopt.passes.analysis.arithmetic import can_recompute

_DEEPEST = 16


class Numbering:
    """Values with one number are equal."""

    def __init__(self) -> None:
        self._of_values: dict[SSAValue, int] = {}
        self._of_keys: dict[Hashable, int] = {}

    def are_equal(self, one: SSAValue, other: SSAValue) -> bool:
        return self.of(one) == self.of(other)

    def equate(self, value: SSAValue, other: SSAValue) -> None:
        """Take a value that has not been seen yet to be another."""
        self._of_values[value] = self.of(other)

    def of(self, value: SSAValue, depth: int = 0) -> int:
        if value not in self._of_values:
            key = self._key(value, depth)
            self._of_values[value] = self._of_keys.setdefault(key, len(self._of_keys))
        return self._of_values[value]

    def _key(self, value: SSAValue, depth: int) -> Hashable:
        op = value.owner
        if not isinstance(op, Operation) or depth > _DEEPEST or not can_recompute(op):
            return value
        operands = [self.of(operand, depth + 1) for operand in op.operands]
        if op.has_trait(Commutative):
            operands.sort()
        return op.name, op.results.index(value), value.type, *op.properties.values(), *operands
