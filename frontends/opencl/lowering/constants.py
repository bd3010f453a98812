"""The values of constant expressions. They are lowered, so they mean what they would if run."""

from dataclasses import replace

from xdsl.ir import Block
from xdsl.rewriter import InsertPoint

from gpuopt.dialects.builder import Builder, Value
from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.arithmetic import number_of
from gpuopt.frontends.opencl.lowering.launch import Grid, Item
from gpuopt.frontends.opencl.lowering.statements import Lowering
from gpuopt.frontends.opencl.types import Pointer, Scalar

_VARYING = (core.Assign, core.Update, core.Call, core.Builtin)


def folded(node: core.Expression) -> core.Expression | None:
    """A `Constant`, an `Aggregate` of them or an address, if the value is known when compiling."""
    match node:
        case core.Constant():
            return node
        case core.Name(variable=variable):
            return variable.constant
        case core.Aggregate():
            parts = [(offset, folded(part)) for offset, part in node.flattened()]
            known = [(offset, part) for offset, part in parts if part is not None]
            return replace(node, parts=known) if len(known) == len(parts) else None
        case core.Temporary():
            return folded(node.value)
    if not (node.type.is_split and all(map(_is_fixed, core.walk(node)))):
        return None
    return node if isinstance(node.type, Pointer) else _computed(node)


def _is_fixed(node: core.Node) -> bool:
    if isinstance(node, core.Name):
        return node.variable.constant is not None
    if isinstance(node, core.Temporary):
        return not node.variable.is_pointed_to
    return not isinstance(node, _VARYING)


def _computed(node: core.Expression) -> core.Expression | None:
    b = Builder(InsertPoint.at_end(Block()))
    parts = Lowering(b, b.point, Item(b, Grid([], []), [], [])).evaluate(node)
    found: list[tuple[int, core.Expression]] = []
    for (offset, type_), part in zip(node.type.leaves(), parts, strict=True):
        if not (isinstance(type_, Scalar) and isinstance(part, Value)):
            return None
        if (number := number_of(part, type_)) is None:
            return None
        found.append((offset, core.Constant(node.position, type_, number)))
    is_scalar = isinstance(node.type, Scalar)
    return found[0][1] if is_scalar else core.Aggregate(node.position, node.type, found)
