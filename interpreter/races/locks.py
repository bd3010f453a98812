"""Which locks an access holds, and whether they keep it apart from another.

A `sync` or a loop within an `atomic` is a *loan*. The lent locks keep all its tasks apart from the
rest of the program, but not from each other: for that they take the locks again. So a lock is held
along a path, which lists the loans that it has come through, and ends in None if the task has taken
it itself. Two holders exclude each other where their paths part.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import NamedTuple, TypeAlias

Hold: TypeAlias = tuple[Hashable, tuple[object, ...]]
"""A lock and a path."""
Lockset: TypeAlias = frozenset[Hold]

NO_LOCKS: Lockset = frozenset()


def exclude(one: Lockset, other: Lockset) -> bool:
    if not (one and other):
        return False
    paths = dict(one)
    return any(
        mine is None or mine is not theirs
        for lock, path in other
        for mine, theirs in zip(paths.get(lock, ()), path, strict=False)
    )


def is_from_before_loan(earlier: Lockset, hold: Hold) -> bool:
    """Of a lockset that has the same lock: whether it is older than all that may share the hold."""
    lock, (loan, *_) = hold
    return loan is None or dict(earlier)[lock][0] is not loan


class Holding(NamedTuple):
    """The locks of the running task."""

    loans: tuple[object, ...] = ()
    lent: Lockset = NO_LOCKS
    is_atomic: bool = False
    """Whether it has entered an `atomic` since the last loan."""
    taken: frozenset[Hashable] = frozenset()

    def lockset(self, parked: Iterable[Hashable] = ()) -> Lockset:
        if not (own := self.taken.union(parked)):
            return self.lent
        return self._with(own, (*self.loans, None))

    def lending(self) -> Holding:
        """What the code in a `sync` or a loop holds."""
        if not self.is_atomic:
            return self
        loans = (*self.loans, object())
        return Holding(loans, self._with(self.taken, loans))

    def _with(self, locks: frozenset[Hashable], path: tuple[object, ...]) -> Lockset:
        return frozenset((dict(self.lent) | dict.fromkeys(locks, path)).items())
