"""The short stretches of memory that one row goes through, kept in registers."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import SSAValue

from gpuopt.dialects import par, place, simd
from gpuopt.dialects.builder import Builder, Memory, Value, unwrap
from gpuopt.dialects.types import byte_width
from gpuopt.passes.analysis.overlap import may_overlap
from gpuopt.passes.gpu.tiles import VECTOR_BYTES


class Stretch(NamedTuple):
    memory: SSAValue
    shifts: tuple[SSAValue, ...]
    """Their sum is where it starts."""
    length: SSAValue

    def locate(self, b: Builder) -> tuple[Memory, Value]:
        """With no window, which would differ from lane to lane."""
        memory, start = self.memory, sum(b.values(self.shifts), b.index(0))
        while isinstance(op := memory.owner, place.WindowOp) and op.source.type == memory.type:
            memory, start = op.source, start + b.value(op.offset)
        return b.memory(memory), start


class Stretches:
    """Each has `width` values, of which those past its end repeat the last."""

    def __init__(self, loop: par.Loop, width: int):
        self.loop, self.width = loop, width
        self._known: dict[Stretch, Sequence[SSAValue]] = {}
        self._unwritten: list[Stretch] = []

    def steps(self, b: Builder, length: SSAValue) -> list[Value]:
        return [b.index(0), *(b.min(k, b.value(length) - 1) for k in range(1, self.width))]

    def read(self, b: Builder, stretch: Stretch) -> list[Value]:
        if stretch not in self._known:
            self.write_back(b)
            self._known[stretch] = unwrap(self._load(b, stretch))
        return b.values(self._known[stretch])

    def write(self, b: Builder, stretch: Stretch, values: Sequence[Value]) -> None:
        """The store itself waits, since the next one may replace it."""
        rivals = [s for s in self._known if may_overlap(s.memory, stretch.memory, self.loop)]
        if any(rival != stretch for rival in rivals):
            self.write_back(b)
        for rival in rivals:
            del self._known[rival]
        self._known[stretch] = unwrap(values)
        if stretch not in self._unwritten:
            self._unwritten.append(stretch)

    def write_back(self, b: Builder) -> None:
        for stretch in self._unwritten:
            self._store(b, stretch, b.values(self._known[stretch]))
        self._unwritten = []

    def forget(self, b: Builder) -> None:
        self.write_back(b)
        self._known.clear()

    def _load(self, b: Builder, stretch: Stretch) -> list[Value]:
        memory, start = stretch.locate(b)
        if not self.loop.on_device:  # The host makes its vectors across rows instead.
            return [memory[start + j] for j in self.steps(b, stretch.length)]
        held = b.scratch(memory.element_type, self.width)
        with b.if_(self._is_vector(b, stretch, memory, start)):
            self._copy(b, (memory, start), (held, b.index(0)))
        with b.else_():
            for k, j in enumerate(self.steps(b, stretch.length)):
                held[k] = memory[start + j]
        return [held[k] for k in range(self.width)]

    def _store(self, b: Builder, stretch: Stretch, values: Sequence[Value]) -> None:
        memory, start = stretch.locate(b)

        def singly() -> None:
            for j, value in zip(self.steps(b, stretch.length), values, strict=True):
                memory[start + j] = value

        if not self.loop.on_device:
            singly()
            return
        with b.if_(self._is_vector(b, stretch, memory, start)):
            held = b.scratch(memory.element_type, self.width)
            for k, value in enumerate(values):
                held[k] = value
            self._copy(b, (held, b.index(0)), (memory, start))
        with b.else_():
            singly()

    def _is_vector(self, b: Builder, stretch: Stretch, memory: Memory, start: Value) -> Value:
        aligned = b.emit(simd.IsAlignedOp(self._lanes(memory), memory.ssa, start.ssa))
        return b.value(stretch.length).eq(self.width) & aligned

    def _lanes(self, memory: Memory) -> int:
        return min(VECTOR_BYTES // byte_width(memory.element_type), self.width)

    def _copy(self, b: Builder, source: tuple[Memory, Value], target: tuple[Memory, Value]) -> None:
        for k in range(0, self.width, lanes := self._lanes(source[0])):
            places = (v for memory, at in (source, target) for v in (memory.ssa, (at + k).ssa))
            b.insert(simd.CopyOp(lanes, *places))
