from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value, Variables
from gpuopt.passes.analysis.loops import is_heavy, is_short
from gpuopt.passes.cpu.chunks import (
    BATCH,
    SHORTEST_LIGHT_CHUNK,
    batches,
    chunk_size,
    chunks,
    for_each,
    in_order,
    interleaved_batches,
    temporary,
    write_out,
)
from gpuopt.passes.cpu.prefixes import scan_in_vectors, scan_or_compact
from gpuopt.passes.rewriting import error, rewrite
from gpuopt.passes.utils.sequential import allow_regrouping, count_key, independent, run_in_order
from gpuopt.passes.utils.streams import Body

_MOST_STAGED_STORES = 32
_MOST_PRIVATE_HISTOGRAMS = 64


@dataclass(frozen=True)
class ParToThreads(ModulePass):
    """Split each parallel loop on the host into chunks for threads, with loops that vectorise.

    The size of a chunk follows the estimated work.

        %sum = par.reduce %n on host neutral(%zero) { element } combine { add }

    becomes

        par.chunks %count { ^bb0(%chunk): scf.for ... { element  add }  memref.store %partial }
        %sum = scf.for ... { add the partial sums }
    """

    name = "par-to-threads"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrite(op, par.Loop, _on_threads)


def _on_threads(b: Builder, loop: par.Loop) -> Sequence[Value] | None:
    if loop.space is None:
        return None
    if loop.on_device:
        raise error(loop, "this loop was placed on a device, so it cannot run on CPU threads")
    if is_short(loop):
        return None
    rewrite(loop, par.ScanOp, partial(scan_in_vectors, loop))
    run_in_order(loop)
    loop.operands[0] = b.max(b.value(loop.length), 0).ssa  # Chunks are counted without a sign.
    match loop:
        case par.ForOp():
            return _for(b, loop)
        case par.ReduceOp():
            return _reduce(b, loop)
        case par.HistogramOp():
            return _histogram(b, loop)
    assert isinstance(loop, (par.ScanOp, par.CompactOp))
    return scan_or_compact(b, loop)


def _for(b: Builder, loop: par.ForOp) -> Sequence[Value]:
    """Results gather in the first-level cache, from where they can be written past the others."""
    body, length = Body(loop), b.value(loop.length)
    with chunks(b, length, chunk_size(b, loop)) as (_, start, count):
        if not _is_worth_staging(body):
            with independent(b, start, start + count) as i:
                b.inline(loop.body, i)
            return []
        types = [stream.type for stream in body.stores]
        staged = b.scratches(types, BATCH)
        with batches(b, body, start, count) as (first, piece):
            safe = [b.constant(0, type_) for type_ in types]
            for_each(b, body, start + first, piece, staged.__setitem__, safe)
            for stream, source in zip(body.stores, staged.fields, strict=True):
                target = stream.memory(b), stream.position(b, start + first)
                write_out(b, piece, (source, 0), target, of=length)
    return []


def _is_worth_staging(body: Body) -> bool:
    """What is updated in place is in the caches already."""
    if is_heavy(body.region) or body.writes or len(body.stores) > _MOST_STAGED_STORES:
        return False
    return {s.op.memref for s in body.loads}.isdisjoint(s.op.memref for s in body.stores)


def _reduce(b: Builder, loop: par.ReduceOp) -> Sequence[Value]:
    allow_regrouping(loop)
    body, length, neutral = Body(loop), b.value(loop.length), b.values(loop.neutral)
    size = chunk_size(b, loop)
    parts = b.ceil_div(length, size)
    with ExitStack() as stack:
        totals = Variables([stack.enter_context(temporary(b, parts, n.type)) for n in neutral])
        with chunks(b, length, size) as (number, start, count):
            total = b.variables(neutral)

            def add(j: Value, element: list[Value]) -> None:
                total.set(b.inline(loop.combine, *total.value, *element))

            order = (
                interleaved_batches(b, count)
                if loop.commutative
                else batches(b, body, start, count)
            )
            with order as (first, batch):
                for_each(b, body, start + first, batch, add, neutral)
            totals[number] = total.value
        return b.accumulate(
            parts, neutral, lambda part, *total: b.inline(loop.combine, *total, *totals[part])
        )


def _histogram(b: Builder, loop: par.HistogramOp) -> Sequence[Value]:
    """Each chunk counts on its own, so it must be long enough to repay adding its counts up."""
    length, bins, counts = b.value(loop.length), b.value(loop.bins), b.memory(loop.counts)
    shortest = b.max(bins * 8, 1 if is_heavy(loop.body) else SHORTEST_LIGHT_CHUNK)
    size = b.max(b.ceil_div(length, _MOST_PRIVATE_HISTOGRAMS), shortest)
    with (
        chunks(b, length, size) as (_, start, count),
        temporary(b, bins, counts.element_type, zeroed=True) as own,
    ):
        with b.for_(start, start + count) as i:
            count_key(b, own, b.inline(loop.body, i)[0], bins)

        def add_up() -> list[Value]:
            with b.for_(0, bins) as key:
                counts[key] += own[key]
            return []

        in_order(b, add_up)
    return []
