from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute
from xdsl.passes import ModulePass

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Memory, Value
from gpuopt.dialects.place import Access
from gpuopt.passes.rewriting import rewrite
from gpuopt.passes.utils.updates import changed


@dataclass(frozen=True)
class ExpandFields(ModulePass):
    """Reach the scalar fields of records through a `memref`, as the elements of any buffer are.

    Loops over records are then placed, and made into kernels, like all others. Handles never leave
    the host, so their loads and stores stay. A speculative load gets a test.

        place.store "y" %v[%i] = %y : f32

    becomes

        %m = place.acquire readwrite "y" %v : !place.buffer<none> -> memref<?xf32>
        memref.store %y, %m[%i]
    """

    name = "expand-fields"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrite(op, place.LoadOp, _test_first)
        rewrite(op, place.LoadOp, _load)
        rewrite(op, place.StoreOp, _store)
        rewrite(op, par.UpdateOp, _update)


def _test_first(b: Builder, op: place.LoadOp) -> Sequence[Value] | None:
    if not op.speculative:
        return None
    type_, is_handle = op.field_type, op.field_type == place.records
    room = b.emit(place.CountOp(op.buffer, bytes=True)) // op.field_bytes
    return b.if_else(
        b.in_range(b.value(op.index), room),
        lambda: [b.emit(place.LoadOp(op.kind.data, op.buffer, op.index, type_))],
        lambda: [b.emit(place.NullOp()) if is_handle else b.constant(0, type_)],
    )


def _acquire(
    b: Builder, op: place.Field | par.UpdateOp, access: Access, type_: Attribute
) -> Memory:
    acquire = place.AcquireOp(op.operands[0], access, element=type_, kind=op.kind)
    return b.memory(b.emit(acquire).ssa)


def _load(b: Builder, op: place.LoadOp) -> Sequence[Value] | None:
    if op.field_type == place.records:
        return None
    return [_acquire(b, op, Access.READ, op.field_type)[b.value(op.index)]]


def _store(b: Builder, op: place.StoreOp) -> Sequence[Value] | None:
    if op.field_type == place.records:
        return None
    _acquire(b, op, Access.READWRITE, op.field_type)[b.value(op.index)] = b.value(op.value)
    return []


def _update(b: Builder, op: par.UpdateOp) -> Sequence[Value] | None:
    if op.kind is None:
        return None
    memory = _acquire(b, op, op.access, op.value.type)
    if op.guarded:
        old = memory[b.value(op.index)]
        if op.access is not Access.READ:
            memory[b.value(op.index)] = changed(b, op.change.data, old, b.value(op.value))
        return [old]
    return [b.emit(par.UpdateOp(op.change.data, memory.ssa, op.index, op.value))]
