"""Nests that compute a sum, or any other fold, for each iteration of their outer loop."""

from itertools import takewhile

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import check, par
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import is_scalar
from gpuopt.passes.cpu.fission import Copies, Fission, copy_ops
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
    can_cut = reads and around and is_scalar_fold and cut_before(inner).is_possible
    return inner if can_cut else None


def cut_before(inner: Operation) -> Fission:
    """What only reads, and only for the sake of what follows the inner loop, is left until then."""
    loop = inner.parent_op()
    assert inner.parent is not None and loop is not None
    before = list(takewhile(lambda op: op is not inner, inner.parent.ops))
    if any(type(op) in ACCESSES and not op.results for top in before for op in top.walk()):
        return Fission(loop, before)
    first: list[Operation] = []
    needed: set[SSAValue] = {value for op in inner.walk() for value in op.operands}
    for op in reversed(before):
        if op.regions or not only_reads(op) or needed.intersection(op.results):
            first.insert(0, op)
            needed.update(value for inside in op.walk() for value in inside.operands)
    return Fission(loop, first)


def finish(b: Builder, cut: Fission, inner: Operation, copies: Copies, sums: list[Value]) -> None:
    """Run the rest of an iteration, given what its inner loop came to."""
    copies.update(zip(inner.results, unwrap(sums), strict=True))
    copy_ops(b, (op for op in cut.rest if op is not inner), copies)
