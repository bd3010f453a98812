"""`func` and `fn`: calls and closures."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects import func, scf
from xdsl.interpreter import InterpreterFunctions, PythonValues, register_impls
from xdsl.ir import Operation

from gpuopt.dialects import fn
from gpuopt.dialects.regions import free_values
from gpuopt.interpreter.faults import undefined
from gpuopt.interpreter.machine import Closure, Machine, TailCall
from gpuopt.interpreter.meanings import Facts, meaning, yields


def _is_tail_call(op: Operation) -> bool:
    """Whether the function that contains `op` does nothing after it but return its results."""
    end, parent = op.next_op, op.parent_op()
    if not isinstance(end, (func.ReturnOp, fn.YieldOp, scf.YieldOp)) or parent is None:
        return False
    if tuple(end.operands) != tuple(op.results):
        return False
    return not isinstance(end, scf.YieldOp) or (
        isinstance(parent, scf.IfOp) and _is_tail_call(parent)
    )


def _free_ids(op: Operation) -> list[int]:
    return list(map(id, free_values(*op.regions)))


@register_impls
class Functions(InterpreterFunctions):
    func_return = yields(func.ReturnOp)
    fn_yield = yields(fn.YieldOp)

    def __init__(self) -> None:
        self._is_tail_call = Facts(_is_tail_call)
        self._free = Facts(_free_ids)

    def _call(
        self, machine: Machine, op: Operation, function: Closure, arguments: Sequence[Any]
    ) -> PythonValues:
        if self._is_tail_call.of(op):
            raise TailCall(function, arguments)
        return machine.call(function, arguments)

    def _captured(self, machine: Machine, op: Operation) -> dict[int, Any]:
        return {key: machine.values[key] for key in self._free.of(op)}

    @meaning(func.CallOp)
    def call(self, machine: Machine, op: func.CallOp, args: PythonValues) -> PythonValues:
        return self._call(machine, op, Closure(machine.symbol(op, op.callee).regions[0], {}), args)

    @meaning(fn.ApplyOp)
    def apply(self, machine: Machine, op: fn.ApplyOp, args: PythonValues) -> PythonValues:
        if args[0] is None:
            raise undefined(op, "calls poison")
        return self._call(machine, op, args[0], args[1:])

    @meaning(fn.ClosureOp)
    def closure(self, machine: Machine, op: fn.ClosureOp, args: PythonValues) -> PythonValues:
        return (Closure(machine.symbol(op, op.callee).regions[0], {}, args),)

    @meaning(fn.LambdaOp)
    def lambda_(self, machine: Machine, op: fn.LambdaOp, args: PythonValues) -> PythonValues:
        return (Closure(op.body, self._captured(machine, op)),)

    @meaning(fn.LetRecOp)
    def letrec(self, machine: Machine, op: fn.LetRecOp, args: PythonValues) -> PythonValues:
        captured = self._captured(machine, op)
        group: list[Closure] = []
        group += [Closure(body, captured, group) for body in op.bodies]
        return tuple(group)
