from dataclasses import asdict, dataclass

from xdsl.context import Context
from xdsl.dialects import func, gpu
from xdsl.dialects.builtin import (
    ArrayAttr,
    IntegerAttr,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    UnitAttr,
)
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import check, llvmx, opencl, par, simt
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.kernels import device_functions, name_of
from gpuopt.dialects.types import i32
from gpuopt.passes.analysis.loops import can_fault
from gpuopt.passes.gpu.expansions import expand
from gpuopt.passes.gpu.refusals import refuse_for_any_device, refuse_for_opencl
from gpuopt.passes.gpu.updates import expand_for_opencl
from gpuopt.passes.rewriting import detach, error, find, rewrite
from gpuopt.passes.scalar.simplify import simplify
from gpuopt.passes.utils.sites import Sites
from gpuopt.passes.utils.symbols import callee_of, references
from gpuopt.support.capabilities import Capabilities
from gpuopt.support.graphs import depth_first


@dataclass(frozen=True)
class LegalizeForOpenCL(ModulePass):
    """Bring each `gpu.module` into the form that both OpenCL C and SPIR-V are made from.

    It refuses what the device lacks, spells out what drivers disagree on, anchors the barriers,
    numbers the checks, and gives the functions names that C allows, each after its callees.

        %m = arith.minimumf %x, %y : f32

    becomes

        %less = arith.cmpf olt, %x, %y : f32  ...  %m = arith.select ...
    """

    name = "legalize-for-opencl"

    threads: int = Capabilities().threads
    """The most items that a work-group may have."""
    local_bytes: int = Capabilities().local_bytes
    """The local memory that a work-group may use."""
    parameter_bytes: int = Capabilities().parameter_bytes
    """The room for one kernel's parameters."""
    doubles: bool = True
    """Whether the device has `f64`."""
    atomics64: bool = True
    """Whether the device has 64-bit atomics."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        device = Capabilities(**asdict(self))
        for module in op.ops:
            if isinstance(module, gpu.ModuleOp) and llvmx.ARCH not in module.attributes:
                refuse_for_any_device(op, module)
                refuse_for_opencl(module, device)
                _order_and_rename(op, module)
                sites = Sites(op)
                for function in device_functions(module):
                    _legalize(function, sites)
                sites.commit()
                kernels = (f for f in device_functions(module) if isinstance(f, gpu.FuncOp))
                module.attributes[llvmx.ARCH] = StringAttr(llvmx.OPENCL)
                module.attributes[llvmx.KERNELS] = ArrayAttr(f.sym_name for f in kernels)


def _order_and_rename(host: ModuleOp, module: gpu.ModuleOp) -> None:
    functions = {name_of(function): function for function in device_functions(module)}
    calls = {name: references(function) for name, function in functions.items()}
    callees_first, recursive = depth_first(calls, functions)
    for name in recursive:
        raise error(functions[name], f"'{name}' is recursive, which OpenCL does not allow")
    names = {}
    for number, name in enumerate(callees_first, 1):
        stem = opencl.stem(name) or "function"
        names[name] = f"{stem}_{number}"
        function = functions[name]
        module.body.block.add_op(detach(function))
        function.sym_name = StringAttr(names[name])
    for call in find(module, func.CallOp):
        call.callee = SymbolRefAttr(names[callee_of(call) or ""])
    for launch in find(host, gpu.LaunchFuncOp):
        root, kernel = launch.kernel.root_reference, launch.kernel.nested_references.data[-1]
        if root.data == name_of(module):
            launch.kernel = SymbolRefAttr(root, [names[kernel.data]])


def _legalize(function: func.FuncOp | gpu.FuncOp, sites: Sites) -> None:
    rewrite(function, par.UpdateOp, expand_for_opencl)
    rewrite(function, Operation, expand)
    simplify(function)
    _anchor_barriers(function)
    for that in find(function, check.ThatOp):
        that.attributes[llvmx.SITE] = IntegerAttr(sites.number(that, that.message.data), i32)
    if isinstance(function, gpu.FuncOp) and can_fault(function.body):
        function.attributes[llvmx.CAN_FAULT] = UnitAttr()


def _anchor_barriers(function: func.FuncOp | gpu.FuncOp) -> None:
    """Follow each barrier with a read that no compiler may move or drop.

    PoCL assumes that all threads go the same way at a branch that directly follows a barrier, and
    its optimiser makes such branches by computing their conditions earlier.
    """
    if barriers := find(function, gpu.BarrierOp):
        b = Builder(InsertPoint.at_start(function.body.block), function.location)
        anchor, start = b.scratches([i32], 1, shared=True).named("anchor").fields[0], b.index(0)
        for barrier in barriers:
            Builder.after(barrier).insert(simt.LoadOp(anchor.ssa, start.ssa))
