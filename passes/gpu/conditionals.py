"""Taking inner parallel loops out of conditionals, so that threads can share them.

A loop whose branch is not taken gets a length of 0. The ops around it keep their condition.
"""

from xdsl.dialects import arith, scf
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.regions import direct_ops
from gpuopt.dialects.types import i1, is_scalar
from gpuopt.passes.analysis.arithmetic import relation_of
from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.analysis.loops import is_wide
from gpuopt.passes.rewriting import detach, replace


def uncover_loops(outer: par.Loop) -> None:
    for op in list(outer.body.ops):
        if isinstance(op, scf.IfOp) and _hides_loop(op) and _can_open(op):
            b = Builder.before(op)
            _open(b, op, b.constant(1, i1))


def _hides_loop(op: Operation) -> bool:
    return isinstance(op, scf.IfOp) and any(
        is_wide(inner) if isinstance(inner, par.Loop) else _hides_loop(inner)
        for inner in direct_ops(*op.regions)
    )


def _can_open(op: Operation) -> bool:
    """Only scalars have a value to stand for what was not computed."""
    return _gives_scalars(op) and all(
        _can_open(inner) if _hides_loop(inner) else is_speculatable(inner) or _gives_scalars(inner)
        for inner in direct_ops(*op.regions)
    )


def _gives_scalars(op: Operation) -> bool:
    return all(map(is_scalar, op.result_types))


def _open(b: Builder, choice: scf.IfOp, reached: Value) -> None:
    condition, sides = b.value(choice.cond), []
    for region, taken in zip(choice.regions, (condition, ~condition), strict=True):
        if region.blocks:
            *ops, end = region.block.ops
            for op in ops:
                _move_out(b, op, reached & taken)
            sides.append(b.values(end.operands))
    replace(choice, unwrap(b.select(condition, *pair) for pair in zip(*sides, strict=True)))


def _move_out(b: Builder, op: Operation, taken: Value) -> None:
    if isinstance(op, scf.IfOp) and _hides_loop(op):
        _open(b, op, taken)
    elif isinstance(op, par.Loop):
        if not _says_positive(taken.ssa.owner, op.length):
            op.operands[0] = b.select(taken, b.value(op.length), 0).ssa
        b.insert(detach(op))
    elif is_speculatable(op):
        b.insert(detach(op))
    else:
        zeros = [b.constant(0, type_) for type_ in op.result_types]
        replace(op, unwrap(b.if_else(taken, lambda: b.emit_all(op.clone()), lambda: zeros)))


def _says_positive(test: object, length: SSAValue) -> bool:
    if not isinstance(test, arith.CmpiOp):
        return False
    return relation_of(test) == "sgt" and test.lhs is length and constant_of(test.rhs) == 0
