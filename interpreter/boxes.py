"""`rec`: tuples, boxes and cells."""

from typing import Any

from xdsl.interpreter import InterpreterFunctions, PythonValues, register_impls

from gpuopt.dialects import rec
from gpuopt.interpreter.buffers import Box
from gpuopt.interpreter.faults import undefined
from gpuopt.interpreter.machine import Machine
from gpuopt.interpreter.meanings import Facts, meaning

_Access = rec.Pack | rec.Unpack | rec.StoreOp


def _form(op: _Access) -> str:
    noun = "box" if isinstance(op, (rec.BoxOp, rec.UnboxOp)) else "cell"
    return f"{noun} of ({', '.join(map(str, op.fields.types))})"


@register_impls
class Boxes(InterpreterFunctions):
    def __init__(self) -> None:
        self._forms = Facts(_form)

    def _contents(self, op: _Access, box: Box | None) -> list[Any]:
        form = self._forms.of(op)
        if box is None or box.alive(op).form != form:
            raise undefined(op, f"is given no {form}" + (f", but a {box.form}" if box else ""))
        return box.elements

    @meaning(rec.MakeOp)
    def make(self, machine: Machine, op: rec.MakeOp, args: PythonValues) -> PythonValues:
        return (args,)

    @meaning(rec.GetOp)
    def get(self, machine: Machine, op: rec.GetOp, args: PythonValues) -> PythonValues:
        return (args[0][op.field.value.data],)

    @meaning(rec.BoxOp)
    def box(self, machine: Machine, op: rec.BoxOp, args: PythonValues) -> PythonValues:
        return (Box(list(args), self._forms.of(op)),)

    @meaning(rec.CellOp)
    def cell(self, machine: Machine, op: rec.CellOp, args: PythonValues) -> PythonValues:
        return (Box(list(args), self._forms.of(op)),)

    @meaning(rec.UnboxOp)
    def unbox(self, machine: Machine, op: rec.UnboxOp, args: PythonValues) -> PythonValues:
        return tuple(self._contents(op, args[0]))

    @meaning(rec.LoadOp)
    def load(self, machine: Machine, op: rec.LoadOp, args: PythonValues) -> PythonValues:
        return tuple(self._contents(op, args[0]))

    @meaning(rec.StoreOp)
    def store(self, machine: Machine, op: rec.StoreOp, args: PythonValues) -> PythonValues:
        self._contents(op, args[0])[:] = args[1:]
        return ()
