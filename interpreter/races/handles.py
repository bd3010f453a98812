"""Buffers that pass from task to task, as the nodes of a locked list do.

A task may fill a node with no lock and then link it in, and another may unlink it and then use it
with no lock. The locksets have nothing in common, and yet no schedule brings the accesses together:
a task can touch only what it has a handle to. So storing a handle under a lock settles accesses.
"""

from collections.abc import Iterator

from gpuopt.interpreter.races.detector import Detector
from gpuopt.interpreter.races.locks import exclude
from gpuopt.interpreter.races.machine import shadow_of
from gpuopt.interpreter.races.order import Actor
from gpuopt.interpreter.races.shadow import Shadow
from gpuopt.interpreter.records import RecordBuffer


def with_owned(buffer: RecordBuffer | None) -> Iterator[RecordBuffer]:
    """All that a copy of it copies."""
    pending = [buffer]
    while pending:
        if (buffer := pending.pop()) is not None:
            yield buffer
            pending += (buffer.elements[slot] for slot in buffer.owned_slots())


def replace(
    detector: Detector, within: RecordBuffer, old: RecordBuffer | None, new: RecordBuffer | None
) -> None:
    """A handle is about to be stored over another."""
    if old is new or detector.is_private(shadow_of(within)):
        return
    if old is not None and (locks := detector.locks):
        for buffer in with_owned(old):
            detector.forget(shadow_of(buffer), lambda access: exclude(access.locks, locks))
    pending = [new]
    while pending:
        if (reached := pending.pop()) is None:
            continue
        shadow = shadow_of(reached)
        if reached is new or not shadow.is_published:
            _hand_over(detector, shadow)
        if not shadow.is_published:
            shadow.is_published = True
            pending += reached.elements


def _hand_over(detector: Detector, shadow: Shadow) -> None:
    order = detector.order
    if detector.locks and shadow.at and not _is_inherited(order.task.actor, shadow.owner):
        detector.forget(shadow, lambda access: order.precedes(access.task, access.time))


def _is_inherited(actor: Actor, owner: Actor | None) -> bool:
    """Whether an ancestor made it, whose other tasks may then have had it from the start."""
    ancestor = actor.outer
    while ancestor is not None and ancestor is not owner:
        ancestor = ancestor.outer
    return ancestor is owner
