"""Scan and compaction on CPU threads, in one pass over memory.

Each chunk is a block that fits the second-level cache. A thread evaluates its block into scratch
memory, closes the gaps, and scans it locally. Then it waits for its turn, takes the count and the
total of all earlier blocks and adds its own, which is the only serial step. Last it applies that
prefix and writes the block out. This is the chained scan of Yan, Long and Zhang's StreamScan.
"""

from collections.abc import Sequence

from xdsl.ir import Operation

from gpuopt.dialects import par, simd
from gpuopt.dialects.builder import Builder, Memory, Value, Variables
from gpuopt.dialects.types import byte_width, i1
from gpuopt.passes.arrays.operators import plain_operators
from gpuopt.passes.cpu.chunks import MOST_CHUNKS, chunks, for_each, in_order, pieces, write_out
from gpuopt.passes.loops import Body, is_heavy

_BLOCK_BYTES = 128 << 10
_PIECE = 512
"""A block is worked through in pieces, so that computing overlaps with prefetching."""


def scan_or_compact(b: Builder, loop: par.ScanOp | par.CompactOp) -> Sequence[Value]:
    body, length = Body(loop), b.value(loop.length)
    scan = loop if isinstance(loop, par.ScanOp) else None
    neutral = b.values(scan.neutral) if scan else []
    capacity = max(_BLOCK_BYTES // max(sum(map(byte_width, body.types)), 4) // 64, 1) * 64
    size = b.index(capacity)
    if is_heavy(*loop.regions):
        size = b.min(b.max(b.ceil_div(length, MOST_CHUNKS), 1), size)
    so_far = b.variables([b.index(0), *neutral])

    with chunks(b, length, size) as (_, start, count):
        block = b.scratches(body.types, capacity + simd.LANES)
        local = b.variables([b.index(0), *neutral])
        with pieces(b, count, _PIECE) as (first, piece):
            filled, *total = local.value
            added = _evaluate(b, body, start + first, piece, block, filled)
            if scan:
                total = _scan_in_place(b, scan, block, filled, added, total)
            local.set([filled + added, *total])
        filled, *total = local.value

        def take_turn() -> list[Value]:
            offset, *prefix = before = so_far.value
            so_far.set(
                [offset + filled, *(b.inline(scan.combine, *prefix, *total) if scan else [])]
            )
            return before

        offset, *prefix = in_order(b, take_turn)
        fields = scan.fields.get_values() if scan else range(len(loop.into))
        with pieces(b, filled, _PIECE if scan else capacity) as (first, piece):
            if scan:
                with b.for_(first, first + piece) as j:
                    block[j] = b.inline(scan.combine, *prefix, *block[j])
            for field, output in zip(fields, loop.into, strict=True):
                source, target = (block.fields[field], first), (b.memory(output), offset + first)
                write_out(b, piece, source, target, of=length)
    return so_far.value[:1]


def _evaluate(
    b: Builder, body: Body, start: Value, count: Value, block: Variables, at: Value
) -> Value:
    """Put the elements that `count` iterations keep into the block, and say how many they are."""
    safe = [b.constant(0, type_) for type_ in [i1] * body.masked + body.types]
    if not body.masked:
        for_each(b, body, start, count, lambda j, values: block.__setitem__(at + j, values), safe)
        return count
    piece = b.scratches([i1, *body.types], _PIECE + simd.LANES)
    keep, *fields = piece.fields
    for_each(b, body, start, count, piece.__setitem__, safe)
    with b.for_(0, simd.LANES) as lane:
        keep[count + lane] = 0

    def close_gaps(step: Value, kept: Value) -> list[Value]:
        source, target = step * simd.LANES, at + kept
        counts = [
            b.emit(simd.CompressOp(keep.ssa, field.ssa, source.ssa, dense.ssa, target.ssa))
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
        steps = count // simd.LANES

        def eight(step: Value, *carry: Value) -> list[Value]:
            at = start + step * simd.LANES
            return [
                _scan_lanes(b, *f, at)
                for f in zip(operators, carry, neutral, block.fields, strict=True)
            ]

        neutral = b.values(scan.neutral)
        carry = b.accumulate(steps, carry, eight)
        start, count = start + steps * simd.LANES, count % simd.LANES

    def one(j: Value, *carry: Value) -> list[Value]:
        block[start + j] = prefix = b.inline(scan.combine, *carry, *block[start + j])
        return prefix

    return b.accumulate(count, carry, one)


def _scan_lanes(
    b: Builder, operator: Operation, carry: Value, neutral: Value, field: Memory, at: Value
) -> Value:
    place = (field.ssa, at.ssa)
    return b.emit(simd.ScanOp(operator.name, carry.ssa, neutral.ssa, *place, *place))
