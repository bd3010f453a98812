"""How the elements of a loop are dealt out to threads.

A warp works on a *strip* of consecutive elements, made of rows. In each row every lane has a *run*
of consecutive elements, which it moves with 128-bit accesses, so that a row is coalesced and all
rows are in flight together. A work-group's strips, one after another, are its *tile*.

    strip:  | lane 0: run | lane 1: run | ... | lane 31: run |    row 0
            | lane 0: run | lane 1: run | ... | lane 31: run |    row 1
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from xdsl.ir import Attribute

from gpuopt.dialects import simd
from gpuopt.dialects.builder import Builder, Memory, Value, Variables
from gpuopt.dialects.simt import WARP
from gpuopt.dialects.types import byte_width, i32
from gpuopt.passes.gpu.kernels import Thread, guarded
from gpuopt.passes.loops import Body

VECTOR_BYTES = 16


@dataclass(frozen=True)
class Tuning:
    """How much work a skeleton gives each thread, if its elements are cheap."""

    threads: int
    thread_bytes: int
    """The size of the elements that one thread holds at a time."""
    run_vectors: int = 1
    groups_per_unit: int = 8


@dataclass(frozen=True)
class Tiling:
    threads: int
    rows: int
    run: int

    @classmethod
    def of(cls, tuning: Tuning, held: Sequence[Attribute], *, heavy: bool) -> Self:
        """A tiling for threads that hold a value of each of these types for each element."""
        if heavy:
            return cls(min(tuning.threads, 256), 1, 1)
        sizes = [max(byte_width(type_), 4) for type_ in held] or [4]
        items = max(tuning.thread_bytes // sum(sizes), 1)
        run = min(tuning.run_vectors * VECTOR_BYTES // min(sizes), 1 << items.bit_length() - 1)
        return cls(tuning.threads, items // run, run)

    @property
    def items(self) -> int:
        return self.rows * self.run

    @property
    def strip(self) -> int:
        return WARP * self.items

    @property
    def tile(self) -> int:
        return self.threads * self.items


class Strip:
    """One thread's part of strip `number`. Its items are counted row by row."""

    def __init__(self, thread: Thread, tiling: Tiling, number: Value, length: Value):
        self.b: Builder = thread.b
        self.tiling = tiling
        start = number * tiling.strip
        self.first = start + thread.lane * tiling.run
        self.full = start + tiling.strip <= length
        self.left = self.b.min(self.b.max(length - self.first, 0), tiling.strip).to(i32)

    def _offset(self, item: Value) -> Value:
        return item // self.tiling.run * (WARP * self.tiling.run) + item % self.tiling.run

    def _exists(self, item: Value) -> Value:
        return self._offset(item).to(i32) < self.left

    @contextmanager
    def each_item(self) -> Iterator[Value]:
        with self.b.for_(0, self.tiling.items, unroll=True) as item:
            yield item

    def evaluate(self, body: Body, absent: Sequence[Value]) -> Variables:
        """The body's outputs for each item, or `absent` if it lies past the end or faults."""
        b = self.b
        inputs = b.scratches([stream.type for stream in body.loads], self.tiling.items)
        for stream, held in zip(body.loads, inputs.fields, strict=True):
            self._move(held, stream.memory(b), stream.position(b, self.first), load=True)
        outputs = b.scratches([value.type for value in absent], self.tiling.items)
        with self.each_item() as item:

            def run() -> list[Value]:
                return body.emit(b, self.first + self._offset(item), inputs[item])

            outputs[item] = b.if_else(
                self._exists(item), lambda: guarded(b, body.region, run, absent), lambda: absent
            )
        return outputs

    def store(self, held: Memory, target: Memory, position: Value) -> None:
        """Write out one value an item. `position` is where the thread's first item goes."""
        self._move(held, target, position, load=False)

    def _move(self, held: Memory, memory: Memory, position: Value, *, load: bool) -> None:
        b = self.b
        lanes = min(VECTOR_BYTES // byte_width(memory.element_type), self.tiling.run)
        if lanes == 1:
            return self._move_singly(held, memory, position, load=load)
        with b.if_(self.full & b.emit(simd.IsAlignedOp(lanes, memory.ssa, position.ssa))):  # noqa: SIM117
            with b.for_(0, self.tiling.items, lanes, unroll=True) as item:
                near, far = (held.ssa, item.ssa), (memory.ssa, (position + self._offset(item)).ssa)
                b.insert(simd.CopyOp(lanes, *(far + near if load else near + far)))
        with b.else_():
            return self._move_singly(held, memory, position, load=load)

    def _move_singly(self, held: Memory, memory: Memory, position: Value, *, load: bool) -> None:
        with self.each_item() as item, self.b.if_(self._exists(item)):
            if load:
                held[item] = memory[position + self._offset(item)]
            else:
                memory[position + self._offset(item)] = held[item]
