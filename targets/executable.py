"""Packing a lowered module into what the runtime loads."""

from dataclasses import replace

from xdsl.dialects import gpu
from xdsl.dialects.builtin import ArrayAttr, MemRefType, ModuleOp, StringAttr
from xdsl.ir import Attribute, Operation

from gpuopt.dialects import entries, llvmx
from gpuopt.dialects.kernels import has_dynamic_memory, name_of
from gpuopt.dialects.locations import position_of, to_position
from gpuopt.dialects.types import byte_width
from gpuopt.support.errors import CompileError
from gpuopt.support.executable import CFunction, Executable, Kernel, Site
from gpuopt.targets.host import host_object, linkable_object
from gpuopt.targets.processors import Processor
from gpuopt.targets.standalone.imports import linked_name
from gpuopt.targets.target import CodeTarget


def build_executable(
    module: ModuleOp, target: CodeTarget | None = None, optimize: bool = True
) -> Executable:
    """The module's default entry point, compiled for this machine and its kernels for `target`."""
    return replace(describe(module, target), object_code=host_object(module, optimize))


def for_linking(
    described: Executable, module: ModuleOp, processor: Processor, optimize: bool
) -> Executable:
    """With host code that a linker can put beside that of any other."""
    c_names = {function.symbol: linked_name(function) for function in described.c_functions}
    symbol, code = linkable_object(module, processor, described.symbol, c_names, optimize)
    return replace(described, symbol=symbol, object_code=code)


def describe(module: ModuleOp, target: CodeTarget | None) -> Executable:
    """All of an executable but its host code."""
    function, signature = entries.default_function(module)
    kernels = [op for op in module.ops if isinstance(op, gpu.ModuleOp)]
    if kernels and target is None:
        raise CompileError("these kernels cannot run on CPU threads", position_of(kernels[0]))
    return Executable(
        signature=entries.to_signature(signature),
        symbol=name_of(function),
        object_code=b"",
        sites=tuple(map(_site, _listed(module, llvmx.SITES))),
        recursive=llvmx.RECURSIVE in module.attributes,
        kernels=tuple(kernel for listing in kernels for kernel in _kernels(listing)),
        device_code=target.render(module) if kernels and target else b"",
        c_functions=tuple(
            CFunction(name_of(op), *map(_text, _listed(op, llvmx.C_FUNCTION)))
            for op in module.ops
            if llvmx.C_FUNCTION in op.attributes
        ),
        launching_tasks=llvmx.LAUNCHING_TASKS in module.attributes,
        stoppable=llvmx.STOPPABLE in module.attributes or llvmx.RECURSIVE in module.attributes,
        position=to_position(signature.at) or position_of(function),
    )


def _kernels(module: gpu.ModuleOp) -> list[Kernel]:
    layouts = {
        name_of(op): "".join(map(_letter, op.function_type.inputs)) + "l" * has_dynamic_memory(op)
        for op in module.body.ops
        if isinstance(op, gpu.FuncOp)
    }
    names = map(_text, _listed(module, llvmx.KERNELS))
    return [Kernel(name, layouts.get(name, "")) for name in names]


def _letter(type_: Attribute) -> str:
    return "m" if isinstance(type_, MemRefType) else str(byte_width(type_))


def _listed(op: Operation, attribute: str) -> tuple[Attribute, ...]:
    listed = op.attributes.get(attribute)
    return listed.data if isinstance(listed, ArrayAttr) else ()


def _text(attribute: Attribute) -> str:
    assert isinstance(attribute, StringAttr)
    return attribute.data


def _site(attribute: Attribute) -> Site:
    assert isinstance(attribute, ArrayAttr)
    location, message = attribute.data
    return Site(to_position(location), _text(message))
