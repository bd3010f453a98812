"""Watches the ops that touch a `memref` or an element of a buffer."""

from dataclasses import replace
from functools import partial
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
    scalar_size,
    shadow_of,
)
from gpuopt.interpreter.races.shadow import Kind, Shadow, Site

watchers = Watchers()


class _Array(list[Any]):
    """The elements of a `memref` that has no buffer."""

    shadow: Shadow


def _shadow_behind(view: View) -> Shadow | None:
    """None for a table, which nothing can write."""
    if view.buffer is not None:
        return shadow_of(view.buffer)
    elements = unpunned(view.elements)
    return elements.shadow if isinstance(elements, _Array) else None


class _Watched:
    """Stands for a view, in an op that touches any number of its elements."""

    def __init__(self, machine: WatchedMachine, op: Operation, operand: SSAValue, view: View):
        self._detector, self._op, self._view, self.offset = machine.detector, op, view, view.offset
        self._size = byte_width(place.element_of(operand))

    def _touch(self, kind: Kind, position: int, count: int) -> None:
        if shadow := _shadow_behind(self._view):
            site = self._detector.site(self._op, kind)
            for at in range(self.offset + position, self.offset + position + count):
                self._detector.touch(site, shadow, at * self._size, self._size)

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


def touching_buffer(kind: Kind, op: Operation, plain: Plain) -> Plain:
    """For an op whose operands start with a buffer and an index."""
    site, size = Site(op, kind), scalar_size(op)

    def watched(machine: WatchedMachine, args: PythonValues) -> PythonValues:
        results = plain(machine, args)
        machine.detector.touch(site, shadow_of(args[0]), args[1] * size, size)
        return results

    return watched


def _touching_view(kind: Kind, operand: int, op: Operation, plain: Plain) -> Plain:
    """The index follows the `memref` among the operands."""
    site, size = Site(op, kind), scalar_size(op)

    def watched(machine: WatchedMachine, args: PythonValues) -> PythonValues:
        results, view = plain(machine, args), args[operand]
        if shadow := _shadow_behind(view):
            machine.detector.touch(site, shadow, (view.offset + args[operand + 1]) * size, size)
        return results

    return watched


watchers.around(memref.LoadOp)(partial(_touching_view, Kind.READ, 0))
watchers.around(memref.StoreOp, simt.StoreOp)(partial(_touching_view, Kind.WRITE, 1))
# A volatile read is how a loop around a compare-and-swap begins.
watchers.around(simt.LoadOp)(partial(_touching_view, Kind.ATOMIC_READ, 0))
watchers.around(simt.CompareSwapOp)(partial(_touching_view, Kind.UPDATE, 0))


@watchers.around(par.UpdateOp)
def _update(op: par.UpdateOp, plain: Plain) -> Plain:
    kind = Kind.ATOMIC_READ if op.change.data is par.Change.KEEP else Kind.UPDATE
    if op.kind is None:
        return _touching_view(kind, 0, op, plain)
    return touching_buffer(kind, op, plain)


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


@watchers.around(place.PeekOp)
def _peek(op: place.PeekOp, plain: Plain) -> Plain:
    def after_waiting(machine: WatchedMachine, args: PythonValues) -> PythonValues:
        buffer, position = args
        machine.detector.order.wait(Span(buffer, False, position, position + 1))
        return plain(machine, args)

    return touching_buffer(Kind.READ, op, after_waiting)
