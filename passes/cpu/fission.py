"""Cutting the body of a loop in two, so that each part can run in a loop of its own."""

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from gpuopt.dialects.builder import Builder, Value, Variables
from gpuopt.dialects.types import is_float, is_scalar
from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.utils.copies import Copies, copied, copy_ops


class Fission:
    """The `first` ops, and the rest. What passes between them is saved, or computed again."""

    def __init__(self, loop: Operation, first: Sequence[Operation]):
        block = loop.regions[0].block
        self.counter, self.first = block.args[0], first
        taken = set(first)
        self.rest = [op for op in block.ops if op not in taken][:-1]
        needed = {v for op in block.ops if op not in taken for i in op.walk() for v in i.operands}
        self.saved: list[SSAValue] = []
        self._repeated: list[Operation] = []
        for op in reversed(first):
            wanted = [result for result in op.results if result in needed]
            if wanted and _repeats_exactly(op):
                self._repeated.insert(0, op)
                needed.update(op.operands)
            else:
                self.saved += wanted
        self.types = [value.type for value in self.saved]
        self.is_possible = all(map(is_scalar, self.types))

    def begin(self, b: Builder, i: Value, room: Variables, slot: Value) -> None:
        """Run the first part of iteration `i`."""
        room[slot] = copied(b, copy_ops(b, self.first, {self.counter: i.ssa}), self.saved)

    def resume(self, b: Builder, i: Value, room: Variables, slot: Value) -> Copies:
        """What the rest of iteration `i` needs."""
        copies = {old: new.ssa for old, new in zip(self.saved, room[slot], strict=True)}
        return copy_ops(b, self._repeated, {self.counter: i.ssa, **copies})


def _repeats_exactly(op: Operation) -> bool:
    """Two copies of a float expression may round differently."""
    return not op.regions and is_speculatable(op) and not any(map(is_float, op.operand_types))
