"""`scf` and `check`."""

from xdsl.dialects import scf
from xdsl.interpreter import InterpreterFunctions, PythonValues, register_impls

from gpuopt.dialects import check
from gpuopt.dialects.kernels import may_not_end
from gpuopt.dialects.locations import position_of
from gpuopt.interpreter.faults import Fault
from gpuopt.interpreter.machine import Machine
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
        machine.run.report_fault()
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
