"""Accesses that lie at fixed distances from each other, and move evenly with the point."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import product
from typing import NamedTuple

from xdsl.dialects import memref
from xdsl.ir import Attribute, SSAValue

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Memory, Value
from gpuopt.dialects.types import i1
from gpuopt.passes.analysis.loops import can_fault
from gpuopt.passes.bounds.polynomials import Polynomial
from gpuopt.passes.rewriting import defined_in
from gpuopt.passes.wavefronts.accesses import Access, Accesses, Untiled, name_of
from gpuopt.passes.wavefronts.algebra import Algebra
from gpuopt.passes.wavefronts.edges import is_skipped

_FARTHEST = 4
_DISTANCES = sorted(
    product(range(-_FARTHEST, _FARTHEST + 1), repeat=2), key=lambda pair: sum(map(abs, pair))
)


class Margins(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int


class Region(NamedTuple):
    """A stencil's elements as they lie in their array, from some point's on."""

    memory: Memory
    corner: Value
    down: Value
    across: Value
    length: Value
    """Of the whole array."""

    def from_(self, row: Value, column: Value) -> "Region":
        return self._replace(corner=self.corner + row * self.down + column * self.across)


@dataclass(eq=False)
class Stencil:
    """Point (r, c) has the element `start + r * down + c * across`, and touches its neighbours'."""

    memory: SSAValue
    start: Polynomial
    down: Polynomial
    across: Polynomial
    offsets: dict[Access, tuple[int, int]] = field(default_factory=dict)
    """How many rows and columns away. A store is to the point's own element."""

    @property
    def stores(self) -> list[Access]:
        return [access for access in self.offsets if isinstance(access, memref.StoreOp)]

    @property
    def element(self) -> Attribute:
        return place.element_of(self.memory)

    @property
    def certain(self) -> list[Access]:
        """The accesses that every point makes to its own element, which must therefore exist."""
        return [
            access
            for access, offset in self.offsets.items()
            if offset == (0, 0)
            and isinstance(op := access.parent_op(), par.WavefrontOp)
            and not can_fault(op.body)
        ]

    @property
    def needs_old(self) -> bool:
        """Whether what the points' own elements held before may be read, or left as it is."""
        reads_ahead = any(_is_load(x) and min(offset) >= 0 for x, offset in self.offsets.items())
        return reads_ahead or all(map(_is_load, self.certain))

    @property
    def margins(self) -> Margins:
        rows, columns = zip(*self.offsets.values(), strict=True)
        return Margins(-min(rows), -min(columns), max(rows), max(columns))

    def distance_to(self, start: Polynomial) -> tuple[int, int] | None:
        for rows, columns in _DISTANCES:
            if self.start + self.down * rows + self.across * columns == start:
                return rows, columns
        return None


class Stencils:
    """Those of an antidiagonal wavefront that rectangular tiles can run.

    Tiles keep the order of two points if one is neither below nor to the right of the other. So a
    point may read what is written above and to its left, or below and to its right, but not across.
    """

    def __init__(self, op: par.WavefrontOp):
        self.op, self.algebra, accesses = op, Algebra(), Accesses(op)
        self.written = [self._only(accesses.by_memory[memory]) for memory in accesses.written]
        self.read: list[Stencil] = []
        """Other loads than theirs may remain."""
        for memory, found in accesses.by_memory.items():
            if memory not in accesses.written and not defined_in(memory, op) and _buffer_of(memory):
                self.read += self._gather(found)

    def _only(self, accesses: list[Access]) -> Stencil:
        name, stores_first = name_of(accesses[0].memref), sorted(accesses, key=_is_load)
        stencil = next(self._gather(stores_first), None)
        if stencil is None or len(stencil.offsets) < len(accesses):
            raise Untiled(f"its accesses to {name} are not all to near neighbours of the point")
        if _buffer_of(stencil.memory) is None:
            raise Untiled(f"the length of {name} is not known")
        if any(stencil.offsets[store] != (0, 0) for store in stencil.stores):
            raise Untiled(f"a point writes several elements of {name}")
        if not (stencil.down.terms and stencil.across.terms):
            raise Untiled(f"several points write one element of {name}")
        if any(rows * columns < 0 for rows, columns in stencil.offsets.values()):
            raise Untiled(f"it reads {name} above and to the right, or below and to the left")
        return stencil

    def _gather(self, accesses: list[Access]) -> Iterator[Stencil]:
        found: list[Stencil] = []
        for access in accesses:
            if (own := self._alone(access)) is None or not (own.down.terms or own.across.terms):
                continue
            for stencil in (*found, own):
                alike = (stencil.down, stencil.across) == (own.down, own.across)
                if alike and (distance := stencil.distance_to(own.start)) is not None:
                    stencil.offsets[access] = distance
                    break
            found += [own] * bool(own.offsets)
        return iter(found)

    def _alone(self, access: Access) -> Stencil | None:
        if len(access.indices) != 1:
            return None
        row, column = self.op.body.block.args
        down, rest = self.algebra.split(self.algebra.expand(access.indices[0]), row)
        across, start = self.algebra.split(rest, column)
        factors = (x for part in (start, down, across) for x in self.algebra.factors(part))
        if any(defined_in(factor, self.op) for factor in factors):
            return None
        return Stencil(access.memref, start, down, across)

    def region(self, b: Builder, stencil: Stencil) -> Region:
        buffer, parts = _buffer_of(stencil.memory), (stencil.start, stencil.down, stencil.across)
        assert buffer is not None
        start, down, across = (self.algebra.emit(b, part) for part in parts)
        return Region(b.memory(stencil.memory), start, down, across, b.emit(place.LengthOp(buffer)))

    def allow_tiles(self, b: Builder) -> Value:
        """Whether no row of a written array runs into the next, which would hide a dependence.

        The steps of all stencils must fit in 32 bits as well.
        """
        steps = (step for s in (*self.written, *self.read) for step in (s.down, s.across))
        holds = [b.in_range(self.algebra.emit(b, step) + 2**31, 2**32) for step in steps]
        holds += [self._is_apart(b, stencil) for stencil in self.written]
        return reduce(Value.__and__, holds, b.constant(1, i1))

    def _is_apart(self, b: Builder, stencil: Stencil) -> Value:
        steps = [abs(self.algebra.emit(b, step)) for step in (stencil.down, stencil.across)]

        def is_nested(inner: int) -> Value:
            room = steps[1 - inner] // b.max(steps[inner], 1)
            return (steps[inner] > 0) & (self._extent(b, stencil, inner) <= room)

        return is_nested(1) | is_nested(0)

    def _extent(self, b: Builder, stencil: Stencil, axis: int) -> Value:
        """How many rows (0) or columns (1) it touches, with those beyond the edges."""
        counter, length = self.op.body.block.args[axis], b.value(self.op.operands[axis])
        beyond = {True: b.index(0), False: b.index(0)}
        for access, offset in stencil.offsets.items():
            is_before, reach = offset[axis] < 0, abs(offset[axis])
            for inset in range(reach):
                edge = b.index(inset) if is_before else length - 1 - inset
                out = b.select(is_skipped(b, access, counter, edge), b.index(0), reach - inset)
                beyond[is_before] = b.max(beyond[is_before], out)
        return length + beyond[True] + beyond[False]


def _buffer_of(memory: SSAValue) -> SSAValue | None:
    source = memory.owner
    if isinstance(source, place.AcquireOp) and source.buffer.type != place.records:
        return source.buffer
    return None


def _is_load(access: Access) -> bool:
    return isinstance(access, memref.LoadOp)
