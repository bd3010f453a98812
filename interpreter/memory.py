"""The ops of `place` on buffers, and `memref`."""

from dataclasses import replace

import numpy as np
from xdsl.dialects import memref
from xdsl.interpreter import InterpreterFunctions, PythonValues, register_impls
from xdsl.ir import Operation

from gpuopt.dialects import place
from gpuopt.dialects.place import WORKGROUP_SPACE, Access
from gpuopt.dialects.types import i8
from gpuopt.interpreter.buffers import Buffer, View, handles_among, new_elements
from gpuopt.interpreter.faults import undefined
from gpuopt.interpreter.machine import Machine
from gpuopt.interpreter.meanings import meaning, no_effect
from gpuopt.interpreter.numbers import dtype_of, from_bytes, from_numpy
from gpuopt.interpreter.punning import reinterpreted
from gpuopt.interpreter.records import contents, fields_of


@register_impls
class Place(InterpreterFunctions):
    @meaning(place.AllocOp)
    def alloc(self, machine: Machine, op: place.AllocOp, args: PythonValues) -> PythonValues:
        type_, zeroed = op.result.type.element, op.zeroed is not None
        return (Buffer(type_, new_elements(op, type_, args[0], zeroed), zeroed),)

    @meaning(place.ConstantOp)
    def constant(self, machine: Machine, op: place.ConstantOp, args: PythonValues) -> PythonValues:
        elements = from_bytes(op.content.data.encode())
        return (Buffer(i8, elements, valid={place.Space.HOST}),)

    @meaning(place.OwnOp)
    def own(self, machine: Machine, op: place.OwnOp, args: PythonValues) -> PythonValues:
        """Until references are counted, any buffer may be shared."""
        old, offset, length = args
        counting = machine.counts_references
        if old.alive(op).references == 1 and old.counted and counting and not offset:
            return (old,)
        new = Buffer(old.type, View(old.elements).read(op, offset, length), valid=set(old.valid))
        if counting:
            for handle in handles_among(new.elements):
                handle.retain(op)
            old.release(op)
        return (new,)

    @meaning(place.AcquireOp)
    def acquire(self, machine: Machine, op: place.AcquireOp, args: PythonValues) -> PythonValues:
        space, access = op.space.data if op.space else None, op.access.data
        if op.buffer.type == place.records:
            return (fields_of(op, args[0], place.element_of(op.result), space, access),)
        buffer, *part = args
        if not part:
            return (buffer.acquire(op, space, access),)
        # The other elements keep their values.
        view = buffer.acquire(op, space, Access.READWRITE if access is Access.WRITE else access)
        return (replace(view, part=range(part[0], sum(part))),)

    @meaning(place.DiscardOp)
    def discard(self, machine: Machine, op: place.DiscardOp, args: PythonValues) -> PythonValues:
        buffer, *part = args
        buffer.acquire(op, op.space.data, Access.READWRITE)
        lost = slice(max(part[0], 0), max(sum(part), 0)) if part else slice(None)
        buffer.elements[lost] = new_elements(op, buffer.type, len(buffer.elements[lost]))
        return ()

    @meaning(place.WindowOp)
    def window(self, machine: Machine, op: place.WindowOp, args: PythonValues) -> PythonValues:
        old, new = place.element_of(op.source), place.element_of(op.result)
        window = args[0].window(args[1])
        return (window if old == new else reinterpreted(op, window, old, new),)

    @meaning(place.TableOp)
    def table(self, machine: Machine, op: place.TableOp, args: PythonValues) -> PythonValues:
        numbers = np.frombuffer(op.content.data.data, dtype_of(op.content.elt_type))
        return (View(from_numpy(numbers), writable=False),)

    @meaning(place.PeekOp)
    def peek(self, machine: Machine, op: place.PeekOp, args: PythonValues) -> PythonValues:
        return (contents(op, args[0], op.result.type).load(op, args[1]),)

    @meaning(place.LengthOp)
    def length(self, machine: Machine, op: place.LengthOp, args: PythonValues) -> PythonValues:
        return (args[0].alive(op).length if args[0] else 0,)

    @meaning(place.ResizeOp)
    def resize(self, machine: Machine, op: place.ResizeOp, args: PythonValues) -> PythonValues:
        args[0].resize(op, args[1])
        return ()

    @meaning(place.OffloadOp)
    def offload(self, machine: Machine, op: place.OffloadOp, args: PythonValues) -> PythonValues:
        """Tasks run in order here, and nothing is slower on the device."""
        return (1,)

    return_pinned = no_effect(place.ReturnPinnedOp)

    @meaning(place.RetainOp)
    def retain(self, machine: Machine, op: place.RetainOp, args: PythonValues) -> PythonValues:
        if args[0] is not None:
            args[0].retain(op)
        return ()

    @meaning(place.ReleaseOp)
    def release(self, machine: Machine, op: place.ReleaseOp, args: PythonValues) -> PythonValues:
        if args[0] is not None:
            args[0].release(op)
        return ()


def _position(op: Operation, indices: PythonValues) -> int:
    if len(indices) != 1:
        raise undefined(op, "has a meaning only on a memref of one dimension")
    position: int = indices[0]
    return position


@register_impls
class MemRefs(InterpreterFunctions):
    @meaning(memref.AllocaOp)
    def alloca(self, machine: Machine, op: memref.AllocaOp, args: PythonValues) -> PythonValues:
        type_ = op.memref.type
        is_shared = type_.memory_space == WORKGROUP_SPACE and machine.thread is not None
        arrays = machine.thread.group.arrays if is_shared else {}
        if op not in arrays:
            length = _position(op, args or type_.get_shape())
            arrays[op] = View(new_elements(op, type_.element_type, length))
        return (arrays[op],)

    @meaning(memref.LoadOp)
    def load(self, machine: Machine, op: memref.LoadOp, args: PythonValues) -> PythonValues:
        return (args[0].load(op, _position(op, args[1:])),)

    @meaning(memref.StoreOp)
    def store(self, machine: Machine, op: memref.StoreOp, args: PythonValues) -> PythonValues:
        args[1].store(op, _position(op, args[2:]), args[0])
        return ()
