from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, gpu, llvm, memref, scf
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    IntAttr,
    IntegerAttr,
    IntegerType,
    ModuleOp,
    StringAttr,
    UnitAttr,
)
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import llvmx, simt
from gpuopt.dialects.builder.memory import WORKGROUP_SPACE
from gpuopt.dialects.types import bit_width, byte_width, i1, i32, i64, is_float
from gpuopt.passes.llvm.control import CONTROL
from gpuopt.passes.llvm.emitter import MONOTONIC, PTR, stored_type
from gpuopt.passes.llvm.lowering import Function, Lowering, Rule, Rules
from gpuopt.passes.llvm.memory import MEMORY, SCRATCH_ALIGNMENT, address, scratch_shape
from gpuopt.passes.llvm.scalars import SCALARS
from gpuopt.passes.loops import can_fault
from gpuopt.passes.rewriting import contains, error

_GLOBAL = llvm.LLVMPointerType(IntAttr(1))
_ALL_LANES = -1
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

        %t = "gpu.thread_id"() <{dimension = #gpu<dim x>}> : () -> index

    becomes

        %0 = llvm.call_intrinsic "llvm.nvvm.read.ptx.sreg.tid.x"() : () -> i32
        %t = llvm.zext %0 : i32 to i64
    """

    name = "gpu-to-nvvm"

    arch: str = "sm_90"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for module in op.ops:
            if isinstance(module, gpu.ModuleOp) and llvmx.ARCH not in module.attributes:
                device, functions = _Device(op), list(module.body.ops)
                kernels = [name for f in functions if (name := device.lower(f)) is not None]
                device.commit(module.body.block, functions)
                module.attributes[llvmx.ARCH] = StringAttr(self.arch)
                module.attributes[llvmx.KERNELS] = ArrayAttr(map(StringAttr, kernels))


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


def _load(f: Function, op: simt.LoadOp) -> Sequence[SSAValue]:
    (type_,) = f.types(op)
    return [f.load(address(f, op, op.source, op.index), type_, byte_width(type_), MONOTONIC)]


def _store(f: Function, op: simt.StoreOp) -> Sequence[SSAValue]:
    value = f[op.value]
    f.store(value, address(f, op, op.target, op.index), byte_width(value.type), MONOTONIC)
    return []


def _alloca(f: Function, op: memref.AllocaOp) -> Sequence[SSAValue]:
    if op.memref.type.memory_space != WORKGROUP_SPACE:
        return MEMORY[memref.AllocaOp](f, op)
    element, count = scratch_shape(f, op)
    name, space = f.lowering.symbol("shared"), WORKGROUP_SPACE.value.data
    array = llvm.LLVMArrayType(IntAttr(count), element)
    shared = llvm.GlobalOp(array, name, "internal", space, alignment=SCRATCH_ALIGNMENT)
    shared.location, f.lowering.globals[name] = f.location, shared
    return [f.value(llvm.AddressOfOp(name, llvm.LLVMPointerType(IntAttr(space))))]


_NVVM: Rules = {
    gpu.ThreadIdOp: _register("tid"),
    gpu.BlockIdOp: _register("ctaid"),
    gpu.BlockDimOp: _register("ntid"),
    gpu.GridDimOp: _register("nctaid"),
    gpu.BarrierOp: _effect("barrier.cta.sync.aligned.all", 0),
    simt.SyncWarpOp: _effect("bar.warp.sync", _ALL_LANES),
    simt.FenceOp: _effect("membar.gl"),
    simt.ShuffleOp: _shuffle,
    simt.BallotOp: _ballot,
    simt.LoadOp: _load,
    simt.StoreOp: _store,
    memref.AllocaOp: _alloca,
}


class _Device(Lowering):
    """The context of a function on the device is the fault record: a site, then two details."""

    rules = CONTROL | SCALARS | MEMORY | _NVVM
    side = "device"
    memory = _GLOBAL

    def lower(self, function: Operation) -> str | None:
        """Lower a function, and return its name if it is a kernel."""
        if isinstance(function, func.FuncOp):
            self.lower_inner(function)
            return None
        if not (isinstance(function, gpu.FuncOp) and function.known_block_size):
            raise error(function, "expected a func.func, or a gpu.func with a known block size")
        types = [self.type(type_, function) for type_ in function.function_type.inputs]
        # A kernel's parameters cannot be single bits.
        f = Function(self, [PTR, *map(stored_type, types)], function)
        f.returns_status = False
        pairs = zip(f.entry.args[1:], types, strict=True)
        f.run(function.body, *(f.resize(p, i1) if type_ == i1 else p for p, type_ in pairs))
        f.put(llvm.ReturnOp())
        kernel = self.define(function.sym_name.data, f, None, public=True)
        threads = int(function.known_block_size.get_values()[0])
        kernel.attributes[llvmx.THREADS] = IntegerAttr(threads, i32)
        if can_fault(function.body):
            kernel.attributes[llvmx.CAN_FAULT] = UnitAttr()
        return function.sym_name.data

    def record_fault(self, f: Function, site: SSAValue, details: Sequence[SSAValue]) -> None:
        swap = f.value(llvmx.CompareExchangeOp(f.context, f.constant(0, i32), site))
        earlier = f.value(llvm.ExtractValueOp(DenseArrayBase.from_list(i64, [0]), swap, i32))
        with f.unless(f.compare("ne", earlier, 0)) as onward:
            f.store_slots(details, f.address(f.context, i64, 1))
            f.jump(onward)

    def enter_guard(self, f: Function, guard: Operation) -> None:
        """After a fault, later kernels may read garbage, on which a loop might never end."""
        if contains(guard, scf.WhileOp, func.CallOp):
            f.require_success(f.load(f.context, i32))

    def call_maths(self, f: Function, name: str, operands: Sequence[SSAValue]) -> SSAValue:
        return f.call(f"__nv_{name}", operands[0].type, *operands)[0]
