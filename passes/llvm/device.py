"""What the conversions of a `gpu.module` to LLVM share, whichever device they are for."""

from abc import abstractmethod
from collections.abc import Sequence

from xdsl.dialects import func, gpu, llvm, memref
from xdsl.dialects.builtin import IntAttr, IntegerAttr, UnitAttr
from xdsl.ir import Attribute, Operation, SSAValue

from gpuopt.dialects import llvmx
from gpuopt.dialects.kernels import device_functions, may_not_end, name_of, threads_of
from gpuopt.dialects.place import WORKGROUP_SPACE
from gpuopt.dialects.types import i1, i32, i64
from gpuopt.passes.llvm.control import CONTROL
from gpuopt.passes.llvm.emitter import stored_type
from gpuopt.passes.llvm.lowering import SCRATCH_ALIGNMENT, Function, Lowering, Rules
from gpuopt.passes.llvm.memory import MEMORY, scratch_shape
from gpuopt.passes.llvm.scalars import SCALARS
from gpuopt.passes.loops import can_fault

GLOBAL = llvm.LLVMPointerType(IntAttr(1))


def _alloca(f: Function, op: memref.AllocaOp) -> Sequence[SSAValue]:
    if op.memref.type.memory_space != WORKGROUP_SPACE:
        return MEMORY[memref.AllocaOp](f, op)
    element, count = scratch_shape(f, op)
    assert isinstance(f.lowering, DeviceLowering)
    name, space = f.lowering.shared_symbol(op), WORKGROUP_SPACE.value.data
    array = llvm.LLVMArrayType(IntAttr(count), element)
    shared = llvm.GlobalOp(array, name, "internal", space, alignment=SCRATCH_ALIGNMENT)
    shared.location, f.lowering.globals[name] = f.location, shared
    return [f.value(llvm.AddressOfOp(name, llvm.LLVMPointerType(IntAttr(space))))]


DEVICE: Rules = CONTROL | SCALARS | MEMORY | {memref.AllocaOp: _alloca}


class DeviceLowering(Lowering):
    """The context of a function on the device is the fault record: a site, then two details."""

    side = "device"
    memory = GLOBAL

    @abstractmethod
    def claim_record(self, f: Function, site: SSAValue) -> SSAValue:
        """Put the site in the fault record if that holds 0, and return what it held."""

    def shared_symbol(self, op: memref.AllocaOp) -> str:
        return self.symbol("shared")

    def parameters(self, type_: Attribute) -> list[Attribute]:
        """The parameters in which a kernel receives a value. They cannot be single bits."""
        return [stored_type(type_)]

    def receive(self, f: Function, type_: Attribute, parameters: Sequence[SSAValue]) -> SSAValue:
        return f.compare("ne", parameters[0], 0) if type_ == i1 else parameters[0]

    def lower_functions(self, module: gpu.ModuleOp) -> list[str]:
        """Lower all of them, and return the names of the kernels."""
        kernels = []
        for function in device_functions(module):
            if isinstance(function, func.FuncOp):
                self.lower_inner(function)
            else:
                self._lower_kernel(function)
                kernels.append(name_of(function))
        return kernels

    def _lower_kernel(self, function: gpu.FuncOp) -> None:
        types = [self.type(type_, function) for type_ in function.function_type.inputs]
        f = Function(
            self, [self.context, *(p for t in types for p in self.parameters(t))], function
        )
        f.returns_status = False
        given = iter(f.entry.args[1:])
        arguments = [self.receive(f, t, [next(given) for _ in self.parameters(t)]) for t in types]
        f.run(function.body, *arguments)
        f.put(llvm.ReturnOp())
        kernel = self.define(name_of(function), f, None, public=True)
        kernel.attributes[llvmx.THREADS] = IntegerAttr(threads_of(function), i32)
        if llvmx.RESIDENT in function.attributes:
            kernel.attributes[llvmx.RESIDENT] = function.attributes[llvmx.RESIDENT]
        if can_fault(function.body):
            kernel.attributes[llvmx.CAN_FAULT] = UnitAttr()

    def record_fault(self, f: Function, site: SSAValue, details: Sequence[SSAValue]) -> None:
        with f.unless(f.compare("ne", self.claim_record(f, site), 0)) as onward:
            f.store_slots(details, f.address(f.context, i64, 1))
            f.jump(onward)

    def enter_guard(self, f: Function, guard: Operation) -> None:
        if may_not_end(guard):
            f.require_success(f.load(f.context, i32))
