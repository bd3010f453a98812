"""Packing a lowered module into what the runtime loads."""

from xdsl.dialects import llvm
from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute, Operation

from gpuopt.dialects import entries, llvmx
from gpuopt.dialects.locations import to_position
from gpuopt.support.executable import Executable, Site
from gpuopt.targets import machines


def build_executable(module: ModuleOp) -> Executable:
    """The module's default entry point, compiled for this machine."""
    name = entries.default_entry(module)
    symbol, signature = next(
        (op.sym_name.data, declared)
        for op in module.ops
        if isinstance(op, llvm.FuncOp) and (declared := entries.declared_signature(op))
        if declared.entry.data == name
    )
    kernels = machines.device_module(module)
    return Executable(
        signature=entries.to_signature(signature),
        symbol=symbol,
        object_code=machines.host_machine().emit_object(machines.host_code(module)),
        sites=tuple(map(_site, _listed(module, llvmx.SITES))),
        recursive=llvmx.RECURSIVE in module.attributes,
        kernels=tuple(map(_text, _listed(kernels, llvmx.KERNELS))) if kernels else (),
        device_code=machines.ptx(module).encode() if kernels else b"",
    )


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
