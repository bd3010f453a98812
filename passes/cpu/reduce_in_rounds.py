from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import index
from gpuopt.passes.analysis.effects import only_reads
from gpuopt.passes.analysis.loops import is_heavy, is_short
from gpuopt.passes.analysis.operators import plain_operators
from gpuopt.passes.cpu.chunks import BATCH, prefetch_ahead
from gpuopt.passes.cpu.expand_math import wants_lanes
from gpuopt.passes.cpu.spread_nests import HOST
from gpuopt.passes.rewriting import remark, rewrite
from gpuopt.passes.utils.streams import Body

_NEIGHBOURS = 4, 2, 2
"""How many are joined in each round. The first saves the most memory traffic, so it joins more."""
_MOST_OPS = 80
"""The body is copied five times and the operator eight, which takes time to compile."""


@dataclass(frozen=True)
class ReduceInRounds(ModulePass):
    """Vectorise a reduction on the host whose operator does not commute.

    Lanes cannot each keep a total, since that would reorder the operands. But neighbours can be
    joined independently of all others. So a batch of 256 elements is shortened in rounds, each a
    vector loop, and only the last 16 are joined one by one.

        %r = par.reduce %n on host neutral(%unit) { x(i) } combine { f }

    becomes

        %most = par.reduce %batches on host neutral(%unit) {
          scf.for %j = 0 to 64 { p[j] = f(f(f(x(4j), x(4j + 1)), x(4j + 2)), x(4j + 3)) }
          scf.for %j = 0 to 32 { q[j] = f(p[2j], p[2j + 1]) }
          ...
        } combine { f }
        %r = scf.for %i = ... iter_args(%total = %most) { f(total, x(i)) }
    """

    name = "reduce-in-rounds"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rewrite(op, par.ReduceOp, _in_rounds)


def _in_rounds(b: Builder, loop: par.ReduceOp) -> Sequence[Value] | None:
    if not _gains(loop):
        return None
    remark(loop, "neighbours are joined in rounds, which vectorise")
    length = b.max(b.value(loop.length), 0)
    batches = length // BATCH
    body = b.region([index], lambda batch: _total(b, loop, batch * BATCH), par.YieldOp)
    most = par.ReduceOp(batches.ssa, loop.neutral, body, loop.combine.clone())
    most.space = HOST

    def add(j: Value, *total: Value) -> list[Value]:
        return b.inline(loop.combine, *total, *b.inline(loop.body, batches * BATCH + j))

    return b.accumulate(length % BATCH, b.emit_all(most), add)


def _gains(loop: par.ReduceOp) -> bool:
    """LLVM vectorises plain operators by itself, and no loop with an exit or a call."""
    if loop.space != HOST or loop.commutative or is_short(loop) or is_heavy(*loop.regions):
        return False
    ops = nested_ops(loop)
    if plain_operators(loop.combine) is not None or len(ops) > _MOST_OPS:
        return False
    return all(only_reads(op) and not wants_lanes(op) for op in ops if not op.regions)


def _total(b: Builder, loop: par.ReduceOp, start: Value) -> list[Value]:
    """Of the batch that begins with iteration `start`."""

    def join(left: Sequence[Value], right: Sequence[Value]) -> list[Value]:
        return b.inline(loop.combine, *left, *right)

    def evaluate(j: Value) -> list[Value]:
        return b.inline(loop.body, start + j)

    prefetch_ahead(b, Body(loop), start)
    element: Callable[[Value], list[Value]] = evaluate
    count = BATCH
    for neighbours in _NEIGHBOURS:
        count //= neighbours
        joined = b.scratches(loop.neutral.types, count)
        with b.for_(0, count) as j:
            joined[j] = reduce(join, (element(j * neighbours + k) for k in range(neighbours)))
        element = joined.__getitem__
    return b.accumulate(count, b.values(loop.neutral), lambda j, *total: join(total, element(j)))
