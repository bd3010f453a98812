"""Watches the ops that touch a `memref` or an element of a buffer."""

from dataclasses import replace
from typing import Any

from xdsl.dialects import memref
from xdsl.interpreter import PythonValues
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import par, place, simd, simt, text
from gpuopt.dialects.types import byte_width
from gpuopt.interpreter.buffers import View
from gpuopt.interpreter.punning import unpunned
from gpuopt.interpreter.races.dependences import Span
from gpuopt.interpreter.races.machine import (
    Plain,
    WatchedMachine,
    Watchers,
    record_size,
    shadow_of,
)
from gpuopt.interpreter.races.shadow import Kind, Shadow

watchers = Watchers()


class _Array(list[Any]):
    """The elements of a `memref` that has no buffer."""

    shadow: Shadow


def _bytes(position: int, size: int) -> range:
    return range(position * size, (position + 1) * size)


def _shadow_behind(view: View) -> Shadow | None:
    """None for a table, which nothing can write."""
    if view.buffer is not None:
        return shadow_of(view.buffer)
    elements = unpunned(view.elements)
    return elements.shadow if isinstance(elements, _Array) else None


def _touch(
    machine: WatchedMachine, op: Operation, kind: Kind, operand: int, args: PythonValues
) -> None:
    """The index follows the `memref` among the operands."""
    if shadow := _shadow_behind(view := args[operand]):
        part = _bytes(view.offset + args[operand + 1], machine.sizes.of(op))
        machine.detector.access(op, kind, shadow, part)


class _Watched:
    """Stands for a view, in an op that touches any number of its elements."""

    def __init__(self, machine: WatchedMachine, op: Operation, operand: SSAValue, view: View):
        self._detector, self._op, self._view, self.offset = machine.detector, op, view, view.offset
        self._size = byte_width(place.element_of(operand))

    def _touch(self, kind: Kind, position: int, count: int) -> None:
        if shadow := _shadow_behind(self._view):
            for at in range(self.offset + position, self.offset + position + count):
                self._detector.access(self._op, kind, shadow, _bytes(at, self._size))

    def read(self, op: Operation, position: int, count: int) -> list[Any]:
        values = self._view.read(op, position, count)
        self._touch(Kind.READ, position, count)
        return values

    def write(self, op: Operation, position: int, values: list[Any]) -> None:
        self._view.write(op, position, values)
        self._touch(Kind.WRITE, position, len(values))

    def load(self, op: Operation, position: int) -> Any:
        return self.read(op, position, 1)[0]

    def store(self, op: Operation, position: int, value: Any) -> None:
        self.write(op, position, [value])


@watchers.of(text.WriteOp, text.ShowOp, text.RenderOp, text.OpenOp)
@watchers.of(simd.CopyOp, simd.StreamOp, simd.CompressOp, simd.ScanOp)
def in_bulk(
    machine: WatchedMachine, op: Operation, args: PythonValues, plain: Plain
) -> PythonValues:
    given = (
        _Watched(machine, op, operand, value) if isinstance(value, View) else value
        for operand, value in zip(op.operands, args, strict=True)
    )
    return plain(machine, tuple(given))


def touch_buffer(machine: WatchedMachine, op: Operation, kind: Kind, args: PythonValues) -> None:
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
        touch_buffer(machine, op, kind, args)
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
    touch_buffer(machine, op, Kind.READ, args)
    return results
