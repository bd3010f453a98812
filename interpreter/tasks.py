"""Tasks and locks. A spawn runs at once, unless its parent has parked locks that it may need."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from xdsl.interpreter import InterpreterFunctions, PythonValues, register_impls
from xdsl.ir import Operation, Region

from gpuopt.dialects import par
from gpuopt.dialects.regions import free_values
from gpuopt.interpreter.buffers import handles_among
from gpuopt.interpreter.faults import fault, undefined
from gpuopt.interpreter.machine import Closure, Machine
from gpuopt.interpreter.meanings import meaning
from gpuopt.interpreter.task_state import Lock, Locks, Task
from gpuopt.runtime.failures import DEADLOCK


@contextmanager
def synced(machine: Machine) -> Iterator[None]:
    task = machine.task
    outside = task.deferred, task.is_directly_in_atomic
    task.deferred, task.is_directly_in_atomic = [], False
    yield
    for run in task.deferred:  # They may add to the list.
        run()
    task.deferred, task.is_directly_in_atomic = outside


@contextmanager
def _new_task(machine: Machine) -> Iterator[None]:
    outer = machine.task
    # Skipping a task with no locks keeps the lineage short in a deep recursion.
    matters = outer.atomics or outer.releases
    machine.task = Task(outer if matters else outer.outer, outer.deferred)
    yield
    machine.task = outer


def run_iterations(machine: Machine, body: Region, count: int) -> None:
    """Each is a task, but only locks can tell."""
    if not (machine.task.atomics or machine.task.releases):
        for i in range(count):
            machine.run_ssacfg_region(body, (i,))
        return
    with synced(machine):
        for i in range(count):
            with _new_task(machine):
                machine.run_ssacfg_region(body, (i,))


def _retain(op: Operation, values: Iterable[object]) -> None:
    for handle in handles_among(list(values)):
        handle.retain(op)


def _release(op: Operation, values: Iterable[object]) -> None:
    for handle in handles_among(list(values)):
        handle.release(op)


def _defer(machine: Machine, op: par.SpawnOp) -> None:
    captured = {id(value): machine.values[id(value)] for value in free_values(op.body)}
    _retain(op, captured.values())

    def run() -> None:
        with _new_task(machine):
            machine.call(Closure(op.body, captured), ())
        _release(op, captured.values())

    machine.task.deferred.append(run)


def _keep(op: Operation, keeper: Locks, locks: Locks) -> None:
    _retain(op, (buffer for lock, buffer in locks.items() if lock not in keeper))
    for lock, buffer in locks.items():
        keeper.setdefault(lock, buffer)


def lock_of(op: par.WantOp | par.LockedOp, args: PythonValues) -> Lock:
    return args[-1] + (args[0].alive(op).address if op.buffer else 0), op.kind.data


def _take(task: Task, op: par.WantOp | par.LockedOp, args: PythonValues, parked_too: bool) -> Locks:
    buffer, lock = args[0] if op.buffer else None, lock_of(op, args)
    if not task.can_take(lock, parked_too=parked_too):
        raise fault(op, DEADLOCK)
    _keep(op, task.held, {lock: buffer})
    return {lock: buffer}


@contextmanager
def _atomically(task: Task, op: Operation) -> Iterator[None]:
    was_directly_in_atomic, task.is_directly_in_atomic = task.is_directly_in_atomic, True
    task.atomics += 1
    yield
    task.atomics -= 1
    task.is_directly_in_atomic = was_directly_in_atomic
    if not task.atomics:
        if lender := next((outer for outer in task.lineage() if outer.atomics), None):
            _keep(op, lender.held, task.held)
        _release(op, task.held.values())
        task.held = {}


def _park(task: Task, op: Operation, number: int, locks: Locks) -> None:
    if not task.releases:
        raise undefined(op, "parks locks in a task that has no 'par.release' open")
    _retain(op, locks.values())
    _release(op, task.releases[-1].get(number, {}).values())
    task.releases[-1][number] = locks


@register_impls
class Tasks(InterpreterFunctions):
    @meaning(par.SpawnOp)
    def spawn(self, machine: Machine, op: par.SpawnOp, args: PythonValues) -> PythonValues:
        if not all(args) or machine.task.is_directly_in_atomic:
            machine.run_ssacfg_region(op.body, ())
        elif machine.task.parked():
            _defer(machine, op)
        else:
            with _new_task(machine):
                machine.run_ssacfg_region(op.body, ())
        return ()

    @meaning(par.TaskOp)
    def task(self, machine: Machine, op: par.TaskOp, args: PythonValues) -> PythonValues:
        machine.run_ssacfg_region(op.body, ())
        return ()

    @meaning(par.WantsTasksOp)
    def wants(self, machine: Machine, op: par.WantsTasksOp, args: PythonValues) -> PythonValues:
        return (int(bool(machine.task.parked())),)

    @meaning(par.SyncOp)
    def sync(self, machine: Machine, op: par.SyncOp, args: PythonValues) -> PythonValues:
        if not all(args):
            return machine.run_ssacfg_region(op.body, ())
        with synced(machine):
            return machine.run_ssacfg_region(op.body, ())

    @meaning(par.AtomicOp)
    def atomic(self, machine: Machine, op: par.AtomicOp, args: PythonValues) -> PythonValues:
        with _atomically(machine.task, op):
            return machine.run_ssacfg_region(op.body, ())

    @meaning(par.LockedOp)
    def locked(self, machine: Machine, op: par.LockedOp, args: PythonValues) -> PythonValues:
        with _atomically(machine.task, op):
            _take(machine.task, op, args, parked_too=True)
            return machine.run_ssacfg_region(op.body, ())

    @meaning(par.ReleaseOp)
    def release(self, machine: Machine, op: par.ReleaseOp, args: PythonValues) -> PythonValues:
        machine.task.releases.append({})
        results = machine.run_ssacfg_region(op.body, ())
        for locks in machine.task.releases.pop().values():
            _release(op, locks.values())
        return results

    @meaning(par.TakeOp)
    def take(self, machine: Machine, op: par.TakeOp, args: PythonValues) -> PythonValues:
        task, number = machine.task, op.atomic.reeval
        if task.wanted is not None:
            raise undefined(op, "runs within another")
        wanted: Locks = {}
        task.wanted, task.reevaluates = wanted, number is not None
        machine.run_ssacfg_region(op.body, ())
        task.wanted = None
        if number is not None:
            _park(task, op, number.value.data, wanted if op.parks else {})
        return ()

    @meaning(par.WantOp)
    def want(self, machine: Machine, op: par.WantOp, args: PythonValues) -> PythonValues:
        task = machine.task
        if task.wanted is None:
            raise undefined(op, "runs outside a 'par.take'")
        task.wanted.update(_take(task, op, args, task.reevaluates))
        return (1,)
