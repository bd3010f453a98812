"""The parts of things: fields, swizzles and elements."""

import re
from dataclasses import replace

from gpuopt.frontends.kit import did_you_mean
from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.checker.conversions import (
    address_of,
    as_place,
    is_integer,
    temporary,
)
from gpuopt.frontends.opencl.types import (
    VOID,
    WIDTHS,
    Array,
    Field,
    Pointer,
    Record,
    Vector,
    numeric,
)
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position


def dereference(pointer: core.Expression, at: Position) -> core.Place:
    type_ = pointer.type
    if not isinstance(type_, Pointer):
        raise CompileError(f"'{type_}' is not a pointer", at)
    if type_.target == VOID or not (type_.target.size or isinstance(type_.target, Array)):
        raise CompileError(f"what '{type_}' points to has no size, so it cannot be used", at)
    return core.Dereference(at, type_.target, core.Qualifiers.behind(type_), pointer)


def element(base: core.Expression, index: core.Expression, at: Position) -> core.Place:
    """`base[index]`, where an array has not decayed."""
    if not isinstance(base.type, Array | Pointer | Vector):
        raise CompileError(f"'{base.type}' is not an array or a pointer", at)
    if not is_integer(index.type):
        raise CompileError(f"an index must be an integer, not '{index.type}'", index.position)
    if isinstance(base.type, Pointer):
        step = core.Step(at, "+", base.type, index, base.type)
        return dereference(core.Chain(at, base.type, base, [step]), at)
    place, inner = as_place(base), base.type.element
    if isinstance(base.type, Vector):
        if isinstance(index, core.Constant) and 0 <= index.value < base.type.width:
            return core.Swizzle(at, inner, place.qualifiers, place, [int(index.value)])
        if isinstance(place, core.Swizzle):
            place = temporary(place, core.Qualifiers(const=True))
        address_of(place, inner, at)  # Only memory can be indexed.
    return core.Element(at, inner, place.qualifiers, place, index)


def member(base: core.Expression, name: str, at: Position) -> core.Place:
    type_ = base.type
    if not isinstance(type_, Vector | Record):
        hint = "; did you mean '->'?" if isinstance(type_, Pointer) else ""
        raise CompileError(f"'{type_}' has no fields or components{hint}", at)
    place = as_place(base)
    if isinstance(type_, Vector):
        chosen = _components(type_, name, at)
        part = numeric(type_.element, len(chosen))
        return core.Swizzle(at, part, place.qualifiers, place, chosen)
    for field in path_to(type_, name, at):
        outer = place.qualifiers
        const, volatile = outer.const or field.const, outer.volatile or field.volatile
        qualifiers = replace(outer, const=const, volatile=volatile)
        place = core.Member(at, field.type, qualifiers, place, field.name, field.offset)
    return place


def path_to(record: Record, name: str, at: Position) -> list[Field]:
    if name not in (paths := record.paths):
        raise CompileError(f"'{record}' has no field '{name}'{did_you_mean(name, paths)}", at)
    return paths[name]


def _components(vector: Vector, name: str, at: Position) -> list[int]:
    room = vector.size // vector.element.size
    halves = {
        "lo": range(room // 2),
        "hi": range(room // 2, room),
        "even": range(0, room, 2),
        "odd": range(1, room, 2),
    }
    if name in halves:
        return list(halves[name])
    if re.fullmatch("[sS][0-9a-fA-F]+", name):
        chosen = [int(digit, 16) for digit in name[1:]]
    elif re.fullmatch("[xyzw]+|[rgba]+", name):
        chosen = ["xyzwrgba".index(letter) % 4 for letter in name]
    else:
        raise CompileError(f"'{vector}' has no component '{name}'", at)
    if max(chosen) >= vector.width:
        raise CompileError(f"'{name}' goes beyond the components of '{vector}'", at)
    if len(chosen) not in (1, *WIDTHS):
        raise CompileError(f"there is no vector of {len(chosen)} components", at)
    return chosen
