"""`rec`: tuples, boxes and cells."""

from typing import Any

from xdsl.interpreter import InterpreterFunctions, PythonValues, register_impls
from xdsl.ir import Operation

from gpuopt.dialects import rec
from gpuopt.interpreter.buffers import Box
from gpuopt.interpreter.faults import undefined
from gpuopt.interpreter.machine import Machine
from gpuopt.interpreter.meanings import meaning


@register_impls
class Boxes(InterpreterFunctions):
    @meaning(rec.MakeOp)
    def make(self, machine: Machine, op: rec.MakeOp, args: PythonValues) -> PythonValues:
        return (args,)

    @meaning(rec.GetOp)
    def get(self, machine: Machine, op: rec.GetOp, args: PythonValues) -> PythonValues:
        return (args[0][op.field.value.data],)

    @meaning(rec.BoxOp)
    def box(self, machine: Machine, op: rec.BoxOp, args: PythonValues) -> PythonValues:
        return (Box(list(args)),)

    @meaning(rec.CellOp)
    def cell(self, machine: Machine, op: rec.CellOp, args: PythonValues) -> PythonValues:
        return (Box(list(args)),)

    @meaning(rec.UnboxOp)
    def unbox(self, machine: Machine, op: rec.UnboxOp, args: PythonValues) -> PythonValues:
        return tuple(_contents(op, args[0], len(op.fields)))

    @meaning(rec.LoadOp)
    def load(self, machine: Machine, op: rec.LoadOp, args: PythonValues) -> PythonValues:
        return tuple(_contents(op, args[0], len(op.fields)))

    @meaning(rec.StoreOp)
    def store(self, machine: Machine, op: rec.StoreOp, args: PythonValues) -> PythonValues:
        _contents(op, args[0], len(op.fields))[:] = args[1:]
        return ()


def _contents(op: Operation, box: Box | None, count: int) -> list[Any]:
    if box is None or len(box.alive(op).elements) != count:
        raise undefined(op, f"is given no box of {count} values")
    return box.elements
