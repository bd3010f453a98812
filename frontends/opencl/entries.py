"""The module, with an entry point for each kernel that launches it over a range.

Its parameters are the kernel's, the addresses that it needs, and then the range, as
`support.launches` describes them.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain

from xdsl.dialects.builtin import (
    ArrayAttr,
    BoolAttr,
    IntegerAttr,
    ModuleOp,
    NoneType,
    StringAttr,
)
from xdsl.ir import Attribute

from gpuopt.dialects import entries, fn, launch_types, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i64, index
from gpuopt.frontends.opencl import core, types
from gpuopt.frontends.opencl.lowering import Buffer, Grid, launch, tells_groups
from gpuopt.frontends.opencl.lowering.identities import AddressParameters
from gpuopt.frontends.opencl.types import Space, Type
from gpuopt.support.launches import SLOTS, Slots

_RANGE = "(range)"
"""The name of the last parameter, which none of a kernel's own can have."""
_MOST_FIELDS = 4096
"""Callers see a struct with more, counting those of the structs in it, as plain bytes."""


def lower(kernels: Iterable[core.Function]) -> ModuleOp:
    b = Builder.for_module(module := ModuleOp([]))
    for kernel in kernels:
        with b.located(kernel.position):
            _define_entry(b, kernel)
    return module


def _define_entry(b: Builder, kernel: core.Function) -> None:
    """It returns each buffer that the kernel writes, which the caller then finds changed."""
    names = [p.name or f"({number})" for number, p in enumerate(kernel.parameters, 1)]
    slots = [(p.name, type_) for p in kernel.parameters for type_ in _slot_types(p.type)]
    tells = tells_groups(kernel)
    with b.function(kernel.name, [*slots, *_range_slots()]) as given:
        rest = iter(given)
        arguments = [_take(parameter.type, rest) for parameter in kernel.parameters]
        grid, addresses = _grid(Slots.last_of(given), tells), AddressParameters(b, SLOTS)
        usages = launch(b, kernel, arguments, grid, origins=addresses)
        written = [
            argument if isinstance(argument, Buffer) and usage.is_written else None
            for argument, usage in zip(arguments, usages, strict=True)
        ]
        finals = [(a.buffer, b.index(0), b.index(a.length)) for a in written if a]
        b.return_(*chain.from_iterable(finals))
        inputs = [
            (name, fn.WrittenType(_outside(p.type)) if buffer else _outside(p.type))
            for name, p, buffer in zip(names, kernel.parameters, written, strict=True)
        ]
        required = _numbers(kernel.required_size or ())
        range_ = launch_types.RangeType(required, BoolAttr.from_bool(tells))
        b.set_signature([*inputs, *addresses.inputs, (_RANGE, range_)], [])


def _slot_types(type_: Type) -> list[Attribute]:
    if not isinstance(type_, types.Pointer):
        return [leaf.ir if isinstance(leaf, types.Scalar) else i64 for _, leaf in type_.leaves()]
    if type_.space is Space.LOCAL:
        return [index]
    return [place.BufferType(types.unit_of(type_.target).ir), index]


def _range_slots() -> list[tuple[str, Attribute]]:
    *rows, rank, ragged = Slots._fields
    names = [f"{row}_{axis}" for row in rows for axis in "xyz"]
    return [(name, index) for name in (*names, rank, ragged)]


def _take(type_: Type, rest: Iterator[Value]) -> Buffer | Value | list[Value]:
    values = [next(rest) for _ in _slot_types(type_)]
    if not isinstance(type_, types.Pointer):
        return values
    return values[0] if type_.space is Space.LOCAL else Buffer(values[0], values[1])


def _grid(slots: Slots[Value], tells: bool) -> Grid:
    """Groups that items can tell apart are always whole."""
    if tells:
        return Grid(slots.counts, slots.sizes, slots.offsets, slots.rank)
    ragged = slots.ragged.ne(0)
    return Grid(slots.counts, slots.sizes, slots.offsets, slots.rank, slots.limits, ragged)


# ---- What callers see ----


def _outside(type_: Type) -> Attribute:
    match type_:
        case types.Pointer(target, Space.LOCAL):
            return launch_types.LocalType(IntegerAttr(target.size or 1, i64))
        case types.Pointer(target):
            layout = _layout(target) if target.size else NoneType()
            return launch_types.PointerType(_layout(types.unit_of(target)), layout)
        case types.Scalar():
            return _layout(type_)
    return launch_types.PackedType(_layout(type_))


def _layout(type_: Type) -> Attribute:
    match type_:
        case types.Scalar(is_unsigned=True):
            return entries.unsigned(type_.bits)
        case types.Scalar():
            return type_.ir
        case types.Vector(element, length) | types.Array(element, int(length)):
            lengths = _numbers([length, type_.size // element.size])
            return launch_types.RowType(_layout(element), *lengths)
        case types.Record():
            return _struct(type_)
    return _layout(types.ULONG)  # A pointer in a struct, which no kernel can follow.


def _struct(record: types.Record) -> Attribute:
    fields = [(f.name or f"_{k}", f.type, f.offset) for k, f in enumerate(record.fields)]
    if record.is_union or _count_fields(record) > _MOST_FIELDS:
        fields = [("", types.words(record), 0)]
    names, members, offsets = zip(*(field for field in fields if field[1].size), strict=True)
    return launch_types.StructType(
        StringAttr(record.name.removeprefix("struct ")),
        ArrayAttr(map(StringAttr, names)),
        ArrayAttr(map(_layout, members)),
        _numbers(offsets),
        IntegerAttr(record.size, i64),
    )


def _count_fields(record: types.Record) -> int:
    @cache
    def count(type_: Type) -> int:
        if isinstance(type_, types.Record):
            return sum(1 + count(field.type) for field in type_.fields)
        return count(type_.element) if isinstance(type_, types.Array) else 0

    return count(record)


def _numbers(numbers: Iterable[int]) -> ArrayAttr[IntegerAttr]:
    return ArrayAttr(IntegerAttr(number, i64) for number in numbers)
