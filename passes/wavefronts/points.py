"""Running one point of a wavefront, with some of its accesses sent to other memory."""

from collections.abc import Mapping
from types import MappingProxyType

from xdsl.ir import Operation

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Memory, Value
from gpuopt.dialects.regions import nested_ops


def run_point(
    b: Builder,
    op: par.WavefrontOp,
    row: Value,
    column: Value,
    places: Mapping[Operation, tuple[Memory, Value]],
    copies: Mapping[Operation, tuple[Memory, Value]] = MappingProxyType({}),
) -> None:
    """An access goes to its entry in `places` instead, and a store to that in `copies` as well."""
    body = op.body.clone()
    for old, new in zip(nested_ops(op.body), nested_ops(body), strict=True):
        if old in copies:
            new = Builder.after(new).insert(new.clone())
        if place := copies.get(old) or places.get(old):
            new.operands = [*new.operands[:-2], place[0].ssa, place[1].ssa]
    b.inline(body, row, column)
    body.drop_all_references()
