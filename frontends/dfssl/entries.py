"""The module. Its one entry point calls the program's function, and returns the written buffers.

If the program may call `exit`, the result is a record: whether it did, the status, and the value.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute

from gpuopt.dialects import entries, fa, fn, place, rec
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i1, index
from gpuopt.frontends.dfssl import buffers, streams
from gpuopt.frontends.dfssl.conversions import TEXT_HANDLE, as_number, as_string, value_of
from gpuopt.frontends.dfssl.definitions import Definition, Source
from gpuopt.frontends.dfssl.flow import RESULT, STATUS, Flow, Way
from gpuopt.frontends.dfssl.program import Program, Version
from gpuopt.frontends.dfssl.sequences import fixed_items
from gpuopt.frontends.dfssl.stager import Stager
from gpuopt.frontends.dfssl.statements import Statements, stage
from gpuopt.frontends.dfssl.types import BY_NAME, INT, Type
from gpuopt.frontends.dfssl.values import (
    NONE,
    ZERO,
    Constant,
    Handle,
    HandleType,
    Number,
    Staged,
    String,
    Table,
    Text,
)
from gpuopt.frontends.dfssl.views import Array, View

_MAY_EXIT = "MayExit"


def lower(description: Mapping[str, Any]) -> ModuleOp:
    sources = [Source(**function) for function in description["functions"]]
    program = Program([Definition(source.parse(), source) for source in sources], stage)
    b, main, same = program.b, program.definitions[0], description["same"]
    kinds = {name: kind for name, kind in main.source.annotations.items() if name not in same}
    slots = [(name, type_) for name, kind in kinds.items() for type_ in _slot_types(kind)]
    with b.located(main.position), b.function(main.name, slots) as parameters:
        s, rest = Statements(program, Version(main, False)), iter(parameters)
        given = {name: _received(name, kind, rest) for name, kind in kinds.items()}
        variables = given | {name: given[first] for name, first in same.items()}
        if any(name in description["builtins"] for name in streams.USERS):
            variables |= streams.start(s)
        outputs, results = _results(s, program.call(s.version, (main, False), variables))
        written = {n: x for n, x in given.items() if isinstance(x, View) and n in s.version.written}
        b.return_(*results, *(x for view in written.values() for x in _given(s, view)[1]))
        inputs = [
            (name, fn.WrittenType(_outside(kind)) if name in written else _outside(kind))
            for name, kind in kinds.items()
        ]
        b.set_signature(inputs, outputs)

    entry = next(op for op in program.module.ops if entries.SIGNATURE in op.attributes)
    program.module.body.block.add_ops(list(filter(None, program.callees(entry))))
    return program.module


def _slot_types(kind: str) -> list[Attribute]:
    if kind in BY_NAME:
        return [BY_NAME[kind].ir]
    return [(TEXT_HANDLE if kind == "str" else HandleType(BY_NAME[kind[1:-1]])).ir, index]


def _received(name: str, kind: str, slots: Iterator[Value]) -> Staged:
    if kind in BY_NAME:
        return Number(BY_NAME[kind], next(slots))
    buffer, length = next(slots), Number(INT, next(slots))
    if kind == "str":
        return String(Handle(TEXT_HANDLE, buffer), length)
    return View(Handle(HandleType(BY_NAME[kind[1:-1]], frozenset([name])), buffer), ZERO, length)


def _outside(kind: str) -> Attribute:
    if kind in BY_NAME:
        return _number_type(BY_NAME[kind])
    return fn.TextType() if kind == "str" else fa.ArrayType(_outside(kind[1:-1]))


def _number_type(type_: Type) -> Attribute:
    return entries.unsigned(type_.bits) if type_.scalar.is_unsigned else type_.ir


def _results(s: Stager, flow: Flow) -> tuple[list[Attribute], list[Value]]:
    """What callers see of them, and the values."""
    b = s.b
    result = s.usable(flow.ways.get(Way.NEXT, {}).get(RESULT, NONE), "the program's result")
    if Way.EXIT not in flow.ways:
        type_, values = _given(s, result) if result != NONE else (None, [])
        return [type_] if type_ else [], values
    has_exited, status = flow.takes(b, Way.EXIT), as_number(b, flow.ways[Way.EXIT][STATUS])
    fields: dict[str, Attribute] = {"exited": i1, "status": index}
    values = [has_exited, value_of(b, status)]
    if result != NONE:
        fields["value"], usual = _given(s, result)
        values += b.if_else(has_exited, lambda: [_empty(b, x) for x in usual], lambda: usual)
    return [entries.record(_MAY_EXIT, fields)], values


def _empty(b: Builder, like: Value) -> Value:
    if isinstance(like.type, place.BufferType):
        return b.alloc(0, like.type.element)
    return b.constant(0, like.type)


def _given(s: Stager, value: Staged) -> tuple[Attribute, list[Value]]:
    b = s.b
    match s.usable(value, "the program's result"):
        case (Number() | Constant()) as number:
            return _number_type(number.type), [value_of(b, number)]
        case View(handle, start, length) as view:
            bounds = value_of(b, start), value_of(b, length)
            return fa.ArrayType(_number_type(view.element)), [handle.value, *bounds]
        case Array() as array:
            return _given(s, buffers.copy_of(s, array))
        case Text() | String():
            string = as_string(b, value)
            return fn.TextType(), [string.handle.value, b.index(0), value_of(b, string.length)]
    if isinstance(value, Table) or (items := fixed_items(value)) is None:
        raise s.error(f"a program can return numbers, buffers, strings and tuples, but not {value}")
    parts = [_given(s, item) for item in items]
    values = [x for _, part in parts for x in part] or [b.constant(0, i1)]
    return rec.tuple_type([type_ for type_, _ in parts]), values
