"""Questions about a `gpu.module` and its functions, which passes and targets both ask."""

from collections.abc import Iterable
from math import prod

from xdsl.dialects import func, gpu, memref, scf
from xdsl.dialects.builtin import DenseArrayBase, StringAttr, SymbolRefAttr
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import SymbolTable

from gpuopt.dialects import llvmx, par, simt
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.locations import position_of
from gpuopt.support.errors import CompileError

X = gpu.DimensionAttr(gpu.DimensionEnum.X)
"""The one dimension that the kernels of parallel loops have."""


def name_of(symbol: Operation) -> str:
    name = symbol.get_attr_or_prop("sym_name")
    if isinstance(name, SymbolRefAttr):
        return name.root_reference.data
    assert isinstance(name, StringAttr)
    return name.data


def arch_of(kernels: gpu.ModuleOp) -> str:
    """It is empty until the kernels are lowered."""
    arch = kernels.attributes.get(llvmx.ARCH)
    return arch.data if isinstance(arch, StringAttr) else ""


def device_functions(module: gpu.ModuleOp) -> list[func.FuncOp | gpu.FuncOp]:
    """The kernels, and the functions that they call."""
    functions = []
    for op in module.body.ops:
        if not isinstance(op, (func.FuncOp, gpu.FuncOp)):
            raise CompileError("expected a func.func or a gpu.func", position_of(op))
        if len(op.body.blocks) != 1:
            problem = "branches between blocks: use scf" if op.body.blocks else "no body"
            raise CompileError(f"the function '{name_of(op)}' has {problem}", position_of(op))
        functions.append(op)
    return functions


def shape_of(kernel: gpu.FuncOp) -> tuple[int, ...]:
    """The sides of the kernel's work-groups, or none if each launch chooses them."""
    return tuple(kernel.known_block_size.get_values()) if kernel.known_block_size else ()


def threads_of(kernel: gpu.FuncOp) -> int:
    """The size of the kernel's work-groups."""
    if not shape_of(kernel):
        raise CompileError("a gpu.func must have a known block size", position_of(kernel))
    return prod(shape_of(kernel))


def counts_of(launch: gpu.LaunchFuncOp) -> list[SSAValue]:
    return [launch.gridSizeX, launch.gridSizeY, launch.gridSizeZ]


def sizes_of(launch: gpu.LaunchFuncOp) -> list[SSAValue]:
    return [launch.blockSizeX, launch.blockSizeY, launch.blockSizeZ]


def has_dynamic_memory(function: Operation) -> bool:
    return any(isinstance(op, simt.SharedOp) for op in function.walk())


def promises_of(kernel: gpu.FuncOp, promise: str) -> set[SSAValue]:
    """The parameters that are listed in the attribute `llvmx.DISTINCT` or `llvmx.READ_ONLY`."""
    listed = kernel.attributes.get(promise)
    numbers = listed.get_values() if isinstance(listed, DenseArrayBase) else ()
    return {kernel.body.block.args[int(number)] for number in numbers}


def kernel_of(launch: gpu.LaunchFuncOp) -> gpu.FuncOp:
    """The kernel, which must fit the launch. xDSL does not verify that."""
    kernel = SymbolTable.lookup_symbol(launch, launch.kernel)
    if not isinstance(kernel, gpu.FuncOp):
        raise CompileError(f"there is no kernel {launch.kernel}", position_of(launch))
    if tuple(launch.kernelOperands.types) != kernel.function_type.inputs.data:
        message = f"the operands do not fit {launch.kernel}, whose type is {kernel.function_type}"
        raise CompileError(message, position_of(launch))
    if shape_of(kernel) not in ((), tuple(map(constant_of, sizes_of(launch)))):
        message = f"{launch.kernel} must be launched with {threads_of(kernel)} threads in a block"
        raise CompileError(message, position_of(launch))
    return kernel


def dimension_of(op: Operation) -> int:
    """Which of x, y and z an op such as `gpu.thread_id` asks about."""
    dimension = op.properties["dimension"]
    assert isinstance(dimension, gpu.DimensionAttr)
    return "xyz".index(dimension.data.value)


def may_not_end(guard: Operation) -> bool:
    """Whether a guard must be skipped after any fault, since it might loop for ever on garbage."""
    return any(
        _depend_on_memory((op.lb, op.ub))
        if isinstance(op, scf.ForOp)
        else isinstance(op, (scf.WhileOp, func.CallOp))
        for op in guard.walk()
    )


def _depend_on_memory(values: Iterable[SSAValue]) -> bool:
    """A kernel's parameters are never garbage, since the host stops when it reads after a fault."""
    pending, seen = list(values), set[Operation]()
    for value in pending:
        source = value.owner.parent_op() if isinstance(value.owner, Block) else value.owner
        is_counter = isinstance(source, scf.ForOp) and value is source.body.block.args[0]
        if source is None or is_counter or isinstance(source, (gpu.FuncOp, func.FuncOp)):
            continue
        for op in source.walk() if source not in seen else ():
            if isinstance(op, (memref.LoadOp, simt.LoadOp, simt.CompareSwapOp, par.UpdateOp)):
                return True
            seen.add(op)
            pending += op.operands
    return False
