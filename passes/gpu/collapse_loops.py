from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects import check, par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import are_equivalent
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import index
from gpuopt.passes.analysis.loops import is_heavy, is_wide
from gpuopt.passes.gpu.collectives import Monoid, reduce_run
from gpuopt.passes.gpu.conditionals import uncover_loops
from gpuopt.passes.gpu.distribution import compute_beforehand, cut_after, cut_before
from gpuopt.passes.gpu.nests import Layout, Nest, inner_loops
from gpuopt.passes.gpu.tiles import Strip, Tiling, Tuning
from gpuopt.passes.rewriting import contains, erase, find, remark
from gpuopt.passes.teams.stages import Rows
from gpuopt.passes.utils.extents import extents_of, points_in
from gpuopt.passes.utils.hoisting import hoist_arithmetic
from gpuopt.passes.utils.streams import Body

_BAND = 4
"""A warp then covers 4 rows by 8 columns."""
_MAP = Tuning(threads=1, thread_bytes=16)
_REDUCE = Tuning(threads=1, thread_bytes=32, run_vectors=2)


@dataclass(frozen=True)
class CollapseLoops(ModulePass):
    """Make a rectangular nest of parallel loops on the device one loop, and so of reductions.

    A thread takes one element, or if elements are cheap, a run of them that it moves as a vector.
    It repeats what precedes the inner loop. Code that cannot be repeated, or that follows the inner
    loop, first becomes a loop of its own. So does each of several inner loops, unless
    `form-teams` will take the nest. An inner loop under a condition comes out of it.

        par.for %m on device { ^bb0(%i): ...  par.for %n { ^bb0(%j): ... } }

    becomes

        par.for %mn on device { ^bb0(%k): %i = arith.divui %k, %n  %j = arith.remui %k, %n ... }
    """

    name = "collapse-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        pending = [loop for loop in find(op, par.Loop) if loop.on_device]
        for loop in pending:
            if contains(loop, par.Loop):
                uncover_loops(loop)
                hoist_arithmetic(loop)
            if (rows := Rows.of(loop)) and rows.wants_teams:
                if not isinstance(loop, par.ForOp):
                    compute_beforehand(loop)
            elif nest := Nest.of(loop):
                pending += _simplify_for(nest) if isinstance(loop, par.ForOp) else _simplify(nest)


def _simplify_for(nest: Nest) -> list[par.Loop]:
    """Take one step, and return the loops that may allow another."""
    outer, inner = nest.outer, nest.inner
    assert isinstance(outer, par.ForOp)
    repeatable, first = nest.has_repeatable_prelude(), None
    if repeatable and isinstance(inner, par.ForOp) and not nest.epilogue:
        return [_collapse(nest)]
    wide = list(filter(is_wide, inner_loops(outer)))
    if wide and not repeatable:
        first = cut_before(outer, inner)
    elif wide and isinstance(inner, par.ForOp):
        first = cut_after(outer, inner)
    elif len(wide) > 1:
        first = cut_before(outer, wide[1])
    if first is None:
        return []
    remark(outer, "split into two kernels, so that threads can share an inner loop")
    return [first, outer]


def _simplify(nest: Nest) -> list[par.Loop]:
    """The same for an outer loop that combines or collects what its body yields."""
    if not (isinstance(nest.inner, par.ReduceOp) and is_wide(nest.inner)):
        return []
    layout = nest.layout()
    if _is_one_reduction(nest) and layout is not Layout.OUTER:
        return [_collapse(nest)]
    return [] if layout is Layout.NEITHER else [compute_beforehand(nest.outer)]


def _is_one_reduction(nest: Nest) -> bool:
    outer, inner = nest.outer, nest.inner
    return (
        isinstance(outer, par.ReduceOp)
        and isinstance(inner, par.ReduceOp)
        and not nest.epilogue
        and tuple(yielded(outer.body)) == inner.results
        and are_equivalent(outer.combine, inner.combine)
        and nest.has_repeatable_prelude()
    )


def _collapse(nest: Nest) -> par.Loop:
    outer, inner, b = nest.outer, nest.inner, Builder.before(nest.outer)
    rows, columns = extents_of(b, [outer.length, inner.length])
    _check_empty_rows(b, nest, columns)
    tiling, transposed = _tiling(inner), nest.layout() is Layout.OUTER
    width = columns if transposed else b.ceil_div(columns, tiling.items)

    def element(k: Value) -> Sequence[Value]:
        if transposed:
            row, column = k % rows, k // rows
        elif contains(inner, scf.WhileOp) and not inner_loops(inner):
            row, column = _in_bands(b, k, rows, width)
        else:
            row, column = k // width, k % width
        b.copy(inner, nest.enter(b, row.named("row")))
        copy = b.previous
        assert isinstance(copy, par.Loop)
        if transposed or tiling.items == 1:
            values = b.inline(copy.body, column.named("column"))
        else:
            values = _run(Strip(b, tiling, column, columns, lane=0, guards=False), copy)
        erase(copy)
        return values

    _replace_body(b, outer, points_in(b, [rows, width]), element)
    remark(inner, "collapsed with the loop around it")
    return outer


def _tiling(inner: par.Loop) -> Tiling:
    """That of one thread's run."""
    body = Body(inner)
    held = [stream.type for stream in body.loads or body.stores]
    tuning = _MAP if isinstance(inner, par.ForOp) else _REDUCE
    return Tiling.of(tuning, held, heavy=not held or is_heavy(*inner.regions))


def _run(strip: Strip, inner: par.Loop) -> list[Value]:
    b = strip.b
    if not isinstance(inner, par.ReduceOp):
        strip.evaluate(Body(inner), [])
        return []
    monoid = Monoid(b, b.values(inner.neutral), lambda x, y: b.inline(inner.combine, *x, *y))
    items = strip.evaluate(Body(inner), monoid.neutral)
    return reduce_run(monoid, items, b.index(0), strip.tiling.items)


def _in_bands(b: Builder, k: Value, rows: Value, columns: Value) -> tuple[Value, Value]:
    """Go down each column of a few rows. Elements that are close tend to loop equally long."""
    top = k // (columns * _BAND) * _BAND
    rest, height = k - top * columns, b.min(rows - top, _BAND)
    return top + rest % height, rest // height


def _check_empty_rows(b: Builder, nest: Nest, columns: Value) -> None:
    """With no columns there are no threads, but the prelude's checks still count."""
    checks = (isinstance(op, check.ThatOp) or contains(op, check.ThatOp) for op in nest.prelude)
    if any(checks) and not columns.constant:
        with b.if_(columns.eq(0)):
            with b.parallel_for(b.value(nest.outer.length)) as row:
                nest.enter(b, row)
            assert isinstance(b.previous, par.ForOp)
            b.previous.space = nest.outer.space


def _replace_body(
    b: Builder, loop: par.Loop, length: Value, body: Callable[[Value], Sequence[Value]]
) -> None:
    region, old = b.region([index], body, par.YieldOp), loop.body.block
    loop.body.erase_block(old, safe_erase=False)
    region.move_blocks(loop.body)
    loop.operands[0] = length.ssa
