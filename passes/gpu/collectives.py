"""Combining values across a warp or a work-group, always in the order of the threads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from xdsl.ir import Attribute

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value, Variables
from gpuopt.dialects.simt import WARP, Shuffle
from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.gpu.kernels import Thread, guarded
from gpuopt.passes.gpu.words import from_word

Tuple = Sequence[Value]


@dataclass(frozen=True)
class Monoid:
    b: Builder
    neutral: Tuple
    join: Callable[[Tuple, Tuple], list[Value]]
    speculatable: bool = True

    @classmethod
    def of(cls, b: Builder, fold: par.Fold) -> Self:
        def join(left: Tuple, right: Tuple) -> list[Value]:
            return guarded(b, fold.combine, lambda: b.inline(fold.combine, *left, *right), left)

        return cls(b, b.values(fold.neutral), join, all(map(is_speculatable, fold.combine.ops)))

    @classmethod
    def counting(cls, b: Builder, type_: Attribute, rest: Self | None) -> Self:
        """A count of this type, followed by the fields of another monoid if there is one."""

        def join(left: Tuple, right: Tuple) -> list[Value]:
            return [left[0] + right[0], *(rest.join(left[1:], right[1:]) if rest else [])]

        neutral = [b.constant(0, type_), *(rest.neutral if rest else [])]
        return cls(b, neutral, join, rest is None or rest.speculatable)

    def choose(self, condition: Value, chosen: Tuple, otherwise: Tuple) -> list[Value]:
        return [self.b.select(condition, *pair) for pair in zip(chosen, otherwise, strict=True)]

    def join_if(self, condition: Value, left: Tuple, right: Tuple, otherwise: Tuple) -> list[Value]:
        """An operator that may fault must not meet operands that the program never pairs."""
        if self.speculatable:
            return self.choose(condition, self.join(left, right), otherwise)
        return self.b.if_else(condition, lambda: self.join(left, right), lambda: otherwise)


def reduce_run(monoid: Monoid, items: Variables, first: Value, count: int) -> list[Value]:
    """The total of some consecutive items of one thread."""
    b = monoid.b
    total = b.variables(items[first]).named("run")
    if count > 1:
        with b.for_(1, count, unroll=True) as k:
            total.set(monoid.join(total.value, items[first + k]))
    return total.value


def reduce_share(
    t: Thread, monoid: Monoid, count: Value, word_at: Callable[[Value], Value]
) -> list[Value]:
    """The total of this thread's share of `count` totals, which lie in words one after another."""
    b, share = t.b, t.b.ceil_div(count, t.threads)
    total = b.variables(monoid.neutral).named("total")
    with b.for_(t.number * share, b.min((t.number + 1) * share, count)) as span:
        first = span.named("span") * len(monoid.neutral)
        values = [from_word(b, word_at(first + k), n.type) for k, n in enumerate(monoid.neutral)]
        total.set(monoid.join(total.value, values))
    return total.value


def _doubling(
    b: Builder, lanes: int, values: Tuple, step: Callable[[Value, Tuple], Tuple]
) -> list[Value]:
    """Apply `step(distance, values)` for the distances 1, 2, 4, ... below `lanes`."""
    state = b.variables(values)
    with b.for_(0, (lanes - 1).bit_length(), unroll=True) as level:
        state.set(step(b.index(1) << level, state.value))
    return state.value


def reduce_warp(t: Thread, monoid: Monoid, values: Tuple, lanes: int = WARP) -> list[Value]:
    """In lane 0, the total of the first `lanes` lanes, which must be a power of two."""

    def step(distance: Value, own: Tuple) -> Tuple:
        other = t.shuffle(Shuffle.DOWN, own, distance)
        if monoid.speculatable:
            return monoid.join(own, other)
        return monoid.join_if((t.lane & (distance * 2 - 1)).eq(0), own, other, own)

    return _doubling(t.b, lanes, values, step)


def scan_warp(
    t: Thread, monoid: Monoid, values: Tuple, lanes: int = WARP
) -> tuple[list[Value], list[Value]]:
    """What the lanes before this one add up to, and the total of the first `lanes` lanes."""

    def step(distance: Value, own: Tuple) -> Tuple:
        return monoid.join_if(t.lane >= distance, t.shuffle(Shuffle.UP, own, distance), own, own)

    inclusive = _doubling(t.b, lanes, values, step)
    before = monoid.choose(t.lane.eq(0), monoid.neutral, t.shuffle(Shuffle.UP, inclusive, 1))
    return before, t.shuffle(Shuffle.LANE, inclusive, lanes - 1)


def gather_warps(t: Thread, monoid: Monoid, values: Tuple) -> list[Value]:
    """Give lane `w` what lane 0 of warp `w` has. Other lanes get the neutral element."""
    shared = t.b.scratches([value.type for value in values], t.warps, shared=True)
    with t.b.if_(t.lane.eq(0)):
        shared[t.warp] = values
    t.barrier()
    return monoid.choose(t.lane < t.warps, shared[t.b.min(t.lane, t.warps - 1)], monoid.neutral)


def reduce_warps(t: Thread, monoid: Monoid, values: Tuple) -> list[Value]:
    """In thread 0, the total of what lane 0 of each warp has."""
    lanes = 1 << (t.warps - 1).bit_length()
    return reduce_warp(t, monoid, gather_warps(t, monoid, values), lanes)
