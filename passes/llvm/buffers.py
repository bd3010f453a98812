"""Buffers and boxes on the host, as calls of the functions in the runtime's `gpuopt.h`.

Where an op may run for each element, its usual case reads the buffer's fields and makes no call.
"""

from collections.abc import Callable, Sequence
from functools import partial

from xdsl.dialects import func, llvm
from xdsl.ir import Attribute, Operation, SSAValue

from gpuopt.dialects import entries, place, rec
from gpuopt.dialects.place import Access, Space
from gpuopt.dialects.types import byte_width, i32, i64
from gpuopt.dialects.upstream.llvm_atomics import AtomicRMWOp
from gpuopt.passes.analysis.loops import LOOPS
from gpuopt.passes.llvm import headers
from gpuopt.passes.llvm.emitter import PTR
from gpuopt.passes.llvm.lowering import Function, Rules
from gpuopt.passes.llvm.runtime_calls import call_or_fault
from gpuopt.passes.llvm.waits import await_tasks
from gpuopt.passes.rewriting import enclosing, error

_SPACES = {Space.HOST: 0, Space.DEVICE: 1}
_ACCESSES = {Access.READ: 1, Access.WRITE: 2, Access.READWRITE: 3}
_FILL = 4
"""As in `gpuopt.h`."""
_EMPTY_BYTES = 256
"""After a failed check, a vector loop goes on with an element that need not exist."""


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
    return headers.shortcut(f, f[op.operands[0]], applies, shortcut, call)


def _elements(f: Function, buffer: SSAValue, flags: int = 0) -> list[SSAValue]:
    """Their size, and the buffer's flags."""
    element = place.element_of(buffer)
    size, kind = (8, headers.HANDLES) if element == rec.box else (byte_width(element), 0)
    return [f.constant(size), f.constant(flags | kind, i32)]


def _alloc(f: Function, op: place.AllocOp) -> Sequence[SSAValue]:
    elements = _elements(
        f, op.result, headers.ZEROED * bool(op.zeroed) | headers.MAPPED * bool(op.mapped)
    )
    return [call_or_fault(f, op, "gpuopt_alloc", PTR, f[op.length], *elements)]


def _constant(f: Function, op: place.ConstantOp) -> Sequence[SSAValue]:
    content = op.content.data.encode()
    start = f.bytes(content or b"\0")
    return [call_or_fault(f, op, "gpuopt_constant", PTR, start, f.constant(len(content)))]


def _own(f: Function, op: place.OwnOp) -> Sequence[SSAValue]:
    (buffer, offset, length), (size, flags) = f.operands(op), _elements(f, op.result)
    await_tasks(f, op, writes=False)

    def is_owned() -> list[SSAValue]:
        kind = f.binary(
            llvm.AndOp, headers.FLAGS.load(f, buffer), headers.READ_ONLY | headers.HANDLES
        )
        return [
            f.compare("eq", headers.REFERENCES.load(f, buffer), 1),
            f.compare("eq", offset, 0),
            f.compare("eq", headers.LENGTH.load(f, buffer), length),
            f.compare("eq", headers.ELEMENT_SIZE.load(f, buffer), size),
            f.compare("eq", kind, flags),
        ]

    def call() -> list[SSAValue]:
        return [call_or_fault(f, op, "gpuopt_own", PTR, buffer, offset, length, size, flags)]

    return _with_shortcut(f, op, is_owned, lambda: [buffer], call)


def _acquire(f: Function, op: place.AcquireOp) -> Sequence[SSAValue]:
    if op.space is None:
        raise error(op, "this buffer has not been placed: run place first")
    await_tasks(f, op, f.operands(op)[1:], writes=op.access.data is not Access.READ)
    if op.space.data is Space.DEVICE:
        return _call_acquire(f, op, Space.DEVICE, op.access.data)
    return [acquire_on_host(f, op, op.access.data)]


def _discard(f: Function, op: place.DiscardOp) -> Sequence[SSAValue]:
    await_tasks(f, op, f.operands(op)[1:], writes=True)
    _call_acquire(f, op, op.space.data, Access.WRITE, _FILL)
    return []


def _call_acquire(
    f: Function, op: Operation, space: Space, access: Access, flags: int = 0
) -> list[SSAValue]:
    how = f.constant(_SPACES[space], i32), f.constant(_ACCESSES[access] | flags, i32)
    buffer, *part = f.operands(op)
    name = "gpuopt_acquire_part" if part else "gpuopt_acquire"
    return [call_or_fault(f, op, name, PTR, buffer, *how, *part)]


def _is_on_host(f: Function, buffer: SSAValue, access: Access) -> list[SSAValue]:
    valid = headers.VALID.load(f, buffer)
    relevant = f.binary(llvm.AndOp, valid, headers.ON_HOST) if access is Access.READ else valid
    return [f.compare("eq", relevant, headers.ON_HOST)]


def _stays_home(f: Function, buffer: SSAValue) -> bool:
    return f.lowering.records_stay_home and buffer.type == place.records


def acquire_on_host(f: Function, op: Operation, access: Access) -> SSAValue:
    """The address of an up-to-date copy of the op's buffer."""
    buffer = f[op.operands[0]]

    def address() -> list[SSAValue]:
        return [headers.HOST_ADDRESS.load(f, buffer)]

    if _stays_home(f, op.operands[0]):
        empty = f.table([0] * (_EMPTY_BYTES // 8), i64)
        return headers.shortcut(f, buffer, list, address, lambda: [empty])[0]
    call = partial(_call_acquire, f, op, Space.HOST, access)
    return _with_shortcut(f, op, partial(_is_on_host, f, buffer, access), address, call)[0]


def _resize(f: Function, op: place.ResizeOp) -> Sequence[SSAValue]:
    buffer, length = f.operands(op)
    await_tasks(f, op, writes=True)

    def has_room() -> list[SSAValue]:
        size, _ = _elements(f, op.operands[0])
        room = f.binary(llvm.UDivOp, headers.HOST_CAPACITY.load(f, buffer), size)
        return [
            f.compare("eq", headers.VALID.load(f, buffer), headers.ON_HOST),
            f.compare("eq", f.binary(llvm.AndOp, headers.FLAGS.load(f, buffer), headers.ZEROED), 0),
            f.compare("eq", headers.DEVICE_ADDRESS.load(f, buffer), 0),
            f.compare("ule", length, room),
        ]

    def set_length() -> list[SSAValue]:
        headers.LENGTH.store(f, buffer, length)
        return []

    def call() -> list[SSAValue]:
        call_or_fault(f, op, "gpuopt_resize", i32, buffer, length)
        return []

    return _with_shortcut(f, op, has_room, set_length, call)


def _length(f: Function, op: place.LengthOp) -> Sequence[SSAValue]:
    buffer = f[op.buffer]
    return _with_shortcut(
        f,
        op,
        list,
        lambda: [headers.LENGTH.load(f, buffer)],
        lambda: f.call("gpuopt_length", i64, buffer),
    )


def _peek(f: Function, op: place.PeekOp) -> Sequence[SSAValue]:
    (buffer, position), (type_,) = f.operands(op), f.types(op)
    await_tasks(f, op, (position, f.constant(1)), writes=False)

    def load() -> list[SSAValue]:
        return [f.load(f.address(headers.HOST_ADDRESS.load(f, buffer), type_, position), type_)]

    def call() -> list[SSAValue]:
        slot, size = f.alloca(i64, 1), f.constant(byte_width(type_))
        call_or_fault(f, op, "gpuopt_peek", i32, buffer, position, size, slot)
        return [f.load(slot, type_)]

    if _stays_home(f, op.buffer):
        return load()
    return _with_shortcut(f, op, partial(_is_on_host, f, buffer, Access.READ), load, call)


def _unless_null(f: Function, handle: SSAValue, then: Callable[[], object]) -> Sequence[SSAValue]:
    with f.unless(f.compare("eq", f.address_bits(handle), 0)) as onward:
        then()
        f.jump(onward)
    return []


def retain(f: Function, handle: SSAValue) -> Sequence[SSAValue]:
    """With only one thread, counting needs no locked instruction."""

    def add() -> None:
        if f.lowering.has_threads:
            f.put(AtomicRMWOp("add", headers.REFERENCES.address(f, handle), f.constant(1)))
        else:
            count = headers.COUNT.load(f, handle)
            headers.COUNT.store(f, handle, f.binary(llvm.AddOp, count, 1))

    return _unless_null(f, handle, add)


def _release(f: Function, op: place.ReleaseOp) -> Sequence[SSAValue]:
    handle = f[op.handle]
    call = partial(f.call, "gpuopt_release", None, f.context, handle)

    def subtract() -> list[SSAValue]:
        count = headers.COUNT.load(f, handle)
        headers.COUNT.store(f, handle, f.binary(llvm.SubOp, count, 1))
        return []

    def is_shared() -> list[SSAValue]:
        return [f.compare("sgt", headers.COUNT.load(f, handle), 1)]

    if f.lowering.has_threads:
        return _unless_null(f, handle, call)
    return _unless_null(f, handle, lambda: _with_shortcut(f, op, is_shared, subtract, call))


def _slots(f: Function, box: SSAValue, types: Sequence[Attribute]) -> list[SSAValue]:
    """The address of each field. Handles lie first, where the runtime finds them to release."""
    first = headers.SLOTS.address(f, box)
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
    place.DiscardOp: _discard,
    place.PeekOp: _peek,
    place.ResizeOp: _resize,
    place.LengthOp: _length,
    place.RetainOp: lambda f, op: retain(f, f[op.handle]),
    place.ReleaseOp: _release,
    rec.BoxOp: _pack,
    rec.CellOp: _pack,
    rec.UnboxOp: _unpack,
    rec.LoadOp: _unpack,
    rec.StoreOp: lambda f, op: _fill(f, f[op.handle], op.fields),
}
