"""Watches the ops that touch a `memref`, a field or a raw address."""

from dataclasses import replace
from math import prod
from typing import Any

from xdsl.dialects import memref
from xdsl.interpreter import PythonValues
from xdsl.ir import Operation

from gpuopt.dialects import ffi, par, place, simt
from gpuopt.interpreter.buffers import View
from gpuopt.interpreter.punning import unpunned
from gpuopt.interpreter.races import handles
from gpuopt.interpreter.races.addresses import Block
from gpuopt.interpreter.races.dependences import Span
from gpuopt.interpreter.races.machine import (
    Plain,
    WatchedMachine,
    Watchers,
    record_size,
    shadow_of,
)
from gpuopt.interpreter.races.shadow import Kind, Shadow
from gpuopt.interpreter.records import RecordBuffer

watchers = Watchers()


class _Array(list[Any]):
    """The elements of a `memref` that has no buffer."""

    shadow: Shadow


def _bytes(position: int, size: int) -> range:
    return range(position * size, (position + 1) * size)


def _touch(
    machine: WatchedMachine, op: Operation, kind: Kind, operand: int, args: PythonValues
) -> None:
    """The index follows the `memref` among the operands."""
    view: View = args[operand]
    if view.buffer is not None:
        shadow = shadow_of(view.buffer)
    elif isinstance(elements := unpunned(view.elements), _Array):
        shadow = elements.shadow
    else:
        return  # A table, which nothing can write.
    part = _bytes(view.offset + args[operand + 1], machine.sizes.of(op))
    machine.detector.access(op, kind, shadow, part)


def _touch_field(machine: WatchedMachine, op: Operation, kind: Kind, args: PythonValues) -> None:
    """The operands start with a buffer and an index. Most are a task's own variables."""
    detector, shadow = machine.detector, shadow_of(args[0])
    if shadow.at or not detector.is_private(shadow):
        detector.access(op, kind, shadow, _bytes(args[1], machine.sizes.of(op)))


def _touches(kind: Kind, operand: int, *ops: type[Operation]) -> None:
    @watchers.of(*ops)
    def watch(
        machine: WatchedMachine, op: Operation, args: PythonValues, plain: Plain
    ) -> PythonValues:
        results = plain(machine, args)
        _touch(machine, op, kind, operand, args)
        return results


_touches(Kind.READ, 0, memref.LoadOp)
_touches(Kind.WRITE, 1, memref.StoreOp, simt.StoreOp)
# A volatile read is how a loop around a compare-and-swap begins.
_touches(Kind.ATOMIC_READ, 0, simt.LoadOp)
_touches(Kind.UPDATE, 0, simt.CompareSwapOp)


@watchers.of(par.UpdateOp)
def _update(
    machine: WatchedMachine, op: par.UpdateOp, args: PythonValues, plain: Plain
) -> PythonValues:
    results = plain(machine, args)
    kind = Kind.ATOMIC_READ if op.change.data is par.Change.KEEP else Kind.UPDATE
    if op.kind is None:
        _touch(machine, op, kind, 0, args)
    else:
        _touch_field(machine, op, kind, args)
    return results


@watchers.of(memref.AllocaOp, par.LocalOp)
def _array(
    machine: WatchedMachine, op: Operation, args: PythonValues, plain: Plain
) -> PythonValues:
    (view,) = plain(machine, args)
    if not isinstance(view.elements, _Array):
        view = replace(view, elements=_Array(view.elements))
        if machine.thread and op in (shared := machine.thread.group.arrays):
            view.elements.shadow, shared[op] = Shadow(), view
        else:
            view.elements.shadow = machine.detector.new_shadow()
    return (view,)


@watchers.of(place.AllocOp, place.NewOp)
def _new(machine: WatchedMachine, op: Operation, args: PythonValues, plain: Plain) -> PythonValues:
    (buffer,) = plain(machine, args)
    buffer.shadow = machine.detector.new_shadow(record_size(buffer))
    return (buffer,)


@watchers.of(place.PeekOp)
def _peek(
    machine: WatchedMachine, op: place.PeekOp, args: PythonValues, plain: Plain
) -> PythonValues:
    results, (buffer, position) = plain(machine, args), args
    machine.detector.order.wait(Span(buffer, False, position, position + 1))
    _touch_field(machine, op, Kind.READ, args)
    return results


@watchers.of(place.LoadOp)
def _load(
    machine: WatchedMachine, op: place.LoadOp, args: PythonValues, plain: Plain
) -> PythonValues:
    results = plain(machine, args)
    if "speculative" not in op.properties:
        _touch_field(machine, op, Kind.READ, args)
    return results


@watchers.of(place.StoreOp)
def _store(
    machine: WatchedMachine, op: place.StoreOp, args: PythonValues, plain: Plain
) -> PythonValues:
    buffer, position, value = args
    if buffer is not None and (value is None or isinstance(value, RecordBuffer)):
        handles.replace(machine.detector, buffer, buffer.elements[buffer.slot(op, position)], value)
    plain(machine, args)
    _touch_field(machine, op, Kind.WRITE, args)
    return ()


@watchers.of(place.CopyOp)
def _copy(
    machine: WatchedMachine, op: place.CopyOp, args: PythonValues, plain: Plain
) -> PythonValues:
    for buffer in handles.with_owned(args[0]):
        machine.detector.access(op, Kind.READ, shadow_of(buffer))
    (copy,) = plain(machine, args)
    for buffer in handles.with_owned(copy):
        buffer.shadow = machine.detector.new_shadow(record_size(buffer))
    return (copy,)


_IS_FREED = (0,)
"""The location of the mark that `free` leaves, which lies beside the fields."""


@watchers.of(place.IsFreedOp)
def _is_freed(
    machine: WatchedMachine, op: place.IsFreedOp, args: PythonValues, plain: Plain
) -> PythonValues:
    if args[0] is not None and args[0].freeable:
        machine.detector.access(op, Kind.READ, shadow_of(args[0]), _IS_FREED)
    return plain(machine, args)


@watchers.of(place.FreeOp)
def _free(
    machine: WatchedMachine, op: place.FreeOp, args: PythonValues, plain: Plain
) -> PythonValues:
    (freed,) = plain(machine, args)
    if freed:
        machine.detector.access(op, Kind.FREE, shadow_of(args[0]))
    return (freed,)


@watchers.of(place.PinOp)
def _pin(
    machine: WatchedMachine, op: place.PinOp, args: PythonValues, plain: Plain
) -> PythonValues:
    (address,), (buffer,) = plain(machine, args), args
    if buffer is not None:
        shadow = shadow_of(buffer)
        shadow.is_published = True
        machine.detector.blocks.add(Block(address, address + len(buffer.data), shadow, buffer))
    return (address,)


@watchers.of(ffi.LoadOp, ffi.StoreOp)
def _raw(
    machine: WatchedMachine, op: ffi.LoadOp | ffi.StoreOp, args: PythonValues, plain: Plain
) -> PythonValues:
    kind, size = Kind.WRITE if args[2:] else Kind.READ, machine.sizes.of(op)
    address = args[0] + args[1] * size
    if block := machine.detector.blocks.find(address):
        start = address - block.start
        machine.detector.access(op, kind, block.shadow, range(start, start + size))
    return plain(machine, args)


_SIZE_FACTORS = {
    "malloc": slice(0, 1),
    "calloc": slice(0, 2),
    "realloc": slice(1, 2),
    "aligned_alloc": slice(1, 2),
}
"""Which arguments of each of C's allocators multiply to the size."""


@watchers.of(ffi.CallOp)
def _call(
    machine: WatchedMachine, op: ffi.CallOp, args: PythonValues, plain: Plain
) -> PythonValues:
    """What else C does with memory is not seen."""
    results, name, detector = plain(machine, args), op.function.data, machine.detector
    if not all(isinstance(value, int) for value in (*args, *results)):
        return results
    if name in ("free", "realloc") and args and (block := detector.blocks.find(args[0])):
        detector.access(op, Kind.FREE, block.shadow)
        detector.blocks.remove(block)
    if name in _SIZE_FACTORS and any(results):
        size = prod(args[_SIZE_FACTORS[name]])
        detector.blocks.add(Block(results[0], results[0] + size, Shadow(record=size)))
    return results
