"""Recognising a read and a write of a scalar that together change it by one operation."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.dialects import arith, scf
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import direct_ops
from gpuopt.dialects.types import bit_width, is_float
from gpuopt.passes.analysis.aliases import is_available
from gpuopt.passes.analysis.arithmetic import relation_of
from gpuopt.passes.rewriting import users
from gpuopt.passes.utils.updates import change_of, neutral

_WRAPPING = (par.Change.ADD, par.Change.MUL, par.Change.AND, par.Change.OR, par.Change.XOR)
_RESIZES = (arith.ExtSIOp, arith.ExtUIOp, arith.TruncIOp, arith.ExtFOp, arith.TruncFOp)
_SUBTRACTIONS = (arith.SubiOp, arith.SubfOp)


class Update(NamedTuple):
    change: par.Change
    operand: Callable[[Builder], Value]
    at: Operation
    """The read, if something else uses what that found; else what the update replaces."""


def find_update(read: Operation, write: Operation, new: SSAValue, *, exact: bool) -> Update | None:
    """`write` stores `new`. Unless it must be `exact`, floats may be regrouped."""
    old = read.results[0]
    if not is_available(old, write):
        return None
    exact &= is_float(old.type)
    return _arithmetic(read, write, new, exact) or (None if exact else _extreme(old, write, new))


def _arithmetic(read: Operation, write: Operation, new: SSAValue, exact: bool) -> Update | None:
    """For `x = x + a - b`, the operand is `0 + a - b`."""
    old = read.results[0]
    chain = _chain(old, new)
    steps = [op for op in chain if not isinstance(op, _RESIZES)]
    changes = {par.Change.ADD if isinstance(op, _SUBTRACTIONS) else change_of(op) for op in steps}
    if len(changes) != 1 or (change := changes.pop()) is None or (exact and len(chain) > 1):
        return None
    if len(steps) < len(chain) and not _ignores_width(change, chain):
        return None

    def operand(b: Builder) -> Value:
        mapping: dict[SSAValue, SSAValue] = {old: neutral(b, change, old.type).ssa}
        for op in chain:
            b.copy(op, mapping)
        return b.value(mapping[new])

    links = [old, *(op.results[0] for op in chain)]
    if all(link.has_one_use() for link in links):
        return Update(change, operand, write)
    others = (value for op in chain for value in op.operands if value not in links)
    if read.parent is write.parent and all(is_available(value, read) for value in others):
        return Update(change, operand, read)
    return None


def _chain(start: SSAValue, end: SSAValue) -> list[Operation]:
    """The ops that lead from one value to the other, if there is just one way."""
    reached, pending = {start}, [start]
    for value in pending:
        for op in users(value):
            pending += [result for result in op.results if result not in reached]
            reached.update(op.results)
    chain: list[Operation] = []
    while end is not start:
        if end not in reached or not isinstance(end.owner, Operation):
            return []
        op = end.owner
        sources = [value for value in op.operands if value in reached]
        if len(sources) != 1 or (isinstance(op, _SUBTRACTIONS) and op.lhs is not sources[0]):
            return []
        chain.append(op)
        end = sources[0]
    return chain[::-1]


def _ignores_width(change: par.Change, chain: Sequence[Operation]) -> bool:
    """Whether computing in a wider type and narrowing the operand comes to the same."""
    type_ = chain[-1].results[0].type
    never_narrower = all(bit_width(op.results[0].type) >= bit_width(type_) for op in chain)
    return never_narrower and (is_float(type_) or change in _WRAPPING)


def _extreme(old: SSAValue, write: Operation, new: SSAValue) -> Update | None:
    """`if (a > x) x = a`, or `x = a > x ? a : x`, where `a` does not depend on `x`."""
    choice, branch = new.owner, write.parent_op()
    if isinstance(choice, arith.SelectOp) and old in choice.operands and new.has_one_use():
        test, if_true, at = choice.cond, choice.rhs is old, write
        new, choosers = choice.lhs if if_true else choice.rhs, [choice]
    elif isinstance(branch, scf.IfOp) and _does_only(branch, write):
        test, if_true, at, choosers = branch.cond, True, branch, []
    else:
        return None
    compare = test.owner
    if not (isinstance(compare, (arith.CmpiOp, arith.CmpfOp)) and test.has_one_use()):
        return None
    is_independent = new is not old and set(users(old)) <= {compare, *choosers}
    if set(compare.operands) != {old, new} or not is_independent:
        return None
    if isinstance(compare, arith.CmpfOp):
        relation = arith.CMPF_COMPARISON_OPERATIONS[compare.predicate.value.data]
        if relation[0] != "o" or not if_true:
            return None
    else:
        relation = relation_of(compare)
    if relation[1:] not in ("gt", "ge", "lt", "le"):
        return None
    is_max = (relation[1] == "g") == ((compare.lhs is new) == if_true)
    change = par.Change("u" * (relation[0] == "u") + ("max" if is_max else "min"))

    def operand(b: Builder) -> Value:
        """The comparison ignores a NaN, which the change would keep."""
        return b.select(b.value(new).eq(b.value(new)), b.value(new), neutral(b, change, old.type))

    return Update(change, operand, at)


def _does_only(branch: scf.IfOp, write: Operation) -> bool:
    then, otherwise = (direct_ops(region)[:-1] for region in branch.regions)
    return then == [write] and not otherwise and not branch.results
