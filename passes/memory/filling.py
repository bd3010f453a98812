"""Loops that overwrite all the records of a new buffer."""

from typing import NamedTuple, Self

from xdsl.dialects import arith, memref, scf
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import par, place
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.types import byte_width
from gpuopt.passes.analysis.induction import counts_by_one
from gpuopt.passes.rewriting import users


class Filling(NamedTuple):
    new: place.NewOp
    loop: Operation
    store: memref.StoreOp

    @classmethod
    def by(cls, store: Operation) -> Self | None:
        """If each iteration of the loop around the op stores a whole record, and none is missed."""
        if not isinstance(store, memref.StoreOp) or (loop := store.parent_op()) is None:
            return None
        acquire = store.memref.owner
        new = acquire.buffer.owner if isinstance(acquire, place.AcquireOp) else None
        if not isinstance(new, place.NewOp) or loop.is_ancestor(new) or new.layout.handles:
            return None
        whole = byte_width(store.value.type) == new.layout.size.data and _counts_to(loop, new.count)
        in_turn = whole and tuple(store.indices) == loop.regions[0].block.args[:1]
        return cls(new, loop, store) if in_turn else None


def touches(new: place.NewOp) -> list[Operation]:
    """The ops that may read or write the records, or pass them on."""
    found = []
    for user in users(new.result):
        found += users(user.result) if isinstance(user, place.AcquireOp) else [user]
    return [op for op in found if not isinstance(op, place.CountOp)]


def _counts_to(loop: Operation, count: SSAValue) -> bool:
    """Whether it is a loop that goes through all the indices below `count`."""
    if isinstance(loop, scf.ForOp) and counts_by_one(loop) and constant_of(loop.lb) == 0:
        return _is_at_least(loop.ub, count)
    return isinstance(loop, par.ForOp) and _is_at_least(loop.length, count)


def _is_at_least(value: SSAValue, other: SSAValue) -> bool:
    return value is other or (
        isinstance(value.owner, arith.MaxSIOp) and other in value.owner.operands
    )
