"""Building ops on `memref`s of any rank, as upstream has them."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects import memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    MemRefType,
    UnitAttr,
)
from xdsl.ir import Attribute, Data, SSAValue

from gpuopt.dialects import place
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.locations import to_position
from gpuopt.dialects.types import byte_width, i1, i8, i64, index
from gpuopt.passes.upstream.nests import Point, fold_in_order, for_each
from gpuopt.passes.upstream.stage import IN_BOUNDS
from gpuopt.support.errors import CompileError


def as_memref(type_: Attribute) -> MemRefType:
    assert isinstance(type_, MemRefType)
    return type_


def sizes_of(b: Builder, memory: SSAValue) -> list[Value]:
    def size(axis: int, static: int) -> Value:
        if static != DYNAMIC_INDEX:
            return b.index(static)
        return b.emit(memref.DimOp(memory, b.index(axis).ssa))

    return [size(*numbered) for numbered in enumerate(as_memref(memory.type).get_shape())]


def check_size(b: Builder, what: str, axis: int, size: Value, expected: Value) -> None:
    message = f"{what} has size {{0}} in dimension {axis}, but must have {{1}}"
    b.check(size.eq(expected), message, size, expected)


def require_size(b: Builder, what: str, axis: int, size: Value, expected: Value) -> None:
    """An error now if the two are known to differ, and else a check."""
    if None not in (numbers := (size.constant, expected.constant)) and numbers[0] != numbers[1]:
        message = f"{what} has size {numbers[0]} in dimension {axis}, but must have {numbers[1]}"
        raise CompileError(message, to_position(b.source_location))
    check_size(b, what, axis, size, expected)


def allocate(b: Builder, type_: MemRefType, sizes: Point) -> Value:
    """It is given all the sizes, the constant ones too. The elements are zero."""
    shape = type_.get_shape()
    dynamic = [size for size, n in zip(sizes, shape, strict=True) if n == DYNAMIC_INDEX]
    return b.emit(memref.AllocOp(unwrap(dynamic), [], type_))


def load(b: Builder, memory: SSAValue, point: Point) -> Value:
    """At a point that is known to be in range."""
    op = memref.LoadOp.get(memory, unwrap(point))
    op.attributes[IN_BOUNDS] = UnitAttr()
    return b.emit(op)


def store(b: Builder, memory: SSAValue, point: Point, value: Value) -> None:
    op = b.insert(memref.StoreOp.get(value.ssa, memory, unwrap(point)))
    op.attributes[IN_BOUNDS] = UnitAttr()


def fill(b: Builder, memory: SSAValue, element: Callable[[Sequence[Value]], Value]) -> None:
    for_each(b, sizes_of(b, memory), lambda point: store(b, memory, point, element(point)))


def copy(b: Builder, source: SSAValue, target: SSAValue) -> None:
    for axis, sizes in enumerate(zip(sizes_of(b, target), sizes_of(b, source), strict=True)):
        require_size(b, "the target of the copy", axis, *sizes)
    fill(b, target, lambda point: load(b, source, point))


def clone(b: Builder, memory: SSAValue, *, is_read: bool = True) -> Value:
    """A contiguous `memref` of the same shape, and with the same elements if they are read."""
    old = as_memref(memory.type)
    new = allocate(b, MemRefType(old.element_type, old.get_shape()), sizes_of(b, memory))
    if is_read:
        fill(b, new.ssa, lambda point: load(b, memory, point))
    return new


def cast(b: Builder, memory: Value, type_: Any) -> Value:
    return memory if memory.type == type_ else b.emit(memref.CastOp.get(memory.ssa, type_))


def constant_array(b: Builder, type_: MemRefType, content: DenseIntOrFPElementsAttr) -> Value:
    """A new `memref` with these elements."""
    element, shape, raw = type_.element_type, type_.get_shape(), content.data.data
    memory, first = allocate(b, type_, list(map(b.index, shape))), raw[: byte_width(element)]
    if not any(raw):
        return memory
    if raw == first * (len(raw) // len(first)):
        number: Any = next(content.iter_values())
        fill(b, memory.ssa, lambda point: b.constant(number, element))
        return memory
    stored: Any = i8 if element == i1 else i64 if element == index else element
    table = b.emit(place.TableOp(DenseArrayBase(stored, content.data)))

    def step(point: Point, _: Point) -> list[Value]:
        position = b.index(0)
        for i, size in zip(point, shape, strict=True):
            position = position * size + i
        store(b, memory.ssa, point, load(b, table.ssa, [position]).to(element))
        return []

    fold_in_order(b, list(map(b.index, shape)), [], step)
    return memory


def ranked(b: Builder, memory: SSAValue) -> SSAValue:
    """An unranked `memref` as it was before it was cast."""
    while not isinstance(memory.type, MemRefType):
        if not isinstance(memory.owner, memref.CastOp):
            raise unknown_rank(b, memory.type)
        memory = memory.owner.operands[0]
    return memory


def unknown_rank(b: Builder, type_: Attribute) -> CompileError:
    message = f"the type {type_} is not supported here, where its rank cannot be seen"
    return CompileError(message, to_position(b.source_location))


def is_shared(type_: Attribute) -> bool:
    """Whether it is a `memref` in the memory of a work-group."""
    space = as_memref(type_).memory_space
    if isinstance(space, IntegerAttr):
        return bool(space.value.data == place.WORKGROUP_SPACE.value.data)
    return isinstance(space, Data) and space.data == "workgroup"
