"""How values lie in buffers, and are read, written, copied and locked.

Each variable is a buffer of one record, and each vector a buffer of its elements. The `kind` of an
access names the value's `Home`. If the address of that is ever taken, it names only the type.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from xdsl.ir import Attribute, SSAValue

from gpuopt.dialects import ffi, par, place
from gpuopt.dialects.builder import Value
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import byte_width, index
from gpuopt.frontends.kit import GeneratedFunctions
from gpuopt.frontends.polycute import core, types
from gpuopt.frontends.polycute.lowering.representation import ir_types, split
from gpuopt.frontends.polycute.types import Field, Lock, Ref, Struct, Type, Vector


@dataclass(frozen=True)
class Location:
    """`scale * scaled + constant` bytes into a buffer, or beyond an address."""

    type: Type
    kind: str
    base: Value
    scaled: Value | None = None
    scale: int = 1
    constant: int = 0
    private: bool = False
    """Whether no other task can know of it, so that its locks need not be taken."""
    in_hand: bool = False
    """Whether it is a vector that lies nowhere, and `base` is its handle."""

    @property
    def is_raw(self) -> bool:
        return self.base.type == index

    def offset(self, unit: int = 1) -> Value:
        """The distance from the base, which is a multiple of `unit` bytes, in those units."""
        if self.scaled is None:
            return self.base.builder.index(self.constant // unit)
        steps = self.scaled // unit if self.scale < unit else self.scaled * (self.scale // unit)
        return steps + self.constant // unit

    def lock(self) -> tuple[str, SSAValue | None, SSAValue]:
        """What names the lock that lies here."""
        if self.is_raw:
            return self.kind, None, (self.base + self.offset()).ssa
        return self.kind, self.base.ssa, self.offset().ssa

    def opened(self) -> Location:
        return replace(self, type=types.unlocked(self.type))


def _layout(parts: Sequence[tuple[Type, int]], size: int) -> place.LayoutAttr:
    shared = [offset for leaf, offset in parts if isinstance(leaf, Ref)]
    owned = [offset for leaf, offset in parts if isinstance(leaf, Vector)]
    return place.LayoutAttr.of(size, shared, owned)


class Memory:
    def __init__(self, generated: GeneratedFunctions, program: core.Program):
        self.b, self.generated, self.program = generated.b, generated, program
        self.holds_locks = cache(lambda type_: types.holds(type_, Lock))
        self.kinds_within = cache(self._kinds_within)
        self.globals = Struct("")
        for variable in program.globals:
            self.globals.fields[variable.name] = Field(self.globals, variable.name, variable.type)
        types.lay_out(self.globals)

    # ---- Locations ----

    def new(self, type_: Type, count: Value | None = None, *, freeable: bool = False) -> Value:
        layout = _layout(list(types.leaves(type_)), types.size_of(type_))
        count = self.b.index(1) if count is None else count
        return self.b.emit(place.NewOp(count.ssa, layout, freeable=freeable))

    def count(self, vector: Value) -> Value:
        return self.b.emit(place.CountOp(vector.ssa))

    def kind(self, home: core.Home) -> str:
        type_ = home.element if isinstance(home, Vector) else home.type
        if home in self.program.addressed:
            return str(type_)
        if isinstance(home, Field):
            return f"{home.owner.name}.{home.name}"
        return f"{type_} [*]" if isinstance(home, Vector) else home.label

    def variable(self, variable: core.Variable, buffer: Value) -> Location:
        offset = self.globals.fields[variable.name].offset if variable.is_global else 0
        return Location(variable.type, self.kind(variable), buffer, constant=offset)

    def member(self, struct: Location, field: Field) -> Location:
        offset = struct.constant + field.offset
        return replace(struct, type=field.type, kind=self.kind(field), constant=offset)

    def element(self, type_: Type, vector: Value, at: Value, *, private: bool = False) -> Location:
        kind = self.kind(Vector(type_))
        return Location(type_, kind, vector, at, types.size_of(type_), private=private)

    def target(self, type_: Type, handle: Sequence[Value], at: Value | None = None) -> Location:
        """What a ref leads to, or a pointer with perhaps an index."""
        if len(handle) == 2:
            return Location(type_, str(type_), handle[0], handle[1])
        return Location(type_, str(type_), handle[0], at, types.size_of(type_))

    def address(self, location: Location, type_: Type) -> list[Value]:
        if isinstance(type_, Ref):
            return [location.base, location.offset()]
        start = location.base if location.is_raw else self.b.emit(place.PinOp(location.base.ssa))
        return [start + location.offset()]

    # ---- Accesses ----

    def locked(
        self, location: Location, access: Callable[[Location], Sequence[Value]]
    ) -> list[Value]:
        if location.private:
            return list(access(location.opened()))
        lock = location.lock()
        body = self.b.region([], lambda: access(location.opened()), par.YieldOp)
        return self.b.emit_all(par.LockedOp(*lock, body, [value.type for value in yielded(body)]))

    def load(self, location: Location, *, copy: bool = False) -> list[Value]:
        """Vectors that lie in locks, or hold them, are always copied."""
        match type_ := location.type:
            case Lock():
                return self.locked(location, partial(self.load, copy=copy or not location.private))
            case Struct():
                members = (self.member(location, field) for field in type_.fields.values())
                return [leaf for member in members for leaf in self.load(member, copy=copy)]
        values = self.load_leaves(location)
        if isinstance(type_, Vector) and not location.private and self.holds_locks(type_):
            body = partial(self._copy_locks, type_.element)
            return self.generated.call(f"copy<{type_}>", values, [place.records], body)
        return self.copy(values, type_) if copy else values

    def load_leaves(self, location: Location) -> list[Value]:
        """What lies at a location that is neither a struct nor a lock, with no copy."""
        if location.in_hand:
            return [location.base]
        base = location.base.ssa
        load = ffi.LoadOp if location.is_raw else partial(place.LoadOp, location.kind)
        return [self.b.emit(load(base, at, type_)) for at, type_ in self._slots(location)]

    def store(self, location: Location, values: Sequence[Value]) -> list[Value]:
        """It gives nothing, and so can be the body of a region."""
        match type_ := location.type:
            case Lock():
                self.locked(location, partial(self.store, values=values))
            case Struct():
                parts = split(values, types.parts(type_))
                for field, part in zip(type_.fields.values(), parts, strict=True):
                    self.store(self.member(location, field), part)
            case _:
                store = ffi.StoreOp if location.is_raw else partial(place.StoreOp, location.kind)
                for (at, _), value in zip(self._slots(location), values, strict=True):
                    self.b.insert(store(location.base.ssa, at, value.ssa))
        return []

    def initialise(self, location: Location, values: Sequence[Value]) -> None:
        self.store(replace(location, private=True), values)

    def _slots(self, location: Location) -> Iterator[tuple[SSAValue, Attribute]]:
        for number, type_ in enumerate(ir_types(location.type)):
            size = place.HANDLE_BYTES if type_ == place.records else byte_width(type_)
            slot = replace(location, constant=location.constant + number * size)
            yield slot.offset(size).ssa, type_

    # ---- Copies ----

    def copy(self, values: Sequence[Value], type_: Type) -> list[Value]:
        """The same value with vectors of its own. No other task may know of locks in those."""
        leaves = [leaf for leaf, _ in types.leaves(type_)]
        found: list[Value] = []
        for leaf, part in zip(leaves, split(values, leaves), strict=True):
            if isinstance(leaf, Vector):
                part = [self.b.emit(place.CopyOp(part[0].ssa, self.kinds_within(leaf)))]
            found += part
        return found

    def _kinds_within(self, vector: Vector) -> list[str]:
        homes: list[tuple[core.Home, Type]] = []
        for type_ in types.within(vector):
            if isinstance(type_, Vector):
                homes.append((type_, type_.element))
            elif isinstance(type_, Struct):
                homes += [(field, field.type) for field in type_.fields.values()]
        kinds = (self.kind(home) for home, t in homes if not isinstance(types.unlocked(t), Struct))
        return list(dict.fromkeys(kinds))

    def _copy_locks(self, element: Type, vector: Value) -> list[Value]:
        copy = self.new(element, count := self.count(vector))
        with self.b.for_(0, count) as i:
            values = self.load(self.element(element, vector, i), copy=True)
            self.initialise(self.element(element, copy, i), values)
        return [copy]
