"""What a benchmark is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

OURS = "gpuopt"


class Contender(NamedTuple):
    run: Callable[[], Any]
    """Returns once the work is done, with any scalar result on the host."""
    check: Callable[[Any], bool]
    """Whether what `run` returned is right. It is not timed."""
    bytes_moved: int | None = None
    """The least that it must read and write."""
    reset: Callable[[], object] = lambda: None
    """Restores, before each run, the input that `run` overwrites. It is not timed."""


@dataclass
class Workload:
    """A case's data, and the peers that are ready to run on it."""

    inputs: tuple[Any, ...]
    check: Callable[[Any], bool]
    bytes_moved: int | None
    peers: dict[str, Contender] = field(default_factory=dict)

    def contender(self, run: Callable[[], Any]) -> Contender:
        """One that must give the same result as the program."""
        return Contender(run, self.check, self.bytes_moved)


class TimeRatio(NamedTuple):
    """Our time over that of the fastest of `peers`."""

    peers: tuple[str, ...]
    at_most: float | None = None


class BandwidthShare(NamedTuple):
    """Our bandwidth over the highest among `peers`."""

    peers: tuple[str, ...]
    at_least: float | None = None


class SpeedShare(NamedTuple):
    """A peer's time over ours."""

    peer: str
    at_least: float | None = None


class Lead(NamedTuple):
    """How many times as fast as a peer we are, over how many times as many bytes it moves."""

    peer: str
    at_least: float | None = None


Target = TimeRatio | BandwidthShare | SpeedShare | Lead


class Case(NamedTuple):
    name: str
    source: str
    prepare: Callable[[Any], Workload]
    """Takes the suite's `Bench`. Data is made on demand, since it would not all fit at once."""
    targets: tuple[Target, ...] = ()
    launches: int | None = None
    """How many kernels a call must launch, where that is part of the claim."""


def wrap(value: int, bits: int) -> int:
    """What two's complement arithmetic of that width makes of an exact result."""
    half = 1 << bits - 1
    return (value + half) % (2 * half) - half
