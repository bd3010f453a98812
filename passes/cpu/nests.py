"""Nests of two loops, whose outer body has a part before the inner loop and a part after it."""

from itertools import takewhile

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import check, par
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import is_scalar
from gpuopt.passes.analysis.accesses import ACCESSES, is_store
from gpuopt.passes.analysis.effects import only_reads
from gpuopt.passes.analysis.induction import Induction, counts_by_one, limits_of
from gpuopt.passes.analysis.loops import LOOPS, is_heavy
from gpuopt.passes.cpu.fission import Fission
from gpuopt.passes.rewriting import contains
from gpuopt.passes.utils.copies import Copies, copy_ops


def only_inner_loop(loop: Operation) -> scf.ForOp | par.ReduceOp | None:
    """If it is light, unchecked and always as long, and the body can be cut before it."""
    body = loop.regions[0]
    inner = next((op for op in body.ops if isinstance(op, LOOPS)), None)
    if not (isinstance(inner, (scf.ForOp, par.ReduceOp)) and counts_by_one(inner)):
        return None
    if is_heavy(*inner.regions) or contains(inner, check.ThatOp):
        return None
    if any(Induction(loop).slope(end) != 0 for end in limits_of(inner)):
        return None
    plain = (*ACCESSES, scf.IfOp, check.ThatOp)
    if not all(op is inner or isinstance(op, plain) or only_reads(op) for op in nested_ops(body)):
        return None
    can_cut = all(map(is_scalar, inner.result_types)) and cut_before(inner).is_possible
    return inner if can_cut else None


def is_sum(inner: Operation) -> bool:
    """Or any other fold that writes nothing."""
    return bool(inner.results) and not _stores(inner)


def _stores(*ops: Operation) -> bool:
    return any(is_store(op) for top in ops for op in top.walk())


def cut_before(inner: Operation) -> Fission:
    """What only reads, and only for the sake of what follows the inner loop, is left until then."""
    loop = inner.parent_op()
    assert inner.parent is not None and loop is not None
    before = list(takewhile(lambda op: op is not inner, inner.parent.ops))
    if _stores(*before, inner):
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
