"""Segmented reduction: a parallel loop over *rows*, each of which reduces as many *terms*.

A *team* of threads shares a row's terms. If neighbouring terms are neighbours in memory, so are the
threads of a team, and each loads a run of terms as a vector. If neighbouring rows are, the threads
of a team lie far apart, and each loads one term of several rows as a vector.

    terms adjoin:  | team 0: 0 1 2 3 | team 1: 0 1 2 3 |      the threads of a work-group,
    rows adjoin:   | 0 0 | 1 1 | 2 2 | 3 3 |                  by their place in a team

The host chooses the size of a team: a power of two, large enough to fill the device. Teams meet in
shared memory, so no warps are needed. If a whole work-group for each row is too little, several
take a *part* each, and a second launch of the same kernel reduces the parts' totals.

Every thread runs the prelude of its rows, which only reads and checks. One runs the epilogue.
"""

from collections.abc import Sequence

from xdsl.dialects import memref
from xdsl.ir import SSAValue

from gpuopt.dialects import par, simd
from gpuopt.dialects.builder import Builder, Memory, Value, Variables
from gpuopt.dialects.types import i32
from gpuopt.passes.analysis.induction import Induction
from gpuopt.passes.gpu.collectives import Monoid
from gpuopt.passes.gpu.kernels import Kernels, Thread, device_words, guarding
from gpuopt.passes.gpu.segment_plans import Plan, Shape
from gpuopt.passes.gpu.share_reductions import segments_of
from gpuopt.passes.gpu.tiles import Tuning
from gpuopt.passes.gpu.words import from_word, store_words
from gpuopt.passes.utils.copies import Copies


def segments_kernel(b: Builder, kernels: Kernels, loop: par.ForOp, tuning: Tuning) -> list[Value]:
    nest = segments_of(loop)
    assert nest is not None
    plan = Plan.of(nest, tuning)
    shape = Shape(b, plan, tuning)
    splits = shape.parts > 1
    count = b.select(splits, shape.parts * shape.rows * len(nest.inner.results), 0)
    with (
        device_words(b, "totals", count) as (_, totals),
        b.for_(0, b.select(splits, 2, 1)) as launch,
    ):
        finishes = launch.eq(1).named("finishes")
        parts = b.select(finishes, 1, shape.parts)
        with kernels.launch(b, "segments", shape.tiles * parts, plan.threads, plan.resident) as t:
            _Team(t, plan, shape, parts, totals).work(finishes)
    return []


class _Team:
    """One thread's view of the kernel."""

    def __init__(self, t: Thread, plan: Plan, shape: Shape, parts: Value, totals: Memory):
        b = self.b = t.b
        self.t, self.plan, self.shape, self.parts, self.totals = t, plan, shape, parts, totals
        self.nest = plan.nest
        assert isinstance(self.nest.inner, par.ReduceOp)
        self.monoid = Monoid.of(b, self.nest.inner)
        size, teams = b.index(1) << shape.bits, b.index(plan.threads) >> shape.bits
        if plan.along:
            team, self.member = t.number >> shape.bits, t.number & (size - 1)
        else:
            team, self.member = t.number & (teams - 1), t.number >> (shape.most_bits - shape.bits)
        self.part, tile = b.if_else(
            parts.eq(1),
            lambda: [b.index(0), t.group],
            lambda: [t.group // shape.tiles, t.group % shape.tiles],
        )
        self.width = (teams * plan.rows).named("width")
        """How many rows the work-group has."""
        self.top, self.offset = (tile * self.width).named("top"), team * plan.rows
        self.place, self.stride = self.part * size + self.member, size * parts
        """Among all the threads that share a row."""

    def work(self, finishes: Value) -> None:
        b, plan, first = self.b, self.plan, self.top + self.offset
        own = [b.variables(self.monoid.neutral).named("total") for _ in range(plan.rows)]
        # The last team may have rows too many. It repeats the last one, and drops the results.
        rows = [b.min(first + k, self.shape.rows - 1) for k in range(plan.rows)]
        with b.if_(first < self.shape.rows):
            with b.if_(finishes):
                self._reduce_parts(rows, own)
            with b.else_(), guarding(b, self.nest.outer.body):
                self._reduce_terms(first, rows, own)
        types = self.nest.inner.result_types
        cells = b.scratches(types, plan.threads * plan.rows, shared=True).named("cells")
        for k, total in enumerate(own):
            cells[self.member * self.width + self.offset + k] = total.value
        self._combine(cells)

    def _reduce_terms(self, first: Value, rows: Sequence[Value], own: Sequence[Variables]) -> None:
        b, plan, terms = self.b, self.plan, self.shape.terms
        preludes, whole = [self.nest.enter(b, row) for row in rows], b.index(0)
        if plan.vectors:
            aligned = first + plan.rows <= self.shape.rows
            for load in plan.vectors:
                for term in range(1 if plan.along else 2):
                    place = self._place(load, preludes[0], b.index(term))
                    aligned &= b.emit(simd.IsAlignedOp(plan.lanes, *place))
            whole = b.select(aligned, terms - terms % plan.run, 0)
            self._sweep(b.index(0), whole, preludes, own, plan.vectors)
        self._sweep(whole, terms, preludes, own, [])

    def _place(self, load: memref.LoadOp, prelude: Copies, term: Value) -> list[SSAValue]:
        position = Induction(self.nest.inner).at(self.b, load.indices[0], term, prelude)
        return [prelude.get(load.memref, load.memref), position.ssa]

    def _sweep(
        self,
        start: Value,
        stop: Value,
        preludes: Sequence[Copies],
        own: Sequence[Variables],
        vectors: Sequence[memref.LoadOp],
    ) -> None:
        """Steps past the end repeat the first and are dropped, so no branch holds up a load."""
        b, plan, body = self.b, self.plan, self.nest.inner.body
        run = plan.run if vectors else 1
        pitch = self.stride * run
        with b.for_(start + self.place * run, stop, pitch * plan.depth) as first:
            # In 32 bits, which halves the cost of each step's test.
            left = b.min(stop - first, 2**31 - 1).to(i32)

            def term_of(step: Value) -> tuple[Value, Value]:
                ahead = pitch.to(i32) * step.to(i32)
                return first + b.index(b.select(ahead < left, ahead, 0)), ahead < left

            held = {load: b.scratch(load.res.type, plan.depth * plan.lanes) for load in vectors}
            with b.for_(0, plan.depth, unroll=True) as step:
                term, _ = term_of(step)
                for load, memory in held.items():
                    near = memory.ssa, (step * plan.lanes).ssa
                    b.insert(simd.CopyOp(plan.lanes, *self._place(load, preludes[0], term), *near))
            with b.for_(0, plan.depth, unroll=True) as step, b.for_(0, run, unroll=True) as k:
                term, exists = term_of(step)
                for row, (prelude, total) in enumerate(zip(preludes, own, strict=True)):
                    lane = step * plan.lanes + k + row
                    loaded = {load.res: memory[lane].ssa for load, memory in held.items()}
                    values, before = b.inline(body, term + k, known=prelude | loaded), total.value
                    total.set(self.monoid.join_if(exists, before, values, before))

    def _reduce_parts(self, rows: Sequence[Value], own: Sequence[Variables]) -> None:
        b, types = self.b, self.nest.inner.result_types
        with b.for_(self.place, self.shape.parts, self.stride) as part:
            for row, total in zip(rows, own, strict=True):
                at = self._words(part, row)
                values = [from_word(b, self.totals[at + k], type_) for k, type_ in enumerate(types)]
                total.set(self.monoid.join(total.value, values))

    def _words(self, part: Value, row: Value) -> Value:
        return (row * self.shape.parts + part) * len(self.monoid.neutral)

    def _combine(self, cells: Variables) -> None:
        """The cells hold a line of totals for each member. Fold them to a few, then to one."""
        b, t = self.b, self.t

        def fold(cell: Value, lines: Value, pitch: Value) -> list[Value]:
            total = b.variables(cells[cell])
            with b.for_(1, lines) as line:
                total.set(self.monoid.join(total.value, cells[cell + line * pitch]))
            return total.value

        t.barrier()
        bits = self.shape.bits
        few, each = b.index(1) << (bits >> 1), b.index(1) << (bits - (bits >> 1))
        with b.for_(t.number, few * self.width, t.threads) as cell:
            cells[cell] = fold(cell, each, few * self.width)
        t.barrier()
        with b.for_(t.number, b.min(self.width, self.shape.rows - self.top), t.threads) as cell:
            row, total = self.top + cell, fold(cell, few, self.width)
            with b.if_(self.parts > 1):
                store_words(b, self.totals, self._words(self.part, row), total)
            with b.else_(), guarding(b, self.nest.outer.body):
                self._finish(row, total)

    def _finish(self, row: Value, total: Sequence[Value]) -> None:
        copies = self.nest.enter(self.b, row)
        copies.update(zip(self.nest.inner.results, (value.ssa for value in total), strict=True))
        for op in self.nest.epilogue:
            self.b.copy(op, copies)
