"""Watches the ops on buffers of records."""

from xdsl.interpreter import PythonValues

from gpuopt.dialects import place
from gpuopt.interpreter.races import handles
from gpuopt.interpreter.races.machine import (
    Plain,
    WatchedMachine,
    Watchers,
    record_size,
    shadow_of,
)
from gpuopt.interpreter.races.memory import touching_buffer
from gpuopt.interpreter.races.shadow import Kind

watchers = Watchers()


@watchers.around(place.LoadOp)
def _load(op: place.LoadOp, plain: Plain) -> Plain:
    return plain if op.speculative else touching_buffer(Kind.READ, op, plain)


@watchers.around(place.StoreOp)
def _store(op: place.StoreOp, plain: Plain) -> Plain:
    def of_handle(machine: WatchedMachine, args: PythonValues) -> PythonValues:
        buffer, position, new = args
        if buffer is not None:
            old = buffer.elements[buffer.slot(op, position)]
            handles.replace(machine.detector, buffer, old, new)
        return plain(machine, args)

    return touching_buffer(Kind.WRITE, op, of_handle if op.field_type == place.records else plain)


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
