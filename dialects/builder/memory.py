"""Building buffers, private arrays and mutable variables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from xdsl.dialects import memref
from xdsl.dialects.builtin import NoneAttr
from xdsl.ir import Attribute, Block, Region, SSAValue

from gpuopt.dialects import par, place
from gpuopt.dialects.builder.control import ControlBuilder
from gpuopt.dialects.builder.value import Operand, Value, unwrap
from gpuopt.dialects.locations import set_label
from gpuopt.dialects.types import index


@dataclass(frozen=True)
class Memory:
    """A one-dimensional `memref`, read and written with `[]`. Indices are not checked."""

    builder: ControlBuilder
    ssa: SSAValue

    @property
    def element_type(self) -> Attribute:
        return place.element_of(self.ssa)

    def __getitem__(self, position: Operand) -> Value:
        b = self.builder
        return b.emit(memref.LoadOp.get(self.ssa, [b.index(position).ssa]))

    def __setitem__(self, position: Operand, value: Operand) -> None:
        b = self.builder
        stored = b.operand(value, self.element_type)
        b.insert(memref.StoreOp.get(stored.ssa, self.ssa, [b.index(position).ssa]))

    def update(self, change: par.Change, position: Operand, value: Operand) -> Value:
        """Change an element indivisibly, and return what it was."""
        b = self.builder
        operand = b.operand(value, self.element_type)
        return b.emit(par.UpdateOp(change, self.ssa, b.index(position).ssa, operand.ssa))


@dataclass(frozen=True)
class Variables:
    """An array of tuples, kept as one `Memory` a field."""

    fields: Sequence[Memory]

    def __getitem__(self, position: Operand) -> list[Value]:
        return [field[position] for field in self.fields]

    def __setitem__(self, position: Operand, values: Sequence[Operand]) -> None:
        for field, value in zip(self.fields, values, strict=True):
            field[position] = value

    def named(self, hint: str) -> Variables:
        for field in self.fields:
            field.builder.value(field.ssa).named(hint)
        return self

    def from_(self, start: Value) -> Variables:
        """The same memory, with `start` as its first position."""
        windows = ((f.builder, place.WindowOp(f.ssa, start.ssa)) for f in self.fields)
        return Variables([Memory(b, b.emit(window).ssa) for b, window in windows])

    @property
    def value(self) -> list[Value]:
        """The first tuple: the only one, for what `variables` returns."""
        return self[0]

    def set(self, values: Sequence[Operand]) -> None:
        self[0] = values


class MemoryBuilder(ControlBuilder):
    def memory(self, ssa: SSAValue) -> Memory:
        return Memory(self, ssa)

    def alloc(
        self, length: Operand, element: Attribute, *, zeroed: bool = False, mapped: bool = False
    ) -> Value:
        """A new buffer."""
        op = place.AllocOp(self.index(length).ssa, element, zeroed=zeroed, mapped=mapped)
        return self.emit(op)

    def acquire(
        self,
        buffer: Value,
        access: place.Access,
        space: place.Space | None = None,
        *,
        part: tuple[Operand, Operand] | None = None,
    ) -> Memory:
        """The whole buffer, of which only the `part` may be touched: a start and a length."""
        bounds = unwrap(map(self.index, part or ()))
        return self.memory(self.emit(place.AcquireOp(buffer.ssa, access, space, part=bounds)).ssa)

    def peek(self, buffer: Value, position: Operand, element: Attribute | None = None) -> Value:
        return self.emit(place.PeekOp(buffer.ssa, self.index(position).ssa, element))

    def scratch(self, element: Attribute, length: int, *, shared: bool = False) -> Memory:
        """Uninitialised memory of this thread, or if `shared`, of this work-group."""
        space = place.WORKGROUP_SPACE if shared else NoneAttr()
        op = memref.AllocaOp.get(element, shape=[length], memory_space=space)
        return self.memory(self.emit(op).ssa)

    def scratches(
        self, types: Sequence[Attribute], length: int, *, shared: bool = False
    ) -> Variables:
        return Variables([self.scratch(type_, length, shared=shared) for type_ in types])

    def variables(self, initial: Sequence[Value]) -> Variables:
        """Mutable scalars, which LLVM keeps in registers."""
        variables = self.scratches([value.type for value in initial], 1)
        variables.set(initial)
        return variables

    @contextmanager
    def parallel_for(self, length: Operand) -> Iterator[Value]:
        """A loop from 0 whose iterations are independent."""
        count = self.index(length)
        with self._parallel_body(1) as (body, (i,)):
            yield i
        self.insert(par.ForOp(count.ssa, body))

    @contextmanager
    def task(self, ranges: Sequence[par.Range]) -> Iterator[None]:
        """Code that may run beside what follows. The ranges are read when the block has ended."""
        with self._parallel_body(0) as (body, _):
            yield
        self.insert(par.TaskOp(ranges, body))

    @contextmanager
    def groups(
        self, counts: Sequence[Operand], sizes: Sequence[Operand], label: str = ""
    ) -> Iterator[tuple[list[Value], list[Value]]]:
        """Work-groups. It gives a group's number in each dimension, and an item's in its group."""
        shape = [unwrap(map(self.index, numbers)) for numbers in (counts, sizes)]
        with self._parallel_body(2 * len(counts)) as (body, numbers):
            yield numbers[: len(counts)], numbers[len(counts) :]
        set_label(self.insert(par.GroupsOp(shape[0], shape[1], body)), label)

    def local(self, element: Attribute, length: Operand) -> Memory:
        """An array that a group shares. It must be made directly in `groups`."""
        return self.memory(self.emit(par.LocalOp(self.index(length).ssa, element)).ssa)

    def barrier(self) -> None:
        self.insert(par.BarrierOp())

    @contextmanager
    def wavefront(
        self, waves: par.Waves, rows: Operand, columns: Operand, tile: Sequence[int] | None = None
    ) -> Iterator[list[Value]]:
        """A loop over rows and columns from 0, in which each wave waits for the one before."""
        height, width = unwrap(map(self.index, (rows, columns)))
        with self._parallel_body(2) as (body, point):
            yield point
        self.insert(par.WavefrontOp(waves, height, width, body, tile))

    @contextmanager
    def _parallel_body(self, indices: int) -> Iterator[tuple[Region, list[Value]]]:
        block = Block(arg_types=[index] * indices)
        with self.inside(block):
            yield Region(block), self.values(block.args)
            self.insert(par.YieldOp())
