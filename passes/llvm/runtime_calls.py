"""Threads and launches, as calls of the functions in the runtime's `gpuopt.h`."""

from collections.abc import Sequence

from xdsl.dialects import gpu, llvm
from xdsl.dialects.builtin import ArrayAttr, IntegerAttr
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.traits import SymbolTable

from gpuopt.dialects import llvmx, par, place, simd, simt
from gpuopt.dialects.kernels import counts_of, sizes_of
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import byte_width, i1, i32, i64
from gpuopt.passes.analysis.loops import OPEN_ENDED
from gpuopt.passes.llvm.emitter import PTR
from gpuopt.passes.llvm.lowering import Function, Rules
from gpuopt.passes.llvm.memory import address
from gpuopt.passes.rewriting import contains, error, isolate


def call_or_fault(
    f: Function, op: Operation, name: str, result: Attribute, *arguments: SSAValue
) -> SSAValue:
    """Call a function that may fault at `op`, which it says by a null pointer or a status."""
    (value,) = f.call(name, result, f.context, f.site(op), *arguments)
    if result == PTR:
        f.leave_unless(f.compare("ne", f.address_bits(value), 0))
    else:
        f.require_success(value)
    return value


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
    # The skeletons that stage their elements are tuned to the width that LLVM prefers.
    is_direct = any(llvmx.INDEPENDENT in inner.attributes for inner in nested_ops(op))
    f.lowering.define(name, chunk, i32, *['"prefer-vector-width"="512"'] * is_direct)
    body = f.value(llvm.AddressOfOp(name, PTR))
    arguments = body, f.store_slots(captures), f[op.count]
    if contains(op, par.OrderedOp, *OPEN_ENDED):
        in_order = f.constant(int(contains(op, par.OrderedOp)), i32)
        call_or_fault(f, op, "gpuopt_parallel", i32, *arguments, in_order)
    else:
        call_or_fault(f, op, "gpuopt_plain_loop", i32, *arguments)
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
    local = op.dynamicSharedMemorySize
    flag = kernel.attributes.get(llvmx.EARLY_IF)
    early = op.kernelOperands[flag.value.data] if isinstance(flag, IntegerAttr) else None
    grid = [f[n] if n else f.constant(0) for n in (*counts_of(op), *sizes_of(op), local, early)]
    call_or_fault(
        f,
        op,
        "gpuopt_launch",
        i32,
        f.constant(names.data.index(op.kernel.nested_references.data[-1]), i32),
        f.store_slots([f.resize(number, i64) for number in grid]),
        f.store_slots([f[operand] for operand in op.kernelOperands]),
        f.constant(len(op.kernelOperands), i32),
        f.constant(int(llvmx.CAN_FAULT in kernel.attributes), i32),
    )
    return []


def _buffer_list(f: Function, buffers: Sequence[SSAValue]) -> list[SSAValue]:
    return [f.store_slots([f[buffer] for buffer in buffers]), f.constant(len(buffers), i32)]


def _offload(f: Function, op: place.OffloadOp) -> Sequence[SSAValue]:
    cost = [f[number] for number in op.cost] or [f.constant(0)] * 2
    arguments = *_buffer_list(f, op.buffers), *cost, f.constant(op.wait is not None, i32)
    return [f.compare("ne", f.call("gpuopt_offload", i32, f.context, *arguments)[0], 0)]


def _return_pinned(f: Function, op: place.ReturnPinnedOp) -> Sequence[SSAValue]:
    call_or_fault(f, op, "gpuopt_return_pinned", i32, *_buffer_list(f, op.buffers))
    return []


RUNTIME_CALLS: Rules = {
    place.OffloadOp: _offload,
    place.ReturnPinnedOp: _return_pinned,
    simd.StreamOp: _stream,
    par.ChunksOp: _chunks,
    par.OrderedOp: _ordered,
    par.ThreadsOp: lambda f, op: [f.resize(f.call("gpuopt_thread_count", i32)[0], i64)],
    simt.ComputeUnitsOp: lambda f, op: f.call("gpuopt_compute_units", i64, f.context),
    gpu.LaunchFuncOp: _launch,
}
