"""The ops of `place` on records, and `par.update`."""

from typing import Any, NamedTuple

import numpy as np
from xdsl.interpreter import InterpreterFunctions, PythonValues, register_impls
from xdsl.ir import Operation

from gpuopt.dialects import par, place
from gpuopt.dialects.place import Access, Space
from gpuopt.interpreter.buffers import handles_among
from gpuopt.interpreter.faults import undefined
from gpuopt.interpreter.machine import Machine
from gpuopt.interpreter.meanings import Facts, meaning
from gpuopt.interpreter.numbers import dtype_of
from gpuopt.interpreter.records import RecordBuffer, fields_of
from gpuopt.interpreter.scalars import blank, named


def _not_null(op: Operation, buffer: RecordBuffer | None) -> RecordBuffer:
    if buffer is None:
        raise undefined(op, "is given the null handle")
    return buffer


_RUBBISH = 0x5B


class _Access(NamedTuple):
    dtype: np.dtype[Any] | None
    """None for a handle."""
    is_speculative: bool


def _access(op: place.Field) -> _Access:
    dtype = None if op.field_type == place.records else dtype_of(op.field_type)
    return _Access(dtype, isinstance(op, place.LoadOp) and op.speculative is not None)


@register_impls
class Fields(InterpreterFunctions):
    def __init__(self) -> None:
        self._accesses = Facts(_access)

    @meaning(place.NewOp)
    def new(self, machine: Machine, op: place.NewOp, args: PythonValues) -> PythonValues:
        buffer = RecordBuffer.new(op, op.layout, args[0])
        buffer.freeable = op.freeable is not None
        if op.unset:
            buffer.data[:] = _RUBBISH
        return (buffer,)

    @meaning(place.NullOp)
    def null(self, machine: Machine, op: place.NullOp, args: PythonValues) -> PythonValues:
        return (None,)

    @meaning(place.SameOp)
    def same(self, machine: Machine, op: place.SameOp, args: PythonValues) -> PythonValues:
        lhs, rhs = (buffer and buffer.alive(op) for buffer in args)
        return (int(lhs is rhs),)

    @meaning(place.CountOp)
    def count(self, machine: Machine, op: place.CountOp, args: PythonValues) -> PythonValues:
        if (buffer := args[0]) is None:
            return (0,)
        return (len(buffer.alive(op).data) if op.bytes else buffer.alive(op).length,)

    @meaning(place.LoadOp)
    def load(self, machine: Machine, op: place.LoadOp, args: PythonValues) -> PythonValues:
        (buffer, position), (dtype, is_speculative) = args, self._accesses.of(op)
        if is_speculative:
            room = len(buffer.alive(op).data) // op.field_bytes if buffer else 0
            if not 0 <= position < room:
                return (blank(op.field_type),)
        buffer = _not_null(op, buffer)
        if dtype is None:
            return (buffer.elements[buffer.slot(op, position)],)
        return (buffer.fields(op, dtype, Space.HOST, Access.READ).load(op, position),)

    @meaning(place.StoreOp)
    def store(self, machine: Machine, op: place.StoreOp, args: PythonValues) -> PythonValues:
        buffer, position, value = _not_null(op, args[0]), *args[1:]
        if (dtype := self._accesses.of(op).dtype) is None:
            buffer.acquire(op, Space.HOST, Access.READWRITE)
            buffer.elements[buffer.slot(op, position)] = value and value.alive(op)
        else:
            buffer.fields(op, dtype, Space.HOST, Access.READWRITE).store(op, position, value)
        return ()

    @meaning(par.UpdateOp)
    def update(self, machine: Machine, op: par.UpdateOp, args: PythonValues) -> PythonValues:
        (view, position, value), type_, change = args, op.value.type, op.change.data
        if op.kind is not None:
            view = fields_of(op, view, type_, Space.HOST, op.access)
        old = view.load(op, position)
        if change not in (par.Change.KEEP, par.Change.REPLACE):
            join = named(change.arith_name(type_), type_, type_)
            assert join is not None
            value = join(old, value)
        if change is not par.Change.KEEP:
            view.store(op, position, value)
        return (old,)

    @meaning(place.CopyOp)
    def copy(self, machine: Machine, op: place.CopyOp, args: PythonValues) -> PythonValues:
        """Until references are counted, any buffer may be shared."""
        counts, root = machine.counts_references, [args[0]]
        if counts and args[0] and not op.last:
            args[0].retain(op)
        pending = [(root, 0)]
        while pending:
            handles, slot = pending.pop()
            if (buffer := handles[slot]) is None:
                continue
            if not (buffer.alive(op).is_private() and counts):
                handles[slot] = buffer.shallow_copy()
                if counts:
                    for inner in handles_among(buffer.elements):
                        inner.retain(op)
                    buffer.release(op)
            pending += [(handles[slot].elements, owned) for owned in buffer.owned_slots()]
        return tuple(root)

    @meaning(place.FreeOp)
    def free(self, machine: Machine, op: place.FreeOp, args: PythonValues) -> PythonValues:
        (buffer,) = args
        if buffer is None or buffer.alive(op).freed or not buffer.freeable:
            return (0,)
        buffer.freed, dropped = True, handles_among(buffer.elements)
        if buffer.elements:
            buffer.acquire(op, Space.HOST, Access.READWRITE)
            buffer.elements[:] = [None] * len(buffer.elements)
        for handle in dropped if machine.counts_references else ():
            handle.release(op)
        return (1,)

    @meaning(place.IsFreedOp)
    def is_freed(self, machine: Machine, op: place.IsFreedOp, args: PythonValues) -> PythonValues:
        return (int(args[0] is not None and args[0].alive(op).freed),)

    @meaning(place.PinOp)
    def pin(self, machine: Machine, op: place.PinOp, args: PythonValues) -> PythonValues:
        if (buffer := args[0]) is None:
            return (0,)
        buffer.acquire(op, Space.HOST, Access.READWRITE)
        buffer.pinned = True
        return (buffer.address,)

    @meaning(place.KeepOp)
    def keep(self, machine: Machine, op: place.KeepOp, args: PythonValues) -> PythonValues:
        if args[0] is not None:
            args[0].alive(op)
        return ()
