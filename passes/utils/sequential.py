"""Running a parallel loop in order, in the thread that reaches it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from xdsl.dialects.builtin import UnitAttr
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Operation

from gpuopt.dialects import llvmx, par
from gpuopt.dialects.builder import Builder, Memory, Operand, Value, Variables
from gpuopt.dialects.terminators import keep_condition
from gpuopt.passes.analysis.operators import plain_operators
from gpuopt.passes.rewriting import rewrite
from gpuopt.passes.scalar.fast_math import allow


def run_in_order(root: Operation) -> None:
    rewrite(root, par.Loop, _in_order)


def in_sequence(b: Builder, loop: par.Loop) -> Sequence[Value]:
    """Like `run_in_order` for one loop, whose iterations may come to depend on each other."""
    results = _in_order(b, loop)
    if isinstance(loop, par.ForOp) and b.previous is not None:
        del b.previous.attributes[llvmx.INDEPENDENT]
    return results


@contextmanager
def independent(b: Builder, start: Operand, stop: Operand) -> Iterator[Value]:
    """A loop in one thread, no iteration of which touches what another writes."""
    with b.for_(start, stop) as i:
        yield i
    assert b.previous is not None
    b.previous.attributes[llvmx.INDEPENDENT] = UnitAttr()


def allow_regrouping(fold: par.Fold) -> None:
    """Tell LLVM that it may vectorise a float sum or product."""
    if fold.commutative and plain_operators(fold.combine) is not None:
        allow(fold.combine, FastMathFlag.REASSOC)


def count_key(b: Builder, counts: Memory, key: Value, bins: Value) -> None:
    with b.if_(b.in_range(key, bins)):
        counts[key] += 1


def _in_order(b: Builder, loop: par.Loop) -> Sequence[Value]:
    length = b.value(loop.length)
    if isinstance(loop, par.ReduceOp):
        allow_regrouping(loop)
        return b.accumulate(
            length,
            b.values(loop.neutral),
            lambda i, *total: b.inline(loop.combine, *total, *b.inline(loop.body, i)),
        )
    if isinstance(loop, (par.ScanOp, par.CompactOp)):
        return _store_in_order(b, loop)
    if isinstance(loop, par.HistogramOp):
        with b.for_(0, length) as i:
            count_key(b, b.memory(loop.counts), b.inline(loop.body, i)[0], b.value(loop.bins))
    else:
        with independent(b, 0, length) as i:
            b.inline(loop.body, i)
    return []


def _store_in_order(b: Builder, loop: par.ScanOp | par.CompactOp) -> Sequence[Value]:
    outputs = Variables([b.memory(memref) for memref in loop.into])

    def store(values: Sequence[Value], count: Value, *prefix: Value) -> list[Value]:
        if isinstance(loop, par.CompactOp):
            outputs[count] = values
            return [count + 1]
        joined = b.inline(loop.combine, *prefix, *values)
        outputs[count] = [joined[field] for field in loop.fields.get_values()]
        return [count + 1, *joined]

    def step(i: Value, *state: Value) -> list[Value]:
        values = b.inline(loop.body, i)
        if keep_condition(loop.body) is None:
            return store(values, *state)
        return b.if_else(values[0], lambda: store(values[1:], *state), lambda: state)

    neutral = b.values(loop.neutral) if isinstance(loop, par.ScanOp) else []
    return b.accumulate(b.value(loop.length), [b.index(0), *neutral], step)[:1]
