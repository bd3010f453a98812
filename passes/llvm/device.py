"""What the conversions of a `gpu.module` to LLVM share, whichever device they are for."""

from abc import abstractmethod
from collections.abc import Sequence

from xdsl.dialects import func, gpu, llvm, memref
from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, DictionaryAttr, IntAttr, UnitAttr
from xdsl.ir import Attribute, Operation, SSAValue

from gpuopt.dialects import check, llvmx, simt
from gpuopt.dialects.kernels import device_functions, may_not_end, name_of, promises_of, shape_of
from gpuopt.dialects.place import WORKGROUP_SPACE
from gpuopt.dialects.types import i1, i8, i32, i64
from gpuopt.passes.analysis.loops import can_fault
from gpuopt.passes.llvm.control import CONTROL
from gpuopt.passes.llvm.emitter import stored_type
from gpuopt.passes.llvm.lowering import SCRATCH_ALIGNMENT, Function, Lowering, Rules
from gpuopt.passes.llvm.memory import MEMORY, scratch_shape
from gpuopt.passes.llvm.scalars import SCALARS

GLOBAL = llvm.LLVMPointerType(IntAttr(1))
SHARED = llvm.LLVMPointerType(IntAttr(WORKGROUP_SPACE.value.data))
_PROMISES = {llvmx.DISTINCT: "llvm.noalias", llvmx.READ_ONLY: "llvm.readonly"}


def _alloca(f: Function, op: memref.AllocaOp) -> Sequence[SSAValue]:
    if op.memref.type.memory_space != WORKGROUP_SPACE:
        return MEMORY[memref.AllocaOp](f, op)
    element, count = scratch_shape(f, op)
    assert isinstance(f.lowering, DeviceLowering)
    name, space = f.lowering.shared_symbol(op), WORKGROUP_SPACE.value.data
    array = llvm.LLVMArrayType(IntAttr(count), element)
    shared = llvm.GlobalOp(array, name, "internal", space, alignment=SCRATCH_ALIGNMENT)
    shared.location, f.lowering.globals[name] = f.location, shared
    return [f.value(llvm.AddressOfOp(name, SHARED))]


def _shared(f: Function, op: simt.SharedOp) -> Sequence[SSAValue]:
    assert isinstance(f.lowering, DeviceLowering)
    return [f.address(f.lowering.dynamic_memory(f), i8, f[op.offset])]


def _poll(f: Function, op: check.PollOp) -> Sequence[SSAValue]:
    f.require_success(f.value(volatile(llvm.LoadOp(f.context, i32))))
    return []


def volatile(access: Operation) -> Operation:
    access.attributes[llvmx.VOLATILE] = UnitAttr()
    return access


DEVICE: Rules = CONTROL | SCALARS | MEMORY
DEVICE |= {memref.AllocaOp: _alloca, simt.SharedOp: _shared, check.PollOp: _poll}


class DeviceLowering(Lowering):
    """The context of a function on the device is the fault record: a site, then two details."""

    side = "device"
    memory = GLOBAL

    @abstractmethod
    def claim_record(self, f: Function, site: SSAValue) -> SSAValue:
        """Put the site in the fault record if that holds 0, and return what it held."""

    @abstractmethod
    def dynamic_memory(self, f: Function) -> SSAValue:
        """Where the shared memory that the launch asked for starts."""

    def last_parameters(self, kernel: gpu.FuncOp) -> list[Attribute]:
        """Those that stand for no operand of a launch."""
        return []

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
        parameters = [p for type_ in types for p in self.parameters(type_)]
        f = Function(self, [self.context, *parameters, *self.last_parameters(function)], function)
        f.returns_status = False
        given = iter(f.entry.args[1:])
        arguments = [self.receive(f, t, [next(given) for _ in self.parameters(t)]) for t in types]
        f.run(function.body, *arguments)
        f.put(llvm.ReturnOp())
        kernel = self.define(name_of(function), f, None, public=True)
        kernel.attributes["gpu.kernel"] = UnitAttr()  # MLIR asks it of whatever is launched.
        kernel.attributes[llvmx.THREADS] = DenseArrayBase.from_list(i32, shape_of(function))
        if self.hints and llvmx.DISTINCT in function.attributes:
            kernel.properties["arg_attrs"] = _promises(function)
        for name in sorted(function.attributes.keys() & {llvmx.RESIDENT, llvmx.EARLY_IF}):
            kernel.attributes[name] = function.attributes[name]
        if can_fault(function.body):
            kernel.attributes[llvmx.CAN_FAULT] = UnitAttr()

    def record_fault(self, f: Function, site: SSAValue, details: Sequence[SSAValue]) -> None:
        with f.unless(f.compare("ne", self.claim_record(f, site), 0)) as onward:
            f.store_slots(details, f.address(f.context, i64, 1))
            f.jump(onward)

    def enter_guard(self, f: Function, guard: Operation) -> None:
        if may_not_end(guard):
            f.require_success(f.load(f.context, i32))


def _promises(kernel: gpu.FuncOp) -> Attribute:
    """For each parameter, of which the first is the fault record."""
    listed = {name: promises_of(kernel, promise) for promise, name in _PROMISES.items()}
    return ArrayAttr(
        DictionaryAttr({name: UnitAttr() for name in listed if parameter in listed[name]})
        for parameter in (None, *kernel.body.block.args)
    )
