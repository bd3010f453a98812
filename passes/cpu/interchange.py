from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value, Variables
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.accesses import ACCESSES, place_of
from gpuopt.passes.analysis.effects import is_trivial
from gpuopt.passes.analysis.induction import Induction, limits_of
from gpuopt.passes.analysis.lanes import Lanes
from gpuopt.passes.cpu.chunks import pieces, temporary
from gpuopt.passes.cpu.gains import FEWEST_LANES, MOST_LANES
from gpuopt.passes.cpu.nests import cut_before, finish, is_sum, only_inner_loop
from gpuopt.passes.cpu.spread_nests import SETTLED, on_threads, open_nests
from gpuopt.passes.rewriting import instead_if, remark
from gpuopt.passes.utils.copies import Copies, copied, inline_with

_FEWEST_ROWS = 128
"""Of a band. With fewer, its totals would cost much beside its rows."""
_MOST_BANDS = 64
_MOST_COLUMNS = 8192
"""Of a tile, whose totals stay in a near cache."""
_ROWS_AT_ONCE = 8
_ABREAST = 4


class _Tile(NamedTuple):
    top: Value
    height: Value
    left: Value
    width: Value


@dataclass(frozen=True)
class InterchangeLoops(ModulePass):
    """Add up the columns of a tall matrix row by row, with a running total for each in memory.

    Threads share tiles of the matrix. A sum that must stay in order has one band of rows. A
    `par.reduce` has several, whose number depends on its length alone.

        par.for %m on host { ^bb0(%i): before  %s = par.reduce %n { ^bb0(%j): x[j, i] }  after }

    becomes, if %n is large,

        par.for %m on host { before }
        par.for %tiles on host { scf.for %j ... { par.for ... { totals[band, i] += x[j, i] } } }
        par.for %m on host { %s = scf.for %band ... { add totals[band, i] }  after }
    """

    name = "interchange-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in open_nests(op):
            inner = only_inner_loop(loop) if isinstance(loop, par.ForOp) else None
            if inner is not None and is_sum(inner) and _walks_down_columns(loop, inner):
                _Interchange(loop, inner).apply()


def _walks_down_columns(loop: par.Loop, inner: scf.ForOp | par.ReduceOp) -> bool:
    """Whether the loads lie side by side across the outer loop, and some not along the inner."""
    if isinstance(inner, par.Loop) and inner.space is not None:
        return False
    lanes, along = Lanes(loop), Induction(inner)
    loads = [op for op in nested_ops(inner) if isinstance(op, ACCESSES)]
    if any(lanes.varies(place_of(op)[0]) or _jumps(place_of(op)[1], lanes) for op in loads):
        return False
    positions = [place_of(load)[1] for load in loads]
    return any(lanes.varies(at) and along.slope(at) not in (0, 1, -1) for at in positions)


class _Interchange:
    def __init__(self, loop: par.Loop, inner: scf.ForOp | par.ReduceOp):
        self.loop, self.inner = loop, inner
        self.cut = cut_before(inner)
        self.b = b = Builder.before(loop)
        *start, stop = (Induction(loop).at(b, end, b.index(0)) for end in limits_of(inner))
        self.top = start[0] if start else b.index(0)
        self.rows = b.select(self.top < stop, stop - self.top, 0)
        self.columns = b.value(loop.length)

    def apply(self) -> None:
        b, cut, rows, columns = self.b, self.cut, self.rows, self.columns
        is_tall = (rows >= 2 * _FEWEST_ROWS) & (columns > 0)
        if is_tall.constant == 0:
            return
        remark(self.loop, "interchanged with its inner loop, to read the columns row by row")
        with instead_if(b, is_tall, self.loop, SETTLED), ExitStack() as stack:
            regroups = isinstance(self.inner, par.ReduceOp)
            bands = b.min(rows // _FEWEST_ROWS, _MOST_BANDS) if regroups else b.index(1)

            def room(length: Value, types: Sequence[Attribute]) -> Variables:
                return Variables([stack.enter_context(temporary(b, length, t)) for t in types])

            saved, totals = room(columns, cut.types), room(bands * columns, self.inner.result_types)
            if cut.saved or not is_trivial(*cut.first):
                with on_threads(b, columns) as i:
                    cut.begin(b, i, saved, i)
            self._add_tiles(bands, saved, totals)
            with on_threads(b, columns) as i:
                copies = cut.resume(b, i, saved, i)
                finish(b, cut, self.inner, copies, self._join_bands(bands, totals, i, copies))

    def _add_tiles(self, bands: Value, saved: Variables, totals: Variables) -> None:
        """How the columns are shared out changes no result, so it may follow the threads."""
        b, columns = self.b, self.columns
        share = b.ceil_div(columns, b.ceil_div(b.emit(par.ThreadsOp()), bands))
        width = b.min(b.ceil_div(share, MOST_LANES) * MOST_LANES, _MOST_COLUMNS)
        across, height = b.ceil_div(columns, width), b.ceil_div(self.rows, bands)
        with on_threads(b, bands * across) as tile:
            band, left = tile // across, tile % across * width
            top, count, row = band * height, b.min(columns - left, width), band * columns + left
            with b.parallel_for(count) as k:
                copies = self.cut.resume(b, left + k, saved, left + k)
                totals[row + k] = copied(b, copies, self._initial())
            part = _Tile(self.top + top, b.min(self.rows - top, height), left, count)
            with b.if_(count < FEWEST_LANES):
                self._add_narrow(part, saved, totals.from_(row))
            with b.else_():
                self._add_wide(part, saved, totals.from_(row))

    def _add_wide(self, tile: _Tile, saved: Variables, totals: Variables) -> None:
        b = self.b
        with (
            pieces(b, tile.height, _ROWS_AT_ONCE) as (first, count),
            b.parallel_for(tile.width) as k,
        ):
            self._add_rows(tile, first, count, [k], saved, totals)

    def _add_narrow(self, tile: _Tile, saved: Variables, totals: Variables) -> None:
        """Too few columns for a vector go down side by side. The last may be taken twice."""
        b = self.b
        with (
            pieces(b, tile.height, _FEWEST_ROWS) as (first, count),
            b.for_(0, tile.width, _ABREAST) as k,
        ):
            columns = [b.min(k + ahead, tile.width - 1) for ahead in range(_ABREAST)]
            self._add_rows(tile, first, count, columns, saved, totals)

    def _initial(self) -> Sequence[SSAValue]:
        return self.inner.iter_args if isinstance(self.inner, scf.ForOp) else self.inner.neutral

    def _add_rows(
        self,
        tile: _Tile,
        first: Value,
        count: Value,
        columns: Sequence[Value],
        saved: Variables,
        totals: Variables,
    ) -> None:
        b, inner, fields = self.b, self.inner, len(self.inner.results)
        each = [self.cut.resume(b, tile.left + k, saved, tile.left + k) for k in columns]

        def add(copies: Copies, row: Value, total: Sequence[Value]) -> list[Value]:
            if isinstance(inner, scf.ForOp):
                return inline_with(b, inner.body, copies, row, *total)
            term = inline_with(b, inner.body, copies, row)
            return inline_with(b, inner.combine, copies, *total, *term)

        def step(j: Value, *old: Value) -> list[Value]:
            owns = (old[n * fields : (n + 1) * fields] for n in range(len(each)))
            pairs = zip(each, owns, strict=True)
            return [new for copies, own in pairs for new in add(copies, tile.top + first + j, own)]

        new = b.accumulate(count, [value for k in columns for value in totals[k]], step)
        for n, k in enumerate(columns):
            totals[k] = new[n * fields : (n + 1) * fields]

    def _join_bands(self, bands: Value, totals: Variables, i: Value, copies: Copies) -> list[Value]:
        b, inner = self.b, self.inner
        if isinstance(inner, scf.ForOp):
            return totals[i]

        def join(band: Value, *total: Value) -> list[Value]:
            later = totals[(band + 1) * self.columns + i]
            return inline_with(b, inner.combine, copies, *total, *later)

        return b.accumulate(bands - 1, totals[i], join)


def _jumps(position: SSAValue, lanes: Lanes) -> bool:
    return lanes.varies(position) and lanes.strides.exact.get(position) != 1
