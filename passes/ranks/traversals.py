"""A rank's share of a traversal, and the collectives that make the results of all from it.

    map, kernel   none
    filter        the counts are exchanged, which places each block
    reduce        the totals are exchanged, and every rank folds them in the order of the ranks
    scan          likewise, and a map then puts the total of the earlier ranks before each element
    histogram     the counts are added up

So operands keep their order, and all ranks get the same bits. With an operator that is not
associative, the ranks take turns and pass the accumulators on.
"""

from collections.abc import Sequence
from functools import reduce
from operator import and_

from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import fa, place
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.terminators import keep_condition
from gpuopt.dialects.types import index
from gpuopt.passes.ranks.blocks import (
    Share,
    SplitArrays,
    clamp,
    even_share,
    exchange,
    join,
    own_rank,
    positions_of,
    redirect,
    share_like,
)
from gpuopt.passes.ranks.plan import own_accesses
from gpuopt.passes.ranks.reach import Intervals, Loop, Reads, index_of
from gpuopt.passes.rewriting import detach, remark, replace, users
from gpuopt.passes.utils.sides import on_side_of


def share_out(reads: Reads, arrays: SplitArrays) -> None:
    loop = reads.loop
    uses = [list(result.uses) for result in loop.results]
    part = _Part(reads, arrays)
    b = Builder.after(loop)
    results, shares = _combine(b, loop, part.share)
    shares += part.carried_shares
    for number, (result, old) in enumerate(zip(results, loop.results, strict=True)):
        if shares:
            arrays.add(b, join(b, result.ssa, shares[number]), uses[number], old.name_hint)
        else:
            redirect(uses[number], result.ssa)


class _Part:
    """Narrows a loop to this rank's share, and its arrays to what that reads."""

    def __init__(self, reads: Reads, arrays: SplitArrays):
        self.loop, self.arrays = reads.loop, arrays
        self.b = b = Builder.before(self.loop)
        self.index, length = index_of(self.loop), b.value(self.loop.length)
        self.model = self._model(reads)
        self.share = share_like(b, self.model, length) if self.model else even_share(b, length)
        start, count, _ = b.values(self.share)
        self.intervals = Intervals(b, self.loop, start, count, self._at_own_indices)
        groups = [group for group in reads.groups() if self._is_read_in_part(group[0].array, reads)]
        windows = [self._window(group) for group in groups]
        self.carried_shares: list[Share] = []
        local = self._carry_blocks(self.loop) if isinstance(self.loop, fa.ForAllOp) else []

        uses = list(self.index.uses)
        with b.at(InsertPoint.at_start(self.loop.body.block)):
            redirect(uses, (start + b.value(self.index)).ssa)
        self.loop.operands[0] = count.ssa
        for group, (window, first) in zip(groups, windows, strict=True):
            for op in group:
                with b.at(InsertPoint.before(op)):
                    position = self.index if first is None else (b.value(op.index) - first).ssa
                op.operands = [window.ssa, position]
        for access in local:
            access.operands[1] = self.index

    def _model(self, reads: Reads) -> Share | None:
        """The cuts of an array of which every iteration takes its own element, which then stays."""
        if isinstance(self.loop, fa.ForAllOp) and self.loop.carried:
            return self.arrays.blocks(self.b, self.loop.carried[0]).share
        steady = (op for op in reads.forms if op.parent is self.loop.body.block)
        own = [op.array for op in steady if op.index is self.index]
        own += (op.array for op in reads.following() if self._is_as_long(op))
        return next((self.arrays[array].share for array in own if array in self.arrays), None)

    def _is_as_long(self, op: fa.ExtractOp) -> bool:
        return op.array in self.arrays and self.arrays[op.array].share.length is self.loop.length

    def _is_read_in_part(self, array: SSAValue, reads: Reads) -> bool:
        """If the loop needs it whole in one place, that serves the others too."""
        inside = (op for op in users(array) if op is not self.loop and self.loop.is_ancestor(op))
        return array in self.arrays and all(op in reads.forms for op in inside)

    def _window(self, group: Sequence[fa.ExtractOp]) -> tuple[Value, Value | None]:
        """The elements within reach, and the position of the first unless that is the share's."""
        b, array = self.b, group[0].array
        if all(op.index is self.index for op in group):
            return self._at_own_indices(array), None
        length = self.arrays.length(b, array)
        leasts, mosts, holds = zip(*(self.intervals.of(op.index) for op in group), strict=True)
        is_known = reduce(and_, holds)
        start = b.select(is_known, clamp(b, reduce(b.min, leasts), 0, length), 0)
        end = b.select(is_known, clamp(b, reduce(b.max, mosts) + 1, start, length), length)
        count = b.select(b.value(self.share.size) > 0, end - start, 0)
        return self.arrays.part(b, array, start.ssa, count.ssa), start

    def _at_own_indices(self, array: SSAValue) -> Value:
        b, blocks = self.b, self.arrays.get(array)
        if blocks and blocks.share in (self.model, self.share):
            return b.value(blocks.block)
        (first, count, _), length = b.values(self.share), self.arrays.length(b, array)
        start = b.min(first, length)
        return self.arrays.part(b, array, start.ssa, b.min(count, length - start).ssa)

    def _carry_blocks(self, loop: fa.ForAllOp) -> list[fa.ExtractOp | fa.UpdateOp]:
        """Cut the carried arrays where the loop is cut. It gives the accesses to them."""
        b, local = self.b, []
        for number, accesses in enumerate(own_accesses(loop) or ()):
            assert self.model is not None
            length = self.arrays.length(b, array := loop.carried[number])
            self.carried_shares.append(share := share_like(b, self.model, length))
            loop.operands[1 + number] = self.arrays.part(b, array, share.start, share.size).ssa
            for op in accesses:
                if isinstance(op, (fa.ExtractOp, fa.UpdateOp)):
                    local.append(op)
                else:
                    replace(op, [length.ssa])
        return local


def _combine(b: Builder, loop: Loop, share: Share) -> tuple[list[Value], list[Share]]:
    """What stands for the results, and if they are new blocks, where each lies."""
    results = b.values(loop.results)
    if isinstance(loop, fa.FoldTraversal) and not loop.associative:
        remark(loop, "the ranks take turns: its operator is not known to be associative")
        results = _take_turns(b, loop)
    else:
        remark(loop, "split over the ranks")
        match loop:
            case fa.GenerateHistogramOp():
                results = [b.emit(place.TotalOp(loop.result))]
            case fa.GenerateReduceOp():
                results = _fold_ranks(b, loop, results, own_rank(b)[1])
            case fa.GenerateScanOp():
                results = _continue_scan(b, loop)
    if isinstance(loop, (fa.GenerateHistogramOp, fa.GenerateReduceOp)):
        return results, []
    if keep_condition(loop.body) is not None:
        count = b.length(results[0])
        ((start, length),) = positions_of(b, [count])
        share = Share(start.ssa, count.ssa, length.ssa)
    return results, [share] * len(loop.generated if isinstance(loop, fa.ForAllOp) else results)


def _fold_ranks(
    b: Builder, loop: fa.FoldTraversal, totals: Sequence[Value], limit: Value
) -> list[Value]:
    """The fold of the totals of the ranks below `limit`."""
    everyones = exchange(b, totals)

    def absorb(rank: Value, *so_far: Value) -> list[Value]:
        return b.inline(loop.combine, *so_far, *(b.peek(field, rank) for field in everyones))

    return b.accumulate(limit, b.values(loop.init), absorb)


def _continue_scan(b: Builder, scan: fa.GenerateScanOp) -> list[Value]:
    earlier = _fold_ranks(b, scan, _totals(b, scan), own_rank(b)[0])
    count = b.length(b.value(scan.results[0]))
    body = b.region(
        [index], lambda i: b.inline(scan.combine, *earlier, *_at(b, scan, i)), fa.YieldOp
    )
    with on_side_of(b, scan):
        return b.emit_all(fa.GenerateOp(count.ssa, body))


def _take_turns(b: Builder, loop: fa.FoldTraversal) -> list[Value]:
    """The loop moves into one over the ranks, which carries its totals, and a scan's block."""
    (rank, ranks), init = own_rank(b), b.values(loop.init)
    is_scan, fields = isinstance(loop, fa.GenerateScanOp), len(init)

    def own_turn(totals: Sequence[Value]) -> list[Value]:
        loop.operands = [loop.length, *unwrap(totals)]
        results = b.emit_all(detach(loop))
        return [*_totals(b, loop), *results] if is_scan else results

    def turn(number: Value, *old: Value) -> list[Value]:
        new = b.if_else(number.eq(rank), lambda: own_turn(old[:fields]), lambda: old)
        return [*(b.peek(field, number) for field in exchange(b, new[:fields])), *new[fields:]]

    blocks = [b.array([], value.type) for value in init if is_scan]
    return b.accumulate(ranks, [*init, *blocks], turn)[-fields:]


def _totals(b: Builder, scan: fa.FoldTraversal) -> list[Value]:
    count = b.length(b.value(scan.results[0]))
    return b.if_else(count > 0, lambda: _at(b, scan, count - 1), lambda: b.values(scan.init))


def _at(b: Builder, scan: fa.FoldTraversal, position: Value) -> list[Value]:
    return [b.element(array, position, checked=False) for array in b.values(scan.results)]
