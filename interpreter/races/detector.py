"""The state of the check during one run, and the test that each access goes through."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from xdsl.ir import Operation

from gpuopt.interpreter.meanings import Facts
from gpuopt.interpreter.races.addresses import Blocks
from gpuopt.interpreter.races.locks import NO_LOCKS, Holding
from gpuopt.interpreter.races.order import Order
from gpuopt.interpreter.races.shadow import (
    Access,
    Crowd,
    History,
    Kind,
    Path,
    Shadow,
    Site,
    remembered,
)

WHOLE: Path = ()


class Race(NamedTuple):
    first: Access
    second: Access
    record: int
    """As for `Shadow`."""


@dataclass(slots=True)
class _Streak:
    """The accesses of one op while no task starts, ends or waits, and no lock changes hands.

    They differ only in their locations. So one stands for all, and like histories fare alike.
    """

    access: Access
    changes: int
    outcomes: dict[History, History] = field(default_factory=dict)
    buffer: Shadow | None = None
    """The last whose whole has heard of it."""


class Detector:
    def __init__(self) -> None:
        self.order = Order()
        self.holding = Holding()
        self.locks = NO_LOCKS
        """All that the running task holds or has parked."""
        self.blocks = Blocks()
        self.is_muted = False
        self.races: dict[tuple[Site, Site], Race] = {}
        self._sites = {kind: Facts(partial(Site, kind=kind)) for kind in Kind}
        self._streaks: dict[Site, _Streak] = {}

    def site(self, op: Operation, kind: Kind) -> Site:
        return self._sites[kind].of(op)

    def new_shadow(self, record: int = 0) -> Shadow:
        return Shadow(self.order.task.actor, record)

    def is_private(self, shadow: Shadow) -> bool:
        """Whether all that will touch it comes after the running task."""
        order = self.order
        return shadow.owner is order.task.actor and not (shadow.is_published or order.deferred)

    def forget(self, shadow: Shadow, is_past: Callable[[Access], bool]) -> None:
        shadow.forget(is_past)
        self._streaks.clear()

    def _is_final(self, shadow: Shadow) -> bool:
        """Whether an access need not be remembered, since it precedes all later ones."""
        order = self.order
        return not order.deferred if order.task is order.root else self.is_private(shadow)

    def access(self, op: Operation, kind: Kind, shadow: Shadow, path: Path = WHOLE) -> None:
        """To a whole buffer or variable, or to what some indices lead to."""
        order, is_final = self.order, self._is_final(shadow)
        if self.is_muted or (is_final and not shadow.at):
            return
        new = Access(self.site(op, kind), path, order.task, order.time, self.locks)
        self._compare(shadow, shadow.below.get(path, ()), new)
        for depth in range(len(path)):
            self._access_below(shadow, path[:depth], new, is_final)
        self._compare(shadow, history := shadow.at.get(path, ()), new)
        if not is_final:
            shadow.at[path] = remembered(order, history, new)

    def touch(self, site: Site, shadow: Shadow, start: int, size: int) -> None:
        """An access to the bytes of a scalar."""
        order, is_final, histories = self.order, self._is_final(shadow), shadow.at
        if self.is_muted or (is_final and not histories):
            return
        streak = self._streaks.get(site)
        if not streak or streak.changes != order.changes or streak.access.locks is not self.locks:
            new = Access(site, range(start, start + size), order.task, order.time, self.locks)
            streak = self._streaks[site] = _Streak(new, order.changes)
        new = streak.access
        if shadow.record and streak.buffer is not shadow:  # Only records are copied or freed.
            self._access_below(shadow, WHOLE, _moved(new, start), is_final)
            streak.buffer = None if is_final else shadow
        for location in shadow.units(start, size):
            history = histories.get(location, ())
            if (outcome := streak.outcomes.get(history)) is None:
                self._compare(shadow, history, new, location * shadow.unit)
                if is_final:
                    continue
                outcome = remembered(order, history, new)
                if Crowd not in map(type, outcome):  # It changes, and so cannot be shared.
                    streak.outcomes[history] = outcome
            if not is_final:
                histories[location] = outcome

    def _access_below(self, shadow: Shadow, ancestor: Hashable, new: Access, final: bool) -> None:
        self._compare(shadow, shadow.at.get(ancestor, ()), new)
        if not final:
            shadow.below[ancestor] = remembered(self.order, shadow.below.get(ancestor, ()), new)

    def _compare(
        self, shadow: Shadow, history: History, new: Access, byte: int | None = None
    ) -> None:
        """Accesses that stand for their streaks come with the `byte` that the history is of."""
        site = new.site
        for entry in history:
            if (
                entry.site.kind in site.rivals
                and (entry.site, site) not in self.races
                and (old := entry.rival(self.order, new))
            ):
                both = (old, new) if byte is None else (_moved(old, byte), _moved(new, byte))
                self.races[entry.site, site] = Race(*both, shadow.record)


def _moved(access: Access, byte: int) -> Access:
    """The one of its streak that has this byte."""
    part = access.part
    if not isinstance(part, range) or byte in part:
        return access
    start = byte - (byte - part.start) % len(part)
    return replace(access, part=range(start, start + len(part)))
