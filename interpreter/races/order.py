"""Whether an earlier access precedes the running task in every schedule.

A task runs to its end before its parent goes on. So an access precedes the running task just if its
own task is still running, or has been waited for, through any number of syncs, by one that is.

The exception is a *deferred* spawn, which runs at the end of its sync. The clock ticks at each such
spawn, and while it runs, its ancestors have a horizon that hides what they did after it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import inf
from typing import NamedTuple

from xdsl.ir import Operation

from gpuopt.interpreter.races.dependences import Graph, Span

_ENDED = -1


class Actor(NamedTuple):
    """Who a task is to the user. A work-item is one actor, and a new task after each barrier."""

    op: Operation | None
    numbers: Sequence[int] = ()
    outer: Actor | None = None


class Node:
    """A member of a union-find forest, whose parent has waited for it."""

    __slots__ = ("horizon", "joined", "joined_at")

    def __init__(self, horizon: float):
        self.horizon = horizon
        """What it did up to this time precedes the running task."""
        self.joined: Node | None = None
        self.joined_at = 0


class Task(Node):
    __slots__ = ("actor", "children", "parent", "started", "vertex")

    def __init__(self, actor: Actor, parent: Task | None, started: int):
        super().__init__(inf)
        self.actor, self.parent, self.started = actor, parent, started
        self.children: Graph[Task] | None = None
        """Its `par.task`s."""
        self.vertex: tuple[Graph[Task], int] | None = None
        """Its place among its parent's, if it is one."""


class Sync(Node):
    __slots__ = ("lingering", "outer", "owner")

    def __init__(self, owner: Task, outer: Sync | None):
        super().__init__(_ENDED)
        self.owner, self.outer = owner, outer
        self.lingering: list[Task] = []
        """Tasks that have ended, but may be ancestors of deferred ones."""


class Order:
    def __init__(self) -> None:
        self.root = self.task = Task(Actor(None), None, 0)
        self.sync = Sync(self.root, None)
        self.time = 0
        self.deferred = 0
        """How many deferred spawns have not ended."""
        self.changes = 0
        """How many events may have changed the answers to the questions."""
        self._graphs = 0

    # ---- Questions ----

    def precedes(self, task: Task, time: int) -> bool:
        node, time = _find(task, time)
        if time <= node.horizon:
            return True
        if type(node) is not Task or node.vertex is None:
            return False
        graph, number = node.vertex
        return graph.precedes(number)

    def outlasts(self, task: Task) -> bool:
        """Of a task that is parallel to the running one: whether it is to all that that will be."""
        return not self.deferred and type(_find(task, 0)[0]) is Sync

    # ---- Events ----

    def open_sync(self) -> Sync:
        self.changes += 1
        self.sync = Sync(self.task, self.sync)
        return self.sync

    def close_sync(self, sync: Sync) -> None:
        self.changes += 1
        for task in sync.lingering:
            task.joined = sync
        sync.joined, sync.joined_at = sync.owner, self.time
        assert sync.outer is not None
        self.sync, self.task = sync.outer, sync.owner

    def start(self, actor: Actor) -> Task:
        self.changes += 1
        self.task = Task(actor, self.task, self.time)
        return self.task

    def end(self, task: Task) -> None:
        self.changes += 1
        self._join_children(task)
        assert task.parent is not None
        task.horizon, self.task = _ENDED, task.parent
        if task.vertex is not None:
            return
        if self.deferred:
            self.sync.lingering.append(task)
        else:
            task.joined = self.sync

    def graph(self) -> Graph[Task]:
        """That of the running task's `par.task`s."""
        if self.task.children is None:
            self.task.children = Graph()
            self._graphs += 1
        return self.task.children

    def wait(self, span: Span) -> None:
        """For the `par.task`s that use it. A spawn or an iteration waits for its parent's too."""
        task: Task | None = self.task
        while task and self._graphs:
            if task.children:
                self.changes += 1
                task.children.wait(span)
                if task is self.task and task.children.is_finished:
                    self._join_children(task)
            task = None if task.vertex else task.parent

    def _join_children(self, task: Task) -> None:
        if task.children is not None:
            for child in task.children.tasks:
                child.joined, child.joined_at, child.vertex = task, self.time, None
            task.children = None
            self._graphs -= 1

    def defer(self, actor: Actor) -> Task:
        self.changes += 1
        task = Task(actor, self.task, self.time)
        self.time += 1
        self.deferred += 1
        return task

    @contextmanager
    def running_deferred(self, task: Task) -> Iterator[None]:
        horizons, child = [], task
        while child is not self.sync.owner and child.parent is not None:
            horizons.append((child.parent, child.parent.horizon))
            child.parent.horizon, child = child.started, child.parent
        self.changes += 1
        self.task = task
        try:
            yield
        finally:
            self.end(task)
            self.task = self.sync.owner
            self.deferred -= 1
            for ancestor, horizon in horizons:
                ancestor.horizon = horizon


def _find(start: Node, time: int) -> tuple[Node, int]:
    """The last to have waited for a node, and when. It halves the path as it goes."""
    node = start
    while (above := node.joined) is not None:
        if above.joined is not None:
            node.joined, node.joined_at = above.joined, above.joined_at
        node, time = node.joined or above, node.joined_at
    return node, time
