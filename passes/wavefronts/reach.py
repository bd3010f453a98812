"""How many columns apart two points of a horizontal wavefront can be, if they share an element.

Rows do not matter. So it is enough that each access to a written array is a whole number of rows
from the point's own column, give or take a few columns. Those may run into the next row, so the
distance is measured round the edges, as on a cylinder.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

from xdsl.dialects import arith, memref, scf
from xdsl.ir import Block, SSAValue

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import inputs_of
from gpuopt.dialects.terminators import yielded
from gpuopt.passes.bounds.polynomials import Polynomial
from gpuopt.passes.rewriting import defined_in
from gpuopt.passes.wavefronts.accesses import Access, Accesses, Untiled, name_of
from gpuopt.passes.wavefronts.algebra import Algebra

_MOST_CHOICES = 4
_NO_ROWS = 1 << 40
"""The length of a row, for an array that has just one."""


@dataclass(frozen=True)
class _Shift:
    """A position less the point's column: whole `steps`, and a rest that lies between bounds."""

    steps: Sequence[Value]
    least: Value
    most: Value


class Reach:
    def __init__(self, op: par.WavefrontOp):
        self.op, self.algebra, accesses = op, Algebra(), Accesses(op)
        self.column = op.body.block.args[1]
        self.arrays = [accesses.by_memory[memory] for memory in accesses.written]

    def emit(self, b: Builder) -> Value:
        """Built before the wavefront. It is at most the number of columns."""
        reaches = [self._of_array(b, accesses) for accesses in self.arrays]
        return b.min(reduce(b.max, reaches, b.index(0)), b.value(self.op.columns))

    def _of_array(self, b: Builder, accesses: Sequence[Access]) -> Value:
        shifts = {access: self._of_access(b, access) for access in accesses}
        steps = [abs(step) for shift in shifts.values() for step in shift.steps]
        pitch = b.max(reduce(b.min, steps, b.index(_NO_ROWS)), 1)
        columns, reach = b.value(self.op.columns), b.index(0)
        stores = [shifts[access] for access in accesses if isinstance(access, memref.StoreOp)]
        for store, other in product(stores, shifts.values()):
            least = b.mod(other.least - store.most + pitch // 2, pitch) - pitch // 2
            most = least + (other.most - other.least) + (store.most - store.least)
            reach = b.max(reach, b.max(-least, most))
        has_rows = reduce(Value.__and__, ((step % pitch).eq(0) for step in steps), columns <= pitch)
        return b.select(has_rows, reach, columns)

    def _of_access(self, b: Builder, access: Access) -> _Shift:
        position = self.algebra.expand(access.indices[0]) if len(access.indices) == 1 else None
        if position is None or (shift := self._shift(b, position)) is None:
            name = name_of(access.memref)
            raise Untiled(f"its accesses to {name} are not all near the point's column")
        return shift

    def _shift(self, b: Builder, position: Polynomial, room: int = _MOST_CHOICES) -> _Shift | None:
        rest, steps, near = position, [], None
        for factor in self.algebra.factors(position):
            if not defined_in(factor, self.op):
                continue
            step, rest = self.algebra.split(rest, factor)
            if any(defined_in(x, self.op) for x in self.algebra.factors(step)):
                return None
            if step == Polynomial.of(1) and near is None and self._follows_column(factor):
                if (near := self._near(b, factor, room)) is None:
                    return None
            else:
                steps.append(self.algebra.emit(b, step))
        fixed = self.algebra.emit(b, rest)
        if near is None:
            return _Shift(steps, fixed - (b.value(self.op.columns) - 1), fixed)
        return _Shift([*steps, *near.steps], fixed + near.least, fixed + near.most)

    def _near(self, b: Builder, value: SSAValue, room: int) -> _Shift | None:
        """Of the column itself, or of a choice such as `max(c - 1, 0)`."""
        if value is self.column:
            return _Shift([], b.index(0), b.index(0))
        match op := value.owner if room else None:
            case arith.MinSIOp() | arith.MaxSIOp() | arith.SelectOp():
                choices = list(op.operands[-2:])
            case scf.IfOp():
                choices = [yielded(region)[op.results.index(value)] for region in op.regions]
            case _:
                return None
        x, y = (self._shift(b, self.algebra.expand(choice), room - 1) for choice in choices)
        if x is None or y is None or x.steps or y.steps:
            return None
        least = b.max if isinstance(op, arith.MaxSIOp) else b.min
        most = b.min if isinstance(op, arith.MinSIOp) else b.max
        return _Shift([], least(x.least, y.least), most(x.most, y.most))

    def _follows_column(self, value: SSAValue) -> bool:
        pending, seen = [value], {value}
        for found in pending:
            if not isinstance(op := found.owner, Block) and defined_in(found, self.op):
                new = [x for x in inputs_of(op) if x not in seen]
                seen.update(new)
                pending += new
        return self.column in seen
