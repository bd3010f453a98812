"""Scan and compaction by reduce-then-scan, in which no work-group waits for another.

OpenCL does not promise that a work-group makes progress while another waits for it, which look-back
needs. So a first launch reduces every span but the last. In the second, each work-group combines
the totals before its own span, and then scans that tile by tile. The body runs in both, so it
must give the same results in both.

If elements may be skipped, their count is one more field of the scan. A tile parks those that it
keeps in shared memory, without gaps, so that writing them out is coalesced.
"""

from collections.abc import Callable

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value, Variables
from gpuopt.dialects.types import i1, i32, index
from gpuopt.passes.analysis.loops import is_heavy
from gpuopt.passes.gpu.collectives import Monoid, Tuple, reduce_run
from gpuopt.passes.gpu.kernels import Kernels, device_words
from gpuopt.passes.gpu.spans import Spans, fit, gather, publish
from gpuopt.passes.gpu.tiles import Strip, Tiling, Tuning
from gpuopt.passes.gpu.tree import Tree, shared_bytes
from gpuopt.passes.utils.streams import Body


def _spans(b: Builder, loop: par.Loop, tuning: Tuning, size: Callable[[Tiling], int]) -> Spans:
    held = [type_ for type_ in Body(loop).types if type_ != i1]
    tiling = Tiling.of(tuning, held, heavy=is_heavy(*loop.regions))
    return Spans(b, loop, fit(loop, tiling, tuning.shared_bytes, size), tuning)


def _scan_tile(
    tree: Tree, tiling: Tiling, items: Variables, start: Tuple, take: Callable[[Value, Tuple], None]
) -> list[Value]:
    """Call `take(item, prefix)` with each item's inclusive prefix, and return the last of all."""
    b, monoid = tree.t.b, tree.monoid
    with b.for_(0, tiling.rows, unroll=True) as row:
        tree.put(row, reduce_run(monoid, items, row * tiling.run, tiling.run))
    total = tree.sweep(start)
    with b.for_(0, tiling.rows, unroll=True) as row:
        prefix = b.variables(tree.before(row)).named("prefix")
        with b.for_(0, tiling.run, unroll=True) as k:
            item = row * tiling.run + k
            prefix.set(monoid.join(prefix.value, items[item]))
            take(item, prefix.value)
    return total


def scan_kernels(b: Builder, kernels: Kernels, loop: par.ScanOp, tuning: Tuning) -> list[Value]:
    body, monoid = Body(loop), Monoid.of(b, loop)

    def size(tiling: Tiling) -> int:
        return sum(Tree.size(body.types, tiling.threads, rows) for rows in (1, tiling.rows))

    def items_of(strip: Strip) -> Variables:
        return strip.evaluate(body, monoid.neutral)

    spans = _spans(b, loop, tuning, size)
    tiling = spans.tiling
    with device_words(b, "totals", spans.count * len(body.types)) as (_, totals):
        with kernels.launch(b, "reduce_spans", spans.count - 1, tiling.threads) as t:
            publish(t, totals, spans.reduce(t, monoid, items_of, commutes=bool(loop.commutative)))
        with kernels.launch(b, "scan_spans", spans.count, tiling.threads) as t:
            tree = Tree(t, monoid, tiling.rows)
            carry = b.variables(gather(t, monoid, totals, t.group)).named("carry")
            with spans.each_strip(t) as strip:
                items = items_of(strip)
                carry.set(_scan_tile(tree, tiling, items, carry.value, items.__setitem__))
                for field, output in zip(loop.fields.get_values(), loop.into, strict=True):
                    strip.store(items.fields[field], b.memory(output), strip.first)
    return [b.max(spans.length, 0)]


def compact_kernels(
    b: Builder, kernels: Kernels, loop: par.ScanOp | par.CompactOp, tuning: Tuning
) -> list[Value]:
    body = Body(loop)
    scanned = Monoid.of(b, loop) if isinstance(loop, par.ScanOp) else None
    fields = loop.fields.get_values() if isinstance(loop, par.ScanOp) else range(len(loop.into))
    commutes = not isinstance(loop, par.ScanOp) or bool(loop.commutative)
    # Counts within a tile are narrow, which halves their traffic in shared memory.
    overall, in_tile = (Monoid.counting(b, type_, scanned) for type_ in (index, i32))
    types, stored = [n.type for n in overall.neutral], [body.types[field] for field in fields]

    def size(tiling: Tiling) -> int:
        trees = sum(Tree.size(types, tiling.threads, rows) for rows in (1, tiling.rows))
        return trees + shared_bytes(stored, tiling.tile)

    def evaluate(strip: Strip, monoid: Monoid) -> tuple[Variables, Variables]:
        """For each item: the body's outputs, and its operand of the monoid."""
        outputs = strip.evaluate(body, [b.constant(0, type_) for type_ in (i1, *body.types)])
        operands = b.scratches([n.type for n in monoid.neutral], tiling.items).named("operands")
        with strip.each_item() as item:
            keep, *values = outputs[item]
            rest = scanned.choose(keep, values, scanned.neutral) if scanned else []
            operands[item] = [keep.to(monoid.neutral[0].type), *rest]
        return outputs, operands

    spans = _spans(b, loop, tuning, size)
    tiling = spans.tiling
    with (
        device_words(b, "totals", spans.count * len(types)) as (_, totals),
        device_words(b, "count", 1, mapped=True) as (result, result_words),
    ):
        with kernels.launch(b, "count_spans", spans.count - 1, tiling.threads) as t:
            total = spans.reduce(t, overall, lambda s: evaluate(s, overall)[1], commutes=commutes)
            publish(t, totals, total)
        with kernels.launch(b, "compact_spans", spans.count, tiling.threads) as t:
            tree = Tree(t, in_tile, tiling.rows)
            parked = b.scratches(stored, tiling.tile, shared=True).named("parked")
            carry = b.variables(gather(t, overall, totals, t.group)).named("carry")
            with spans.each_strip(t) as strip:
                outputs, operands = evaluate(strip, in_tile)

                def park(item: Value, prefix: Tuple) -> None:
                    keep, *values = outputs[item]
                    element = prefix[1:] if scanned else values
                    with b.if_(keep):
                        parked[prefix[0] - 1] = [element[field] for field in fields]

                offset, *before = carry.value
                start = [in_tile.neutral[0], *before]
                kept, *after = _scan_tile(tree, tiling, operands, start, park)
                t.barrier()
                with b.for_(t.number, kept, t.threads) as k:
                    Variables([b.memory(output) for output in loop.into])[offset + k] = parked[k]
                carry.set([offset + b.index(kept), *after])
            with b.if_(t.group.eq(spans.count - 1) & t.number.eq(0)):
                result_words[0] = carry.value[0].to(result_words.element_type)
        return [b.index(b.peek(result, 0))]
