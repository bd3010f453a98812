"""Split arrays while `distribute` runs.

The old users of a split array get a `place.gather` of it, so the program is right at every step.
Whatever can work on blocks then looks through the gather, which goes if it is left with no user.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from xdsl.dialects import ub
from xdsl.ir import SSAValue, Use

from gpuopt.dialects import fa, place
from gpuopt.dialects.builder import Builder, Operand, Value, unwrap


class Share(NamedTuple):
    """This rank's part of the positions below some length."""

    start: SSAValue
    size: SSAValue
    length: SSAValue


class Blocks(NamedTuple):
    split: SSAValue
    block: SSAValue
    share: Share


def clamp(b: Builder, number: Value, least: Operand, most: Operand) -> Value:
    return b.min(b.max(number, least), most)


def own_rank(b: Builder) -> list[Value]:
    """Its number, and how many there are."""
    return b.emit_all(place.RankOp())


def exchange(b: Builder, values: Sequence[Value]) -> list[Value]:
    return b.emit_all(place.ExchangeOp(unwrap(values)))


def positions_of(b: Builder, counts: Sequence[Value]) -> list[tuple[Value, Value]]:
    """Where blocks of these lengths start in their arrays, and how long those are."""
    rank, ranks = own_rank(b)

    def below(limit: Value, lengths: Value) -> Value:
        return b.accumulate(limit, [b.index(0)], lambda r, sum_: [sum_ + b.peek(lengths, r)])[0]

    return [(below(rank, lengths), below(ranks, lengths)) for lengths in exchange(b, counts)]


def even_share(b: Builder, length: Value) -> Share:
    """As `numpy.array_split` has it: the first ranks get one more."""
    rank, ranks = own_rank(b)
    each, spare = length // ranks, length % ranks
    count = b.select(rank < spare, each + 1, each)
    return Share((rank * each + b.min(rank, spare)).ssa, count.ssa, length.ssa)


def share_like(b: Builder, model: Share, length: Value) -> Share:
    """With the same cuts, as far as they go. The last rank takes what lies beyond them."""
    if model.length is length.ssa:
        return model
    (rank, ranks), (first, count, _) = own_rank(b), b.values(model)
    start = b.min(first, length)
    end = b.select(rank.eq(ranks - 1), length, b.min(first + count, length))
    return Share(start.ssa, (end - start).ssa, length.ssa)


def join(b: Builder, block: SSAValue, share: Share) -> Blocks:
    return Blocks(b.emit(place.JoinOp(block, share.start, share.length)).ssa, block, share)


def redirect(uses: Iterable[Use], value: SSAValue) -> None:
    for use in uses:
        use.operation.operands[use.index] = value


class SplitArrays(dict[SSAValue, Blocks]):
    """By the gather that stands for each."""

    def add(self, b: Builder, blocks: Blocks, uses: Sequence[Use], name: str | None) -> None:
        """Give `uses` the array. Those that only ask for its length get that."""
        whole = b.emit(place.GatherOp(blocks.split)).ssa
        whole.name_hint = name
        self[whole] = blocks
        for use in uses:
            if isinstance(asks := use.operation, fa.LengthOp):
                asks.result.replace_all_uses_with(blocks.share.length)
            redirect([use], blocks.block if isinstance(asks, fa.LengthOp) else whole)

    def receive(self, b: Builder, split: SSAValue) -> None:
        """The same for the users of a value whose type has just become a split one."""
        uses = list(split.uses)
        block, start, length = b.emit_all(place.BlockOp(split))
        share = Share(start.ssa, b.length(block).ssa, length.ssa)
        self.add(b, Blocks(split, block.ssa, share), uses, split.name_hint)

    def length(self, b: Builder, array: SSAValue) -> Value:
        return b.value(self[array].share.length) if array in self else b.length(b.value(array))

    def blocks(self, b: Builder, array: SSAValue) -> Blocks:
        """Of a whole array, each rank takes an even share."""
        if array in self:
            return self[array]
        if isinstance(array.owner, ub.PoisonOp):
            array = b.array([], fa.element_of(array.type)).ssa
        share = even_share(b, self.length(b, array))
        return join(b, self.part(b, array, share.start, share.size).ssa, share)

    def part(self, b: Builder, array: SSAValue, start: SSAValue, count: SSAValue) -> Value:
        """The elements that this rank asks for, all of which must exist."""
        if (blocks := self.get(array)) is None:
            return b.emit(fa.SliceOp(array, start, count))
        if blocks.share[:2] == (start, count):
            return b.value(blocks.block)
        return b.emit(place.FetchOp(blocks.split, start, count))

    def slice(self, b: Builder, op: fa.SliceOp) -> Blocks:
        """Each rank keeps what it has of the slice, so nothing moves."""
        old, (skipped, length) = self[op.array], b.values([op.start, op.length])
        first, count, _ = b.values(old.share)
        start, end = (clamp(b, edge - skipped, 0, length) for edge in (first, first + count))
        share = Share(start.ssa, (end - start).ssa, length.ssa)
        block = fa.SliceOp(old.block, clamp(b, skipped - first, 0, count).ssa, share.size)
        return join(b, b.emit(block).ssa, share)
