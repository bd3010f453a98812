"""Records on the host: the runtime makes and copies them, and the rest is done in line."""

from collections.abc import Callable, Sequence

from xdsl.dialects import llvm
from xdsl.ir import Attribute, Operation, SSAValue

from gpuopt.dialects import place
from gpuopt.dialects.place import Access
from gpuopt.dialects.types import i1, i32, i64
from gpuopt.passes.llvm import headers
from gpuopt.passes.llvm.buffers import acquire_on_host, retain
from gpuopt.passes.llvm.emitter import PTR
from gpuopt.passes.llvm.lowering import Function, Rules
from gpuopt.passes.llvm.runtime_calls import call_or_fault
from gpuopt.passes.rewriting import error


def _new(f: Function, op: place.NewOp) -> Sequence[SSAValue]:
    flags = headers.FREEABLE * bool(op.freeable) | headers.AT_HOME * f.lowering.records_stay_home
    flags |= headers.ZEROED * (not op.unset)
    size, handles = f.constant(op.layout.size.data), _handles(f, op.layout)
    arguments = f[op.count], size, handles, f.constant(flags, i32)
    return [call_or_fault(f, op, "gpuopt_new", PTR, *arguments)]


def _handles(f: Function, layout: place.LayoutAttr) -> SSAValue:
    """A `gpuopt_handles`, or null."""
    if not (offsets := [offset.data for offset in (*layout.owned, *layout.shared)]):
        return f.constant(0, PTR)
    return f.table([len(offsets), len(layout.owned), *offsets], i64)


def _zero_if_null(
    f: Function, op: Operation, read: Callable[[SSAValue], SSAValue]
) -> Sequence[SSAValue]:
    buffer, zero = f[op.operands[0]], f.constant(0, *f.types(op))
    return headers.shortcut(f, buffer, list, lambda: [read(buffer)], lambda: [zero])


def _count(f: Function, op: place.CountOp) -> Sequence[SSAValue]:
    def read(buffer: SSAValue) -> SSAValue:
        length = headers.LENGTH.load(f, buffer)
        size = headers.ELEMENT_SIZE.load(f, buffer) if op.bytes else 1
        return f.binary(llvm.MulOp, length, size)

    return _zero_if_null(f, op, read)


def _is_freed(f: Function, op: place.IsFreedOp) -> Sequence[SSAValue]:
    def read(buffer: SSAValue) -> SSAValue:
        flags = headers.FLAGS.load(f, buffer)
        return f.compare("ne", f.binary(llvm.AndOp, flags, headers.FREED), 0)

    return _zero_if_null(f, op, read)


def _handle_address(f: Function, op: place.Field) -> SSAValue:
    """The host's copy has the handles even while it is stale. Only a store must bring it home."""
    if op.field_type != place.records or op.properties.get("speculative"):
        raise error(op, "this access has not been expanded: run expand-fields first")
    if isinstance(op, place.LoadOp) or f.lowering.records_stay_home:
        start = headers.HOST_ADDRESS.load(f, f[op.buffer])
    else:
        start = acquire_on_host(f, op, Access.READWRITE)
    return f.address(start, PTR, f[op.index])


def _load(f: Function, op: place.LoadOp) -> Sequence[SSAValue]:
    address = _handle_address(f, op)
    with f.touching(f.lowering.kinds[op]):
        return [f.load(address, PTR)]


def _store(f: Function, op: place.StoreOp) -> Sequence[SSAValue]:
    address = _handle_address(f, op)
    with f.touching(f.lowering.kinds[op]):
        f.store(f[op.value], address)
    return []


def _answer(f: Function, op: Operation, name: str, type_: Attribute) -> Sequence[SSAValue]:
    """Call a function that takes the buffer, and leaves its answer in a slot."""
    slot = f.alloca(i64, 1)
    call_or_fault(f, op, name, i32, f[op.operands[0]], slot)
    return [f.load(slot, type_)]


def _copy(f: Function, op: place.CopyOp) -> Sequence[SSAValue]:
    if not op.last:
        retain(f, f[op.buffer])
    slot = f.store_slots([f[op.buffer]])
    call_or_fault(f, op, "gpuopt_copy", i32, slot)
    return [f.load(slot, PTR)]


FIELDS: Rules = {
    place.NewOp: _new,
    place.NullOp: lambda f, op: [f.constant(0, PTR)],
    place.SameOp: lambda f, op: [f.compare("eq", *map(f.address_bits, f.operands(op)))],
    place.CountOp: _count,
    place.IsFreedOp: _is_freed,
    place.LoadOp: _load,
    place.StoreOp: _store,
    place.CopyOp: _copy,
    place.FreeOp: lambda f, op: _answer(f, op, "gpuopt_free", i1),
    place.PinOp: lambda f, op: _answer(f, op, "gpuopt_pin", i64),
    place.KeepOp: lambda f, op: [],
}
