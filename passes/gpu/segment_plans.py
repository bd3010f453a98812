"""How a segmented reduction deals out its rows and terms. `segments` has the kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from xdsl.dialects import memref

from gpuopt.dialects import simt
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.types import byte_width
from gpuopt.passes.analysis.loops import is_heavy
from gpuopt.passes.gpu.nests import Layout, Nest
from gpuopt.passes.gpu.spans import fit
from gpuopt.passes.gpu.tiles import VECTOR_BYTES, Tiling, Tuning
from gpuopt.passes.gpu.tree import shared_bytes
from gpuopt.passes.utils.streams import Body, leading_loads

_NARROWEST_BYTES = 64
"""Of what a work-group reads from neighbouring rows: memory moves no less at a time."""
_FEWEST_SPLIT_STEPS = 32
"""A second launch pays only if each thread of the first still takes this many."""
_MOST_IN_FLIGHT = 8
_RESIDENT_THREADS = 768
_WIDEST_USEFUL = 16
"""A team of this many neighbours reads as fast as a larger one, and has less to combine."""
_SHORT = (None, 0, 1, -1)
"""With such a stride between terms, the vectors of neighbouring rows are not all aligned."""


@dataclass(frozen=True)
class Plan:
    """What is known of the kernel before the sizes are."""

    nest: Nest
    along: bool
    """Whether the threads of a team are neighbours."""
    vectors: Sequence[memref.LoadOp]
    """The loads that move as vectors of `lanes` elements, where they are aligned."""
    lanes: int
    depth: int
    """How many steps a thread has in flight."""
    threads: int

    @classmethod
    def of(cls, nest: Nest, tuning: Tuning) -> Self:
        inner, along = nest.inner, nest.layout() is Layout.INNER
        cheap = not (is_heavy(*inner.regions) or Body(inner).writes)
        moving = [(load, *nest.strides(load)) for load in leading_loads(inner) if cheap]
        if along:
            vectors = [load for load, _, step in moving if step == 1]
        else:
            vectors = [load for load, shift, step in moving if shift == 1 and step not in _SHORT]
        sizes = [max(byte_width(load.res.type), 4) for load in vectors]
        lanes = VECTOR_BYTES // max(sizes) if sizes else 1
        depth = min(max(tuning.thread_bytes // (lanes * sum(sizes) or 4), 1), _MOST_IN_FLIGHT)
        rows = 1 if along else lanes
        tiling = fit(
            inner,
            Tiling(tuning.threads, 1, 1),
            tuning.shared_bytes,
            lambda tiling: shared_bytes(inner.result_types, tiling.threads * rows),
        )
        return cls(nest, along, vectors, lanes, depth if cheap else 1, tiling.threads)

    @property
    def rows(self) -> int:
        """Those of one team."""
        return 1 if self.along else self.lanes

    @property
    def resident(self) -> int | None:
        """Unless it is told how many registers it may use, the assembler loads a step at a time."""
        return max(_RESIDENT_THREADS // self.threads, 1) if self.depth > 1 else None

    @property
    def run(self) -> int:
        """The terms of one step, if it loads vectors."""
        return self.lanes if self.along else 1


class Shape:
    """The host's choice of teams and parts."""

    def __init__(self, b: Builder, plan: Plan, tuning: Tuning):
        self.rows = b.max(b.value(plan.nest.outer.length), 0).named("rows")
        self.terms = b.max(b.value(plan.nest.inner.length), 0).named("terms")
        teams = b.max(b.ceil_div(self.rows, plan.rows), 1)
        steps = b.ceil_div(self.terms, plan.run)
        enough = b.emit(simt.ComputeUnitsOp()) * tuning.groups_per_unit
        wanted = enough * plan.threads // teams
        if plan.along:
            wanted = b.max(wanted, b.min(steps // plan.depth, _WIDEST_USEFUL))
        elif plan.vectors:
            abreast = b.min(teams, _NARROWEST_BYTES // VECTOR_BYTES)
            wanted = b.min(wanted, b.index(plan.threads) // abreast)
        wanted = b.min(wanted, steps)
        self.most_bits = plan.threads.bit_length() - 1
        (self.bits,) = b.accumulate(
            self.most_bits,
            [b.index(0)],
            lambda k, bits: [b.select((b.index(2) << k) <= wanted, k + 1, bits)],
        )
        """The logarithm of the size of a team."""
        self.tiles = b.ceil_div(self.rows, b.index(plan.threads * plan.rows) >> self.bits)
        most = (steps >> self.bits) // _FEWEST_SPLIT_STEPS
        # None are added unless at least half of the device would be idle.
        self.parts = b.max(b.min(enough // b.max(self.tiles, 1), most), 1).named("parts")
