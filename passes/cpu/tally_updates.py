from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import llvmx, par, simt
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.loops import LOOPS, OPEN_ENDED
from gpuopt.passes.rewriting import contains, find, terminator
from gpuopt.passes.utils.tallies import Tally, tallied

_TALLIED = "par.tallied"
_SIGNALS = (simt.LoadOp, simt.StoreOp, simt.CompareSwapOp, simt.FenceOp)
"""With these, one iteration can tell another how far it has come."""
_ELEMENTS = 4096
"""Of all a chunk's tallies. They fit the first-level cache, and are few beside its iterations."""


@dataclass(frozen=True)
class TallyUpdates(ModulePass):
    """Let each chunk gather its updates of a memory's first elements, and pass them on at its end.

    Threads then do not fight over the few counts of a histogram.

        par.chunks %n { scf.for ... { par.update add %counts[%key], %one } }

    becomes

        par.chunks %n {
          scf.for ... { %own[%key] += %one }        // if the key is small
          scf.for %key ... { par.update add %counts[%key], %own[%key] }
        }
    """

    name = "tally-updates"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        loops = find(op, par.ChunksOp)
        # A task that runs beside the loop could tell if one update overtook another.
        is_watched = contains(op, par.SpawnOp, par.TaskOp) or any(
            contains(chunks, func.CallOp, par.ChunksOp) for chunks in loops
        )
        for chunks in filter(_never_waits, loops):
            if _TALLIED not in chunks.attributes and not (is_watched and _has_order(chunks)):
                _tally(chunks)


def _never_waits(chunks: par.ChunksOp) -> bool:
    """Else another task might be waiting for an update that has been put off."""
    looks = any(update.old.uses for update in find(chunks, par.UpdateOp))
    return not (looks or contains(chunks, *OPEN_ENDED, *_SIGNALS))


def _has_order(chunks: par.ChunksOp) -> bool:
    """Whether the program may say that one of its updates comes before another."""
    loops = [op for op in nested_ops(chunks) if isinstance(op, LOOPS)]
    return len(find(chunks, par.UpdateOp)) > 1 or any(
        llvmx.INDEPENDENT not in loop.attributes and contains(loop, par.UpdateOp) for loop in loops
    )


def _tally(chunks: par.ChunksOp) -> None:
    updates = tallied(chunks)
    # One that is not put off could tell another task that those before it have been made.
    if not updates or sum(map(len, updates.values())) < len(find(chunks, par.UpdateOp)):
        return
    chunks.attributes[_TALLIED] = UnitAttr()
    for loop in find(chunks, scf.ForOp):
        if contains(loop, par.UpdateOp):
            loop.attributes.pop(llvmx.INDEPENDENT, None)
    b = Builder(InsertPoint.at_start(chunks.body.block), chunks.location)
    capacity = _ELEMENTS // len(updates)
    tallies = [Tally(b, ops, capacity, shared=False) for ops in updates.values()]
    with b.for_(0, capacity) as key:
        for tally in tallies:
            tally.own[key] = tally.neutral
    with b.at(InsertPoint.before(terminator(chunks.body))), b.for_(0, capacity) as key:
        for tally in tallies:
            tally.pass_on(key)
    for tally in tallies:
        tally.take_over()
