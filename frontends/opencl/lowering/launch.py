"""One launch of a kernel, built in place: its buffers are acquired, and a `par.groups` follows."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import TypeAlias

from xdsl.ir import Attribute, Block, SSAValue
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import place
from gpuopt.dialects.builder import Builder, Operand, Value
from gpuopt.dialects.types import byte_width, i1, i64, index
from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.lowering.addresses import OFFSET_BITS, Usage
from gpuopt.frontends.opencl.lowering.identities import Origins
from gpuopt.frontends.opencl.lowering.statements import Lowering
from gpuopt.frontends.opencl.types import Pointer, Scalar, Space, unit_of
from gpuopt.support.source import Position

MOST_ITEMS = 2**30
"""In a group. A device has a far lower limit of its own."""


@dataclass(frozen=True)
class Buffer:
    """Part of a buffer, counted in its own scalars. They need not be what the kernel sees."""

    buffer: Value
    length: Operand
    offset: Operand = 0
    is_part: bool = False
    """Whether no more than that may be acquired."""


Argument: TypeAlias = Buffer | Value | Sequence[Value]
"""For a `local` pointer, how many elements it has. For a value, one scalar for each leaf."""


@dataclass(frozen=True)
class Grid:
    """Up to three dimensions, each with a count of groups and a size for them."""

    counts: Sequence[Operand]
    sizes: Sequence[Operand]
    offsets: Sequence[Operand] | None = None
    work_dim: Operand | None = None
    limits: Sequence[Operand] | None = None
    """The global sizes, if the groups may go beyond them. Items there do nothing."""
    ragged: Value | None = None
    """False if they turn out not to."""


@dataclass(frozen=True)
class Item:
    """The `Geometry` of an item in `par.groups`."""

    b: Builder
    grid: Grid
    group_ids: Sequence[Value]
    local_ids: Sequence[Value]

    def query(self, name: str, dimension: int) -> Value:
        b, grid, d = self.b, self.grid, dimension
        if name == "work_dim":
            return b.index(len(grid.counts) if grid.work_dim is None else grid.work_dim)
        if d >= len(grid.counts):
            return b.index(name in ("global_size", "local_size", "num_groups"))
        offset = grid.offsets[d] if grid.offsets else 0
        if name == "global_id":
            return self.number(d) + b.index(offset)
        if name == "global_size" and grid.limits:
            return b.index(grid.limits[d])
        if name == "global_size":
            return b.index(grid.counts[d]) * b.index(grid.sizes[d])
        answers = {
            "global_offset": offset,
            "local_id": self.local_ids[d],
            "local_size": grid.sizes[d],
            "group_id": self.group_ids[d],
            "num_groups": grid.counts[d],
        }
        return b.index(answers[name])

    def number(self, dimension: int) -> Value:
        size = self.b.index(self.grid.sizes[dimension])
        return self.group_ids[dimension] * size + self.local_ids[dimension]

    def is_inside(self) -> Value:
        b, grid = self.b, self.grid
        tests = (self.number(d) < b.index(limit) for d, limit in enumerate(grid.limits or ()))
        inside = reduce(Value.__and__, tests, b.constant(1, i1))
        return inside if grid.ragged is None else ~grid.ragged | inside


def launch(
    b: Builder,
    kernel: core.Function,
    arguments: Sequence[Argument],
    grid: Grid,
    at: Position | None = None,
    origins: Origins | None = None,
) -> list[Usage]:
    """Returns what the kernel does with each parameter. Two may be given the same buffer.

    The launch itself stands `at` a position, or else at the kernel's. Without `origins`,
    different buffers lie apart.
    """
    assert kernel.body is not None
    given = list(zip(kernel.parameters, arguments, strict=True))
    acquires: dict[Hashable, place.AcquireOp] = {}
    with b.located(at or kernel.position):
        arrays = {p: _acquire(b, a, acquires) for p, a in given if isinstance(a, Buffer)}
        outside = b.point
        with b.groups(grid.counts, grid.sizes, kernel.name) as (group_ids, local_ids):
            item = Item(b, grid, group_ids, local_ids)
            lowering = Lowering(b, outside, item)
            for parameter, argument in given:
                if isinstance(argument, Buffer):
                    memory, length, start = arrays[parameter]
                    lowering.bind_array(parameter, b.memory(memory), length, start)
                elif isinstance(argument, Value):
                    lowering.bind_local(parameter, argument)
                else:
                    lowering.bind(parameter, b.values(value.ssa for value in argument))
            lowering.state.branch(item.is_inside(), partial(lowering.run, kernel.body))
            usages = lowering.finish(origins or partial(_origins, b, dict(given)))
        lowering.log.print()
    for parameter, argument in given:
        if isinstance(argument, Buffer) and usages[parameter].is_written:
            acquires[_key(argument)].access = place.AccessAttr(place.Access.READWRITE)
    return [usages.get(parameter, Usage()) for parameter in kernel.parameters]


def _acquire(
    b: Builder, argument: Buffer, acquires: dict[Hashable, place.AcquireOp]
) -> tuple[SSAValue, Value, Value | None]:
    """A memref, its length, and where it starts in the buffer, unless that is at 0."""
    buffer, length, start = argument.buffer.ssa, b.index(argument.length), b.index(argument.offset)
    if (key := _key(argument)) not in acquires:
        part = [start.ssa, length.ssa] if argument.is_part else []
        acquires[key] = b.insert(place.AcquireOp(buffer, place.Access.READ, part=part))
    whole = acquires[key].result
    if start.constant == 0:
        return whole, length, None
    return b.emit(place.WindowOp(whole, start.ssa)).ssa, length, start


def _origins(
    b: Builder, arguments: Mapping[core.Variable, Argument], wanted: Sequence[core.Variable]
) -> list[Value]:
    """Addresses for parts of buffers. Each buffer lies where the first that has it would."""
    parts = [part for part in map(arguments.get, wanted) if isinstance(part, Buffer)]
    found = []
    for number, part in enumerate(parts):
        buffer, first = part.buffer.ssa, b.index(number)
        for earlier in reversed(range(number)):
            if (other := parts[earlier].buffer.ssa).type == buffer.type:
                first = b.select(b.emit(place.SameOp(other, buffer)), b.index(earlier), first)
        start = b.index(part.offset) * byte_width(place.element_of(buffer))
        found.append(((first << OFFSET_BITS) + start).to(i64))
    return found


def _key(argument: Buffer) -> Hashable:
    bounds = (argument.offset, argument.length) if argument.is_part else ()
    return argument.buffer.ssa, *(x.ssa if isinstance(x, Value) else x for x in bounds)


def usage(kernel: core.Function) -> list[Usage]:
    """What `launch` would return. To find out, it builds a launch and throws it away."""
    block = Block()
    b = Builder(InsertPoint.at_end(block))

    def unknown(type_: Attribute) -> Value:
        return b.value(block.insert_arg(type_, len(block.args)))

    def argument(parameter: core.Variable) -> Argument:
        type_ = parameter.type
        if not isinstance(type_, Pointer):
            return [unknown(t.ir) for _, t in type_.leaves() if isinstance(t, Scalar)]
        if type_.space is Space.LOCAL:
            return unknown(index)
        return Buffer(unknown(place.BufferType(unit_of(type_.target).ir)), unknown(index))

    counts, sizes, offsets = ([unknown(index) for _ in range(3)] for _ in range(3))
    grid = Grid(counts, sizes, offsets, unknown(index))
    return launch(b, kernel, list(map(argument, kernel.parameters)), grid)


def tells_groups(function: core.Function) -> bool:
    """Whether anything in it depends on how its items are grouped."""
    assert function.body is not None

    def tells(node: core.Node) -> bool:
        if isinstance(node, core.Builtin):
            return node.overload.tells_groups
        return isinstance(node, core.Place) and node.qualifiers.space is Space.LOCAL

    pointers = (p.type for p in function.parameters if isinstance(p.type, Pointer))
    is_given_local = any(pointer.space is Space.LOCAL for pointer in pointers)
    return is_given_local or any(map(tells, core.walk(function.body, calls=True)))
