"""Cutting a loop into blocks of iterations, wherever among the `index` values its limits lie."""

from collections.abc import Callable, Sequence

from xdsl.dialects import scf

from gpuopt.dialects.builder import Builder, Value
from gpuopt.passes.utils.extents import turns_between


def in_blocks(
    b: Builder, loop: scf.ForOp, size: int, run: Callable[..., Sequence[Value]]
) -> scf.ForOp:
    """A loop to replace this one, of `run(first, count, *carried)` for each block.

    It counts from 0, since a step past a limit near the largest `index` would wrap.
    """
    start, stop = b.values(loop.operands[:2])
    turns = stop if start.constant == 0 else turns_between(b, start, stop)

    def block(done: Value, *carried: Value) -> Sequence[Value]:
        return run(start + done, b.min(turns - done, size), *carried)

    body = b.region(loop.body.block.arg_types, block, scf.YieldOp)
    return b.insert(scf.ForOp(b.index(0).ssa, turns.ssa, b.index(size).ssa, loop.iter_args, body))
