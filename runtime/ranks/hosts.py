"""A rank's share of the machine that it runs on."""

from __future__ import annotations

import os
import warnings
from typing import TYPE_CHECKING, NamedTuple

from gpuopt.runtime import _native
from gpuopt.runtime.devices import Device, in_turn

if TYPE_CHECKING:
    from gpuopt.runtime.ranks.communicator import Ranks


class Seat(NamedTuple):
    """A rank among those of its host."""

    number: int
    rivals: int
    """How many of them, itself included, may run on any of its cores."""
    neighbours: int
    """How many there are."""


def find_seat(ranks: Ranks) -> Seat:
    host, cores = os.uname().nodename, os.sched_getaffinity(0)
    everyones = enumerate(ranks.all_gather((host, cores)))
    here = {rank: allowed for rank, (name, allowed) in everyones if name == host}
    rivals = sum(not cores.isdisjoint(allowed) for allowed in here.values())
    return Seat(list(here).index(ranks.own), rivals, len(here))


def take_share(seat: Seat, name: str | None) -> Device:
    """Its part of the cores, and unless `name` has a number, the next of the devices in turn."""
    if not _native.share_cores(seat.rivals, seat.neighbours):
        advice = "load with comm= before any other call, or set GPUOPT_THREADS"
        warnings.warn(
            f"this rank has already started a thread for each core; {advice}", stacklevel=5
        )
    return in_turn(name, seat.number)
