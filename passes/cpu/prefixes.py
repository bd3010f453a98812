"""Scan and compaction on CPU threads, in one pass over memory.

Each chunk is a block that fits the second-level cache. A thread evaluates its block into scratch
memory, closes the gaps, and adds it up. Then it waits for its turn, takes the count and the total
of all earlier blocks and adds its own, which is the only serial step. Last it scans the block from
that total and writes it out, while its next block is being fetched.
"""

from collections.abc import Sequence

from gpuopt.dialects import par, place, simd
from gpuopt.dialects.builder import Builder, Value, Variables
from gpuopt.dialects.types import byte_width, i1
from gpuopt.passes.analysis.loops import is_heavy, is_wide
from gpuopt.passes.analysis.operators import plain_operators
from gpuopt.passes.cpu.chunks import (
    BATCH,
    MOST_CHUNKS,
    batches,
    chunks,
    for_each,
    in_order,
    pieces,
    prefetch,
    write_out,
)
from gpuopt.passes.rewriting import users
from gpuopt.passes.utils.sequential import allow_regrouping
from gpuopt.passes.utils.streams import Body

_BLOCK_BYTES = 128 << 10


def scan_or_compact(b: Builder, loop: par.ScanOp | par.CompactOp) -> Sequence[Value]:
    body, length = Body(loop), b.value(loop.length)
    scan = loop if isinstance(loop, par.ScanOp) else None
    if scan:
        allow_regrouping(scan)
    neutral = b.values(scan.neutral) if scan else []
    capacity = max(_BLOCK_BYTES // max(sum(map(byte_width, body.types)), 4) // 64, 1) * 64
    size = b.index(capacity)
    if is_heavy(*loop.regions):
        size = b.min(b.max(b.ceil_div(length, MOST_CHUNKS), 1), size)
    safe = [b.constant(0, i1)] * body.masked + (neutral or [b.constant(0, t) for t in body.types])
    threads = b.emit(par.ThreadsOp())
    so_far = b.variables([b.index(0), *neutral])

    def join(left: Sequence[Value], right: Sequence[Value]) -> list[Value]:
        return b.inline(scan.combine, *left, *right) if scan else []

    with chunks(b, length, size) as (_, start, count):
        block = b.scratches(body.types, capacity + simd.LANES)
        filled, total = b.variables([b.index(0)]), b.variables(neutral)
        with batches(b, body, start, count) as (first, batch):
            rest = block.from_(*filled.value)
            staged = b.scratches([i1, *body.types], BATCH + simd.LANES) if body.masked else rest

            def stage(j: Value, outputs: list[Value]) -> None:
                staged[j] = element = outputs
                if scan and body.masked:
                    pairs = zip(outputs[1:], neutral, strict=True)
                    element = [b.select(outputs[0], *pair) for pair in pairs]
                total.set(join(total.value, element))

            for_each(b, body, start + first, batch, stage, safe)
            added = _close_gaps(b, staged, batch, rest) if body.masked else batch
            filled.set([filled.value[0] + added])
        (kept,) = filled.value

        def take_turn() -> list[Value]:
            offset, *prefix = before = so_far.value
            so_far.set([offset + kept, *join(prefix, total.value)])
            return before

        offset, *prefix = in_order(b, take_turn)
        carry = b.variables(prefix)
        fields = scan.fields.get_values() if scan else range(len(loop.into))
        with pieces(b, kept, BATCH if scan else capacity) as (first, piece):
            if scan:
                # Turns make the threads take blocks round-robin, so this one is likely ours next.
                prefetch(b, body, start + size * threads + first)
                carry.set(_scan_in_place(b, scan, block, first, piece, carry.value))
            for field, output in zip(fields, loop.into, strict=True):
                source, target = (block.fields[field], first), (b.memory(output), offset + first)
                write_out(b, piece, source, target, of=length)
    return so_far.value[:1]


def scan_in_vectors(outer: par.Loop, b: Builder, scan: par.ScanOp) -> Sequence[Value] | None:
    """For one that a single thread runs inside `outer`, if its operators have instructions."""
    body, length, neutral = Body(scan), b.value(scan.length), b.values(scan.neutral)
    if scan.space or body.masked or is_heavy(*scan.regions) or not is_wide(scan):
        return None
    if plain_operators(scan.combine) is None or i1 in body.types:
        return None
    carry, staged = b.variables(neutral), b.scratches(body.types, BATCH)
    with batches(b, body, b.index(0), length) as (first, count):
        for_each(b, body, first, count, staged.__setitem__, neutral)
        carry.set(_scan_in_place(b, scan, staged, b.index(0), count, carry.value))
        for field, output in zip(scan.fields.get_values(), scan.into, strict=True):
            is_row = isinstance(output.owner, place.WindowOp) and users(output) == [scan]
            whole = (
                b.select(length < BATCH, 0, length * b.value(outer.length)) if is_row else length
            )
            write_out(b, count, (staged.fields[field], 0), (b.memory(output), first), of=whole)
    return [b.max(length, 0)]


def _close_gaps(b: Builder, staged: Variables, count: Value, block: Variables) -> Value:
    """Move the staged elements whose first field is true to the block, and count them."""
    keep, *fields = staged.fields
    with b.for_(0, simd.LANES) as lane:
        keep[count + lane] = 0

    def close_gaps(step: Value, kept: Value) -> list[Value]:
        source = step * simd.LANES
        counts = [
            b.emit(simd.CompressOp(keep.ssa, field.ssa, source.ssa, dense.ssa, kept.ssa))
            for field, dense in zip(fields, block.fields, strict=True)
        ]
        return [kept + counts[0]]

    def only_count(j: Value, kept: Value) -> list[Value]:
        return [kept + b.index(keep[j])]

    if not fields:
        return b.accumulate(count, [b.index(0)], only_count)[0]
    return b.accumulate(b.ceil_div(count, simd.LANES), [b.index(0)], close_gaps)[0]


def _scan_in_place(
    b: Builder, scan: par.ScanOp, block: Variables, start: Value, count: Value, carry: list[Value]
) -> list[Value]:
    """Scan part of the block, starting from `carry`, and return the last prefix."""
    operators = plain_operators(scan.combine)
    if operators is not None and i1 not in scan.neutral.types:
        vectors = count // simd.LANES
        places = [(field.ssa, start.ssa) * 2 for field in block.fields]
        carry = [
            b.emit(simd.ScanOp(vectors.ssa, operator.name, value.ssa, neutral, *place))
            for operator, value, neutral, place in zip(
                operators, carry, scan.neutral, places, strict=True
            )
        ]
        start, count = start + vectors * simd.LANES, count % simd.LANES

    def one(j: Value, *carry: Value) -> list[Value]:
        block[start + j] = prefix = b.inline(scan.combine, *carry, *block[start + j])
        return prefix

    return b.accumulate(count, carry, one)
