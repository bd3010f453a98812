"""The operators that are one `arith` op, and their neutral elements."""

import math
from collections.abc import Callable

from xdsl.dialects import arith
from xdsl.ir import Operation, Region

from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import bit_width

NEUTRALS: dict[type[Operation], Callable[[int], int | float]] = {
    arith.AddiOp: lambda width: 0,
    arith.MuliOp: lambda width: 1,
    arith.AndIOp: lambda width: -1,
    arith.OrIOp: lambda width: 0,
    arith.XOrIOp: lambda width: 0,
    arith.MinSIOp: lambda width: 2 ** (width - 1) - 1,
    arith.MaxSIOp: lambda width: -(2 ** (width - 1)),
    arith.MinUIOp: lambda width: -1,
    arith.MaxUIOp: lambda width: 0,
    arith.AddfOp: lambda width: -0.0,
    arith.MulfOp: lambda width: 1.0,
    arith.MinimumfOp: lambda width: math.inf,
    arith.MaximumfOp: lambda width: -math.inf,
}
"""Each of these is associative and commutative, if float sums and products may round otherwise."""


def plain_operator(combine: Region, field: int) -> Operation | None:
    """The op that gives this field of a combiner, if it just joins that field of both sides."""
    results = yielded(combine)
    op = results[field].owner
    if not (isinstance(op, Operation) and type(op) in NEUTRALS):
        return None
    return op if set(op.operands) == set(combine.block.args[field :: len(results)]) else None


def plain_operators(combine: Region) -> list[Operation] | None:
    """The plain operator of every field, if the combiner does nothing else."""
    ops = [plain_operator(combine, field) for field in range(len(yielded(combine)))]
    others = (op for op in list(combine.block.ops)[:-1] if op not in ops)
    if None in ops or not all(isinstance(op, arith.ConstantOp) for op in others):
        return None
    return [op for op in ops if op is not None]


def neutral_of(op: Operation) -> int | float:
    return NEUTRALS[type(op)](bit_width(op.results[0].type))
