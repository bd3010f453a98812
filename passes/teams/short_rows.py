from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import memref
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects import check, par, place
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.place import Space
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.analysis.loops import is_heavy
from gpuopt.passes.cpu.spread_nests import SETTLED
from gpuopt.passes.gpu.conditionals import uncover_loops
from gpuopt.passes.rewriting import contains, find, instead_if, remark, replace, terminator
from gpuopt.passes.scalar.dead_code import remove_dead_code
from gpuopt.passes.teams.stages import Inner, Kind, Rows, team_of
from gpuopt.passes.teams.stretches import Stretch, Stretches
from gpuopt.passes.utils.hoisting import hoist_arithmetic
from gpuopt.passes.utils.streams import Body, Stream

LONG_ROWS = "teams.long_rows"
"""Marks the version of a loop that runs when its rows are not short."""

_MOST_OPS = 64
_FEWEST_ROWS = 256


@dataclass(frozen=True)
class UnrollShortRows(ModulePass):
    """Give a nest versions with no inner loops, for when its rows have at most 4 or 8 elements.

    Steps past a row's end repeat its last one, and do not count, so the code has no branches.
    A row is loaded once however often it is read, and on a device as a vector if it is full.

        par.for %m on device { %sum = par.reduce %n { load %xs[%start + %j] } ... }

    becomes

        scf.if %n <= 4 {
          par.for %m on device { load %xs[%start]  load %xs[%start + min(1, %n - 1)] ... }
        } else { par.for %m on device { %sum = par.reduce %n ... } }
    """

    name = "unroll-short-rows"

    on_device: bool = False
    """Whether it is for the device's loops, or for the host's."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        space = place.SpaceAttr(Space.DEVICE if self.on_device else Space.HOST)
        for loop in find(op, par.ForOp):
            is_open = not loop.attributes.keys() & {LONG_ROWS, SETTLED, check.COLD}
            is_small = loop.space == space and len(nested_ops(loop)) <= _MOST_OPS
            if is_open and is_small and team_of(loop) is None and contains(loop, par.Loop):
                uncover_loops(loop)
                hoist_arithmetic(loop)
                if (rows := Rows.of(loop)) and _can_unroll(rows):
                    _add_versions(rows)


def _can_unroll(rows: Rows) -> bool:
    bodies = [Body(inner, all_stores=True) for inner in rows.shared]
    cheap = not any(is_heavy(*inner.regions) for inner in rows.shared)
    return rows.is_regular and rows.is_dense and cheap and not any(body.writes for body in bodies)


def _add_versions(rows: Rows) -> None:
    """A lone plain inner loop gains little from the wider version."""
    loop = rows.loop
    for width in (4, 8) if rows.wants_teams else (4,):
        b = Builder.before(loop)
        suits = b.value(loop.length) >= _FEWEST_ROWS
        for length in b.values(dict.fromkeys(inner.length for inner in rows.shared)):
            suits &= b.in_range(length - 1, width)
        if suits.constant != 0:
            remark(loop, "its inner loops are unrolled if they are short")
            with instead_if(b, suits, loop, LONG_ROWS):
                copy = Rows.of(b.insert(loop.clone()))
            assert copy is not None
            _unroll(copy, width)


def _unroll(rows: Rows, width: int) -> None:
    stretches = Stretches(rows.loop, width)
    for stage in rows.stages:
        first, b = stage.ops[0], Builder.before(stage.ops[0])
        if stage.kind is Kind.SHARED and isinstance(first, Inner):
            replace(first, unwrap(_run(b, first, stretches)))
        elif stage.kind is Kind.ALONE:  # It may reach the rows by an address, too.
            stretches.forget(b)
        elif stage.touched:
            stretches.write_back(b)
    stretches.write_back(Builder.before(terminator(rows.loop.body)))
    remove_dead_code(rows.loop)
    hoist_arithmetic(rows.loop)


def _run(b: Builder, inner: Inner, stretches: Stretches) -> list[Value]:
    """All loads come before all stores, so that a repeated step stores the same again."""
    body, length = Body(inner, all_stores=True), b.value(inner.length)

    def of(stream: Stream) -> Stretch:
        return Stretch(stream.op.memref, tuple(stream.shifts), inner.length)

    if len(find(inner, memref.LoadOp)) > len(body.loads):
        stretches.write_back(b)
    inputs = [stretches.read(b, of(stream)) for stream in body.loads]
    steps = enumerate(stretches.steps(b, inner.length))
    outputs = [body.emit(b, j, [row[k] for row in inputs]) for k, j in steps]
    for field, stream in enumerate(body.stores, len(body.types)):
        stretches.write(b, of(stream), [each[field] for each in outputs])
    if isinstance(inner, par.ForOp):
        return []
    totals = [outputs[0][: len(body.types)]]
    for k, each in enumerate(outputs[1:], 1):
        joined = b.inline(inner.combine, *totals[-1], *each[: len(body.types)])
        totals.append(
            [b.select(length > k, *pair) for pair in zip(joined, totals[-1], strict=True)]
        )
    if isinstance(inner, par.ReduceOp):
        return totals[-1]
    for field, output in zip(inner.fields.get_values(), inner.into, strict=True):
        stretches.write(b, Stretch(output, (), inner.length), [each[field] for each in totals])
    return [length]
