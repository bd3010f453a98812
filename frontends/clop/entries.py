"""The module. Its one entry point takes the host's variables, and returns the written arrays."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import prod

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute

from gpuopt.dialects import entries, fa, fn, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import index
from gpuopt.frontends.clop.captures import Capture
from gpuopt.frontends.clop.core import Kernel, Shaped
from gpuopt.frontends.clop.lowering.expressions import ItemLowering
from gpuopt.frontends.clop.lowering.launch import Launch, require
from gpuopt.frontends.clop.lowering.overlaps import require_no_late_read
from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.lowering import Grid, Item
from gpuopt.frontends.opencl.lowering.identities import AddressParameters, Origins
from gpuopt.frontends.opencl.types import LONG, unit_of

_LOCAL_BITS = 42
"""No local array has 2 to this many elements, so counting its bytes cannot overflow."""


def lower(kernel: Kernel, captures: Sequence[Capture]) -> ModuleOp:
    b = Builder.for_module(module := ModuleOp([]))
    slots = [slot for capture in captures for slot in _slots(capture)]
    with b.located(kernel.position), b.function("fragment", slots) as parameters:
        rest = iter(parameters)
        given = {capture: [next(rest) for _ in _slots(capture)] for capture in captures}
        addresses = AddressParameters(b)
        written = _Call(b, given).run(kernel, addresses)
        b.return_(*(x for c in written for x in (given[c][0], b.index(0), *given[c][1:])))
        inputs = [
            (c.name, fn.WrittenType(_outside(c)) if c in written else _outside(c)) for c in captures
        ]
        b.set_signature([*inputs, *addresses.inputs], [])
    return module


def _slots(capture: Capture) -> Iterator[tuple[str, Attribute]]:
    unit = capture.unit
    yield capture.name, place.BufferType(unit_of(unit).ir) if capture.rank else unit.ir
    yield from ((f"{capture.name}_{axis}", index) for axis in range(capture.rank))


def _outside(capture: Capture) -> Attribute:
    element = capture.unit
    type_: Attribute = entries.unsigned(element.bits) if element.is_unsigned else element.ir
    for _ in range(capture.rank):
        type_ = fa.ArrayType(type_)
    return type_


class _Call:
    def __init__(self, b: Builder, given: dict[Capture, list[Value]]):
        self.b, self.given = b, given
        self.extents: dict[core.Expression, Value] = {}
        self.acquires: dict[Capture, place.AcquireOp] = {}
        self.lengths: dict[Capture, Value] = {}
        for capture, (value, *extents) in given.items():
            if extents:
                self.extents.update(zip(capture.shaped.extents, extents, strict=False))
                self.lengths[capture] = prod(extents[1:], start=extents[0])
                self.acquires[capture] = b.insert(place.AcquireOp(value.ssa, place.Access.READ))
        self.outside = b.point

    def run(self, kernel: Kernel, origins: Origins) -> list[Capture]:
        """Gives the arrays that it writes."""
        b, body = self.b, kernel.function.body
        assert body is not None
        host = self._lowering(Item(b, Grid([], []), [], []))
        launch = Launch(host, kernel)
        counts = {array.variable: self._count(host, array, launch) for array in kernel.locals}
        with launch.item() as item:
            host.finish(origins)
            lowering = self._lowering(item)
            for variable, count in counts.items():
                lowering.bind_local(variable, count)
            for axis, index_ in enumerate(kernel.function.parameters):
                position = item.query("global_id", axis).to(unit_of(index_.type).ir)
                lowering.bind(index_, [position.named(index_.name)])
            lowering.state.branch(item.is_inside(), partial(lowering.run, body))
            usages = lowering.finish(origins)
        assert b.previous is not None
        require_no_late_read(b.previous, {c: op.result for c, op in self.acquires.items()})
        lowering.log.print()
        written = [c for c in self.acquires if usages[c.variable].is_written]
        for capture in written:
            self.acquires[capture].access = place.AccessAttr(place.Access.READWRITE)
        return written

    def _lowering(self, item: Item) -> ItemLowering:
        lowering = ItemLowering(self.b, self.outside, item, self.extents)
        for capture, (value, *extents) in self.given.items():
            if extents:
                memory = self.b.memory(self.acquires[capture].result)
                lowering.bind_array(capture.variable, memory, self.lengths[capture])
            else:
                lowering.bind(capture.variable, [value])
            with self.b.at(self.outside):
                for variable, extent in zip(capture.extents, extents, strict=False):
                    lowering.bind(variable, [extent.to(LONG.ir)])
        return lowering

    def _count(self, host: ItemLowering, array: Shaped, launch: Launch) -> Value:
        """The elements of a local array. If no item runs, their number may be anything."""
        b, count = self.b, self.b.index(1)
        for node in array.extents:
            with b.located(node.position):
                extent = host.index(node)
                is_fine = b.in_range(extent - 1, 2 ** (_LOCAL_BITS // len(array.extents)))
                for length in launch.lengths:
                    is_fine |= length.eq(0)
                require(b, is_fine, "a local array cannot have {0} elements", extent)
                self.extents[node] = b.max(extent, 1)
                count *= self.extents[node]
        return count
