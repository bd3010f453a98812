"""The state of the check during one run, and the test that each access goes through."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial
from typing import NamedTuple

from xdsl.ir import Operation

from gpuopt.interpreter.meanings import Facts
from gpuopt.interpreter.races.addresses import Blocks
from gpuopt.interpreter.races.locks import NO_LOCKS, Holding
from gpuopt.interpreter.races.order import Order
from gpuopt.interpreter.races.shadow import (
    Access,
    History,
    Kind,
    Part,
    Shadow,
    Site,
    remember,
)

WHOLE: tuple[int, ...] = ()


class Race(NamedTuple):
    first: Access
    second: Access
    record: int
    """As for `Shadow`."""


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

    def new_shadow(self, record: int = 0) -> Shadow:
        return Shadow(self.order.task.actor, record)

    def is_private(self, shadow: Shadow) -> bool:
        """Whether all that will touch it comes after the running task."""
        order = self.order
        return shadow.owner is order.task.actor and not (shadow.is_published or order.deferred)

    def access(self, op: Operation, kind: Kind, shadow: Shadow, part: Part = WHOLE) -> None:
        order = self.order
        is_final = self.is_private(shadow) or (order.task is order.root and not order.deferred)
        if self.is_muted or (is_final and not shadow.at):
            return
        new = Access(self._sites[kind].of(op), part, order.task, order.time, self.locks)
        locations: Sequence[Hashable]
        ancestors: Sequence[Hashable]
        if isinstance(part, range):
            # Only records are ever copied or freed as a whole.
            locations, ancestors = shadow.units(part), (WHOLE,) if shadow.record else ()
        else:
            locations, ancestors = (part,), [part[:depth] for depth in range(len(part))]
            self._compare(shadow, shadow.below.get(part), new)
        for ancestor in ancestors:
            self._compare(shadow, shadow.at.get(ancestor), new)
            if not is_final:
                remember(order, shadow.below.setdefault(ancestor, []), new)
        for location in locations:
            if history := shadow.at.get(location):
                self._compare(shadow, history, new)
                if not is_final:
                    remember(order, history, new)
            elif not is_final:
                shadow.at[location] = [new]

    def _compare(self, shadow: Shadow, history: History | None, new: Access) -> None:
        site = new.site
        for entry in history or ():
            if (
                entry.site.kind in site.rivals
                and (entry.site, site) not in self.races
                and (old := entry.rival(self.order, new))
            ):
                self.races[entry.site, site] = Race(old, new, shadow.record)
