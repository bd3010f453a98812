"""Nests that compute a sum, or any other fold, for each iteration of their outer loop."""

from itertools import takewhile

from xdsl.dialects import scf
from xdsl.ir import Operation

from gpuopt.dialects import check, par
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import is_scalar
from gpuopt.passes.cpu.fission import Fission
from gpuopt.passes.induction import Induction, counts_by_one, limits_of
from gpuopt.passes.lanes import ACCESSES
from gpuopt.passes.loops import LOOPS, is_heavy, only_reads


def only_sum(loop: Operation) -> scf.ForOp | par.ReduceOp | None:
    """The one inner loop, if it only reads, is always as long, and has plain surroundings."""
    body = loop.regions[0]
    inner = next((op for op in body.ops if isinstance(op, LOOPS)), None)
    if not (isinstance(inner, (scf.ForOp, par.ReduceOp)) and inner.results):
        return None
    if not counts_by_one(inner) or is_heavy(*inner.regions):
        return None
    if any(Induction(loop).slope(end) != 0 for end in limits_of(inner)):
        return None
    reads = all(isinstance(op, scf.IfOp) or only_reads(op) for op in nested_ops(inner))
    plain = (*ACCESSES, scf.IfOp, check.ThatOp)
    around = all(op is inner or isinstance(op, plain) or only_reads(op) for op in nested_ops(body))
    is_scalar_fold = all(map(is_scalar, inner.result_types))
    can_cut = reads and around and is_scalar_fold and Fission(loop, ops_before(inner)).is_possible
    return inner if can_cut else None


def ops_before(op: Operation) -> list[Operation]:
    assert op.parent is not None
    return list(takewhile(lambda other: other is not op, op.parent.ops))
