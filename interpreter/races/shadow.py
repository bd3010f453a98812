"""What is remembered of the accesses to a variable or a buffer.

For each op that has touched a location, one access is enough. A new one replaces the old if that
precedes it, and is dropped if not: all that is parallel to the loser is parallel to the winner too.
That fails only if their locks differ, or with deferred spawns or `par.task`s. Then a crowd forms.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from xdsl.ir import Operation

from gpuopt.interpreter.races.locks import Lockset, exclude, is_from_before_loan
from gpuopt.interpreter.races.order import Actor, Order, Task


class Kind(StrEnum):
    READ = "reads"
    WRITE = "writes"
    FREE = "frees"
    ATOMIC_READ = "atomically reads"
    UPDATE = "atomically updates"

    def conflicts_with(self, other: Kind) -> bool:
        both = {self, other}
        return not (
            both <= {Kind.READ, Kind.ATOMIC_READ} or both <= {Kind.ATOMIC_READ, Kind.UPDATE}
        )


class Site:
    """An op, as it makes one kind of access."""

    __slots__ = ("kind", "op", "rivals")

    def __init__(self, op: Operation, kind: Kind):
        self.op, self.kind = op, kind
        self.rivals = tuple(filter(kind.conflicts_with, Kind))


Path: TypeAlias = tuple[int, ...]
"""The indices that lead into nested arrays. With none, it is the whole."""
Part: TypeAlias = range | Path
"""A range is of bytes."""


@dataclass(eq=False, slots=True)
class Access:
    site: Site
    part: Part
    task: Task
    time: int
    locks: Lockset

    def rival(self, order: Order, new: Access) -> Access | None:
        """Itself, unless order or locks keep it apart from the new one."""
        is_safe = order.precedes(self.task, self.time) or exclude(self.locks, new.locks)
        return None if is_safe else self


class Crowd:
    """Accesses by one op to one location, of which none can stand for another.

    Two summaries usually save a look at each: the locks that all have held, and the accesses that
    could stand for the rest if there were no locks.
    """

    __slots__ = ("_by_locks", "_common", "_latest", "site")

    def __init__(self, first: Access):
        self.site, self._by_locks, self._latest = first.site, {first.locks: [first]}, [first]
        self._common = {lock for lock, _ in first.locks}

    def copy(self) -> Crowd:
        twin = copy(self)
        twin._by_locks = {locks: list(accesses) for locks, accesses in self._by_locks.items()}
        twin._latest = list(self._latest)
        return twin

    def add(self, order: Order, new: Access) -> None:
        self._common = self._common.intersection(lock for lock, _ in new.locks)
        for accesses in (self._by_locks.setdefault(new.locks, []), self._latest):
            while accesses and order.precedes(accesses[-1].task, accesses[-1].time):
                accesses.pop()
            if not (accesses and order.outlasts(accesses[-1].task)):
                accesses.append(new)

    def rival(self, order: Order, new: Access) -> Access | None:
        if all(order.precedes(old.task, old.time) for old in self._latest):
            return None
        common = [hold for hold in new.locks if hold[0] in self._common]
        for locks in reversed(self._by_locks):
            if any(is_from_before_loan(locks, hold) for hold in common):
                break  # So are all the earlier ones.
            for old in self._by_locks[locks]:
                if old.rival(order, new):
                    return old
        return None

    def forget(self, is_past: Callable[[Access], bool]) -> bool:
        """It says whether any are left."""
        kept = ((key, [a for a in old if not is_past(a)]) for key, old in self._by_locks.items())
        self._by_locks = {locks: accesses for locks, accesses in kept if accesses}
        return bool(self._by_locks)


History: TypeAlias = tuple[Access | Crowd, ...]
"""Of one location, with an entry for each site."""


def remembered(order: Order, history: History, new: Access) -> History:
    """The history once it has taken in the access. A crowd in it is changed in place."""
    site = new.site
    for number, old in enumerate(history):
        if old.site is not site:
            continue
        entry: Access | Crowd = new
        if isinstance(old, Crowd):
            old.add(order, new)
            return history
        if old.locks != new.locks or not order.precedes(old.task, old.time):
            if old.locks == new.locks and order.outlasts(old.task):
                return history
            entry = Crowd(old)
            entry.add(order, new)
        return (*history[:number], entry, *history[number + 1 :])
    return (*history, new)


class Shadow:
    """Of one variable or buffer. Its locations form a tree, and each overlaps its ancestors."""

    __slots__ = ("at", "below", "is_published", "owner", "record", "unit")

    def __init__(self, owner: Actor | None = None, record: int = 0):
        self.owner = owner
        """Who made it. Until it is published, only that one and its descendants know of it."""
        self.is_published = False
        self.record = record
        """The size of its records, if it has any."""
        self.unit = 0
        """The bytes in a location, which is as many as keep the accesses so far apart."""
        self.at: dict[Hashable, History] = {}
        self.below: dict[Hashable, History] = {}
        """The accesses to all the descendants of a location."""

    def units(self, start: int, size: int) -> Sequence[int]:
        """The locations of a scalar, whose size is a power of two."""
        unit = self.unit
        if size == unit and not start % unit:
            return (start // unit,)
        if not unit or start % unit or size % unit:
            sizes = unit | start | size
            self._split(unit := sizes & -sizes)
        return range(start // unit, (start + size) // unit)

    def _split(self, unit: int) -> None:
        ratio, self.unit = self.unit // unit, unit
        old = [(key, self.at.pop(key)) for key in list(self.at) if isinstance(key, int)]
        for key, history in old:
            self.at.update((key * ratio + k, _copied(history)) for k in range(ratio))

    def forget(self, is_past: Callable[[Access], bool]) -> None:
        for histories in (self.at, self.below):
            for key, history in list(histories.items()):
                histories[key] = tuple(
                    entry
                    for entry in history
                    if (entry.forget(is_past) if isinstance(entry, Crowd) else not is_past(entry))
                )
                if not histories[key]:
                    del histories[key]


def _copied(history: History) -> History:
    return tuple(entry.copy() if isinstance(entry, Crowd) else entry for entry in history)
