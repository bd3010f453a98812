from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects import par, simt
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.types import index
from gpuopt.passes.analysis.induction import Induction
from gpuopt.passes.rewriting import contains, find, instead_if, remark, require_powers_of_two
from gpuopt.passes.teams.parts import Parts, can_split
from gpuopt.passes.teams.stages import Rows, team_of
from gpuopt.passes.utils.copies import copy_ops
from gpuopt.passes.utils.folds import sum_and_maximum
from gpuopt.passes.utils.hoisting import hoist_arithmetic
from gpuopt.support.choices import offer

WHOLE_ROWS = "gpu.whole_rows"
"""Marks the version of a loop that runs when it has enough rows to fill the device."""

_RESIDENT_THREADS = 1024
"""For each multiprocessor: so many keep its memory busy."""
_ROWS_PER_UNIT, _PARTS_PER_UNIT = 3, 8
_SHORTEST_PART = 1 << 13
_LONGEST = 1 << 31
"""Lengths are reckoned up to here, so that their sums do not overflow."""


@dataclass(frozen=True)
class FormTeams(ModulePass):
    """Give each iteration of a loop on the device a team of threads, which share its inner loops.

    That is for rows that are scanned, reduced in order, gone through several times, or of different
    lengths. The host sizes the teams: so that loads coalesce, and so that the longest row does not
    hold up the rest. If it cannot see the lengths, a reduction finds them first. A few long rows
    are cut into parts, with a launch for each inner loop.

        par.for %m on device { %top = par.reduce %n ...  %sum = par.reduce %n ...  par.for %n ... }

    becomes

        scf.if %few_and_long {
          par.for %parts on device { simt.team %c1024  par.reduce %part ... }    // and two more
        } else {
          par.for %m on device { simt.team %size  %top = par.reduce %n ... }
        }
    """

    name = "form-teams"

    share: int = 16
    """How many elements of a row a thread should have. It must be a power of two."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        require_powers_of_two(self, "share")
        for loop in find(op, par.ForOp):
            if loop.on_device and team_of(loop) is None and contains(loop, par.Loop):
                hoist_arithmetic(loop)
                if (rows := Rows.of(loop)) and rows.wants_teams:
                    self._form(rows)

    def _form(self, rows: Rows) -> None:
        loop, b = rows.loop, Builder.before(rows.loop)
        offer(self.name, *({"share": share} for share in (4, 8, 16, 32, 64)))
        remark(loop, "a team of threads shares the inner loops of each element")
        count, units = b.max(b.value(loop.length), 1), b.emit(simt.ComputeUnitsOp())
        mean, longest = _lengths(b, rows)
        busy = units * _RESIDENT_THREADS * longest // b.max(b.min(count, _LONGEST) * mean, 1)
        size = b.min(busy, b.ceil_div(longest, 4))
        if rows.moves_along:
            size = b.max(size, self._coalescing(b, rows, mean))
        first = loop.body.block.first_op
        assert first is not None
        Builder.before(first).insert(simt.TeamOp(size.ssa))
        are_few = (b.value(loop.length) > 0) & (count < units * _ROWS_PER_UNIT)
        splits = are_few & (longest >= 4 * _SHORTEST_PART)
        if can_split(rows) and splits.constant != 0:
            with instead_if(b, splits, loop, WHOLE_ROWS):
                parts = b.min(b.ceil_div(units * _PARTS_PER_UNIT, count), longest // _SHORTEST_PART)
                Parts(b, rows, parts.named("parts")).build()

    def _coalescing(self, b: Builder, rows: Rows, mean: Value) -> Value:
        """One pass needs no more than a warp. With several, few rows should be under way at once,
        so that they stay in the cache."""
        share = (self.share or 16) if rows.is_regular else 4
        size = b.max(b.ceil_div(mean, share), b.min(mean // 4, 2))
        return size if len(rows.shared) > 1 else b.min(size, simt.WARP)


def _lengths(b: Builder, rows: Rows) -> tuple[Value, Value]:
    """The mean length of the first inner loop, and the greatest."""
    loop, inner = rows.loop, rows.shared[0]
    count, induction = b.max(b.value(loop.length), 1), Induction(loop)

    def limited(length: Value) -> Value:
        return b.min(b.max(length, 0), _LONGEST)

    if induction.slope(inner.length) is not None:
        ends = [limited(induction.at(b, inner.length, row)) for row in (b.index(0), count - 1)]
        return (ends[0] + ends[1] + 1) // 2, b.max(*ends)

    def length_of(row: Value) -> list[Value]:
        prelude = (op for stage in rows.prelude for op in stage.ops)
        copies = copy_ops(b, prelude, {loop.body.block.args[0]: row.ssa})
        return [limited(b.value(copies[inner.length]))] * 2

    neutral = unwrap([b.index(0)] * 2)
    regions = b.region([index], length_of, par.YieldOp), sum_and_maximum(b)
    survey = b.insert(par.ReduceOp(loop.length, neutral, *regions, commutative=True))
    survey.space = loop.space
    total, longest = b.values(survey.results)
    return b.ceil_div(total, count), longest
