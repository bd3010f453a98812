import re
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import gpu, llvm
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    IntAttr,
    IntegerAttr,
    IntegerType,
    ModuleOp,
    StringAttr,
)
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import llvmx, par, place, simd, simt
from gpuopt.dialects.types import bit_width, byte_width, i1, i8, i32, i64, is_float
from gpuopt.dialects.upstream.llvm_atomics import AtomicRMWOp, CompareExchangeOp
from gpuopt.passes.gpu.refusals import refuse_for_any_device
from gpuopt.passes.gpu.updates import expand_for_cuda
from gpuopt.passes.llvm.approximations import APPROXIMATIONS
from gpuopt.passes.llvm.device import DEVICE, GLOBAL, SHARED, DeviceLowering
from gpuopt.passes.llvm.emitter import MONOTONIC
from gpuopt.passes.llvm.lowering import SCRATCH_ALIGNMENT, Function, Rule, Rules
from gpuopt.passes.llvm.memory import address, atomic_store
from gpuopt.passes.rewriting import enclosing, erase, find, rewrite

_ALL_LANES = -1
_CONSTANT = llvm.LLVMPointerType(IntAttr(4))
_CONSTANT_BYTES = 60 << 10
"""A module has 64 KiB of constant memory, and libdevice may need a little."""
_SHUFFLES = {
    simt.Shuffle.UP: ("up", 0),
    simt.Shuffle.DOWN: ("down", simt.WARP - 1),
    simt.Shuffle.LANE: ("idx", simt.WARP - 1),
}
"""PTX's name for each mode, and the lane beyond which it reads nothing."""


@dataclass(frozen=True)
class GPUToNVVM(ModulePass):
    """Lower each `gpu.module` to the `llvm` dialect, with the intrinsics of NVIDIA's GPUs.

    A kernel gains a first parameter, which points to the record of faults.

        %t = gpu.thread_id x

    becomes

        %0 = llvm.call_intrinsic "llvm.nvvm.read.ptx.sreg.tid.x"() : () -> i32
        %t = llvm.zext %0 : i32 to i64
    """

    name = "gpu-to-nvvm"

    arch: str = "sm_90"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for module in op.ops:
            if isinstance(module, gpu.ModuleOp) and llvmx.ARCH not in module.attributes:
                refuse_for_any_device(op, module)
                rewrite(module, par.UpdateOp, expand_for_cuda)
                is_hopper = re.match(r"sm_(9\d|\d{3})", self.arch) is not None
                _allow_early_starts(module, can_overlap=is_hopper)
                if not is_hopper:  # LLVM has no prefetches for those before.
                    rewrite(module, simd.PrefetchOp, lambda b, hint: [])
                device, functions = _NVPTX(op, module), list(module.body.ops)
                kernels = device.lower_functions(module)
                device.commit(module.body.block, functions)
                module.attributes[llvmx.ARCH] = StringAttr(self.arch)
                module.attributes[llvmx.KERNELS] = ArrayAttr(map(StringAttr, kernels))


def _allow_early_starts(module: gpu.ModuleOp, *, can_overlap: bool) -> None:
    """Before Hopper, kernels start in turn, and so have nothing to wait for."""
    for op in find(module, simt.AwaitPreviousOp):
        kernel = enclosing(op, gpu.FuncOp)
        if can_overlap and kernel and op.early in (given := kernel.regions[0].block.args):
            kernel.attributes[llvmx.EARLY_IF] = IntegerAttr(given.index(op.early), i32)
        else:
            erase(op)


def _register(name: str) -> Rule:
    def read(f: Function, op: gpu.ThreadIdOp) -> Sequence[SSAValue]:
        register = f"nvvm.read.ptx.sreg.{name}.{op.dimension.data.value}"
        return [f.resize(f.intrinsic(register, i32), i64)]

    return read


def _effect(name: str, *arguments: int) -> Rule:
    def emit(f: Function, op: Operation) -> Sequence[SSAValue]:
        operands = [f.constant(argument, i32) for argument in arguments]
        return f.put(llvm.CallIntrinsicOp(f"llvm.nvvm.{name}", operands, [])).results

    return emit


def _await_previous(f: Function, op: simt.AwaitPreviousOp) -> Sequence[SSAValue]:
    _effect("griddepcontrol.wait")(f, op)
    return _effect("griddepcontrol.launch.dependents")(f, op)


def _shuffle(f: Function, op: simt.ShuffleOp) -> Sequence[SSAValue]:
    """The instruction moves 32 bits."""
    value, (mode, bound) = f[op.value], _SHUFFLES[op.mode.data]
    bits = IntegerType(bit_width(value.type))

    def move(word: SSAValue) -> SSAValue:
        arguments = f.resize(word, i32), f[op.operand], f.constant(bound, i32)
        moved = f.intrinsic(
            f"nvvm.shfl.sync.{mode}.i32", i32, f.constant(_ALL_LANES, i32), *arguments
        )
        return f.resize(moved, bits)

    word = f.op(llvm.BitcastOp, bits, value) if is_float(value.type) else value
    moved = move(word)
    if bits == i64:
        high = f.binary(llvm.ShlOp, move(f.binary(llvm.LShrOp, word, 32)), 32)
        moved = f.binary(llvm.OrOp, moved, high)
    return [f.op(llvm.BitcastOp, value.type, moved) if is_float(value.type) else moved]


def _ballot(f: Function, op: simt.BallotOp) -> Sequence[SSAValue]:
    return [f.intrinsic("nvvm.vote.ballot.sync", i32, f.constant(_ALL_LANES, i32), f[op.condition])]


def _any(f: Function, op: par.AnyOp) -> Sequence[SSAValue]:
    name = "nvvm.barrier.cta.red.or.aligned.all"
    return [f.intrinsic(name, i1, f.constant(0, i32), f[op.condition])]


def _load(f: Function, op: simt.LoadOp) -> Sequence[SSAValue]:
    (type_,) = f.types(op)
    return [f.load(address(f, op, op.source, op.index), type_, byte_width(type_), MONOTONIC)]


def _prefetch(f: Function, op: simd.PrefetchOp) -> Sequence[SSAValue]:
    element = address(f, op, op.source, op.index)
    if element.type != GLOBAL:
        return []
    return f.put(llvm.CallIntrinsicOp("llvm.nvvm.prefetch.global.L2", [element], [])).results


def _update(f: Function, op: par.UpdateOp) -> Sequence[SSAValue]:
    change, value = op.change.data, f[op.value]
    kind = "xchg" if change is par.Change.REPLACE else "f" * is_float(value.type) + change.value
    return [f.value(AtomicRMWOp(kind, address(f, op, op.memory, op.index), value))]


def _swap(f: Function, element: SSAValue, expected: SSAValue, new: SSAValue) -> SSAValue:
    outcome = f.value(CompareExchangeOp(element, expected, new))
    return f.value(llvm.ExtractValueOp(DenseArrayBase.from_list(i64, [0]), outcome, new.type))


def _compare_swap(f: Function, op: simt.CompareSwapOp) -> Sequence[SSAValue]:
    return [_swap(f, address(f, op, op.memory, op.index), f[op.expected], f[op.new])]


_NVVM: Rules = {
    gpu.ThreadIdOp: _register("tid"),
    gpu.BlockIdOp: _register("ctaid"),
    gpu.BlockDimOp: _register("ntid"),
    gpu.GridDimOp: _register("nctaid"),
    gpu.BarrierOp: _effect("barrier.cta.sync.aligned.all", 0),
    par.AnyOp: _any,
    simt.SyncWarpOp: _effect("bar.warp.sync", _ALL_LANES),
    simt.AwaitPreviousOp: _await_previous,
    simt.FenceOp: _effect("membar.gl"),
    simt.ShuffleOp: _shuffle,
    simt.BallotOp: _ballot,
    simt.LoadOp: _load,
    simt.StoreOp: atomic_store,
    simd.PrefetchOp: _prefetch,
    simt.CompareSwapOp: _compare_swap,
    par.UpdateOp: _update,
}


class _NVPTX(DeviceLowering):
    rules = DEVICE | APPROXIMATIONS | _NVVM

    def __init__(self, module: ModuleOp, kernels: gpu.ModuleOp):
        super().__init__(module)
        contents = {table.content for table in find(kernels, place.TableOp)}
        size = sum(len(content.data.data) + SCRATCH_ALIGNMENT for content in contents)
        self.tables = _CONSTANT if size <= _CONSTANT_BYTES else GLOBAL

    def dynamic_memory(self, f: Function) -> SSAValue:
        name, unsized = "gpuopt_dynamic", llvm.LLVMArrayType(IntAttr(0), i8)
        space, alignment = place.WORKGROUP_SPACE.value.data, simt.SharedOp.ALIGNMENT
        self.globals[name] = llvm.GlobalOp(unsized, name, "external", space, alignment=alignment)
        self.globals[name].location = f.location
        return f.value(llvm.AddressOfOp(name, SHARED))

    def claim_record(self, f: Function, site: SSAValue) -> SSAValue:
        return _swap(f, f.context, f.constant(0, i32), site)

    def call_maths(self, f: Function, name: str, operands: Sequence[SSAValue]) -> SSAValue:
        return f.call(f"__nv_{name}", operands[0].type, *operands)[0]
