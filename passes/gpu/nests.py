"""A parallel loop on the device, seen as a prelude, an inner parallel loop and an epilogue."""

from dataclasses import dataclass
from enum import auto
from typing import Self

from xdsl.dialects import memref, scf
from xdsl.ir import Operation
from xdsl.utils.str_enum import StrEnum

from gpuopt.dialects import check, par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import free_values, nested_ops
from gpuopt.passes.analysis.accesses import written_by
from gpuopt.passes.analysis.effects import only_reads
from gpuopt.passes.analysis.induction import Induction
from gpuopt.passes.analysis.loops import is_wide
from gpuopt.passes.analysis.overlap import may_overlap
from gpuopt.passes.rewriting import defined_in
from gpuopt.passes.utils.copies import Copies, copy_ops


class Layout(StrEnum):
    """Which index of a nest leads from an element in memory to the next."""

    INNER = auto()
    OUTER = auto()
    NEITHER = auto()


def inner_loops(outer: par.Loop) -> list[par.ForOp | par.ReduceOp]:
    """The loops of the body whose order is free, and whose length is the same in each iteration."""
    return [
        op
        for op in outer.body.ops
        if isinstance(op, par.ForOp) or (isinstance(op, par.ReduceOp) and op.commutative)
        if not any(defined_in(v, outer) for v in (*op.operands, *free_values(*op.regions[1:])))
    ]


@dataclass(frozen=True)
class Nest:
    outer: par.Loop
    inner: par.ForOp | par.ReduceOp

    @classmethod
    def of(cls, outer: par.Loop) -> Self | None:
        """Around the first wide inner loop, or else around the last one."""
        loops = inner_loops(outer)
        return cls(outer, next(filter(is_wide, loops), loops[-1])) if loops else None

    @property
    def prelude(self) -> list[Operation]:
        ops = list(self.outer.body.ops)
        return ops[: ops.index(self.inner)]

    @property
    def epilogue(self) -> list[Operation]:
        return list(self.outer.body.ops)[len(self.prelude) + 1 : -1]

    def has_repeatable_prelude(self) -> bool:
        """Whether it is quick, and does the same before the inner loop, during it and after it."""
        ops = [op for top in self.prelude for op in (top, *nested_ops(top))]
        plain = (scf.IfOp, check.ThatOp, place.WindowOp)
        if not all(isinstance(op, plain) or (only_reads(op) and not op.regions) for op in ops):
            return False
        read = [op.memref for op in ops if isinstance(op, memref.LoadOp)]
        written = written_by(self.inner)
        return not any(may_overlap(one, other, self.outer) for one in read for other in written)

    def enter(self, b: Builder, row: Value) -> Copies:
        """Run the prelude of an iteration, and give the copies of its values."""
        return copy_ops(b, self.prelude, {self.outer.body.block.args[0]: row.ssa})

    def strides(self, access: memref.LoadOp | memref.StoreOp) -> tuple[float | None, float | None]:
        """How far the access moves with the outer index and with the inner, if it moves evenly."""
        if len(access.indices) != 1 or defined_in(access.memref, self.inner):
            return None, None
        (position,), inner = access.indices, Induction(self.inner)
        outer = Induction(self.outer, fixed=[inner.counter]).slope(position)
        return None if defined_in(access.memref, self.outer) else outer, inner.slope(position)

    def layout(self) -> Layout:
        """Accesses that do not move evenly with the inner index have no say."""
        kinds = memref.LoadOp, memref.StoreOp
        accesses = [op for op in nested_ops(self.inner) if isinstance(op, kinds)]
        votes = set()
        for outer, inner in map(self.strides, accesses):
            if inner and outer != 0:
                unit = [stride in (1, -1) for stride in (outer, inner)]
                sole = Layout.OUTER if unit[0] else Layout.INNER
                votes.add(sole if sum(unit) == 1 else Layout.NEITHER)
        return votes.pop() if len(votes) == 1 else Layout.NEITHER
