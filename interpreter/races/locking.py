"""Watches the ops that take and let go of locks."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from xdsl.interpreter import PythonValues

from gpuopt.dialects import par
from gpuopt.interpreter.races.locks import Holding
from gpuopt.interpreter.races.machine import Plain, WatchedMachine, Watchers, shadow_of
from gpuopt.interpreter.tasks import lock_of

watchers = Watchers()

_MOST_KEPT = 64
"""Of the locks that an `atomic` reaches without having wanted them, later ones count only for their
own accesses. Otherwise a loop over a vector of locks would take quadratic time and space."""


def _hold(machine: WatchedMachine, held: Holding, *, parked: bool = True) -> None:
    locks = machine.task.parked() if parked and machine.task.releases else ()
    machine.detector.holding = held
    machine.detector.locks = held.lockset(machine.lock_names[lock] for lock in locks)


@contextmanager
def holding(machine: WatchedMachine, held: Holding, *, parked: bool = True) -> Iterator[None]:
    outside = machine.detector.holding
    _hold(machine, held, parked=parked)
    try:
        yield
    finally:
        _hold(machine, outside)


@contextmanager
def sync(machine: WatchedMachine) -> Iterator[None]:
    detector = machine.detector
    opened = detector.order.open_sync()
    try:
        with holding(machine, detector.holding.lending()):
            yield
    finally:
        detector.order.close_sync(opened)


def _name(machine: WatchedMachine, op: par.WantOp | par.LockedOp, args: PythonValues) -> Hashable:
    """Not its address, which another lock may have had before."""
    if op.buffer:
        return shadow_of(args[0]), args[1], op.kind.data
    block = machine.detector.blocks.find(args[0])
    return block and block.shadow, args[0] - (block.start if block else 0), op.kind.data


@watchers.of(par.AtomicOp)
def _atomic(
    machine: WatchedMachine, op: par.AtomicOp, args: PythonValues, plain: Plain
) -> PythonValues:
    held = machine.detector.holding
    if held.is_atomic:
        return plain(machine, args)
    with holding(machine, held._replace(is_atomic=True)):
        return plain(machine, args)


@watchers.of(par.LockedOp)
def _locked(
    machine: WatchedMachine, op: par.LockedOp, args: PythonValues, plain: Plain
) -> PythonValues:
    held, lock = machine.detector.holding, _name(machine, op, args)
    if lock in held.taken:
        return plain(machine, args)
    more = held._replace(is_atomic=True, taken=held.taken | {lock})
    if held.is_atomic and len(held.taken) < _MOST_KEPT:
        _hold(machine, more)
        return plain(machine, args)
    with holding(machine, more):
        return plain(machine, args)


@watchers.of(par.TakeOp)
def _take(
    machine: WatchedMachine, op: par.TakeOp, args: PythonValues, plain: Plain
) -> PythonValues:
    """What it reads to find its locks, it reads again once it has them."""
    detector = machine.detector
    detector.is_muted = True
    try:
        return plain(machine, args)
    finally:
        detector.is_muted = False
        _hold(machine, detector.holding)


@watchers.of(par.WantOp)
def _want(
    machine: WatchedMachine, op: par.WantOp, args: PythonValues, plain: Plain
) -> PythonValues:
    results, held = plain(machine, args), machine.detector.holding
    lock = machine.lock_names[lock_of(op, args)] = _name(machine, op, args)
    machine.detector.holding = held._replace(taken=held.taken | {lock})
    return results


@watchers.of(par.ReleaseOp)
def _release(
    machine: WatchedMachine, op: par.ReleaseOp, args: PythonValues, plain: Plain
) -> PythonValues:
    results = plain(machine, args)
    _hold(machine, machine.detector.holding)
    return results
