"""Buffers and boxes on the host, as calls of the functions in the runtime's `gpuopt.h`.

Where an op may run for each element, its usual case reads the buffer's fields and makes no call.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.dialects import func, llvm
from xdsl.ir import Attribute, Block, Operation, SSAValue

from gpuopt.dialects import entries, place, rec
from gpuopt.dialects.folding import wrap
from gpuopt.dialects.place import Access, Space
from gpuopt.dialects.types import byte_width, i1, i8, i32, i64
from gpuopt.passes.llvm.emitter import ACQUIRE, PTR
from gpuopt.passes.llvm.lowering import Function, Rules
from gpuopt.passes.llvm.runtime_calls import call_or_fault
from gpuopt.passes.loops import LOOPS
from gpuopt.passes.rewriting import enclosing, error

_SPACES = {Space.HOST: 0, Space.DEVICE: 1}
_ACCESSES = {Access.READ: 1, Access.WRITE: 2, Access.READWRITE: 3}
_ZEROED, _MAPPED, _HANDLES, _READ_ONLY = 1, 2, 4, 256
_ON_HOST = 1


class _Field(NamedTuple):
    """One of `enum gpuopt_layout`."""

    offset: int
    type: Attribute
    ordering: int = 0

    def address(self, f: Function, handle: SSAValue) -> SSAValue:
        return f.address(handle, i8, self.offset)

    def load(self, f: Function, buffer: SSAValue) -> SSAValue:
        alignment = 4 if self.type == i32 else 8
        return f.load(self.address(f, buffer), self.type, alignment, self.ordering)


_REFERENCES, _SLOTS = _Field(0, i64, ACQUIRE), _Field(32, i64)
_LENGTH, _ELEMENT_SIZE, _FLAGS = _Field(32, i64), _Field(40, i64), _Field(48, i32)
_VALID, _HOST_ADDRESS, _HOST_CAPACITY = _Field(56, i32, ACQUIRE), _Field(72, PTR), _Field(80, i64)
_DEVICE_ADDRESS = _Field(104, i64)


def _with_shortcut(
    f: Function,
    op: Operation,
    applies: Callable[[], list[SSAValue]],
    shortcut: Callable[[], Sequence[SSAValue]],
    call: Callable[[], Sequence[SSAValue]],
) -> Sequence[SSAValue]:
    """Take the shortcut if the op's buffer exists and passes every test. Else make the call."""
    scope = enclosing(op, *LOOPS, func.FuncOp)
    if scope is not None and entries.SIGNATURE in scope.attributes:
        return call()
    slowly, after = Block(), Block(arg_types=f.types(op))

    def require(condition: SSAValue) -> None:
        onward = Block()
        f.branch(f.intrinsic("expect", i1, condition, f.constant(1, i1)), onward, slowly)
        f.start(onward)

    require(f.compare("ne", f.address_bits(f[op.operands[0]]), 0))
    for condition in applies():
        require(condition)
    f.jump(after, *shortcut())
    f.start(slowly)
    f.jump(after, *call())
    f.start(after)
    return after.args


def _elements(f: Function, buffer: SSAValue, flags: int = 0) -> list[SSAValue]:
    """Their size, and the buffer's flags."""
    element = place.element_of(buffer)
    size, kind = (8, _HANDLES) if element == rec.box else (byte_width(element), 0)
    return [f.constant(size), f.constant(flags | kind, i32)]


def _alloc(f: Function, op: place.AllocOp) -> Sequence[SSAValue]:
    elements = _elements(f, op.result, _ZEROED * bool(op.zeroed) | _MAPPED * bool(op.mapped))
    return [call_or_fault(f, op, "gpuopt_alloc", PTR, f[op.length], *elements)]


def _constant(f: Function, op: place.ConstantOp) -> Sequence[SSAValue]:
    name, content = f.lowering.symbol("text"), op.content.data.encode()
    f.lowering.table(name, [wrap(byte, i8) for byte in content or b"\0"], i8, f)
    start = f.value(llvm.AddressOfOp(name, PTR))
    return [call_or_fault(f, op, "gpuopt_constant", PTR, start, f.constant(len(content)))]


def _own(f: Function, op: place.OwnOp) -> Sequence[SSAValue]:
    (buffer, offset, length), (size, flags) = f.operands(op), _elements(f, op.result)

    def is_owned() -> list[SSAValue]:
        kind = f.binary(llvm.AndOp, _FLAGS.load(f, buffer), _READ_ONLY | _HANDLES)
        return [
            f.compare("eq", _REFERENCES.load(f, buffer), 1),
            f.compare("eq", offset, 0),
            f.compare("eq", _LENGTH.load(f, buffer), length),
            f.compare("eq", _ELEMENT_SIZE.load(f, buffer), size),
            f.compare("eq", kind, flags),
        ]

    def call() -> list[SSAValue]:
        return [call_or_fault(f, op, "gpuopt_own", PTR, buffer, offset, length, size, flags)]

    return _with_shortcut(f, op, is_owned, lambda: [buffer], call)


def _acquire(f: Function, op: place.AcquireOp) -> Sequence[SSAValue]:
    if op.space is None:
        raise error(op, "this buffer has not been placed: run place first")
    buffer, space, access = f[op.buffer], op.space.data, op.access.data

    def is_up_to_date() -> list[SSAValue]:
        valid = _VALID.load(f, buffer)
        relevant = f.binary(llvm.AndOp, valid, _ON_HOST) if access is Access.READ else valid
        return [f.compare("eq", relevant, _ON_HOST)]

    def call() -> list[SSAValue]:
        how = f.constant(_SPACES[space], i32), f.constant(_ACCESSES[access], i32)
        return [call_or_fault(f, op, "gpuopt_acquire", PTR, buffer, *how)]

    if space is Space.DEVICE:
        return call()
    return _with_shortcut(f, op, is_up_to_date, lambda: [_HOST_ADDRESS.load(f, buffer)], call)


def _resize(f: Function, op: place.ResizeOp) -> Sequence[SSAValue]:
    buffer, length = f.operands(op)

    def has_room() -> list[SSAValue]:
        size, _ = _elements(f, op.operands[0])
        room = f.binary(llvm.UDivOp, _HOST_CAPACITY.load(f, buffer), size)
        return [
            f.compare("eq", _VALID.load(f, buffer), _ON_HOST),
            f.compare("eq", f.binary(llvm.AndOp, _FLAGS.load(f, buffer), _ZEROED), 0),
            f.compare("eq", _DEVICE_ADDRESS.load(f, buffer), 0),
            f.compare("ule", length, room),
        ]

    def set_length() -> list[SSAValue]:
        f.store(length, _LENGTH.address(f, buffer))
        return []

    def call() -> list[SSAValue]:
        call_or_fault(f, op, "gpuopt_resize", i32, buffer, length)
        return []

    return _with_shortcut(f, op, has_room, set_length, call)


def _length(f: Function, op: place.LengthOp) -> Sequence[SSAValue]:
    buffer = f[op.buffer]
    return _with_shortcut(
        f, op, list, lambda: [_LENGTH.load(f, buffer)], lambda: f.call("gpuopt_length", i64, buffer)
    )


def _peek(f: Function, op: place.PeekOp) -> Sequence[SSAValue]:
    slot = f.alloca(i64, 1)
    call_or_fault(f, op, "gpuopt_peek", i32, *f.operands(op), slot)
    return f.load_slots(slot, f.types(op))


def _slots(f: Function, box: SSAValue, types: Sequence[Attribute]) -> list[SSAValue]:
    """The address of each field. Handles lie first, where the runtime finds them to release."""
    first = _SLOTS.address(f, box)
    order = sorted(range(len(types)), key=lambda n: not place.is_counted(types[n]))
    addresses = {field: f.address(first, i64, slot) for slot, field in enumerate(order)}
    return [addresses[field] for field in range(len(types))]


def _fill(f: Function, box: SSAValue, fields: Sequence[SSAValue]) -> Sequence[SSAValue]:
    for field, slot in zip(fields, _slots(f, box, [v.type for v in fields]), strict=True):
        f.store(f[field], slot)
    return []


def _pack(f: Function, op: rec.Pack) -> Sequence[SSAValue]:
    counts = len(op.fields), sum(map(place.is_counted, op.fields.types))
    box = call_or_fault(f, op, "gpuopt_box", PTR, *map(f.constant, counts))
    _fill(f, box, op.fields)
    return [box]


def _unpack(f: Function, op: rec.Unpack) -> Sequence[SSAValue]:
    return list(map(f.load, _slots(f, f[op.handle], op.result_types), f.types(op)))


BUFFERS: Rules = {
    place.AllocOp: _alloc,
    place.ConstantOp: _constant,
    place.OwnOp: _own,
    place.AcquireOp: _acquire,
    place.PeekOp: _peek,
    place.ResizeOp: _resize,
    place.LengthOp: _length,
    place.RetainOp: lambda f, op: f.call("gpuopt_retain", None, f[op.handle]),
    place.ReleaseOp: lambda f, op: f.call("gpuopt_release", None, f.context, f[op.handle]),
    rec.BoxOp: _pack,
    rec.CellOp: _pack,
    rec.UnboxOp: _unpack,
    rec.LoadOp: _unpack,
    rec.StoreOp: lambda f, op: _fill(f, f[op.handle], op.fields),
}
