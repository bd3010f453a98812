"""How much work a loop is, reckoned when it starts. The unit is one simple op."""

from xdsl.dialects import arith, memref, scf
from xdsl.ir import Operation, Region

from gpuopt.dialects import check, par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import DIVISIONS, constant_of
from gpuopt.dialects.regions import direct_ops, nested_ops
from gpuopt.passes.analysis.effects import is_terminator, only_reads
from gpuopt.passes.analysis.induction import Induction, counts_by_one, limits_of
from gpuopt.passes.analysis.loops import LOOPS, OPEN_ENDED
from gpuopt.passes.cpu.expand_math import is_expanded
from gpuopt.passes.rewriting import CONSTANTS

CHUNK_WORK = 1 << 16
"""A few microseconds of vector code, which repays handing it to another thread."""
PLENTY = 1 << 24
"""Estimates stop here, so they cannot overflow."""
_INSTRUCTIONS = (
    *("absf", "sqrt", "rsqrt", "floor", "ceil", "trunc", "roundeven", "copysign", "fma"),
    *("ctpop", "ctlz", "mulhisi", "mulhiui"),
)


def calls_library(op: Operation) -> bool:
    return _is_function(op) and not is_expanded(op)


def _is_function(op: Operation) -> bool:
    dialect, _, name = op.name.partition(".")
    return dialect in ("math", "mathx") and name not in _INSTRUCTIONS


def divides(op: Operation) -> bool:
    """Whether it takes an integer divider, which works on one number at a time."""
    return type(op) in DIVISIONS and constant_of(op.operands[1]) is None


def work_alone(op: Operation) -> int:
    """Without that of the ops inside it."""
    if isinstance(op, CONSTANTS) or is_terminator(type(op)):
        return 0
    if _is_function(op):
        return 40
    if divides(op) or isinstance(op, arith.DivfOp) or op.name in ("math.sqrt", "math.rsqrt"):
        return 10
    return 3 if isinstance(op, (memref.LoadOp, memref.StoreOp)) else 1


def is_cold(op: Operation) -> bool:
    """Whether it is a branch that is only taken to look for a fault."""
    if not isinstance(op, scf.IfOp) or op.results:
        return False
    plain = (check.ThatOp, scf.IfOp, scf.ForOp)
    return all(isinstance(inner, plain) or only_reads(inner) for inner in nested_ops(op))


def is_little(b: Builder, count: Value, each: Value) -> Value:
    """Whether so many pieces of work are over before other threads could help."""
    return b.min(count, PLENTY) * each < 4 * CHUNK_WORK


def work_of_iteration(b: Builder, loop: par.Placed, unknown: int = PLENTY) -> Value:
    """Of the middle one, or of an item in the middle group, computed before. It is at least 1.

    `unknown` stands for the turns of a loop that cannot be counted, and for the ops of a call.
    """
    outer, middle = Induction(loop), b.value(loop.operands[0]) // 2

    def turns(inner: Operation) -> Value:
        ends = limits_of(inner)
        if not counts_by_one(inner) or any(outer.slope(end) is None for end in ends):
            return b.index(unknown)
        *start, stop = (outer.at(b, end, middle) for end in ends)
        return b.max(b.min(stop - start[0] if start else stop, PLENTY), 0)

    def work(*regions: Region) -> Value:
        ops = [op for op in direct_ops(*regions) if not is_cold(op)]
        calls = sum(isinstance(op, OPEN_ENDED) for op in ops)
        if unknown == PLENTY and (calls or any(isinstance(op, scf.WhileOp) for op in ops)):
            return b.index(PLENTY)
        total = b.index(sum(map(work_alone, ops)) + calls * unknown + 1)
        for op in ops:
            if isinstance(op, LOOPS):
                total += turns(op) * work(*op.regions)
            elif op.regions:
                total += work(*op.regions)
        return b.min(total, PLENTY)

    return work(*loop.regions)
