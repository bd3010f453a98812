"""Buffers, threads and launches, as calls of the functions in the runtime's `gpuopt.h`."""

from collections.abc import Sequence

from xdsl.dialects import gpu, llvm
from xdsl.dialects.builtin import ArrayAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.traits import SymbolTable

from gpuopt.dialects import llvmx, par, place, rec, simd, simt, text
from gpuopt.dialects.folding import constant_of, wrap
from gpuopt.dialects.place import Access, Space
from gpuopt.dialects.types import byte_width, i1, i8, i32, i64
from gpuopt.passes.llvm.emitter import PTR
from gpuopt.passes.llvm.lowering import Function, Rules
from gpuopt.passes.llvm.memory import address
from gpuopt.passes.rewriting import error, isolate

_SPACES = {Space.HOST: 0, Space.DEVICE: 1}
_ACCESSES = {Access.READ: 1, Access.WRITE: 2, Access.READWRITE: 3}
_ZEROED, _MAPPED, _HANDLES = 1, 2, 4


def _try(
    f: Function, op: Operation, name: str, result: Attribute, *arguments: SSAValue
) -> SSAValue:
    """Call a function that may fault at `op`, which it says by a null pointer or a status."""
    (value,) = f.call(name, result, f.context, f.site(op), *arguments)
    if result == PTR:
        f.leave_unless(f.compare("ne", f.address_bits(value), 0))
    else:
        f.require_success(value)
    return value


def _elements(f: Function, buffer: SSAValue, flags: int = 0) -> list[SSAValue]:
    """Their size, and the buffer's flags."""
    element = place.element_of(buffer)
    size, kind = (8, _HANDLES) if element == rec.box else (byte_width(element), 0)
    return [f.constant(size), f.constant(flags | kind, i32)]


def _alloc(f: Function, op: place.AllocOp) -> Sequence[SSAValue]:
    flags = _ZEROED * bool(op.zeroed) | _MAPPED * bool(op.mapped)
    return [_try(f, op, "gpuopt_alloc", PTR, f[op.length], *_elements(f, op.result, flags))]


def _own(f: Function, op: place.OwnOp) -> Sequence[SSAValue]:
    return [_try(f, op, "gpuopt_own", PTR, *f.operands(op), *_elements(f, op.result))]


def _constant(f: Function, op: place.ConstantOp) -> Sequence[SSAValue]:
    name, content = f.lowering.symbol("text"), op.content.data.encode()
    f.lowering.table(name, [wrap(byte, i8) for byte in content or b"\0"], i8, f)
    start = f.value(llvm.AddressOfOp(name, PTR))
    return [_try(f, op, "gpuopt_constant", PTR, start, f.constant(len(content)))]


def _acquire(f: Function, op: place.AcquireOp) -> Sequence[SSAValue]:
    if op.space is None:
        raise error(op, "this buffer has not been placed: run place first")
    how = (f.constant(n, i32) for n in (_SPACES[op.space.data], _ACCESSES[op.access.data]))
    return [_try(f, op, "gpuopt_acquire", PTR, f[op.buffer], *how)]


def _peek(f: Function, op: place.PeekOp) -> Sequence[SSAValue]:
    slot = f.alloca(i64, 1)
    _try(f, op, "gpuopt_peek", i32, *f.operands(op), slot)
    return f.load_slots(slot, f.types(op))


def _resize(f: Function, op: place.ResizeOp) -> Sequence[SSAValue]:
    _try(f, op, "gpuopt_resize", i32, *f.operands(op))
    return []


def _slots(f: Function, box: SSAValue, types: Sequence[Attribute]) -> list[SSAValue]:
    """The address of each field. Handles lie first, where the runtime finds them to release."""
    (first,) = f.call("gpuopt_slots", PTR, box)
    order = sorted(range(len(types)), key=lambda n: not place.is_counted(types[n]))
    addresses = {field: f.address(first, i64, slot) for slot, field in enumerate(order)}
    return [addresses[field] for field in range(len(types))]


def _fill(f: Function, box: SSAValue, fields: Sequence[SSAValue]) -> Sequence[SSAValue]:
    for field, slot in zip(fields, _slots(f, box, [v.type for v in fields]), strict=True):
        f.store(f[field], slot)
    return []


def _pack(f: Function, op: rec.Pack) -> Sequence[SSAValue]:
    counts = len(op.fields), sum(map(place.is_counted, op.fields.types))
    box = _try(f, op, "gpuopt_box", PTR, *map(f.constant, counts))
    _fill(f, box, op.fields)
    return [box]


def _unpack(f: Function, op: rec.Unpack) -> Sequence[SSAValue]:
    return list(map(f.load, _slots(f, f[op.handle], op.result_types), f.types(op)))


def _write(f: Function, op: text.WriteOp) -> Sequence[SSAValue]:
    _try(f, op, "gpuopt_write", i32, address(f, op, op.source, op.start), f[op.count])
    return []


def _stream(f: Function, op: simd.StreamOp) -> Sequence[SSAValue]:
    size = f.binary(llvm.MulOp, f[op.count], byte_width(place.element_of(op.source)))
    target = address(f, op, op.target, op.target_index)
    source = address(f, op, op.source, op.source_index)
    bypassing, caching, after = Block(), Block(), Block()
    f.branch(f[op.bypass], bypassing, caching)
    f.start(bypassing)
    f.call("gpuopt_stream_out", None, target, source, size)
    f.jump(after)
    f.start(caching)
    f.put(llvm.CallIntrinsicOp("llvm.memcpy", [target, source, size, f.constant(0, i1)], []))
    f.jump(after)
    f.start(after)
    return []


def _chunks(f: Function, op: par.ChunksOp) -> Sequence[SSAValue]:
    """The body becomes a function of the context, its captures and the chunk's number."""
    captures = [f[value] for value in isolate(op.body, first=1)]
    chunk = Function(f.lowering, [PTR, PTR, i64], op)
    _, slots, number = chunk.entry.args
    chunk.run(op.body, number, *chunk.load_slots(slots, [value.type for value in captures]))
    chunk.put(llvm.ReturnOp(chunk.constant(0, i32)))
    name = f.lowering.symbol("chunk")
    f.lowering.define(name, chunk, i32)
    body = f.value(llvm.AddressOfOp(name, PTR))
    arguments = f.context, body, f.store_slots(captures), f[op.count]
    f.require_success(*f.call("gpuopt_parallel", i32, *arguments))
    return []


def _ordered(f: Function, op: par.OrderedOp) -> Sequence[SSAValue]:
    f.require_success(*f.call("gpuopt_ordered_begin", i32, f.context))
    results = f.run(op.body)
    f.call("gpuopt_ordered_end", None, f.context)
    return results


def _launch(f: Function, op: gpu.LaunchFuncOp) -> Sequence[SSAValue]:
    kernel = SymbolTable.lookup_symbol(f.lowering.module, op.kernel)
    device_module = kernel.parent_op() if kernel else None
    names = device_module.attributes.get(llvmx.KERNELS) if device_module else None
    if kernel is None or not isinstance(names, ArrayAttr):
        raise error(op, "this kernel has not been lowered: run gpu-to-nvvm or legalize-for-opencl")
    others = (op.gridSizeY, op.gridSizeZ, op.blockSizeY, op.blockSizeZ)
    if any(constant_of(size) != 1 for size in others):
        raise error(op, "only a launch of one dimension can be lowered")
    _try(
        f,
        op,
        "gpuopt_launch",
        i32,
        f.constant(names.data.index(op.kernel.nested_references.data[-1]), i32),
        f.resize(f[op.gridSizeX], i64),
        f.resize(f[op.blockSizeX], i32),
        f.store_slots([f[operand] for operand in op.kernelOperands]),
        f.constant(len(op.kernelOperands), i32),
        f.constant(int(llvmx.CAN_FAULT in kernel.attributes), i32),
    )
    return []


RUNTIME_CALLS: Rules = {
    place.AllocOp: _alloc,
    place.ConstantOp: _constant,
    place.OwnOp: _own,
    place.AcquireOp: _acquire,
    place.PeekOp: _peek,
    place.ResizeOp: _resize,
    place.LengthOp: lambda f, op: f.call("gpuopt_length", i64, f[op.buffer]),
    place.RetainOp: lambda f, op: f.call("gpuopt_retain", None, f[op.handle]),
    place.ReleaseOp: lambda f, op: f.call("gpuopt_release", None, f.context, f[op.handle]),
    rec.BoxOp: _pack,
    rec.CellOp: _pack,
    rec.UnboxOp: _unpack,
    rec.LoadOp: _unpack,
    rec.StoreOp: lambda f, op: _fill(f, f[op.handle], op.fields),
    text.WriteOp: _write,
    simd.StreamOp: _stream,
    par.ChunksOp: _chunks,
    par.OrderedOp: _ordered,
    par.ThreadsOp: lambda f, op: [f.resize(f.call("gpuopt_thread_count", i32)[0], i64)],
    simt.ComputeUnitsOp: lambda f, op: f.call("gpuopt_compute_units", i64, f.context),
    gpu.LaunchFuncOp: _launch,
}
