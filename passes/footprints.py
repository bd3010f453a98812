"""What code does that the code around it could notice, in the functions that it calls too."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Flag, auto
from typing import TypeAlias

from xdsl.dialects import func
from xdsl.ir import BlockArgument, Operation, SSAValue

from gpuopt.dialects import fa, fn, place, rec, text
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.rewriting import defined_in
from gpuopt.passes.symbols import Functions, callee_of
from gpuopt.support.graphs import is_cycle, strong_components

Cells: TypeAlias = dict[SSAValue | None, None]
"""An ordered set, in which None stands for cells that cannot be named here."""


class Does(Flag):
    NOTHING = 0
    PRINT = auto()
    LAUNCH = auto()
    """Work that asks for the device."""
    CHANGE = auto()
    """An update of an array, which copies if the old one is still needed."""


@dataclass
class Footprint:
    does: Does = Does.NOTHING
    reads: Cells = field(default_factory=dict)
    writes: Cells = field(default_factory=dict)


class Footprints:
    """The functions are summed up once, so their bodies may be rewritten afterwards."""

    def __init__(self, functions: Functions):
        self._summaries = {name: Footprint() for name in functions}
        graph = functions.call_graph()
        for cycle in strong_components(graph):
            unsettled = True
            while unsettled:
                old = [self._summaries[name] for name in cycle]
                for name in cycle:
                    self._summaries[name] = self.of(functions[name])
                changed = old != [self._summaries[name] for name in cycle]
                unsettled = changed and is_cycle(cycle, graph)

    def of(self, root: Operation) -> Footprint:
        """Of an op and those inside it. Cells that are made inside do not count."""
        total = Footprint()
        for op in (root, *nested_ops(root)):
            if (own := self._alone(op)) is not None:
                total.does |= own.does
                total.reads |= _seen_from_outside(own.reads, root)
                total.writes |= _seen_from_outside(own.writes, root)
        return total

    def written_parameters(self, function: str) -> list[int]:
        cells = self._summaries[function].writes
        return sorted(cell.index for cell in cells if isinstance(cell, BlockArgument))

    def _alone(self, op: Operation) -> Footprint | None:
        kind = type(op)
        if kind is func.CallOp and (callee := self._summaries.get(callee_of(op) or "")):
            return Footprint(callee.does, _passed(callee.reads, op), _passed(callee.writes, op))
        if kind is fn.ApplyOp:
            return Footprint(~Does.NOTHING, {None: None}, {None: None})
        if kind is rec.LoadOp:
            return Footprint(reads={op.operands[0]: None})
        if kind is rec.StoreOp:
            return Footprint(writes={op.operands[0]: None})
        does = _DOES.get(kind, Does.NOTHING)
        if place.ON_DEVICE in op.attributes:
            does |= Does.LAUNCH
        return Footprint(does) if does else None


_DOES: dict[type[Operation], Does] = {
    text.PrintOp: Does.PRINT,
    text.WriteOp: Does.PRINT,
    fa.UpdateOp: Does.CHANGE,
    fa.AppendOp: Does.CHANGE,
    fa.ExtendOp: Does.CHANGE,
    fa.ReserveOp: Does.CHANGE,
    fa.ForAllOp: Does.CHANGE,
}


def _passed(cells: Cells, call: Operation) -> Cells:
    return {call.operands[c.index] if isinstance(c, BlockArgument) else None: None for c in cells}


def _seen_from_outside(cells: Cells, root: Operation) -> Cells:
    seen: Cells = {}
    for cell in cells:
        if cell is None or not defined_in(cell, root):
            seen[cell] = None
        elif not isinstance(cell.owner, rec.CellOp):
            is_parameter = isinstance(root, func.FuncOp) and cell.owner is root.body.first_block
            seen[cell if is_parameter else None] = None
    return seen
