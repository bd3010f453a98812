"""A thread's place in its team, and combining a value from each member in their order.

A team is a power of two of neighbouring threads, up to a whole work-group. All teams of a launch
have one size, which the kernel learns only when it runs.
"""

from abc import ABC, abstractmethod

from gpuopt.dialects.builder import Value
from gpuopt.dialects.simt import WARP, Shuffle
from gpuopt.passes.gpu.collectives import Monoid, Tuple
from gpuopt.passes.gpu.kernels import Thread

_WARP_BITS = WARP.bit_length() - 1


class Team(ABC):
    def __init__(self, t: Thread, bits: Value):
        self.t, self.b, self.bits = t, t.b, bits
        self.size = (t.b.index(1) << bits).named("size")
        self.member = (t.number & (self.size - 1)).named("member")

    @abstractmethod
    def prefix(self, monoid: Monoid, values: Tuple) -> tuple[list[Value], list[Value]]:
        """What the members before this one add up to, and what all do. The whole group runs it."""


class TeamInWarps(Team):
    """Lanes shuffle. A team of several warps passes their totals through shared memory."""

    def prefix(self, monoid: Monoid, values: Tuple) -> tuple[list[Value], list[Value]]:
        t, b, count = self.t, self.b, len(values)
        before, total = self._in_lanes(monoid, values, b.min(self.bits, _WARP_BITS))

        def across_warps() -> list[Value]:
            totals = b.scratches([value.type for value in values], t.warps, shared=True)
            with b.if_(t.lane.eq(0)):
                totals[t.warp] = total
            t.barrier()
            own = totals[t.lane % t.warps]
            t.barrier()
            earlier, whole = self._in_lanes(monoid, own, self.bits - _WARP_BITS)
            earlier, whole = (t.shuffle(Shuffle.LANE, each, t.warp) for each in (earlier, whole))
            return [*monoid.join(earlier, before), *whole]

        both = b.if_else(self.bits > _WARP_BITS, across_warps, lambda: [*before, *total])
        return both[:count], both[count:]

    def _in_lanes(
        self, monoid: Monoid, values: Tuple, bits: Value
    ) -> tuple[list[Value], list[Value]]:
        t, last = self.t, (self.b.index(1) << bits) - 1
        place = t.lane & last

        def step(level: Value, *own: Value) -> list[Value]:
            distance = self.b.index(1) << level
            return monoid.join_if(place >= distance, t.shuffle(Shuffle.UP, own, distance), own, own)

        inclusive = self.b.accumulate(bits, values, step)
        before = monoid.choose(place.eq(0), monoid.neutral, t.shuffle(Shuffle.UP, inclusive, 1))
        return before, t.shuffle(Shuffle.LANE, inclusive, t.lane | last)


class TeamInMemory(Team):
    """For devices without warps: the same doubling steps, through shared memory."""

    def prefix(self, monoid: Monoid, values: Tuple) -> tuple[list[Value], list[Value]]:
        t, b = self.t, self.b
        cells = b.scratches([value.type for value in values], t.threads, shared=True)

        def earlier(distance: Value) -> list[Value]:
            found = cells[t.number - b.min(distance, self.member)]
            return monoid.choose(self.member >= distance, found, monoid.neutral)

        cells[t.number] = values
        t.barrier()
        # PoCL copies all later code for a loop with barriers that may not run.
        with b.for_(0, b.max(self.bits, 1)) as level:
            joined = monoid.join(earlier(b.index(1) << level), cells[t.number])
            t.barrier()
            cells[t.number] = joined
            t.barrier()
        before, total = earlier(b.index(1)), cells[t.number | (self.size - 1)]
        t.barrier()
        return before, total
