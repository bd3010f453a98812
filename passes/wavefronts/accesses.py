"""What the body of a wavefront does to memory."""

from collections.abc import Sequence
from typing import TypeAlias

from xdsl.dialects import func, memref
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import check, par
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.accesses import origin
from gpuopt.passes.analysis.effects import only_reads
from gpuopt.passes.analysis.overlap import may_overlap
from gpuopt.passes.rewriting import defined_in

Access: TypeAlias = memref.LoadOp | memref.StoreOp


class Untiled(Exception):
    """Says why the points cannot be run in another order than wave by wave."""


def name_of(memory: SSAValue) -> str:
    source = origin(memory).owner
    hint = source.operands[0].name_hint if isinstance(source, Operation) and source.operands else ""
    return f"'{hint}'" if hint else "an array"


class Accesses:
    """Those to memory from outside the body, by `memref`. No two of these see each other's writes.

    Counters that are only added to, or the like, are left out, since their order means nothing.
    """

    def __init__(self, op: par.WavefrontOp):
        self.by_memory: dict[SSAValue, list[Access]] = {}
        updates: list[par.UpdateOp] = []
        for inner in nested_ops(op):
            if isinstance(inner, (memref.LoadOp, memref.StoreOp)):
                if not defined_in(origin(inner.memref), op) or _is_chosen(inner.memref):
                    self.by_memory.setdefault(inner.memref, []).append(inner)
            elif isinstance(inner, par.UpdateOp):
                updates.append(inner)
            elif not _is_harmless(inner):
                raise Untiled(f"it has a '{inner.name}', whose order may matter")
        self.written = [
            memory
            for memory, found in self.by_memory.items()
            if any(isinstance(access, memref.StoreOp) for access in found)
        ]
        for memory in self.written:
            others = (other for other in self.by_memory if other is not memory)
            if defined_in(memory, op) or any(may_overlap(memory, other, op) for other in others):
                raise Untiled(f"{name_of(memory)} may be reached in more than one way")
        for update in updates:
            if not self._is_tally(update, updates, op):
                raise Untiled(f"the order of its updates of {name_of(update.memory)} may matter")

    def _is_tally(self, update: par.UpdateOp, all_: Sequence[par.UpdateOp], op: Operation) -> bool:
        memory, change = update.memory, update.change.data
        rivals = [*self.by_memory, *(u.memory for u in all_ if u.change.data is not change)]
        is_watched = update.old.uses or any(may_overlap(memory, other, op) for other in rivals)
        return not (is_watched or change is par.Change.REPLACE)


def _is_chosen(memory: SSAValue) -> bool:
    """Whether one that is defined in the body may yet show memory from outside."""
    source = origin(memory).owner
    return not isinstance(source, Operation) or bool(source.operands or source.regions)


def _is_harmless(op: Operation) -> bool:
    is_control = op.dialect_name() == "scf" or isinstance(op, (check.ThatOp, check.GuardOp))
    is_plain = only_reads(op) or isinstance(op, memref.AllocaOp)
    return (is_control or is_plain) and not isinstance(op, func.CallOp)
