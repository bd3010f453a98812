"""What is remembered of the accesses to a variable or a buffer.

For each op that has touched a location, one access is enough. A new one replaces the old if that
precedes it, and is dropped if not: all that is parallel to the loser is parallel to the winner too.
That fails only if their locks differ, or with deferred spawns or `par.task`s. Then a crowd forms.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from xdsl.ir import Operation

from gpuopt.interpreter.races.locks import Lockset, exclude, taken_among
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


Part: TypeAlias = range | tuple[int, ...]
"""Some bytes, or the indices that lead into nested arrays. With none, it is the whole."""


@dataclass(slots=True)
class Access:
    site: Site
    part: Part
    task: Task
    time: int
    locks: Lockset


class Crowd:
    """Accesses by one op to one location, of which none can stand for another."""

    __slots__ = ("by_locks", "common", "site")

    def __init__(self, first: Access):
        self.site, self.by_locks = first.site, {first.locks: [first]}
        self.common = taken_among(first.locks)
        """Locks that all have held. One look at these usually saves a look at each access."""

    def __iter__(self) -> Iterator[Access]:
        return (access for accesses in self.by_locks.values() for access in accesses)

    def add(self, order: Order, new: Access) -> None:
        self.common &= new.locks
        accesses = self.by_locks.setdefault(new.locks, [])
        while accesses and order.precedes(accesses[-1].task, accesses[-1].time):
            accesses.pop()
        if not (accesses and order.outlasts(accesses[-1].task)):
            accesses.append(new)

    def forget(self, is_past: Callable[[Access], bool]) -> bool:
        """It says whether any are left."""
        kept = ((locks, [a for a in old if not is_past(a)]) for locks, old in self.by_locks.items())
        self.by_locks = {locks: accesses for locks, accesses in kept if accesses}
        return bool(self.by_locks)


History: TypeAlias = list[Access | Crowd]
"""Of one location, with an entry for each site."""


def remember(order: Order, history: History, new: Access) -> None:
    site = new.site
    for number, old in enumerate(history):
        if old.site is not site:
            continue
        if isinstance(old, Crowd):
            old.add(order, new)
        elif old.locks == new.locks and order.precedes(old.task, old.time):
            history[number] = new
        elif old.locks != new.locks or not order.outlasts(old.task):
            history[number] = crowd = Crowd(old)
            crowd.add(order, new)
        return
    history.append(new)


def rival_in(order: Order, entry: Access | Crowd, new: Access) -> Access | None:
    """One of the entry's accesses that neither order nor locks keep apart from the new one."""
    if isinstance(entry, Access):
        is_safe = order.precedes(entry.task, entry.time) or exclude(entry.locks, new.locks)
        return None if is_safe else entry
    if entry.common & new.locks:
        return None
    entry.forget(lambda old: order.is_settled(old.task))
    return next((old for old in entry if rival_in(order, old, new)), None)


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

    def units(self, part: range) -> range:
        """The locations of a scalar, whose size is a power of two."""
        unit = self.unit
        if not unit or part.start % unit or part.stop % unit:
            sizes = unit | part.start | len(part)
            self._split(unit := sizes & -sizes)
        return range(part.start // unit, part.stop // unit)

    def _split(self, unit: int) -> None:
        ratio, self.unit = self.unit // unit, unit
        old, self.at = self.at, {}
        for key, history in old.items():
            if isinstance(key, int):
                self.at.update((key * ratio + k, _copied(history)) for k in range(ratio))
            else:
                self.at[key] = history

    def forget(self, is_past: Callable[[Access], bool]) -> None:
        for histories in (self.at, self.below):
            for key, history in list(histories.items()):
                history[:] = [
                    entry
                    for entry in history
                    if (entry.forget(is_past) if isinstance(entry, Crowd) else not is_past(entry))
                ]
                if not history:
                    del histories[key]


def _copied(history: Sequence[Access | Crowd]) -> History:
    return [entry if isinstance(entry, Access) else _copy_of(entry) for entry in history]


def _copy_of(crowd: Crowd) -> Crowd:
    twin = copy(crowd)
    twin.by_locks = {locks: list(accesses) for locks, accesses in crowd.by_locks.items()}
    return twin
