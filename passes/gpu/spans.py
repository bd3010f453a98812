"""Reduction in two launches, for devices whose work-groups cannot talk to each other.

Each work-group of the first launch reduces a *span* of consecutive tiles. The second launch is one
work-group, which combines the spans' totals. Scans start with the same first launch.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from gpuopt.dialects import par, simt
from gpuopt.dialects.builder import Builder, Memory, Value, Variables
from gpuopt.passes.analysis.loops import is_heavy
from gpuopt.passes.gpu.collectives import Monoid, reduce_run, reduce_share
from gpuopt.passes.gpu.kernels import Kernels, Thread, device_words
from gpuopt.passes.gpu.tiles import Strip, Tiling, Tuning, cover
from gpuopt.passes.gpu.tree import Tree
from gpuopt.passes.gpu.words import from_word, store_words
from gpuopt.passes.rewriting import error
from gpuopt.passes.utils.streams import Body


def fit(loop: par.Loop, tiling: Tiling, room: int, size: Callable[[Tiling], int]) -> Tiling:
    """The tiling, made smaller until the shared memory that it needs fits the room."""
    while size(tiling) > room:
        if tiling.rows > 1:
            tiling = replace(tiling, rows=tiling.rows // 2)
        elif tiling.threads > 1:
            tiling = replace(tiling, threads=tiling.threads // 2)
        else:
            raise error(loop, f"these elements are too large for {room} bytes of local memory")
    return tiling


class Spans:
    """How the tiles of a loop are dealt out to work-groups. There is at least one span."""

    def __init__(self, b: Builder, loop: par.Loop, tiling: Tiling, tuning: Tuning):
        self.tiling, self.length = tiling, b.value(loop.length).named("length")
        self.tiles = cover(b, self.length, tiling.tile).named("tiles")
        most = b.emit(simt.ComputeUnitsOp()) * tuning.groups_per_unit
        self.share = b.max(b.ceil_div(self.tiles, most), 1).named("share")
        self.count = b.max(b.ceil_div(self.tiles, self.share), 1).named("spans")

    @contextmanager
    def each_strip(self, t: Thread) -> Iterator[Strip]:
        """Loop over the tiles of this work-group's span, in step with its other threads."""
        first = t.group * self.share
        with t.b.for_(first, t.b.min(first + self.share, self.tiles)) as tile:
            number = tile.named("tile") * t.warps + t.warp
            yield Strip(t.b, self.tiling, number, self.length, t.lane)

    def reduce(
        self, t: Thread, monoid: Monoid, items_of: Callable[[Strip], Variables], *, commutes: bool
    ) -> list[Value]:
        """The total of this work-group's span. Operands that commute meet only at its end."""
        b, tiling = t.b, self.tiling
        tree = Tree(t, monoid, 1 if commutes else tiling.rows)
        total = b.variables(monoid.neutral).named("total")
        with self.each_strip(t) as strip:
            items = items_of(strip)
            with b.for_(0, tiling.rows, unroll=True) as row:
                run = reduce_run(monoid, items, row * tiling.run, tiling.run)
                if commutes:
                    total.set(monoid.join(total.value, run))
                else:
                    tree.put(row, run)
            if not commutes:
                total.set(tree.sweep(total.value))
        return tree.total(total.value) if commutes else total.value


def publish(t: Thread, words: Memory, values: Sequence[Value]) -> None:
    """Leave this work-group's total for the next launch, or for the host."""
    with t.b.if_(t.number.eq(0)):
        store_words(t.b, words, t.group * len(values), values)


def gather(t: Thread, monoid: Monoid, words: Memory, count: Value) -> list[Value]:
    """The total of what the first `count` work-groups of the launch before have published."""
    own = reduce_share(t, monoid, count, words.__getitem__)
    return Tree(t, monoid).total(own)


def reduce_kernels(b: Builder, kernels: Kernels, loop: par.ReduceOp, tuning: Tuning) -> list[Value]:
    body, monoid = Body(loop, all_stores=True), Monoid.of(b, loop)
    commutes = loop.commutative is not None
    held = [stream.type for stream in body.loads] or body.types
    tiling = fit(
        loop,
        Tiling.of(tuning, held, heavy=is_heavy(*loop.regions)),
        tuning.shared_bytes,
        lambda tiling: Tree.size(body.types, tiling.threads, 1 if commutes else tiling.rows),
    )
    spans = Spans(b, loop, tiling, tuning)
    with (
        device_words(b, "totals", spans.count * len(body.types)) as (_, totals),
        device_words(b, "result", len(body.types), mapped=True) as (result, result_words),
    ):
        with kernels.launch(b, "reduce_spans", spans.count, tiling.threads) as t:
            total = spans.reduce(
                t, monoid, lambda strip: strip.evaluate(body, monoid.neutral), commutes=commutes
            )
            publish(t, totals, total)
        with kernels.launch(b, "reduce_totals", b.index(1), tiling.threads) as t:
            publish(t, result_words, gather(t, monoid, totals, spans.count))
        return [from_word(b, b.peek(result, k), type_) for k, type_ in enumerate(body.types)]
