"""Watches the ops that make tasks and wait for them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from xdsl.dialects import scf
from xdsl.interpreter import PythonValues
from xdsl.ir import Operation, Region

from gpuopt.dialects import par, place
from gpuopt.interpreter.races.dependences import Span
from gpuopt.interpreter.races.locking import holding, sync
from gpuopt.interpreter.races.machine import Plain, WatchedMachine, Watchers
from gpuopt.interpreter.races.memory import in_bulk
from gpuopt.interpreter.races.order import Actor, Order, Sync, Task
from gpuopt.interpreter.tasks import synced
from gpuopt.interpreter.work_groups import Thread, WorkGroup

watchers = Watchers()

_Body = Callable[[WatchedMachine, PythonValues, Plain], PythonValues]


@contextmanager
def watching(machine: WatchedMachine, region: Region, body: _Body) -> Iterator[None]:
    """All the runs of a loop's body, which a sync is around. The loop may be in a recursion."""
    outer, machine.bodies[id(region)] = machine.bodies.get(id(region)), body
    try:
        with sync(machine):
            yield
    finally:
        if outer is None:
            del machine.bodies[id(region)]
        else:
            machine.bodies[id(region)] = outer


def iteration(
    op: Operation, machine: WatchedMachine, args: PythonValues, plain: Plain
) -> PythonValues:
    detector = machine.detector
    order, locks = detector.order, detector.locks
    numbers = args if isinstance(op, par.WavefrontOp) else args[:1]
    task = order.start(Actor(op, numbers, order.task.actor))
    detector.locks = detector.holding.lent
    try:
        return plain(machine, args)
    finally:
        order.end(task)
        detector.locks = locks


@watchers.of(par.ForOp, par.ReduceOp, par.ScanOp, par.CompactOp, par.HistogramOp)
def _loop(machine: WatchedMachine, op: par.Loop, args: PythonValues, plain: Plain) -> PythonValues:
    with watching(machine, op.body, partial(iteration, op)), synced(machine):
        return in_bulk(machine, op, args, plain)


@watchers.of(scf.ForOp)
def _loop_in_order(
    machine: WatchedMachine, op: scf.ForOp, args: PythonValues, plain: Plain
) -> PythonValues:
    """Within a work-item it may hold a barrier, which no iteration could be a task across."""
    if par.DECLARED_PARALLEL not in op.attributes or machine.thread is not None:
        return plain(machine, args)
    with watching(machine, op.body, partial(iteration, op)):
        return plain(machine, args)


class _Phases:
    """Syncs that follow each other within the running task."""

    def __init__(self, order: Order):
        self._order, self._number = order, 0
        self._sync: Sync = order.open_sync()

    def reach(self, number: int) -> None:
        if number != self._number:
            self.close()
            self._number, self._sync = number, self._order.open_sync()

    def close(self) -> None:
        self._order.close_sync(self._sync)


@watchers.of(par.WavefrontOp)
def _wavefront(
    machine: WatchedMachine, op: par.WavefrontOp, args: PythonValues, plain: Plain
) -> PythonValues:
    def point(machine: WatchedMachine, at: PythonValues, plain: Plain) -> PythonValues:
        waves.reach(sum(at) if op.waves.data is par.Waves.ANTIDIAGONAL else at[0])
        return iteration(op, machine, at, plain)

    with watching(machine, op.body, point):
        waves = _Phases(machine.detector.order)
        try:
            return plain(machine, args)
        finally:
            waves.close()


class _Launch:
    """Each group is a task, whose phases lie between its barriers."""

    def __init__(self, op: par.GroupsOp, extents: PythonValues, order: Order):
        self._rank = rank = len(op.counts)
        self._used = max((d + 1 for d in range(rank) if extents[d::rank] != (1, 1)), default=1)
        """A launch may be padded with dimensions of one item, which the user knows nothing of."""
        self._op, self._order, self._host = op, order, order.task.actor
        self._running: tuple[WorkGroup, Task, _Phases] | None = None

    def item(self, machine: WatchedMachine, args: PythonValues, plain: Plain) -> PythonValues:
        thread: Thread = machine.thread
        order, phases = self._order, self._phases_of(thread.group)
        numbers = (*args[: self._used], *args[self._rank :][: self._used])
        actor, barriers = Actor(self._op, numbers, self._host), 0
        task = order.start(actor)

        @contextmanager
        def pause() -> Iterator[None]:
            nonlocal task, barriers
            order.end(task)
            yield
            barriers += 1
            phases.reach(barriers)
            task = order.start(actor)

        thread.pause = pause
        results = plain(machine, args)
        order.end(task)
        return results

    def _phases_of(self, group: WorkGroup) -> _Phases:
        if self._running is None or self._running[0] is not group:
            self.end_group()
            task = self._order.start(Actor(None))
            self._running = group, task, _Phases(self._order)
        return self._running[2]

    def end_group(self) -> None:
        if self._running is not None:
            _, task, phases = self._running
            phases.close()
            self._order.end(task)


@watchers.of(par.GroupsOp)
def _groups(
    machine: WatchedMachine, op: par.GroupsOp, args: PythonValues, plain: Plain
) -> PythonValues:
    launch = _Launch(op, tuple(args), machine.detector.order)
    with watching(machine, op.body, launch.item):
        try:
            return plain(machine, args)
        finally:
            launch.end_group()


@watchers.of(par.SyncOp)
def _sync(
    machine: WatchedMachine, op: par.SyncOp, args: PythonValues, plain: Plain
) -> PythonValues:
    if not all(args):
        return plain(machine, args)
    with sync(machine):
        return plain(machine, args)


def _numbered(machine: WatchedMachine, op: Operation) -> Actor:
    machine.spawns[op] += 1
    return Actor(op, (machine.spawns[op],), machine.detector.order.task.actor)


@watchers.of(par.SpawnOp)
def _spawn(
    machine: WatchedMachine, op: par.SpawnOp, args: PythonValues, plain: Plain
) -> PythonValues:
    if not all(args) or machine.task.is_directly_in_atomic:
        return plain(machine, args)
    order, actor = machine.detector.order, _numbered(machine, op)
    if machine.task.parked():
        plain(machine, args)
        _watch_deferred(machine, order.defer(actor))
        return ()
    task = order.start(actor)
    try:
        return plain(machine, args)
    finally:
        order.end(task)


def _watch_deferred(machine: WatchedMachine, task: Task) -> None:
    run, held = machine.task.deferred[-1], machine.detector.holding

    def watched() -> None:
        with machine.detector.order.running_deferred(task), holding(machine, held, parked=False):
            run()

    machine.task.deferred[-1] = watched


@watchers.of(par.TaskOp)
def _task(
    machine: WatchedMachine, op: par.TaskOp, args: PythonValues, plain: Plain
) -> PythonValues:
    order = machine.detector.order
    graph = order.graph()
    task = order.start(_numbered(machine, op))
    task.vertex = graph, graph.start(task, _declared(op, args))
    try:
        with sync(machine), synced(machine):
            return plain(machine, args)
    finally:
        order.end(task)
        graph.end()


def _declared(op: par.TaskOp, args: PythonValues) -> Iterator[Span]:
    given = dict(zip(op.operands, args, strict=True))
    for declared in op.ranges:
        buffer, start, length, *tile = (given[x] for x in (declared.buffer, *declared.bounds))
        rows, stride = tile or (1, 0)
        starts = range(start, buffer.length, stride or buffer.length + 1)[: max(rows, 0)]
        for first in starts:
            yield Span(buffer, declared.writes, first, min(first + length, buffer.length))


@watchers.of(place.AcquireOp)
def _acquire(
    machine: WatchedMachine, op: place.AcquireOp, args: PythonValues, plain: Plain
) -> PythonValues:
    if (buffer := args[0]) is not None:
        start, length = args[1:] or (0, buffer.length)
        writes = op.access.data is not place.Access.READ
        machine.detector.order.wait(Span(buffer, writes, max(start, 0), start + length))
    return plain(machine, args)
