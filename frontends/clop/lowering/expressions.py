"""What CLOP adds to the lowering of OpenCL C's expressions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod

from xdsl.rewriter import InsertPoint

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.types import index
from gpuopt.frontends.clop.core import Cell, Reduce
from gpuopt.frontends.opencl import arithmetic, core
from gpuopt.frontends.opencl.lowering import Item, Lowering
from gpuopt.frontends.opencl.lowering.accesses import numbers
from gpuopt.frontends.opencl.lowering.addresses import Part
from gpuopt.frontends.opencl.lowering.places import InMemory, Location, only_address
from gpuopt.frontends.opencl.types import LONG, Scalar


class ItemLowering(Lowering):
    def __init__(
        self, b: Builder, outside: InsertPoint, item: Item, extents: Mapping[core.Expression, Value]
    ):
        """`extents` has those of all arrays, as the host has computed them."""
        super().__init__(b, outside, item)
        self.extents = extents

    def index(self, node: core.Expression) -> Value:
        assert isinstance(node.type, Scalar)
        return arithmetic.to_index(self.b, self.scalar(node), node.type)

    def expression(self, node: core.Expression) -> Sequence[Part]:
        return self._reduce(node) if isinstance(node, Reduce) else super().expression(node)

    def locate(self, node: core.Place, *, is_accessed: bool = True) -> Location:
        if not isinstance(node, Cell):
            return super().locate(node, is_accessed=is_accessed)
        b, indices = self.b, list(map(self.index, node.indices))
        position = indices[0]
        for axis, extent in enumerate(map(self._extent, node.extents)):
            at = indices[axis]
            if is_accessed:
                with b.located(node.position):
                    b.check_range(at, extent, f"axis {axis} of '{node.name}'")
            position = position * extent + at if axis else at
        address = only_address(self.evaluate(node.first)).advanced(position, node.type.size)
        address = replace(address, is_inside=is_accessed and bool(node.name))
        return InMemory(self.accesses, address, node.type, node.qualifiers.volatile)

    def _extent(self, node: core.Expression) -> Value:
        return self.b.value(self.extents[node].ssa) if node in self.extents else self.index(node)

    def _reduce(self, node: Reduce) -> Sequence[Part]:
        b, start = self.b, numbers(self.evaluate(node.start))
        types = [value.type for value in start]

        def computed(
            value: core.Expression, *given: tuple[core.Variable, Sequence[Value]]
        ) -> list[Value]:
            with self.state.region():
                for variable, parts in given:
                    self.bind(variable, parts)
                return numbers(self.evaluate(value))

        def element(k: Value) -> list[Value]:
            return computed(node.element, (node.index, [k.to(LONG.ir)]))

        def combine(*sides: Value) -> list[Value]:
            halves = sides[: len(start)], sides[len(start) :]
            return computed(node.operator, *zip(node.operands, halves, strict=True))

        with b.at(self.accesses.outside):
            length = prod(map(self._extent, node.extents), start=b.index(1))
        regions = b.region([index], element, par.YieldOp), b.region(types * 2, combine, par.YieldOp)
        return b.emit_all(par.GroupReduceOp(length.ssa, unwrap(start), *regions))
