"""Reading and writing memory: one check for an object, and then an access for each scalar."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from math import gcd

from xdsl.ir import Attribute
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import par, place, simt
from gpuopt.dialects.builder import Builder, Memory, Operand, Value
from gpuopt.dialects.types import byte_width, i1
from gpuopt.frontends.opencl.arithmetic import cut, join
from gpuopt.frontends.opencl.lowering.addresses import (
    Address,
    Part,
    Storage,
    quotient,
)
from gpuopt.frontends.opencl.lowering.storage import Storages
from gpuopt.frontends.opencl.types import (
    BOOL,
    MOST_LEAVES,
    UCHAR,
    ULONG,
    Array,
    Leaf,
    Pointer,
    Scalar,
    Type,
    Vector,
    integer,
    unit_of,
)

Cell = tuple[Memory, Value]
"""A memref, and a position in it."""


class Accesses(Storages):
    def __init__(self, b: Builder, outside: InsertPoint):
        super().__init__(b, outside)
        self._view = cache(self._make_view)
        self._limit = cache(self._make_limit)

    def load(self, address: Address, leaves: Sequence[Leaf], volatile: bool = False) -> list[Part]:
        b, pieces = self.b, [_pieces(address, leaf) for leaf in leaves]
        flat = [piece for group in pieces for piece in group]

        def read(storage: Storage) -> list[Value]:
            storage.usage.is_read = True
            cells, is_watched = self._cells(storage, address, flat), volatile and storage.is_shared
            found = []
            for (memory, at), (_, scalar) in zip(cells, flat, strict=True):
                value = b.emit(simt.LoadOp(memory.ssa, at.ssa)) if is_watched else memory[at]
                found.append(b.bitcast(value, scalar.ir))
            return found

        values = iter(self.at_target(address, [scalar.ir for _, scalar in flat], read))
        return [
            self._decoded(join(b, list(islice(values, len(group))), _held_as(type_)), type_)
            for (_, type_), group in zip(leaves, pieces, strict=True)
        ]

    def store(
        self,
        address: Address,
        leaves: Sequence[Leaf],
        parts: Sequence[Part],
        volatile: bool = False,
    ) -> None:
        b = self.b
        flat: list[tuple[int, Scalar]] = []
        values: list[Value] = []
        for leaf, part in zip(leaves, parts, strict=True):
            flat += (pieces := _pieces(address, leaf))
            values += cut(b, self._encoded(part, leaf.type), len(pieces))

        def write(storage: Storage) -> list[Value]:
            if self._may_write(storage):
                cells = self._cells(storage, address, flat)
                for (memory, at), value in zip(cells, values, strict=True):
                    value = b.bitcast(value, memory.element_type)
                    if volatile and storage.is_shared:
                        b.insert(simt.StoreOp(value.ssa, memory.ssa, at.ssa))
                    else:
                        memory[at] = value
            return []

        self.at_target(address, [], write)

    def indivisibly(
        self, address: Address, scalar: Scalar, change: Callable[[Memory, Value], Value]
    ) -> Value:
        """`change` is given a memref of the scalar's type and a position, and gives the old."""

        def apply(storage: Storage) -> list[Value]:
            if not self._may_write(storage):
                return [self.b.constant(0, scalar.ir)]
            storage.usage.is_read = True
            ((_, at),) = self._cells(storage, address, [(0, scalar)])
            return [change(self._view(storage, scalar.ir), at)]

        return self.at_target(address, [scalar.ir], apply)[0]

    def copy(
        self, target: Address, source: Address | None, type_: Type, volatile: bool = False
    ) -> None:
        """Without a source, fill the object with zeros."""
        leaves = list(islice(type_.leaves(), MOST_LEAVES + 1))
        if len(leaves) <= MOST_LEAVES:
            parts = self.load(source, leaves, volatile) if source else self.zeros(leaves)
            self.store(target, leaves, parts, volatile)
            return
        unit = unit_of(type_)
        with self.b.for_(0, type_.size // unit.size) as k:
            part = source and source.advanced(k, unit.size)
            self.copy(target.advanced(k, unit.size), part, unit, volatile)

    def zeros(self, leaves: Sequence[Leaf]) -> list[Part]:
        return [
            Address(None) if isinstance(t, Pointer) else self.b.constant(0, t.ir) for _, t in leaves
        ]

    def as_integer(self, address: Address, pointer: Pointer) -> Value:
        self.escaped[pointer.space].add(address)
        return self.identities.to_integer(address)

    def from_integer(self, bits: Value, pointer: Pointer) -> Address:
        return self._pointer(self.identities.from_integer(bits), pointer)

    def _pointer(self, bits: Value, pointer: Pointer) -> Address:
        address = Address.from_integer(self.b, bits, self.escaped[pointer.space])
        return address.aligned(self.b, pointer.target)

    def _encoded(self, part: Part, type_: Scalar | Pointer) -> Value:
        if isinstance(part, Address):
            assert isinstance(type_, Pointer)
            self.escaped[type_.space].add(part)
            self.identities.is_decoded = True
            return part.as_integer(self.b)
        return part.to(UCHAR.ir) if type_ == BOOL else part

    def _decoded(self, value: Value, type_: Scalar | Pointer) -> Part:
        return self._pointer(value, type_) if isinstance(type_, Pointer) else value.to(type_.ir)

    def _may_write(self, storage: Storage) -> bool:
        storage.usage.is_written = storage.is_writable
        if not storage.is_writable:
            message = f"{storage.title} is a constant, and cannot be written"
            self.b.check(self.b.constant(0, i1), message)
        return storage.is_writable

    def _cells(
        self, storage: Storage, address: Address, pieces: Sequence[tuple[int, Scalar]]
    ) -> Iterator[Cell]:
        b, low = self.b, min(offset for offset, _ in pieces)
        extent = max(offset + scalar.size for offset, scalar in pieces) - low
        start = address.displaced(low)
        unit = start.unit or gcd(start.displacement, extent)
        first, spare = start.counted_in(b, unit), start.displacement % unit
        if not address.is_inside:
            self._check(storage, first, unit, spare, extent)
        scaled = cache(lambda size: first * (unit // size))
        for offset, scalar in pieces:
            is_native = scalar.size == byte_width(storage.memory.element_type)
            memory = storage.memory if is_native else self._view(storage, scalar.ir)
            if start.offset is None:
                yield memory, b.index((address.displacement + offset) // scalar.size)
            else:
                yield memory, scaled(scalar.size) + (spare + offset - low) // scalar.size

    def _check(self, storage: Storage, first: Value, unit: int, spare: int, extent: int) -> None:
        """That `extent` bytes are inside, from `spare` bytes into the unit number `first`."""
        b, size = self.b, max(storage.element.size, 1)
        # All the parts of one element share its check.
        reach = max(spare + extent, unit if unit == size else 0)
        common = gcd(unit, size, spare) if unit != size else size
        position = first * (unit // common) + spare // common
        count = -(-extent // size)
        what = "index {0} is" if count == 1 else f"{count} elements from index {{0}} are"
        b.check(
            b.in_range(first, self._limit(storage, unit, reach)),
            f"{what} out of range for {storage.title}, of length {{1}}",
            quotient(b, position, size // common),
            self._limit(storage, size, size),
        )

    def _make_limit(self, storage: Storage, unit: int, reach: int) -> Value:
        """How many units have at least `reach` bytes from their start to the end of the array."""
        b, held = self.b, byte_width(storage.memory.element_type)
        common = gcd(held, unit, reach)
        with b.at(self.outside):
            room = storage.length * (held // common) + (unit - reach) // common
            room = room if reach <= unit else b.max(room, 0)
            return room // (unit // common)

    def _make_view(self, storage: Storage, element: Attribute) -> Memory:
        b, held = self.b, storage.memory.element_type
        if element == held:
            return storage.memory
        if storage.start is not None and (ratio := byte_width(element) // byte_width(held)) > 1:
            with b.at(self.outside):
                message = f"{storage.title} must start at a multiple of {byte_width(element)} bytes"
                b.check((storage.start % ratio).eq(0), message)
        with b.at(self.top):
            return b.memory(b.emit(place.WindowOp(storage.memory.ssa, b.index(0).ssa, element)).ssa)


@dataclass(frozen=True)
class PointerArgument:
    """A `Reference`, for the built-in functions."""

    accesses: Accesses
    address: Address
    type: Pointer

    def load(self, offset: Operand = 0, count: int = 1) -> list[Value]:
        leaves = list(Array(self.type.target, count).leaves())
        return numbers(self.accesses.load(self._at(offset), leaves, self.type.volatile))

    def store(self, components: Sequence[Value], offset: Operand = 0) -> None:
        leaves = list(islice(Array(self.type.target, len(components)).leaves(), len(components)))
        self.accesses.store(self._at(offset), leaves, components, self.type.volatile)

    def padded(self) -> "PointerArgument":
        target = self.type.target
        if not (isinstance(target, Vector) and target.width == 3):
            return self
        return replace(self, type=replace(self.type, target=Vector(target.element, 4)))

    def update(self, change: par.Change, value: Value) -> Value:
        return self._indivisibly(lambda memory, at: memory.update(change, at, value))

    def compare_swap(self, expected: Value, new: Value) -> Value:
        b = self.accesses.b

        def swap(memory: Memory, at: Value) -> Value:
            old = b.emit(simt.CompareSwapOp(memory.ssa, at.ssa, expected.ssa, new.ssa))
            return b.bitcast(old, memory.element_type)

        return b.bitcast(self._indivisibly(swap), new.type)

    def _indivisibly(self, change: Callable[[Memory, Value], Value]) -> Value:
        assert isinstance(self.type.target, Scalar)
        return self.accesses.indivisibly(self.address, self.type.target, change)

    def _at(self, offset: Operand) -> Address:
        return self.address.advanced(self.accesses.b.index(offset), self.type.target.size)


def numbers(parts: Sequence[Part]) -> list[Value]:
    """The components of a scalar or a vector."""
    return [part for part in parts if isinstance(part, Value)]


def _held_as(type_: Scalar | Pointer) -> Scalar:
    return ULONG if isinstance(type_, Pointer) else UCHAR if type_ == BOOL else type_


def _pieces(address: Address, leaf: Leaf) -> list[tuple[int, Scalar]]:
    """A scalar that is not aligned, as in a packed struct, is accessed as smaller integers."""
    scalar = _held_as(leaf.type)
    size = gcd(address.displaced(leaf.offset).alignment, scalar.size)
    piece = scalar if size == scalar.size else integer(8 * size, signed=False)
    return [(leaf.offset + start, piece) for start in range(0, scalar.size, size)]
