"""`text`, as calls of the runtime."""

import struct
from collections.abc import Sequence

from xdsl.dialects import llvm
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, SSAValue

from gpuopt.dialects import text
from gpuopt.dialects.types import bit_width, byte_width, f32, f64, i1, i32, i64, is_float
from gpuopt.passes.llvm.emitter import PTR
from gpuopt.passes.llvm.lowering import Function, Rules
from gpuopt.passes.llvm.memory import address
from gpuopt.passes.llvm.runtime_calls import call_or_fault
from gpuopt.support.formats import Layout, layout_of

# As in `gpuopt.h`.
_NO_VALUE, _SIGNED, _UNSIGNED, _F32, _F64, _TRUTH, _TEXT = range(7)
_KINDS: dict[Attribute, int] = {f32: _F32, f64: _F64, i1: _TRUTH}
_FIELD = struct.Struct("=iii4s1s1s1s1sB??B")


def _kind(type_: Attribute, unsigned: bool) -> int:
    if isinstance(type_, MemRefType):
        return _TEXT
    return _KINDS.get(type_, _UNSIGNED if unsigned else _SIGNED)


def _field(before: bytes, kind: int, layout: Layout, element_size: int = 0) -> bytes:
    letters = layout.fill, layout.align, layout.sign, layout.grouping, layout.type
    sizes = len(before), layout.width, layout.precision
    flags = layout.alternate, layout.unsigned_zero
    return _FIELD.pack(*sizes, *map(str.encode, letters), kind, *flags, element_size)


def _widened(f: Function, value: SSAValue, unsigned: bool) -> SSAValue:
    if value.type == f32:
        return f.op(llvm.FPExtOp, f64, value)
    if value.type in (f64, PTR):
        return value
    return f.resize(value, i64, signed=not unsigned and value.type != i1)


def _template(f: Function, op: text.Template) -> list[SSAValue]:
    literals, fields, values = b"", b"", []
    shown, rest = op.pieces()
    for field, operands in shown:
        type_, before = text.shown_type(field, op.values[operands[0]]), field.before.encode()
        layout = layout_of(field.specification, text.kind_of(type_))
        literals += before
        size = byte_width(type_) if field.is_list else 0
        fields += _field(before, _kind(type_, field.unsigned), layout, size)
        values += [_widened(f, f[op.values[k]], field.unsigned) for k in operands]
    fields += _field(rest.encode(), _NO_VALUE, layout_of("", str))
    return [f.bytes(literals + rest.encode() + b"\0"), f.bytes(fields), f.store_slots(values)]


def _show(f: Function, op: text.ShowOp) -> Sequence[SSAValue]:
    call_or_fault(f, op, "gpuopt_show", i32, *_template(f, op))
    return []


def _render(f: Function, op: text.RenderOp) -> Sequence[SSAValue]:
    return [call_or_fault(f, op, "gpuopt_render", PTR, *_template(f, op))]


def _write(f: Function, op: text.WriteOp) -> Sequence[SSAValue]:
    call_or_fault(f, op, "gpuopt_write", i32, address(f, op, op.source, op.start), f[op.count])
    return []


def _end(f: Function, op: text.EndOp) -> Sequence[SSAValue]:
    call_or_fault(f, op, "gpuopt_end_text", i32)
    return []


def _flush(f: Function, op: text.FlushOp) -> Sequence[SSAValue]:
    call_or_fault(f, op, "gpuopt_before_c", i32)
    return []


def _open(f: Function, op: text.OpenOp) -> Sequence[SSAValue]:
    return [call_or_fault(f, op, "gpuopt_open_text", PTR, *f.operands(op))]


def _read(f: Function, op: text.ReadOp) -> Sequence[SSAValue]:
    (type_,), slot = f.types(op), f.alloca(i64, 1)
    kind, bits = _kind(type_, op.unsigned is not None), bit_width(type_)
    wanted = f.constant(kind, i32), f.constant(bits, i32)
    call_or_fault(f, op, "gpuopt_read_number", i32, f[op.reader], *wanted, slot)
    if not is_float(type_):
        return [f.resize(f.load(slot, i64), type_)]
    number = f.load(slot, f64)
    return [number if type_ == f64 else f.op(llvm.FPTruncOp, f32, number)]


TEXT: Rules = {
    text.ShowOp: _show,
    text.RenderOp: _render,
    text.WriteOp: _write,
    text.BeginOp: lambda f, op: f.call("gpuopt_begin_text", None, f.context),
    text.EndOp: _end,
    text.FlushOp: _flush,
    text.OpenOp: _open,
    text.ReadOp: _read,
}
