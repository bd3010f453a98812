"""Nests whose folds share their inputs, as those of a matrix product or an N-body step do.

Each value inside the fold depends on some of the row, the column, the term and the running total.

    left   needs a load, and neither the column nor the total: one row's folds all use it
    right  needs a load from its column, and neither the row nor the total
    held   comes from before the fold

What remains is the *core*, which must be plain arithmetic. A tile computes each left and right
value once, and runs only the core for each point. Terms stay in order, so any fold will do.
"""

from collections.abc import Mapping, Sequence
from enum import Flag, auto
from functools import reduce
from operator import or_
from typing import Self

from xdsl.dialects import memref, scf
from xdsl.ir import Attribute, Operation, SSAValue

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import direct_ops, free_values, inputs_of, nested_ops
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import byte_width, is_scalar
from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.analysis.induction import counts_by_one, limits_of
from gpuopt.passes.analysis.loops import LOOPS, OPEN_ENDED, is_heavy
from gpuopt.passes.cpu.work import work_alone
from gpuopt.passes.rewriting import contains, defined_in, ops_before
from gpuopt.passes.tiling.grids import Grid, is_repeatable
from gpuopt.passes.utils.points import Point

_MOST_BYTES = 64
"""Of a point's totals and held values, and of what is staged for a term."""
_LONGEST_EPILOGUE = 100


class _Needs(Flag):
    NOTHING = 0
    ROW = auto()
    COLUMN = auto()
    TOTAL = auto()
    LOAD = auto()
    COLUMN_LOAD = auto()


def size_of(types: Sequence[Attribute]) -> int:
    """In registers of 32 bits, which narrower values fill too."""
    return sum(max(byte_width(type_), 4) for type_ in types)


class Product:
    def __init__(self, grid: Grid, fold: par.ReduceOp | scf.ForOp):
        self.grid, self.fold = grid, fold
        self.counter, *self._totals = fold.regions[0].block.args
        self._needs: dict[SSAValue, _Needs] = {
            **dict.fromkeys([*grid.counters, self.counter], _Needs.NOTHING),
            **dict(zip(reversed(grid.counters), (_Needs.COLUMN, _Needs.ROW), strict=False)),
            **dict.fromkeys(self._totals, _Needs.TOTAL),
        }
        self.left, self.right, self.held = list[SSAValue](), list[SSAValue](), list[SSAValue]()
        self.core: dict[Operation, None] = {}
        self._combine = fold.regions[1:]
        for value in (*yielded(fold.regions[0]), *free_values(*self._combine)):
            self._classify(value)

    @classmethod
    def of(cls, grid: Grid) -> Self | None:
        fold = next((op for op in grid.loops[-1].body.ops if not is_repeatable(op)), None)
        if not (isinstance(fold, (par.ReduceOp, scf.ForOp)) and counts_by_one(fold)):
            return None
        if is_heavy(*fold.regions) or not all(map(is_repeatable, nested_ops(fold))):
            return None
        if not (fold.results and all(map(grid.is_fixed, limits_of(fold)))):
            return None
        product = cls(grid, fold)
        return product if product._is_worth_tiling() else None

    def _is_worth_tiling(self) -> bool:
        kept = [value.type for value in (*self.fold.results, *self.held)]
        staged = [value.type for value in (*self.left, *self.right)]
        after = [op for top in self.epilogue for op in top.walk()]
        return (
            (any(_Needs.ROW in self._needs[v] for v in self.left) if self.right else bool(staged))
            and all(map(is_scalar, kept + staged))
            and max(size_of(kept), size_of(staged)) <= _MOST_BYTES
            and all(map(is_speculatable, [*self.core, *direct_ops(*self._combine)]))
            and len(after) <= _LONGEST_EPILOGUE
            and not any(isinstance(op, (*LOOPS, *OPEN_ENDED, par.UpdateOp)) for op in after)
        )

    def _needs_of(self, value: SSAValue) -> _Needs:
        if value not in self._needs:
            op, needs = value.owner, _Needs.NOTHING
            if isinstance(op, Operation) and self.grid.root.is_ancestor(op):
                needs = reduce(or_, map(self._needs_of, inputs_of(op)), needs)
                loads = isinstance(op, memref.LoadOp) or contains(op, memref.LoadOp)
                if loads and self.fold.is_ancestor(op):
                    needs |= _Needs.LOAD | (_Needs.COLUMN_LOAD if _Needs.COLUMN in needs else needs)
            self._needs[value] = needs
        return self._needs[value]

    def _classify(self, value: SSAValue) -> None:
        op, needs = value.owner, self._needs_of(value)
        if not defined_in(value, self.fold):
            side = self.held if defined_in(value, self.grid.root) else []
        elif _Needs.LOAD in needs and not needs & (_Needs.COLUMN | _Needs.TOTAL):
            side = self.left
        elif _Needs.COLUMN_LOAD in needs and not needs & (_Needs.ROW | _Needs.TOTAL):
            side = self.right
        else:
            if isinstance(op, Operation) and op not in self.core:
                self.core[op] = None
                for operand in inputs_of(op):
                    self._classify(operand)
            return
        if value not in side:
            side.append(value)

    @property
    def epilogue(self) -> list[Operation]:
        return list(self.grid.loops[-1].body.ops)[len(ops_before(self.fold)) + 1 : -1]

    @property
    def work(self) -> int:
        """Of one step at one point."""
        ops = [*self.core, *(op for region in self._combine for op in region.ops)]
        return max(sum(work_alone(op) for top in ops for op in top.walk()), 1)

    def terms(self, b: Builder) -> tuple[Value, Value]:
        """The first term's number, and how many there are."""
        *start, stop = Point(b, self.grid.root, {}).values(limits_of(self.fold))
        first = start[0] if start else b.index(0)
        return first, b.select(first < stop, stop - first, 0)

    def lies_along_terms(self, side: Sequence[SSAValue]) -> bool:
        """Whether a load that the side needs finds its next element at the next term."""
        pending = list(side)
        for value in pending:
            if isinstance(op := value.owner, Operation) and self.fold.is_ancestor(op):
                if isinstance(op, memref.LoadOp) and self.grid.stride(op, self.counter) in (1, -1):
                    return True
                pending += [v for v in inputs_of(op) if v not in pending]
        return False

    def stage(
        self, b: Builder, side: Sequence[SSAValue], position: Sequence[Value], term: Value
    ) -> list[Value]:
        point = self.grid.at(b, position)
        point.copies[self.counter] = term.ssa
        return point.values(side)

    def begin(self, b: Builder, position: Sequence[Value]) -> tuple[list[Value], list[Value]]:
        """A point's first totals, and its held values."""
        fold, point = self.fold, self.grid.at(b, position)
        initial = fold.iter_args if isinstance(fold, scf.ForOp) else fold.neutral
        return point.values(initial), point.values(self.held)

    def step(
        self, b: Builder, term: Value, totals: Sequence[Value], given: Sequence[Value]
    ) -> list[Value]:
        """The next totals. `given` has the left values, the right ones and the held ones."""
        known: Mapping[SSAValue, Value] = {
            self.counter: term,
            **dict(zip((*self.left, *self.right, *self.held), given, strict=True)),
            **dict(zip(self._totals, totals, strict=False)),
        }
        point = Point(b, self.grid.root, known)
        values = point.values(yielded(self.fold.regions[0]))
        if isinstance(self.fold, scf.ForOp):
            return values
        return b.inline(self.fold.combine, *totals, *values, known=point.copies)

    def finish(self, b: Builder, position: Sequence[Value], totals: Sequence[Value]) -> None:
        point = self.grid.at(b, position)
        point.copies.update(zip(self.fold.results, (total.ssa for total in totals), strict=True))
        point.run(self.epilogue)
