"""`text`."""

import struct
from collections.abc import Iterable
from typing import Any

from xdsl.interpreter import InterpreterFunctions, PythonValues, register_impls
from xdsl.ir import Attribute

from gpuopt.dialects import text
from gpuopt.dialects.place import Access, Space
from gpuopt.dialects.types import bit_width, i1, i8, is_float
from gpuopt.interpreter.buffers import Buffer
from gpuopt.interpreter.faults import undefined
from gpuopt.interpreter.files import Reader
from gpuopt.interpreter.machine import Machine
from gpuopt.interpreter.meanings import meaning, no_effect
from gpuopt.interpreter.numbers import from_bytes, unsigned
from gpuopt.runtime.output import flush_output, write_output
from gpuopt.support.formats import Field, layout_of


@register_impls
class Text(InterpreterFunctions):
    # Tasks take turns only where one is spawned or waits, which is never between these.
    begin = no_effect(text.BeginOp)
    end = no_effect(text.EndOp)

    @meaning(text.FormatOp)
    def format(self, machine: Machine, op: text.FormatOp, args: PythonValues) -> PythonValues:
        shown = _shown(args[0], op.number.type, Field("", "", op.unsigned is not None)).encode()
        return len(shown), *struct.unpack(f"<{text.WORDS}q", shown.ljust(8 * text.WORDS, b"\0"))

    @meaning(text.PrintOp)
    def print(self, machine: Machine, op: text.PrintOp, args: PythonValues) -> PythonValues:
        return _write(machine, args[0])

    @meaning(text.WriteOp)
    def write(self, machine: Machine, op: text.WriteOp, args: PythonValues) -> PythonValues:
        return _write(machine, args[0].read(op, *args[1:]))

    @meaning(text.ShowOp)
    def show(self, machine: Machine, op: text.ShowOp, args: PythonValues) -> PythonValues:
        return _write(machine, _filled(op, args))

    @meaning(text.RenderOp)
    def render(self, machine: Machine, op: text.RenderOp, args: PythonValues) -> PythonValues:
        buffer = Buffer(i8, from_bytes(_filled(op, args)))
        buffer.acquire(op, Space.HOST, Access.READWRITE)
        return (buffer,)

    @meaning(text.FlushOp)
    def flush(self, machine: Machine, op: text.FlushOp, args: PythonValues) -> PythonValues:
        flush_output()
        return ()

    @meaning(text.OpenOp)
    def open(self, machine: Machine, op: text.OpenOp, args: PythonValues) -> PythonValues:
        return (Reader(op, _bytes(args[0].read(op, 0, args[1])), machine.run.files),)

    @meaning(text.ReadOp)
    def read(self, machine: Machine, op: text.ReadOp, args: PythonValues) -> PythonValues:
        if not isinstance(reader := args[0], Reader):
            raise undefined(op, "is given a buffer that is no reader")
        return (reader.alive(op).read(op),)


def _filled(op: text.Template, args: PythonValues) -> bytes:
    (fields, rest), line = op.pieces(), ""
    for field, operands in fields:
        value, *count = (args[k] for k in operands)
        type_ = text.shown_type(field, op.values[operands[0]])
        if field.is_list:
            shown = f"[{', '.join(_shown(x, type_, field) for x in value.read(op, 0, *count))}]"
        elif count:
            content = _bytes(value.read(op, 0, *count))
            shown = _shown(content.decode(errors="surrogateescape"), type_, field)
        else:
            shown = _shown(value, type_, field)
        line += field.before + shown
    return (line + rest).encode(errors="surrogateescape")


def _shown(value: Any, type_: Attribute, field: Field) -> str:
    if type_ == i1:
        value = "true" if value else "false"
    elif is_float(type_):
        layout = layout_of(field.specification, float)
        # NumPy finds the shortest digits for a float's own width; Python lays them out.
        value = float(value if layout.type or layout.precision >= 0 else str(value))
    elif field.unsigned and isinstance(value, int):
        value = unsigned(value, bit_width(type_))
    return format(value, field.specification)


def _bytes(content: Iterable[int]) -> bytes:
    return bytes(byte & 0xFF for byte in content)


def _write(machine: Machine, content: Iterable[int]) -> PythonValues:
    if machine.run.fault is None and not (machine.run.ranks and machine.run.ranks.own):
        write_output(_bytes(content))
    return ()
