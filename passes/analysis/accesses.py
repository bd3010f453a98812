"""Loads, stores and updates: which memory they reach, and where."""

from collections.abc import Sequence

from xdsl.dialects import memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import ffi, par, place, simd, simt
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import byte_width

ACCESSES = (memref.LoadOp, memref.StoreOp, ffi.LoadOp, ffi.StoreOp)


def is_store(op: Operation) -> bool:
    return isinstance(op, (memref.StoreOp, ffi.StoreOp))


def place_of(access: Operation) -> Sequence[SSAValue]:
    """The `memref` or address of a load or store, and then its index."""
    if isinstance(access, memref.StoreOp):
        return access.operands[1:]
    return access.operands[:2] if isinstance(access, ffi.StoreOp) else access.operands


def stored_by(store: Operation) -> SSAValue:
    return store.operands[0 if isinstance(store, memref.StoreOp) else -1]


def memory_of(access: Operation) -> SSAValue:
    return access.memory if isinstance(access, par.UpdateOp) else place_of(access)[0]


def index_of(access: Operation) -> SSAValue:
    (index,) = [access.index] if isinstance(access, par.UpdateOp) else place_of(access)[1:]
    return index


def unwindowed(access: Operation) -> tuple[SSAValue, list[SSAValue]]:
    """The widest `memref` of its type that the access is to, and the terms of its place there."""
    memory, terms = memory_of(access), [index_of(access)]
    while isinstance(window := memory.owner, place.WindowOp) and _keeps_type(window):
        memory, terms = window.source, [*terms, window.offset]
    return memory, terms


def _keeps_type(window: place.WindowOp) -> bool:
    return place.element_of(window.source) == place.element_of(window.result)


def origin(memory: SSAValue) -> SSAValue:
    while isinstance(memory.owner, place.WindowOp):
        memory = memory.owner.source
    return memory


def written_by(root: Operation) -> list[SSAValue]:
    """The `memref`s that the ops inside it write."""
    return [memory for op in nested_ops(root) for memory in targets_of(op)]


def targets_of(op: Operation) -> Sequence[SSAValue]:
    """The `memref`s that it writes, the ops inside it apart."""
    match op:
        case memref.StoreOp():
            return [op.memref]
        case simt.StoreOp() | simd.CopyOp():
            return [op.target]
        case par.UpdateOp() | simt.CompareSwapOp():
            return [op.memory]
        case par.ScanOp() | par.CompactOp():
            return op.into
        case par.HistogramOp():
            return [op.counts]
    return []


def is_private(memory: SSAValue) -> bool:
    return isinstance(origin(memory).owner, memref.AllocaOp)


def buffer_behind(memory: SSAValue) -> SSAValue | None:
    return memory.owner.buffer if isinstance(memory.owner, place.AcquireOp) else None


def is_own_element(access: memref.LoadOp | memref.StoreOp, loop: par.Loop) -> bool:
    return tuple(access.indices) == loop.body.block.args


def bytes_of(array: memref.AllocaOp) -> int:
    return array.memref.type.element_count() * byte_width(array.memref.type.element_type)


def uses_of(value: SSAValue) -> list[Operation]:
    """The ops that use a buffer, or a `memref` that it backs."""
    users = [use.operation for use in value.uses]
    views = (r for user in users for r in user.results if isinstance(r.type, MemRefType))
    return users + [user for view in views for user in uses_of(view)]
