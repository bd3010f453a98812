"""Whether two accesses of one item are sure to be to one element, or sure not to be."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TypeAlias

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.types import bit_width
from gpuopt.passes.analysis.accesses import buffer_behind, origin, unwindowed
from gpuopt.passes.analysis.arithmetic import CASTS, shift_count
from gpuopt.passes.analysis.numbering import Numbering
from gpuopt.passes.analysis.overlap import may_overlap

_LONGEST_SUM = 64

_Sum: TypeAlias = tuple[frozenset[tuple[int, int]], int]
"""The numbers of values with their factors, and a constant."""


@dataclass(frozen=True)
class Place:
    """Equal ones are the same element."""

    array: Hashable
    position: _Sum
    low_bits: _Sum = field(compare=False)
    """These can be followed through 32-bit arithmetic, though that may wrap."""
    memory: SSAValue = field(compare=False)


class Places:
    def __init__(self, kernel: Operation, numbering: Numbering | None = None):
        self.kernel, self._numbering = kernel, numbering or Numbering()
        self._overlaps: dict[tuple[SSAValue, SSAValue], bool] = {}

    def of(self, access: Operation) -> Place:
        memory, terms = unwindowed(access)
        array = buffer_behind(memory) or memory
        return Place(array, self._sum(terms, 64), self._sum(terms, 32), origin(memory))

    def may_meet(self, one: Place, other: Place) -> bool:
        if one.array == other.array:
            (terms, constant), (others, another) = one.low_bits, other.low_bits
            return terms != others or constant == another
        if (pair := (one.memory, other.memory)) not in self._overlaps:
            self._overlaps[pair] = may_overlap(*pair, self.kernel)
        return self._overlaps[pair]

    def _sum(self, values: list[SSAValue], bits: int) -> _Sum:
        """Modulo `2 ** bits`."""
        factors, constant = Counter[int](), 0
        pending = [(value, 1) for value in values]
        for value, factor in pending:
            if isinstance(number := constant_of(value), int):
                constant += number * factor
            elif len(pending) < _LONGEST_SUM and (terms := _terms(value, bits)):
                pending += [(term, factor * weight) for term, weight in terms]
            else:
                factors[self._numbering.of(value)] += factor
        return frozenset(factors.items()), constant % 2**bits


def _terms(value: SSAValue, bits: int) -> list[tuple[SSAValue, int]]:
    match op := value.owner:
        case arith.AddiOp() | arith.SubiOp():
            return [(op.lhs, 1), (op.rhs, 1 if isinstance(op, arith.AddiOp) else -1)]
        case arith.MuliOp():
            for term, other in (op.operands, op.operands[::-1]):
                if isinstance(number := constant_of(other), int):
                    return [(term, number)]
        case arith.ShLIOp() if (count := shift_count(op)) is not None:
            return [(op.lhs, 2**count)]
    return [(op.input, 1)] if isinstance(op, CASTS) and bit_width(op.input.type) >= bits else []
