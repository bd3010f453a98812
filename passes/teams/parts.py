"""Cutting a few long rows into parts, so that there are enough teams to fill the device.

Work-groups cannot wait for each other, so each inner loop becomes a launch over all parts of all
rows. A reduction leaves a total for each part, and a later launch that needs the result combines
its row's totals again. A scan first finds such totals, and then starts from those before its part.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from xdsl.ir import Region

from gpuopt.dialects import par, place, simt
from gpuopt.dialects.builder import Builder, Value, Variables, unwrap
from gpuopt.dialects.place import Access, Space
from gpuopt.dialects.types import index
from gpuopt.passes.scalar.dead_code import remove_dead_code
from gpuopt.passes.teams.stages import MOST_SHARED, Inner, Kind, Rows, Stage
from gpuopt.passes.utils.copies import Copies
from gpuopt.passes.utils.streams import Body

WHOLE_GROUP = 1024
_GRAIN = 1024
"""Parts start at multiples of this, so that they are aligned if their row is."""


def can_split(rows: Rows) -> bool:
    """Each launch repeats the reads between the loops, and a scan's body runs twice."""
    repeated = [stage for stage in rows.stages if stage.kind is Kind.REPEATED]
    scans = [stage for stage in rows.stages if isinstance(stage.ops[0], par.ScanOp)]
    clash = any(one.clashes_with(other, rows.loop) for one in repeated for other in rows.stages)
    writes = any(Body(op).writes for stage in scans for op in stage.ops if isinstance(op, par.Loop))
    has_room = len(rows.shared) < MOST_SHARED  # A scan's launch has one more inner loop.
    return rows.is_regular and has_room and not clash and not writes


class Parts:
    def __init__(self, b: Builder, rows: Rows, count: Value):
        self.b, self.rows, self.count = b, rows, count
        self.height = b.value(rows.loop.length)
        self.totals: dict[par.Fold, Variables] = {}

    def build(self) -> None:
        b, buffers = self.b, []
        for fold in (inner for inner in self.rows.shared if isinstance(inner, par.Fold)):
            made = [b.alloc(self.height * self.count, value.type) for value in fold.neutral]
            self.totals[fold] = Variables([b.acquire(m, Access.WRITE, Space.DEVICE) for m in made])
            buffers += made
        for number, stage in enumerate(self.rows.stages):
            earlier, inner = self.rows.stages[:number], stage.ops[0]
            if stage.kind is Kind.ALONE:
                with self._launch(earlier, b.index(1)) as (copies, _, _):
                    for op in stage.ops:
                        b.copy(op, copies)
            elif stage.kind is Kind.SHARED and isinstance(inner, Inner):
                self._share(earlier, inner)
        for buffer in buffers:
            b.insert(place.ReleaseOp(buffer.ssa))

    @contextmanager
    def _launch(
        self, earlier: Sequence[Stage], parts: Value
    ) -> Iterator[tuple[Copies, Value, Value]]:
        """It gives the values of the earlier stages, a row and a part."""
        b = self.b
        size = b.index(WHOLE_GROUP)
        with b.parallel_for(self.height * parts) as number:
            b.insert(simt.TeamOp(size.ssa))
            row, part = (number // parts).named("row"), (number % parts).named("part")
            copies: Copies = {self.rows.loop.body.block.args[0]: row.ssa}
            for stage in earlier:
                self._repeat(stage, copies, row)
            yield copies, row, part
        loop = b.previous
        assert isinstance(loop, par.ForOp)
        loop.space = self.rows.loop.space
        remove_dead_code(loop)

    def _repeat(self, stage: Stage, copies: Copies, row: Value) -> None:
        inner = stage.ops[0]
        if stage.kind in (Kind.PURE, Kind.REPEATED):
            for op in stage.ops:
                self.b.copy(op, copies)
        elif stage.kind is Kind.SHARED and isinstance(inner, par.ScanOp):
            copies[inner.count] = self.b.max(self.b.value(inner.length), 0).ssa
        elif stage.kind is Kind.SHARED and isinstance(inner, par.ReduceOp):
            whole = self._combined(inner, copies, row, self.count)
            copies.update(zip(inner.results, unwrap(whole), strict=True))

    def _combined(self, fold: par.Fold, copies: Copies, row: Value, parts: Value) -> list[Value]:
        """The total of a row's first parts."""
        totals = self.totals[fold]
        body = self.b.region([index], lambda part: totals[row * self.count + part], par.YieldOp)
        return self._reduce(fold, copies, parts, body)

    def _reduce(self, fold: par.Fold, copies: Copies, length: Value, body: Region) -> list[Value]:
        neutral = [copies.get(value, value) for value in fold.neutral]
        combine = self._combiner(fold, copies)
        commutes = fold.commutative is not None
        return self.b.emit_all(
            par.ReduceOp(length.ssa, neutral, body, combine, commutative=commutes)
        )

    def _share(self, earlier: Sequence[Stage], inner: Inner) -> None:
        b, length = self.b, self.b.max(self.b.value(inner.length), 0)
        size = (b.ceil_div(length, self.count * _GRAIN) * _GRAIN).named("size")

        with self._launch(earlier, self.count) as (copies, row, part):
            start = part * size
            own = b.min(length - start, size)
            body = b.region(
                [index], lambda j: b.inline(inner.body, start + j, known=copies), par.YieldOp
            )
            if isinstance(inner, par.ForOp):
                b.insert(par.ForOp(own.ssa, body))
            else:
                self.totals[inner][row * self.count + part] = self._reduce(inner, copies, own, body)
        if isinstance(inner, par.ScanOp):
            with self._launch(earlier, self.count) as (copies, row, part):
                carry = self._combined(inner, copies, row, b.min(part, self.count))
                self._scan(inner, copies, carry, part * size, b.min(length - part * size, size))

    def _scan(
        self, scan: par.ScanOp, copies: Copies, carry: list[Value], start: Value, length: Value
    ) -> None:
        b = self.b

        def element(j: Value) -> list[Value]:
            own = b.inline(scan.body, start + j, known=copies)
            first = b.inline(scan.combine, *carry, *own, known=copies)
            return [b.select(j.eq(0), *pair) for pair in zip(first, own, strict=True)]

        into = [b.emit(place.WindowOp(copies.get(m, m), start.ssa)).ssa for m in scan.into]
        neutral = [copies.get(value, value) for value in scan.neutral]
        body, fields = b.region([index], element, par.YieldOp), scan.fields.get_values()
        b.insert(par.ScanOp(length.ssa, neutral, into, fields, body, self._combiner(scan, copies)))

    def _combiner(self, fold: par.Fold, copies: Copies) -> Region:
        def join(*sides: Value) -> list[Value]:
            return self.b.inline(fold.combine, *sides, known=copies)

        return self.b.region(fold.combine.block.arg_types, join, par.YieldOp)
