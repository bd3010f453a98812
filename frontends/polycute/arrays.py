"""Between values and the arrays of callers, who keep one rectangular array for each leaf.

A vector of scalars is its array. Any other is gathered from its arrays, or scattered to them.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

from xdsl.ir import Attribute

from gpuopt.dialects import place
from gpuopt.dialects.builder import Value
from gpuopt.dialects.types import index
from gpuopt.frontends.polycute import types
from gpuopt.frontends.polycute.lowering.memory import Memory
from gpuopt.frontends.polycute.lowering.representation import ir_types, is_set, split
from gpuopt.frontends.polycute.types import Field, Struct, Type, Vector

Path: TypeAlias = tuple[Field | Vector, ...]


class _Cursor(NamedTuple):
    """A part of an array: the one with this number among those with these extents."""

    array: Value
    extents: Sequence[Value]
    number: Value


def _paths(type_: Type, path: Path = ()) -> Iterator[tuple[Path, Type]]:
    """The way to each scalar, and its type."""
    match type_ := types.unlocked(type_):
        case Vector(element):
            yield from _paths(element, (*path, type_))
        case Struct():
            for field in type_.fields.values():
                yield from _paths(field.type, (*path, field))
        case _:
            yield path, type_


def _rank(path: Path) -> int:
    return sum(isinstance(step, Vector) for step in path)


def slot_types(type_: Type) -> list[Attribute]:
    """What an entry point takes for a parameter of this type."""
    found: list[Attribute] = []
    for path, scalar in _paths(type_):
        found += [place.records, *[index] * _rank(path)] if _rank(path) else ir_types(scalar)
    return found


class Arrays:
    def __init__(self, memory: Memory):
        self.b, self.memory = memory.b, memory

    def take(self, type_: Type, slots: Iterator[Value]) -> list[Value]:
        """The value that the next slots hold."""
        match type_ := types.unlocked(type_):
            case Struct():
                return [leaf for part in types.parts(type_) for leaf in self.take(part, slots)]
            case Vector(element):
                cursors = [
                    _Cursor(next(slots), [next(slots) for _ in range(_rank(path))], self.b.index(0))
                    for path, _ in _paths(type_)
                ]
                is_array = types.is_number(types.unlocked(element))
                return [cursors[0].array] if is_array else self._gather(type_, iter(cursors))
        return [next(slots)]

    def _gather(self, type_: Type, cursors: Iterator[_Cursor]) -> list[Value]:
        b, memory = self.b, self.memory
        match type_ := types.unlocked(type_):
            case Struct():
                return [leaf for part in types.parts(type_) for leaf in self._gather(part, cursors)]
            case Vector(element):
                own = [next(cursors) for _ in _paths(type_)]
                vector = memory.new(element, length := own[0].extents[0])
                with b.for_(0, length) as i:
                    rows = [_Cursor(c.array, c.extents[1:], c.number * length + i) for c in own]
                    values = self._gather(element, iter(rows))
                    memory.initialise(memory.element(element, vector, i), values)
                return [vector]
        array, _, number = next(cursors)
        return memory.load(memory.element(type_, array, number))

    def give(self, type_: Type, values: Sequence[Value]) -> list[Value]:
        """The slots that hold a result."""
        match type_ := types.unlocked(type_):
            case Struct():
                parts = zip(types.parts(type_), split(values, types.parts(type_)), strict=True)
                return [slot for part in parts for slot in self.give(*part)]
            case Vector():
                return [slot for leaf in _paths(type_) for slot in self._array(values[0], *leaf)]
        return list(values)

    def _array(self, vector: Value, path: Path, scalar: Type) -> list[Value]:
        b, memory, zero = self.b, self.memory, self.b.index(0)
        extents = self._extents(vector, path)
        if len(path) == 1:
            (array,) = b.if_else(
                is_set(b, vector), lambda: [vector], lambda: [memory.new(scalar, zero)]
            )
        else:
            array = memory.new(scalar, reduce(Value.__mul__, extents))
            self._scatter(vector, path, scalar, _Cursor(array, extents, zero))
        return [array, zero, *extents]

    def _follow(self, vector: Value, at: Value, path: Path) -> tuple[Value, Path]:
        """The next vector on the path from an element, or else its scalar, and the path on."""
        first, *rest = path
        assert isinstance(first, Vector)
        location = self.memory.element(first.element, vector, at)
        while rest and isinstance(field := rest[0], Field):
            location, rest = self.memory.member(location, field), rest[1:]
        return self.memory.load_leaves(location)[0], tuple(rest)

    def _extents(self, vector: Value, path: Path) -> list[Value]:
        b, count, inner = self.b, self.memory.count(vector), _rank(path) - 1

        def of_first() -> list[Value]:
            return self._extents(*self._follow(vector, b.index(0), path))

        if not inner:
            return [count]
        return [count, *b.if_else(count > 0, of_first, lambda: [b.index(0)] * inner)]

    def _scatter(self, vector: Value, path: Path, scalar: Type, cursor: _Cursor) -> None:
        b, memory = self.b, self.memory
        count, (length, *extents) = memory.count(vector), cursor.extents
        message = "only a rectangular vector can be returned; rows have lengths {0} and {1}"
        b.check(count.eq(length), message, length, count)
        with b.for_(0, count) as i:
            (value, rest), number = self._follow(vector, i, path), cursor.number * length + i
            if rest:
                self._scatter(value, rest, scalar, _Cursor(cursor.array, extents, number))
            else:
                memory.store(memory.element(scalar, cursor.array, number), [value])
