"""What a task holds. Tasks run one inside another, so any wait for a lock is a deadlock."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

Lock: TypeAlias = tuple[int, str]
"""An address and a kind."""
Locks: TypeAlias = dict[Lock, Any]
"""Each with the buffer that it lies in, or None."""


@dataclass(eq=False)
class Task:
    outer: Task | None = None
    """The one that goes on when this ends."""
    deferred: list[Callable[[], None]] = field(default_factory=list)
    """The tasks that the nearest `sync` has still to run."""
    atomics: int = 0
    is_directly_in_atomic: bool = False
    held: Locks = field(default_factory=dict)
    releases: list[dict[int, Locks]] = field(default_factory=list)
    """For each open `release`, what is parked there, by the number of its `atomic`."""
    wanted: Locks | None = None
    """By the running `take`."""
    reevaluates: bool = False
    """Whether that may use parked locks."""

    def lineage(self) -> Iterator[Task]:
        task: Task | None = self
        while task:
            yield task
            task = task.outer

    def parked(self) -> set[Lock]:
        return {lock for release in self.releases for locks in release.values() for lock in locks}

    def can_take(self, lock: Lock, *, parked_too: bool) -> bool:
        """The outer tasks lend all that their `atomic`s hold, but nothing that is only parked."""
        _, *outer = self.lineage()
        if any(lock in task.parked() and lock not in task.held for task in outer):
            return False
        is_held = any(lock in task.held for task in self.lineage())
        return parked_too or is_held or lock not in self.parked()
