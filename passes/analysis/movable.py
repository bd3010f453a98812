"""Which of a loop's memory accesses may move past its other iterations. It must make no call."""

from collections.abc import Iterable, Sequence

from xdsl.dialects import memref, scf
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import check, llvmx, par, place, simd, simt
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import index
from gpuopt.passes.analysis.aliases import is_available
from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.analysis.identities import may_coincide
from gpuopt.passes.analysis.induction import Induction
from gpuopt.passes.memory.hoist_acquires import may_alias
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
        written += _written([op, *nested_ops(op)])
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
    touched = [op.memref for op in others if isinstance(op, memref.LoadOp)] + _written(others)
    apart = all(_is_apart(store.memref, touched, loop) for store in stores)
    return late if apart and 0 < len(stores) <= _MOST_POSTPONED else []


def _stores_to_buffer(op: Operation) -> bool:
    return isinstance(op, memref.StoreOp) and isinstance(origin(op.memref).owner, place.AcquireOp)


def origin(memory: SSAValue) -> SSAValue:
    while isinstance(memory.owner, place.WindowOp):
        memory = memory.owner.source
    return memory


def _is_apart(memory: SSAValue, others: Iterable[SSAValue], loop: Operation) -> bool:
    """Whether it is a buffer's, from outside the loop, and overlaps none of the others."""
    if not isinstance(origin(memory).owner, place.AcquireOp) or defined_in(memory, loop):
        return False
    return not any(may_overlap(memory, other, loop) for other in others)


def may_overlap(one: SSAValue, other: SSAValue, loop: Operation) -> bool:
    """Whether two `memref`s or addresses that are used in the loop may show the same element."""
    a, b = origin(one), origin(other)
    if a is b or index in (a.type, b.type):
        return True
    if place.element_of(a) != place.element_of(b) or _is_newer(a, b) or _is_newer(b, a):
        return False
    if isinstance(a.owner, place.AcquireOp) and isinstance(b.owner, place.AcquireOp):
        kinds = {a.owner.kind, b.owner.kind}
        alike = len(kinds) == 1 or None in kinds
        return alike and _may_be_one(b.owner.buffer, a.owner.buffer, loop)
    return True


def _may_be_one(used: SSAValue, other: SSAValue, loop: Operation) -> bool:
    varies = used.type == place.records or defined_in(used, loop) or defined_in(other, loop)
    return may_alias(used, other, loop) and (varies or may_coincide(used, other, loop))


def _is_newer(memory: SSAValue, other: SSAValue) -> bool:
    if not isinstance(memory.owner, place.AcquireOp):
        return isinstance(memory.owner, (memref.AllocaOp, par.LocalOp, place.TableOp))
    birth = memory.owner.buffer.owner
    older = other.owner.buffer if isinstance(other.owner, place.AcquireOp) else other
    return isinstance(birth, place.AllocOp) and is_available(older, birth)


def written_by(loop: Operation) -> list[SSAValue]:
    return _written(nested_ops(loop))


def _written(ops: Sequence[Operation]) -> list[SSAValue]:
    stored = [op.memref for op in ops if isinstance(op, memref.StoreOp)]
    stored += [op.target for op in ops if isinstance(op, (simt.StoreOp, simd.CopyOp))]
    return stored + [op.memory for op in ops if isinstance(op, (par.UpdateOp, simt.CompareSwapOp))]
