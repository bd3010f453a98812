from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.passes.rewriting import rewrite
from gpuopt.passes.utils.extents import MOST_TURNS


@dataclass(frozen=True)
class WavefrontsToLoops(ModulePass):
    """Run each wavefront that is left one wave at a time, as a parallel loop on the same side.

        par.wavefront horizontal %rows, %columns on device { ... }

    becomes

        scf.for %r = %c0 to %rows { par.for %columns on device { ... } }
    """

    name = "wavefronts-to-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrite(op, par.WavefrontOp, _wave_by_wave)


def _wave_by_wave(b: Builder, op: par.WavefrontOp) -> Sequence[Value]:
    rows, columns = b.values(op.operands)
    if op.waves.data is par.Waves.HORIZONTAL:
        with b.for_(0, rows) as row, beside(b, op), b.parallel_for(columns) as column:
            b.inline(op.body, row, column)
    else:
        with (
            antidiagonals(b, rows, columns) as wave,
            beside(b, op),
            b.parallel_for(wave.count) as k,
        ):
            b.inline(op.body, *wave.point(k))
    return []


@dataclass(frozen=True)
class Wave:
    first_row: Value
    first_column: Value
    count: Value
    number: Value

    def point(self, k: Value) -> tuple[Value, Value]:
        return self.first_row + k, self.first_column - k


@contextmanager
def antidiagonals(b: Builder, rows: Value, columns: Value) -> Iterator[Wave]:
    """A loop over those of a rectangle, from its first point to its last."""
    waves = b.min(rows + columns - 1, MOST_TURNS, unsigned=True)
    with b.for_(0, b.select(b.min(rows, columns) > 0, waves, 0)) as total:
        first_column = b.min(total, columns - 1)
        first_row = total - first_column
        yield Wave(first_row, first_column, b.min(rows - first_row, first_column + 1), total)


@contextmanager
def beside(b: Builder, op: par.Placed) -> Iterator[None]:
    """The loop that the `with` block builds runs on the side that `op` was given."""
    yield
    assert isinstance(b.previous, par.Placed)
    b.previous.space = op.space
