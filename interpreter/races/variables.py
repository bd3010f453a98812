"""Watches cells, and the arrays that the iterations of an `fa.forall` share.

An array is a value, so setting one element loads the array from its cell, updates it and stores it
back. To see which elements that touches, the loaded array is wrapped in a note of where it is from.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from xdsl.dialects import ub
from xdsl.interpreter import PythonValues
from xdsl.ir import Operation

from gpuopt.dialects import fa, rec
from gpuopt.interpreter.races.detector import Detector
from gpuopt.interpreter.races.machine import Plain, WatchedMachine, Watchers, shadow_of
from gpuopt.interpreter.races.order import Actor
from gpuopt.interpreter.races.shadow import Kind, Path, Shadow
from gpuopt.interpreter.races.structure import iteration, watching

watchers = Watchers()

_LENGTH = -1
"""The index of an array's length, which changes only if all of it is replaced."""


@dataclass(eq=False, slots=True)
class _Loaded(Sequence[Any]):
    """An op that looks at it as a sequence reads all of it."""

    items: Sequence[Any]
    detector: Detector
    actor: Actor
    shadow: Shadow
    path: Path
    """The number of a variable in its cell, and then an index for each level of array."""
    op: Operation
    updates: tuple[tuple[Operation, Path], ...] = ()
    """They are writes if it is stored where it came from."""

    def read(self, op: Operation, *within: int) -> None:
        if self.detector.order.task.actor is self.actor:  # To other tasks it is a copy.
            self.detector.access(op, Kind.READ, self.shadow, (*self.path, *within))

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, position: Any) -> Any:
        self.read(self.op)
        return self.items[position]

    def __iter__(self) -> Iterator[Any]:
        self.read(self.op)
        return iter(self.items)


def _loaded(detector: Detector, op: Operation, shadow: Shadow, field: int, array: Any) -> Any:
    return _Loaded(array, detector, detector.order.task.actor, shadow, (field,), op)


def _copied(value: Any) -> Any:
    """As it is kept elsewhere."""
    if type(value) is tuple:
        return tuple(map(_copied, value))
    if not isinstance(value, _Loaded):
        return value
    value.read(value.op)
    return value.items


def _stored(detector: Detector, op: Operation, shadow: Shadow, field: int, value: Any) -> Any:
    if isinstance(value, _Loaded) and value.shadow is shadow and value.path == (field,):
        for update, path in value.updates:
            detector.access(update, Kind.WRITE, shadow, (field, *path))
        return value.items
    value = _copied(value)
    detector.access(op, Kind.WRITE, shadow, (field,))
    return value


@watchers.of(rec.CellOp)
def _cell(machine: WatchedMachine, op: Operation, args: PythonValues, plain: Plain) -> PythonValues:
    (cell,) = plain(machine, _copied(args))
    cell.shadow = machine.detector.new_shadow()
    return (cell,)


@watchers.of(rec.LoadOp)
def _load(
    machine: WatchedMachine, op: rec.LoadOp, args: PythonValues, plain: Plain
) -> PythonValues:
    values, detector, shadow = list(plain(machine, args)), machine.detector, shadow_of(args[0])
    if detector.is_private(shadow):
        if shadow.at:
            detector.forget(shadow, lambda old: detector.order.precedes(old.task, old.time))
        if not shadow.at:
            return tuple(values)
    for field, result in enumerate(op.results):
        if isinstance(result.type, fa.ArrayType) and values[field] is not None:
            values[field] = _loaded(detector, op, shadow, field, values[field])
        else:
            detector.access(op, Kind.READ, shadow, (field,))
    return tuple(values)


@watchers.of(rec.StoreOp)
def _store(
    machine: WatchedMachine, op: rec.StoreOp, args: PythonValues, plain: Plain
) -> PythonValues:
    """A cell is emptied, by storing poison, while its array is updated."""
    cell, *values = args
    for field, operand in enumerate(op.fields if cell else ()):
        if not isinstance(operand.owner, ub.PoisonOp):
            values[field] = _stored(machine.detector, op, shadow_of(cell), field, values[field])
    return plain(machine, (cell, *values))


@watchers.of(fa.LengthOp)
def _length(
    machine: WatchedMachine, op: Operation, args: PythonValues, plain: Plain
) -> PythonValues:
    if isinstance(args[0], _Loaded):
        args[0].read(op, _LENGTH)
    return plain(machine, args)


@watchers.of(fa.ExtractOp)
def _extract(
    machine: WatchedMachine, op: fa.ExtractOp, args: PythonValues, plain: Plain
) -> PythonValues:
    array, position = args
    if not isinstance(array, _Loaded):
        return plain(machine, args)
    (element,) = plain(machine, (array.items, position))
    if isinstance(op.result.type, fa.ArrayType):
        return (replace(array, items=element, path=(*array.path, position), op=op, updates=()),)
    array.read(op, position)
    return (element,)


@watchers.of(fa.UpdateOp)
def _update(
    machine: WatchedMachine, op: fa.UpdateOp, args: PythonValues, plain: Plain
) -> PythonValues:
    array, *path, element = args
    if not isinstance(array, _Loaded):
        return plain(machine, (array, *path, _copied(element)))
    (items,) = plain(machine, (array.items, *path, _copied(element)))
    return (replace(array, items=items, updates=(*array.updates, (op, tuple(path)))),)


@watchers.of(fa.ForAllOp)
def _forall(
    machine: WatchedMachine, op: fa.ForAllOp, args: PythonValues, plain: Plain
) -> PythonValues:
    """The carried arrays are as good as a cell. Other carried values keep the loop in order."""
    detector, shadow, generated = machine.detector, Shadow(), len(op.generated)
    arrays = [n for n, value in enumerate(op.carried) if isinstance(value.type, fa.ArrayType)]

    def body(machine: WatchedMachine, args: PythonValues, plain: Plain) -> PythonValues:
        index, *carried = args
        for n in arrays:
            carried[n] = _loaded(detector, op, shadow, n, carried[n])
        yielded = plain(machine, (index, *carried))
        carried = list(yielded[generated:])
        for n in arrays:
            carried[n] = _stored(detector, op, shadow, n, carried[n])
        return (*_copied(yielded[:generated]), *carried)

    def task(machine: WatchedMachine, args: PythonValues, plain: Plain) -> PythonValues:
        return iteration(op, machine, args, partial(body, plain=plain))

    with watching(machine, op.body, task):
        return plain(machine, args)
