"""`func`, `scf` and `check`; and `fn` and `rec`, the values that hold other values."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects import func, scf
from xdsl.interpreter import InterpreterFunctions, PythonValues, register_impls
from xdsl.ir import Operation

from gpuopt.dialects import check, fn, rec
from gpuopt.dialects.kernels import may_not_end
from gpuopt.dialects.locations import position_of
from gpuopt.dialects.regions import free_values
from gpuopt.interpreter.buffers import Box
from gpuopt.interpreter.faults import Fault, undefined
from gpuopt.interpreter.machine import Closure, Machine, TailCall
from gpuopt.interpreter.meanings import meaning, yields
from gpuopt.interpreter.translation import counter_values
from gpuopt.runtime.failures import failed_check
from gpuopt.support.executable import Site


@register_impls
class Control(InterpreterFunctions):
    scf_yield = yields(scf.YieldOp)
    scf_condition = yields(scf.ConditionOp)
    check_yield = yields(check.YieldOp)

    @meaning(scf.IfOp)
    def if_(self, machine: Machine, op: scf.IfOp, args: PythonValues) -> PythonValues:
        return machine.run_ssacfg_region(op.regions[0 if args[0] else 1], ())

    @meaning(scf.ForOp)
    def for_(self, machine: Machine, op: scf.ForOp, args: PythonValues) -> PythonValues:
        (start, stop, step), carried, body = args[:3], args[3:], op.body
        for i in counter_values(op, start, stop, step):
            carried = machine.run_ssacfg_region(body, (i, *carried))
        return carried

    @meaning(scf.WhileOp)
    def while_(self, machine: Machine, op: scf.WhileOp, args: PythonValues) -> PythonValues:
        before, after = op.regions
        while (tested := machine.run_ssacfg_region(before, args))[0]:
            args = machine.run_ssacfg_region(after, tested[1:])
        return tested[1:]

    @meaning(check.ThatOp)
    def that(self, machine: Machine, op: check.ThatOp, args: PythonValues) -> PythonValues:
        if not args[0]:
            error = failed_check(Site(position_of(op), op.message.data), *args[1:])
            raise Fault(error.message, error.position)
        return ()

    @meaning(check.PollOp)
    def poll(self, machine: Machine, op: check.PollOp, args: PythonValues) -> PythonValues:
        if machine.run.fault:
            raise machine.run.fault
        return ()

    @meaning(check.GuardOp)
    def guard(self, machine: Machine, op: check.GuardOp, safe: PythonValues) -> PythonValues:
        if machine.run.fault and may_not_end(op):
            return safe
        try:
            return machine.run_ssacfg_region(op.body, ())
        except Fault as fault:
            if op.quiet is None:
                machine.run.fault = machine.run.fault or fault
            return safe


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


@register_impls
class Functions(InterpreterFunctions):
    func_return = yields(func.ReturnOp)
    fn_yield = yields(fn.YieldOp)

    def __init__(self) -> None:
        self._tail_calls: dict[Operation, bool] = {}
        self._free: dict[Operation, list[int]] = {}

    def _call(
        self, machine: Machine, op: Operation, function: Closure, arguments: Sequence[Any]
    ) -> PythonValues:
        if op not in self._tail_calls:
            self._tail_calls[op] = _is_tail_call(op)
        if self._tail_calls[op]:
            raise TailCall(function, arguments)
        return machine.call(function, arguments)

    def _captured(self, machine: Machine, op: Operation) -> dict[int, Any]:
        if op not in self._free:
            self._free[op] = list(map(id, free_values(*op.regions)))
        return {key: machine.values[key] for key in self._free[op]}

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


@register_impls
class Records(InterpreterFunctions):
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
