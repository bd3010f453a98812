"""The machine that looks for races, and the IR that it takes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from xdsl.dialects import gpu
from xdsl.dialects.builtin import ModuleOp
from xdsl.interpreter import InterpreterFunctions
from xdsl.ir import Operation

from gpuopt.dialects import par
from gpuopt.dialects.locations import position_of
from gpuopt.interpreter.formulas import Formula
from gpuopt.interpreter.races import fields, locking, memory, pointers, structure, variables
from gpuopt.interpreter.races.machine import WatchedMachine, Watchers
from gpuopt.interpreter.races.report import report
from gpuopt.support.errors import CompileError, RunError

_LOWERED = (gpu.LaunchFuncOp, par.ChunksOp)
"""Their tasks wait for each other through flags in memory, which show no structure."""


def watched_machine(
    module: ModuleOp,
    meanings: Iterable[InterpreterFunctions],
    formula_of: Callable[[Operation], Formula | None],
) -> WatchedMachine:
    for op in module.walk():
        if isinstance(op, _LOWERED):
            advice = "check the IR from before its loops become kernels or chunks"
            raise CompileError(f"cannot look for races in '{op.name}': {advice}", position_of(op))
    machine = WatchedMachine(module, meanings, formula_of)
    machine.watchers = Watchers()
    for family in (structure, locking, memory, fields, pointers, variables):
        machine.watchers.update(family.watchers)
    return machine


@contextmanager
def reporting_races(machine: WatchedMachine) -> Iterator[None]:
    """Around one run."""
    races = machine.begin().races
    try:
        yield
    except RunError as fault:
        if races:
            raise report(races.values(), fault) from None
        raise
    if races:
        raise report(races.values(), None)
