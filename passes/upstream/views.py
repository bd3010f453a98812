"""A `memref` of any rank, as a row of elements with an offset, sizes and strides."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, StridedLayoutAttr
from xdsl.ir import Attribute

from gpuopt.dialects import par, place
from gpuopt.dialects.builder import Builder, Memory, Value
from gpuopt.dialects.types import i1, i64, index
from gpuopt.passes.upstream.nests import Point
from gpuopt.passes.upstream.shapes import check_size


@dataclass(frozen=True)
class View:
    """Every element that it has lies in its memory: the ops that make one check that."""

    memory: Value
    """A buffer, or a `memref` of one dimension that is a thread's or a work-group's own."""
    offset: Value
    sizes: Point
    strides: Point

    @classmethod
    def dense(cls, b: Builder, memory: Value, sizes: Point) -> View:
        return cls(memory, b.index(0), sizes, dense_strides(b, sizes))

    @classmethod
    def from_parts(cls, b: Builder, type_: MemRefType, parts: Point) -> View:
        memory, *numbers = parts
        rest, rank = iter(numbers), type_.get_num_dims()
        offset, *others = (next(rest) if n is None else b.index(n) for n in _numbers(type_))
        sizes = others[:rank]
        return cls(memory, offset, sizes, others[rank:] or dense_strides(b, sizes))

    def parts(self, type_: MemRefType) -> list[Value]:
        """The memory, and the numbers that the type leaves open."""
        numbers = zip((self.offset, *self.sizes, *self.strides), _numbers(type_), strict=False)
        return [self.memory, *(value for value, static in numbers if static is None)]

    @property
    def is_buffer(self) -> bool:
        return isinstance(self.memory.type, place.BufferType)

    def access(self, b: Builder, access: place.Access) -> Memory:
        return b.acquire(self.memory, access) if self.is_buffer else b.memory(self.memory.ssa)

    def position(self, point: Point) -> Value:
        return sum((i * stride for i, stride in zip(point, self.strides, strict=True)), self.offset)

    def conformed(self, b: Builder, type_: MemRefType, what: str) -> View:
        """With the constants of the type, once it is checked to have them."""
        parts = self.parts(type_)
        typed = View.from_parts(b, type_, parts)
        for axis, sizes in enumerate(zip(self.sizes, typed.sizes, strict=True)):
            check_size(b, what, axis, *sizes)
        # Where there is no next element, any stride is as good as another.
        is_empty = _any(b, [size.eq(0) for size in self.sizes])
        message = f"{what} has the offset {{0}}, but its type says {{1}}"
        b.check(is_empty | self.offset.eq(typed.offset), message, self.offset, typed.offset)
        for size, stride, expected in zip(self.sizes, self.strides, typed.strides, strict=True):
            message = f"{what} has the stride {{0}}, but its type says {{1}}"
            b.check(stride.eq(expected) | size.eq(1) | is_empty, message, stride, expected)
        return typed

    def subview(self, b: Builder, offsets: Point, sizes: Point, steps: Point) -> View:
        is_empty = _any(b, [size.eq(0) for size in sizes])
        for first, size, step, length in zip(offsets, sizes, steps, self.sizes, strict=True):
            b.check(size >= 0, "a subview cannot have the size {0}", size)
            span, fits = _product(b, size - 1, abs(step))
            last = b.select(step < 0, first - span, first + span)
            for end, is_exact in ((first, b.constant(1, i1)), (last, fits)):
                message = "the subview reaches index {0}, which is out of range for length {1}"
                b.check(is_empty | (is_exact & b.in_range(end, length)), message, end, length)
        strides = [stride * step for stride, step in zip(self.strides, steps, strict=True)]
        return View(self.memory, self.position(offsets), sizes, strides)

    def only(self, axes: Sequence[int]) -> View:
        sizes, strides = ([row[axis] for axis in axes] for row in (self.sizes, self.strides))
        return replace(self, sizes=sizes, strides=strides)

    def collapsed(self, b: Builder, groups: Sequence[Sequence[int]]) -> View:
        sizes, strides = [], []
        is_empty = _any(b, [size.eq(0) for size in self.sizes])
        for *outer, last in groups:
            size, stride = self.sizes[last], self.strides[last]
            for axis in reversed(outer):
                stride = b.select(size.eq(1), self.strides[axis], stride)
                follows = self.strides[axis].eq(size * stride) | self.sizes[axis].eq(1)
                b.check(follows | is_empty, "the dimensions to collapse are not contiguous")
                size *= self.sizes[axis]
            sizes.append(size)
            strides.append(stride)
        return replace(self, sizes=sizes, strides=strides)

    def expanded(self, b: Builder, groups: Sequence[Sequence[int]], sizes: Point) -> View:
        strides = [] if groups else dense_strides(b, sizes)
        for axis, group in enumerate(groups):
            parts = [sizes[k] for k in group]
            check_size(b, "what is expanded", axis, self.sizes[axis], count_of(b, parts))
            strides += (stride * self.strides[axis] for stride in dense_strides(b, parts))
        return replace(self, sizes=sizes, strides=strides)

    def reinterpreted(self, b: Builder, offset: Value, sizes: Point, strides: Point) -> View:
        room, low, high = self._room(b), offset, offset
        fits = b.in_range(offset, room)
        for size, stride in zip(sizes, strides, strict=True):
            b.check(size >= 0, "a memref cannot have the size {0}", size)
            span, is_exact = _product(b, size - 1, abs(stride))
            fits &= is_exact & b.in_range(span, room)
            low, high = low - b.select(stride < 0, span, 0), high + b.select(stride < 0, 0, span)
        fits = _any(b, [size.eq(0) for size in sizes]) | (fits & (low >= 0) & (high < room))
        message = "the cast reaches element {0}, which is out of range for length {1}"
        b.check(fits, message, b.select(low < 0, low, high), room)
        return View(self.memory, offset, sizes, strides)

    def _room(self, b: Builder) -> Value:
        owner, type_ = self.memory.ssa.owner, self.memory.type
        if isinstance(owner, (par.LocalOp, place.AllocOp)):
            return b.value(owner.length)
        if isinstance(type_, MemRefType):
            return b.index(type_.element_count())
        return b.emit(place.LengthOp(self.memory.ssa))


def part_types(type_: MemRefType) -> list[Attribute]:
    return [place.BufferType(type_.element_type), *[index] * _numbers(type_).count(None)]


def _numbers(type_: MemRefType) -> list[int | None]:
    """The offset, the sizes, and the strides unless those follow from the sizes."""
    sizes = [None if size == DYNAMIC_INDEX else size for size in type_.get_shape()]
    if isinstance(layout := type_.layout, StridedLayoutAttr):
        return [layout.get_offset(), *sizes, *layout.get_strides()]
    return [0, *sizes]


def dense_strides(b: Builder, sizes: Point) -> list[Value]:
    strides = [b.index(1)] if sizes else []
    for size in sizes[:0:-1]:
        strides.insert(0, strides[0] * size)
    return strides


def count_of(b: Builder, sizes: Point) -> Value:
    """How many elements an array of these sizes has. It faults if there can be none such."""
    count, is_exact = b.index(1), b.constant(1, i1)
    for size in sizes:
        b.check(size >= 0, "a memref cannot have the size {0}", size)
        count, fits = _product(b, count, size)
        is_exact &= fits
    b.check(is_exact | _any(b, [size.eq(0) for size in sizes]), "this memref is too large")
    return count


def _product(b: Builder, x: Value, y: Value) -> tuple[Value, Value]:
    """That of two numbers that are not negative, and whether it fits."""
    for known, other in ((x.constant, y), (y.constant, x)):
        if isinstance(known, int):
            is_safe = known in (0, 1)
            return x * y, b.constant(1, i1) if is_safe else b.in_range(other, 2**63 // abs(known))
    return x * y, b.math("mulhiui", x.to(i64), y.to(i64)).eq(0) & (x * y >= 0)


def _any(b: Builder, conditions: Point) -> Value:
    return reduce(Value.__or__, conditions, b.constant(0, i1))
