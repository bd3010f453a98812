"""Parallel loops that only read arrays and fill new ones, as those made from array ops do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import check, par, place
from gpuopt.dialects.place import ON_DEVICE, Access
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.accesses import buffer_behind, is_own_element
from gpuopt.passes.analysis.effects import only_reads
from gpuopt.passes.analysis.loops import is_heavy
from gpuopt.passes.rewriting import defined_in, find, users


def reads_own_elements(loop: par.Loop, buffer: SSAValue) -> bool:
    """Whether each iteration touches the buffer only by loading its own element."""
    inside = [op for op in users(buffer) if loop.is_ancestor(op)]
    return all(isinstance(op, place.AcquireOp) and not op.part for op in inside) and all(
        isinstance(load, memref.LoadOp) and is_own_element(load, loop)
        for acquire in inside
        for load in users(acquire.results[0])
    )


def others_follow(acquire: place.AcquireOp, anchor: Operation) -> bool:
    """Whether every other use of its buffer comes after the anchor, in the anchor's block."""
    block = anchor.parent
    assert block is not None
    tops = (block.find_ancestor_op_in_block(u) for u in users(acquire.buffer) if u is not acquire)
    return all(top and top is not anchor and anchor.is_before_in_block(top) for top in tops)


@dataclass(frozen=True)
class Filler:
    loop: par.Loop
    stores: Sequence[memref.StoreOp]
    """Each iteration makes them all, to its own element."""
    outputs: Sequence[SSAValue]
    """The buffers that it fills, which nothing has used before."""

    @classmethod
    def of(cls, loop: Operation) -> Self | None:
        if not isinstance(loop, par.Loop) or loop.space or loop.attributes.keys() - {ON_DEVICE}:
            return None
        stores = [op for op in loop.body.ops if isinstance(op, memref.StoreOp)]
        if not all(op in stores or _only_looks(op) for op in nested_ops(loop)):
            return None
        memories = [store.memref for store in stores]
        memories += [v for v in loop.operands if isinstance(v.owner, place.AcquireOp)]
        collects = sum(isinstance(v.type, MemRefType) for v in loop.operands)
        outputs = [buffer for m in memories if (buffer := _new_buffer(m, loop)) is not None]
        is_plain = len(set(outputs)) == len(stores) + collects and not is_heavy(*loop.regions)
        if not (is_plain and all(is_own_element(store, loop) for store in stores)):
            return None
        return cls(loop, stores, outputs)

    @property
    def inputs(self) -> set[SSAValue]:
        """The buffers of which each iteration loads another element."""
        moving = (
            op for op in find(self.loop, memref.LoadOp) if defined_in(op.indices[0], self.loop)
        )
        return {buffer for load in moving if (buffer := buffer_behind(load.memref)) is not None}


def _only_looks(op: Operation) -> bool:
    if isinstance(op, place.AcquireOp):
        return op.access.data is Access.READ and op.buffer.type != place.records
    return isinstance(op, (scf.IfOp, check.ThatOp)) or only_reads(op)


def _new_buffer(memory: SSAValue, loop: par.Loop) -> SSAValue | None:
    acquire, block = memory.owner, loop.parent
    if not isinstance(acquire, place.AcquireOp) or block is None or len(users(memory)) != 1:
        return None
    alloc = acquire.buffer.owner
    if not (isinstance(alloc, place.AllocOp) and alloc.parent is acquire.parent is block):
        return None
    return alloc.result if others_follow(acquire, loop) else None
