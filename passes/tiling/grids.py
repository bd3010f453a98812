"""A rectangular nest of parallel loops, seen as a batch of matrices with rows and columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Self

from xdsl.dialects import memref, scf
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import check, par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import outwards
from gpuopt.passes.analysis.accesses import written_by
from gpuopt.passes.analysis.effects import is_speculatable, only_reads
from gpuopt.passes.analysis.induction import Induction
from gpuopt.passes.analysis.overlap import may_overlap
from gpuopt.passes.rewriting import defined_in, find, ops_before, terminator
from gpuopt.passes.utils.points import Point

UNTILED = "tiling.untiled"
"""Marks the version of a nest that runs when its sizes do not suit tiles."""


def open_grids(root: Operation, space: place.Space) -> Iterator["Grid"]:
    for loop in find(root, par.ForOp):
        is_here = loop.space is not None and loop.space.data is space
        if is_here and not loop.attributes.keys() & {UNTILED, check.COLD}:
            yield Grid.of(loop)


def is_repeatable(op: Operation) -> bool:
    """Whether it is quick, cannot fault and changes nothing."""
    return all(
        isinstance(inner, (scf.IfOp, place.WindowOp)) or (only_reads(inner) and not inner.regions)
        for inner in op.walk()
    )


@dataclass(frozen=True)
class Grid:
    loops: Sequence[par.Loop]
    """The outermost first. The last runs over the columns."""

    @classmethod
    def of(cls, outer: par.ForOp) -> Self:
        """It goes on inwards for as long as a loop ends with another, after ops that can move."""
        grid, written = cls([outer]), written_by(outer)
        while isinstance(inner := terminator(grid.loops[-1].body).prev_op, par.ForOp):
            before = ops_before(inner)
            read = [op.memref for t in before for op in t.walk() if isinstance(op, memref.LoadOp)]
            clashes = any(may_overlap(one, other, outer) for one in read for other in written)
            if clashes or not (all(map(is_repeatable, before)) and grid.is_fixed(inner.length)):
                break
            grid = cls([*grid.loops, inner])
        return grid

    @property
    def root(self) -> par.Loop:
        return self.loops[0]

    @cached_property
    def counters(self) -> list[SSAValue]:
        return [loop.body.block.args[0] for loop in self.loops]

    def is_fixed(self, value: SSAValue) -> bool:
        """Whether it can be computed before the nest."""
        if not defined_in(value, self.root):
            return True
        op = value.owner
        if not isinstance(op, Operation) or op.regions or not is_speculatable(op):
            return False
        return all(map(self.is_fixed, op.operands))

    def lengths(self, b: Builder) -> list[Value]:
        before = Point(b, self.root, {})
        return [b.max(before[loop.length], 0) for loop in self.loops]

    def at(self, b: Builder, position: Sequence[Value]) -> Point:
        return Point(b, self.root, dict(zip(self.counters, position, strict=True)))

    def stride(self, access: memref.LoadOp | memref.StoreOp, counter: SSAValue) -> float | None:
        """How far the access moves with one counter, if it moves evenly."""
        around = outwards(access, self.root.parent_op())
        loops = [loop for loop in around if isinstance(loop, (par.Loop, scf.ForOp))]
        counters: list[SSAValue] = [loop.regions[0].block.args[0] for loop in loops]
        others = [other for other in counters if other is not counter]
        induction = Induction(loops[counters.index(counter)], fixed=others)
        memory, terms = access.memref, list(access.indices)
        while isinstance(window := memory.owner, place.WindowOp):
            memory, terms = window.source, [*terms, window.offset]
        slopes = [slope for term in terms if (slope := induction.slope(term)) is not None]
        return sum(slopes) if len(slopes) == len(terms) else None


def with_rows(b: Builder, lengths: Sequence[Value]) -> list[Value]:
    """A lone loop is a matrix of one row."""
    return [b.index(1), *lengths] if len(lengths) == 1 else list(lengths)


def total(b: Builder, counts: Sequence[Value]) -> Value:
    return prod(counts, start=b.index(1))


def digits(number: Value, counts: Sequence[Value]) -> list[Value]:
    """The position that `number` has in a nest of loops with these lengths."""
    position: list[Value] = []
    for count in reversed(counts[1:]):
        position.insert(0, number % count)
        number //= count
    return [number, *position]
