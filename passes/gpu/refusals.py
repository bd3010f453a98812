"""What a kernel cannot do, found before a driver would crash on it or get it wrong."""

from math import prod
from typing import TypeGuard

from xdsl.dialects import func, gpu, memref
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import check, par, place, simd, simt
from gpuopt.dialects.kernels import device_functions, kernel_of, may_not_end, shape_of
from gpuopt.dialects.place import WORKGROUP_SPACE
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import bit_width, is_scalar
from gpuopt.passes.analysis.accesses import bytes_of
from gpuopt.passes.analysis.needs import atomic_width, lacking, parameter_bytes
from gpuopt.passes.rewriting import contains, enclosing, error, find, users
from gpuopt.support.capabilities import Capabilities

_ACCESSES = (memref.LoadOp, memref.StoreOp, simd.CopyOp, simd.IsAlignedOp)
_IN_WARPS = (simt.ShuffleOp, simt.BallotOp, simt.SyncWarpOp)
_NOT_PORTABLE = (*_IN_WARPS, simt.AwaitPreviousOp, simt.ComputeUnitsOp, par.AnyOp)


def refuse_for_any_device(host: ModuleOp, module: gpu.ModuleOp) -> None:
    for launch in find(host, gpu.LaunchFuncOp):
        kernel_of(launch)
    for op in nested_ops(module):
        if atomic_width(op) and (reason := lacking(op, Capabilities())):
            raise error(op, f"this cannot run in a kernel: {reason}")
    for alloca in find(module, memref.AllocaOp):
        if not _is_local_array(alloca):
            _require_in_place(alloca.memref)


def _require_in_place(memory: SSAValue) -> None:
    """Its type does not say that it is private, so wherever it went it would pass for global."""
    for user in users(memory):
        if isinstance(user, place.WindowOp):
            _require_in_place(user.result)
        elif not isinstance(user, _ACCESSES):
            raise error(user, "in a kernel, a thread's own memory can only be loaded and stored")


def refuse_for_opencl(module: gpu.ModuleOp, device: Capabilities) -> None:
    for function in device_functions(module):
        for op in (function, *nested_ops(function)):
            if reason := _objection(op, device, isinstance(function, gpu.FuncOp)):
                raise error(op, reason)
        if isinstance(function, gpu.FuncOp):
            _require_barriers_reached(function)
            _require_within_limits(function, device)


def _objection(op: Operation, device: Capabilities, in_kernel: bool) -> str | None:
    if reason := lacking(op, device):
        return f"this cannot run in a kernel: {reason}"
    for type_ in (*op.operand_types, *op.result_types):
        known = is_scalar(type_) and bit_width(type_) in (1, 8, 16, 32, 64)
        if not (known or isinstance(type_, MemRefType)):
            return f"values of type {type_} cannot be lowered to OpenCL"
    if isinstance(op, _NOT_PORTABLE):
        return f"OpenCL has no '{op.name}': use par-to-portable-kernels"
    if not in_kernel and (_is_local_array(op) or isinstance(op, gpu.BarrierOp)):
        return "only a kernel can have local memory or barriers: inline this function"
    return None


def _require_barriers_reached(kernel: gpu.FuncOp) -> None:
    ops = nested_ops(kernel)
    scopes = [kernel, *(op for op in ops if isinstance(op, check.GuardOp))]
    with_barriers = {scope for scope in scopes if contains(scope, gpu.BarrierOp)}
    for op in ops:
        skipped = op in with_barriers and may_not_end(op)
        faults = isinstance(op, (check.ThatOp, check.PollOp, func.CallOp))
        if skipped or (faults and enclosing(op, check.GuardOp, gpu.FuncOp) in with_barriers):
            advice = "put it in a check.guard that contains none"
            raise error(op, f"a fault here would skip a barrier: {advice}")


def _require_within_limits(kernel: gpu.FuncOp, device: Capabilities) -> None:
    local_bytes = sum(bytes_of(op) for op in nested_ops(kernel) if _is_local_array(op))
    for what, needed, offered in (
        ("threads in a work-group", prod(shape_of(kernel)), device.threads),
        ("bytes of local memory", local_bytes, device.local_bytes),
        ("bytes of parameters", parameter_bytes(kernel.body.block.args), device.parameter_bytes),
    ):
        if needed > offered:
            raise error(kernel, f"this kernel needs {needed} {what}, but the device has {offered}")


def _is_local_array(op: Operation) -> TypeGuard[memref.AllocaOp]:
    return isinstance(op, memref.AllocaOp) and op.memref.type.memory_space == WORKGROUP_SPACE
