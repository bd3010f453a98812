from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, gpu, llvm, memref
from xdsl.dialects.builtin import IntAttr, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import llvmx, opencl, par, simt
from gpuopt.dialects.kernels import arch_of, dimension_of, has_dynamic_memory, name_of
from gpuopt.dialects.mathx import ARITHMETIC
from gpuopt.dialects.types import f32, f64, i8, i16, i32, i64
from gpuopt.dialects.upstream.llvm import CastOperation, FPToSIOp, FPToUIOp
from gpuopt.passes.llvm.device import DEVICE, GLOBAL, SHARED, DeviceLowering, volatile
from gpuopt.passes.llvm.lowering import Function, Rule, Rules
from gpuopt.passes.llvm.memory import address
from gpuopt.passes.rewriting import enclosing, error
from gpuopt.passes.utils.symbols import Functions

_LOCAL_AND_GLOBAL_FENCE = 3
_MANGLED: dict[Attribute, str] = {i8: "ch", i16: "st", i32: "ij", i64: "lm", f32: "ff", f64: "dd"}
"""How C++ spells each type in a symbol: signed, then unsigned."""


@dataclass(frozen=True)
class GPUToSPIRV(ModulePass):
    """Put beside each legalised `gpu.module` its translation to LLVM, calling OpenCL's built-ins.

    The original stays, since OpenCL C is printed from it. A kernel gains a first parameter, which
    points to the record of faults, and takes each `memref` as a buffer and an offset in bytes.

        %t = gpu.thread_id x

    becomes

        %t = llvm.call @_Z12get_local_idj(%zero) : (i32) -> i64
    """

    name = "gpu-to-spirv"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        modules = {arch_of(m): m for m in op.ops if isinstance(m, gpu.ModuleOp)}
        if "" in modules:
            raise error(modules[""], "these kernels are not legalised: run legalize-for-opencl")
        source = modules.get(llvmx.OPENCL)
        if source is None or llvmx.SPIRV in modules:
            return
        name, block = Functions(op).fresh_name(f"{name_of(source)}_spirv"), Block()
        device = _SPIRV(op)
        device.lower_functions(source)
        device.commit(block, [])
        twin = gpu.ModuleOp(SymbolRefAttr(name), Region(block))
        twin.properties["sym_name"], twin.location = StringAttr(name), source.location
        twin.attributes[llvmx.ARCH] = StringAttr(llvmx.SPIRV)
        op.body.block.insert_op_after(twin, source)


def _built_in(
    f: Function, name: str, result: Attribute | None, *arguments: SSAValue, signed: bool = False
) -> Sequence[SSAValue]:
    """Call one of OpenCL C's overloaded functions. A pointer is to volatile results."""

    def spell(type_: Attribute) -> str:
        if isinstance(type_, llvm.LLVMPointerType):
            assert isinstance(type_.addr_space, IntAttr) and result is not None
            return f"PU3AS{type_.addr_space.data}V{spell(result)}"
        return _MANGLED[type_][not signed]

    symbol = f"_Z{len(name)}{name}{''.join(spell(argument.type) for argument in arguments)}"
    return f.call(symbol, result, *arguments, flags=["convergent"])


def _work_item(name: str) -> Rule:
    def read(f: Function, op: gpu.ThreadIdOp) -> Sequence[SSAValue]:
        return _built_in(f, name, i64, f.constant(dimension_of(op), i32))

    return read


def _arithmetic(f: Function, op: Operation) -> Sequence[SSAValue]:
    """LLVM's intrinsics are avoided: its back end gets some wrong, and aborts on others."""
    if (name := opencl.function(op)) is None:
        return DEVICE[op.dialect_name()](f, op)
    return _built_in(f, name, f.types(op)[0], *f.operands(op), signed=op.name in opencl.ON_SIGNED)


def _to_integer(cast: type[CastOperation]) -> Rule:
    return lambda f, op: [f.value(cast(f[op.input], *f.types(op)))]


def _update(f: Function, op: par.UpdateOp) -> Sequence[SSAValue]:
    (type_,), change = f.types(op), op.change.data
    if (name := opencl.atomic(change, type_)) is None:
        raise error(op, "OpenCL has no such update: run legalize-for-opencl first")
    element, signed = address(f, op, op.memory, op.index), change in opencl.SIGNED_CHANGES
    return _built_in(f, name, type_, element, f[op.value], signed=signed)


def _compare_swap(f: Function, op: simt.CompareSwapOp) -> Sequence[SSAValue]:
    element, type_ = address(f, op, op.memory, op.index), op.old.type
    return _built_in(f, opencl.compare_swap(type_), type_, element, f[op.expected], f[op.new])


def _volatile_load(f: Function, op: simt.LoadOp) -> Sequence[SSAValue]:
    return [f.value(volatile(llvm.LoadOp(address(f, op, op.source, op.index), f.types(op)[0])))]


def _volatile_store(f: Function, op: simt.StoreOp) -> Sequence[SSAValue]:
    return f.put(volatile(llvm.StoreOp(f[op.value], address(f, op, op.target, op.index)))).results


def _ordering(name: str) -> Rule:
    return lambda f, op: _built_in(f, name, None, f.constant(_LOCAL_AND_GLOBAL_FENCE, i32))


_OPENCL: Rules = {
    simt.LoadOp: _volatile_load,
    **{kind: _work_item(name) for kind, name in opencl.WORK_ITEM_FUNCTIONS.items()},
    **dict.fromkeys(ARITHMETIC, _arithmetic),
    arith.FPToSIOp: _to_integer(FPToSIOp),
    arith.FPToUIOp: _to_integer(FPToUIOp),
    par.UpdateOp: _update,
    simt.CompareSwapOp: _compare_swap,
    simt.StoreOp: _volatile_store,
    simt.FenceOp: _ordering("mem_fence"),
    gpu.BarrierOp: _ordering("barrier"),
}


class _SPIRV(DeviceLowering):
    rules = DEVICE | _OPENCL
    context = GLOBAL
    tables = llvm.LLVMPointerType(IntAttr(2))
    hints = False

    def last_parameters(self, kernel: gpu.FuncOp) -> list[Attribute]:
        return [SHARED] if has_dynamic_memory(kernel) else []

    def dynamic_memory(self, f: Function) -> SSAValue:
        return f.entry.args[-1]

    def shared_symbol(self, op: memref.AllocaOp) -> str:
        """Named as Clang does. PoCL lets all work-groups share an array with any other name."""
        kernel = enclosing(op, gpu.FuncOp)
        assert kernel is not None
        return f"{name_of(kernel)}.{super().shared_symbol(op)}"

    def parameters(self, type_: Attribute) -> list[Attribute]:
        return [GLOBAL, i64] if type_ == GLOBAL else super().parameters(type_)

    def receive(self, f: Function, type_: Attribute, parameters: Sequence[SSAValue]) -> SSAValue:
        if type_ == GLOBAL:
            return f.address(parameters[0], i8, parameters[1])
        return super().receive(f, type_, parameters)

    def claim_record(self, f: Function, site: SSAValue) -> SSAValue:
        return _built_in(f, "atomic_cmpxchg", i32, f.context, f.constant(0, i32), site)[0]

    def call_maths(self, f: Function, name: str, operands: Sequence[SSAValue]) -> SSAValue:
        return _built_in(f, name, operands[0].type, *operands)[0]
