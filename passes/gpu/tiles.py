"""How the elements of a loop are dealt out to threads.

A warp works on a *strip* of consecutive elements, made of rows. In each row every lane has a *run*
of consecutive elements, which it moves with 128-bit accesses, so that a row is coalesced and all
rows are in flight together. A work-group's strips, one after another, are its *tile*. This is only
arithmetic on the threads' numbers, so it serves devices that have no warps too.

    strip:  | lane 0: run | lane 1: run | ... | lane 31: run |    row 0
            | lane 0: run | lane 1: run | ... | lane 31: run |    row 1
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

from xdsl.ir import Attribute
from xdsl.passes import ModulePass

from gpuopt.dialects import simd
from gpuopt.dialects.builder import Builder, Memory, Operand, Value, Variables
from gpuopt.dialects.simt import WARP
from gpuopt.dialects.types import byte_width, i32
from gpuopt.passes.gpu.kernels import guarded
from gpuopt.passes.utils.streams import Body
from gpuopt.support.errors import CompileError

VECTOR_BYTES = 16
MOST_SHARED_BYTES = 44 << 10
"""A kernel may have 48 KiB of shared memory without asking for more."""
_MOST_HELD_BYTES = 128
"""More would not leave enough registers to compute with."""


@dataclass(frozen=True)
class Tuning:
    """How much work a skeleton gives each thread, if its elements are cheap."""

    threads: int
    thread_bytes: int
    """The size of the elements that one thread holds at a time, if that is at least one run."""
    run_vectors: int = 1
    """How many 128-bit vectors make a run."""
    groups_per_unit: int = 4
    """For kernels that loop over their work: the work-groups to start on each multiprocessor."""
    shared_bytes: int = 32 << 10
    """For kernels that keep a tile or a histogram in shared memory: how much they may take."""
    ahead_bytes: int = 0
    """For kernels whose tiles wait for each other: how far ahead they fetch into the cache."""

    ALTERNATIVES: ClassVar = (
        *({"threads": threads} for threads in (128, 256, 512)),
        *({"thread_bytes": size} for size in (16, 32, 64, 128)),
    )
    TILES: ClassVar = tuple({"shared_bytes": size << 10} for size in (12, 18, 24, 36, 44))
    """These two are what autotuning tries."""

    def changed_by(self, pass_: ModulePass) -> Self:
        """With the options of the pass that have these names, unless they are 0."""
        threads, thread_bytes, shared_bytes = (
            getattr(pass_, name) or getattr(self, name)
            for name in ("threads", "thread_bytes", "shared_bytes")
        )
        if not (threads == self.threads or threads in (32 << k for k in range(6))):
            raise CompileError(f"'threads' of {pass_.name} must be a power of two from 32 to 1024")
        if thread_bytes < 0 or not 0 < shared_bytes <= MOST_SHARED_BYTES:
            raise CompileError(
                f"a size in {pass_.name} is negative, or too large for shared memory"
            )
        groups = max(self.groups_per_unit * self.threads // threads, 1)
        sizes = {"threads": threads, "thread_bytes": thread_bytes, "shared_bytes": shared_bytes}
        return replace(self, groups_per_unit=groups, **sizes)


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
        run = tuning.run_vectors * VECTOR_BYTES // min(sizes)
        while run > 1 and run * sum(sizes) > _MOST_HELD_BYTES:
            run //= 2
        return cls(tuning.threads, max(tuning.thread_bytes // (run * sum(sizes)), 1), run)

    @property
    def items(self) -> int:
        return self.rows * self.run

    @property
    def row(self) -> int:
        return min(self.threads, WARP) * self.run

    @property
    def strip(self) -> int:
        return self.row * self.rows

    @property
    def tile(self) -> int:
        return self.threads * self.items


def cover(b: Builder, length: Value, size: int) -> Value:
    """How many pieces of this size a loop takes. One of negative length takes none."""
    return b.ceil_div(b.max(length, 0), size)


class Strip:
    """One thread's part of strip `number`. Its items are counted row by row."""

    def __init__(
        self,
        b: Builder,
        tiling: Tiling,
        number: Value,
        length: Value,
        lane: Operand,
        *,
        guards: bool = True,
    ):
        """`length` is not negative.

        With `guards`, a fault costs only its item. Without, it leaves the code around too.
        """
        self.b, self.tiling, self.guards = b, tiling, guards
        start = number * tiling.strip
        self.first = (start + b.index(lane) * tiling.run).named("first")
        self.full = (start + tiling.strip <= length).named("full")
        left = self.b.min(self.b.max(length - self.first, 0), tiling.strip)
        self.left = left.to(i32).named("left")

    def _offset(self, item: Value) -> Value:
        return item // self.tiling.run * self.tiling.row + item % self.tiling.run

    def _exists(self, item: Value) -> Value:
        return self._offset(item).to(i32) < self.left

    @contextmanager
    def each_item(self) -> Iterator[Value]:
        with self.b.for_(0, self.tiling.items, unroll=True) as item:
            yield item.named("item")

    def evaluate(self, body: Body, absent: Sequence[Value]) -> Variables:
        """What the body yields for each item, or `absent` if that lies past the end or faults."""
        return self.consume(body, absent, lambda items: None)

    def consume(
        self, body: Body, absent: Sequence[Value], use: Callable[[Variables], None]
    ) -> Variables:
        """Like `evaluate`. A full strip has its own copy of `use`, in which no item is absent."""
        b, count = self.b, len(absent)
        padded = [*absent, *(b.constant(0, stream.type) for stream in body.stores)]
        outputs = b.scratches([value.type for value in padded], self.tiling.items).named("outputs")
        items = Variables(outputs.fields[:count])
        self._fill(outputs, body, padded, partial(use, items))
        for stream, values in zip(body.stores, outputs.fields[count:], strict=True):
            self.store(values, stream.memory(b), stream.position(b, self.first))
        return items

    def _fill(
        self, outputs: Variables, body: Body, absent: Sequence[Value], then: Callable[[], None]
    ) -> None:
        b = self.b

        def run(item: Value, loaded: Sequence[Value] = ()) -> list[Value]:
            i = self.first + self._offset(item)
            emit = partial(body.emit, b, i, loaded)
            return guarded(b, body.region, emit, absent) if self.guards else emit()

        def one_by_one() -> None:
            with self.each_item() as item:
                outputs[item] = b.if_else(self._exists(item), lambda: run(item), lambda: absent)
            then()

        if self.tiling.items == 1:
            one_by_one()
            return
        with b.if_(self.full):
            types = [stream.type for stream in body.loads]
            inputs = b.scratches(types, self.tiling.items).named("inputs")
            for stream, held in zip(body.loads, inputs.fields, strict=True):
                self._move(held, stream.memory(b), stream.position(b, self.first), load=True)
            with self.each_item() as item:
                outputs[item] = run(item, inputs[item])
            then()
        with b.else_():
            one_by_one()

    def store(self, held: Memory, target: Memory, position: Value) -> None:
        """Write out one value an item. `position` is where the thread's first item goes."""
        b = self.b
        with b.if_(self.full):
            self._move(held, target, position, load=False)
        with b.else_(), self.each_item() as item, b.if_(self._exists(item)):
            target[position + self._offset(item)] = held[item]

    def park(self, items: Variables, shared: Variables, position: Value) -> None:
        """Put the items in shared memory, which has room for a whole strip and is aligned."""
        for held, memory in zip(items.fields, shared.fields, strict=True):
            self._copy(held, memory, position, self._lanes(memory), load=False)

    def fetch(self, shared: Variables, position: Value) -> Variables:
        """The items that this thread parked."""
        items = self.b.scratches([field.element_type for field in shared.fields], self.tiling.items)
        for held, memory in zip(items.fields, shared.fields, strict=True):
            self._copy(held, memory, position, self._lanes(memory), load=True)
        return items

    def _lanes(self, memory: Memory) -> int:
        return min(VECTOR_BYTES // byte_width(memory.element_type), self.tiling.run)

    def _move(self, held: Memory, memory: Memory, position: Value, *, load: bool) -> None:
        """Move a full strip: in vectors if it is aligned, or else leaving the cache to merge."""
        b, lanes = self.b, self._lanes(memory)
        with b.if_(b.emit(simd.IsAlignedOp(lanes, memory.ssa, position.ssa))):
            self._copy(held, memory, position, lanes, load=load)
        with b.else_():
            self._copy(held, memory, position, 1, load=load)

    def _copy(
        self, held: Memory, memory: Memory, position: Value, lanes: int, *, load: bool
    ) -> None:
        with self.b.for_(0, self.tiling.items, lanes, unroll=True) as item:
            near = held.ssa, item.named("item").ssa
            far = memory.ssa, (position + self._offset(item)).ssa
            self.b.insert(simd.CopyOp(lanes, *(far + near if load else near + far)))
