"""Loads, stores and updates: which memory they reach, and where."""

from collections.abc import Sequence

from xdsl.dialects import func, memref
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Block, Operation, SSAValue

from gpuopt.dialects import ffi, par, place, simd, simt
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import byte_width, index
from gpuopt.passes.analysis.effects import is_functional, is_terminator

ACCESSES = (memref.LoadOp, memref.StoreOp, ffi.LoadOp, ffi.StoreOp)
ATOMICS = (par.UpdateOp, simt.CompareSwapOp)

_ANYWHERE: SSAValue = Block(arg_types=[index]).args[0]
"""An address of which nothing is known."""
_BUFFER_READERS = (place.CopyOp, place.OwnOp, place.PeekOp)
_READERS = (memref.LoadOp, ffi.LoadOp, simt.LoadOp, simd.PrefetchOp, *_BUFFER_READERS)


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
    (position,) = [access.index] if isinstance(access, par.UpdateOp) else place_of(access)[1:]
    return position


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


def touched_by(op: Operation) -> Sequence[SSAValue]:
    """The `memref`s and addresses through which it may read or write, the ops inside it apart.

    An op that has effects is taken to use every `memref` that it is given. So is a call, but the
    addresses that its callee follows do not show here.
    """
    if isinstance(op, ACCESSES):
        return place_of(op)[:1]
    if is_functional(type(op)) or is_terminator(type(op)) or op.dialect_name() == "scf":
        return []
    lends = isinstance(op, func.CallOp) and any(map(place.is_counted, op.operand_types))
    if lends or isinstance(op, (ffi.CallOp, *_BUFFER_READERS)):
        return [_ANYWHERE]
    return [value for value in op.operands if isinstance(value.type, MemRefType)]


def targets_of(op: Operation) -> Sequence[SSAValue]:
    """Those of them through which it may write: all, unless it is known not to."""
    if isinstance(op, simd.CopyOp):
        return [op.target]
    return [] if isinstance(op, _READERS) else touched_by(op)


def written_by(root: Operation) -> list[SSAValue]:
    """The targets of the ops inside it."""
    return [memory for op in nested_ops(root) for memory in targets_of(op)]


def is_private(memory: SSAValue) -> bool:
    return isinstance(origin(memory).owner, memref.AllocaOp)


def buffer_behind(memory: SSAValue) -> SSAValue | None:
    """The buffer whose elements it shows. Records have none: an index does not name a field."""
    buffer = memory.owner.buffer if isinstance(memory.owner, place.AcquireOp) else None
    return None if buffer is None or buffer.type == place.records else buffer


def is_own_element(access: memref.LoadOp | memref.StoreOp, loop: par.Loop) -> bool:
    return tuple(access.indices) == loop.body.block.args


def bytes_of(array: memref.AllocaOp) -> int:
    return array.memref.type.element_count() * byte_width(array.memref.type.element_type)


def uses_of(value: SSAValue) -> list[Operation]:
    """The ops that use a buffer, or a `memref` that it backs."""
    users = [use.operation for use in value.uses]
    views = (r for user in users for r in user.results if isinstance(r.type, MemRefType))
    return users + [user for view in views for user in uses_of(view)]
