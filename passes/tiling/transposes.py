"""Nests that store along their rows, but load down their columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from xdsl.dialects import memref
from xdsl.ir import Attribute

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import is_scalar
from gpuopt.passes.analysis.loops import is_heavy
from gpuopt.passes.rewriting import contains, find
from gpuopt.passes.tiling.grids import Grid
from gpuopt.passes.utils.streams import leading_loads

_MOST_LOADS = 8


@dataclass(frozen=True)
class Transpose:
    grid: Grid
    loads: Sequence[memref.LoadOp]
    """Those that go against the grain. Nothing before them in the body writes or checks."""

    @classmethod
    def of(cls, grid: Grid) -> Self | None:
        inner = grid.loops[-1]
        if len(grid.loops) < 2 or is_heavy(inner.body) or contains(inner, par.UpdateOp):
            return None
        row, column = grid.counters[-2:]
        loads = [
            load
            for load in leading_loads(inner)
            if grid.stride(load, row) in (1, -1) and grid.stride(load, column) not in (0, 1, -1)
            if is_scalar(load.res.type)
        ]
        stores_along = any(grid.stride(op, column) in (1, -1) for op in find(inner, memref.StoreOp))
        return cls(grid, loads) if stores_along and 0 < len(loads) <= _MOST_LOADS else None

    @property
    def types(self) -> list[Attribute]:
        return [load.res.type for load in self.loads]

    def stage(self, b: Builder, position: Sequence[Value]) -> list[Value]:
        return self.grid.at(b, position).values(load.res for load in self.loads)

    def finish(self, b: Builder, position: Sequence[Value], staged: Sequence[Value]) -> None:
        point = self.grid.at(b, position)
        point.copies.update((op.res, v.ssa) for op, v in zip(self.loads, staged, strict=True))
        point.run(list(self.grid.loops[-1].body.ops)[:-1])
