"""Which of a loop's memory accesses may move past its other iterations. It has no call or fence."""

from collections.abc import Iterable

from xdsl.dialects import memref, scf
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import check, llvmx, place
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import index
from gpuopt.passes.analysis.accesses import origin, targets_of, touched_by, written_by
from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.analysis.induction import Induction
from gpuopt.passes.analysis.overlap import may_overlap
from gpuopt.passes.rewriting import contains, defined_in

_MOST_POSTPONED = 2
"""Each holds registers until the end of its batch."""


def foreseeable_loads(loop: scf.ForOp, induction: Induction) -> list[memref.LoadOp]:
    """Those that every iteration makes before any check, of memory that the loop leaves alone.

    If the iterations are independent, only an earlier store of the same one can be in the way.
    """
    written, found = [] if llvmx.INDEPENDENT in loop.attributes else written_by(loop), []
    for op in loop.body.ops:
        if isinstance(op, check.ThatOp) or contains(op, check.ThatOp):
            break
        if isinstance(op, memref.LoadOp) and len(op.indices) == 1:
            moves = induction.slope(op.indices[0])
            if moves and _is_apart(op.memref, written, loop):
                found.append(op)
        written += [*targets_of(op), *written_by(op)]
    return found


def postponable(loop: scf.ForOp) -> list[Operation]:
    """The checks and stores that end an iteration, if no other one touches what they store to."""
    if index in loop.result_types:  # It may be the extent of a view, which a check vouches for.
        return []
    late: list[Operation] = []
    for op in reversed(loop.body.ops):
        if isinstance(op, check.ThatOp) or _stores_to_buffer(op):
            late.insert(0, op)
        elif not is_speculatable(op):
            break
    stores = [op for op in late if isinstance(op, memref.StoreOp)]
    is_independent = llvmx.INDEPENDENT in loop.attributes
    others = [] if is_independent else [op for op in nested_ops(loop) if op not in stores]
    touched = [memory for op in others for memory in touched_by(op)]
    apart = all(_is_apart(store.memref, touched, loop) for store in stores)
    return late if apart and 0 < len(stores) <= _MOST_POSTPONED else []


def _stores_to_buffer(op: Operation) -> bool:
    return isinstance(op, memref.StoreOp) and isinstance(origin(op.memref).owner, place.AcquireOp)


def _is_apart(memory: SSAValue, others: Iterable[SSAValue], loop: Operation) -> bool:
    """Whether it is a buffer's, from outside the loop, and overlaps none of the others."""
    if not isinstance(origin(memory).owner, place.AcquireOp) or defined_in(memory, loop):
        return False
    return not any(may_overlap(memory, other, loop) for other in others)
