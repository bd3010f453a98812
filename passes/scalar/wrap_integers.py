from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import check, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.regions import outwards
from gpuopt.dialects.types import bit_width, is_integer
from gpuopt.passes.analysis.arithmetic import guarded_divisor
from gpuopt.passes.rewriting import rewrite


@dataclass(frozen=True)
class WrapIntegers(ModulePass):
    """Take shift counts modulo the width, and let the least number divided by -1 wrap.

    The builder does both, so this is for IR that was written by hand. It adds no checks. It leaves
    alone what already has the builder's form, and what `prove-ranges` or a later pass has made.

        %y = arith.shrsi %x, %count : i32

    becomes

        %low = arith.andi %count, %c31 : i32
        %y = arith.shrsi %x, %low : i32
    """

    name = "wrap-integers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if place.COUNTED not in op.attributes:
            rewrite(op, Operation, _wrap)


def _wrap(b: Builder, op: Operation) -> Sequence[Value] | None:
    shifts = isinstance(op, (arith.ShLIOp, arith.ShRSIOp, arith.ShRUIOp))
    if not (shifts or isinstance(op, (arith.DivSIOp, arith.RemSIOp))):
        return None
    x, y = b.values(op.operands)
    if not is_integer(x.type) or any(check.FORESEEN in outer.attributes for outer in outwards(op)):
        return None
    if shifts:
        if _is_below_width(y.ssa):
            return None
        return [b.binary(type(op), None, x, y & bit_width(x.type) - 1)]
    if _is_never_minus_one(y.ssa):
        return None
    negates = y.eq(-1)
    result = b.binary(type(op), None, x, b.select(negates, 1, y))
    return [b.select(negates, -x, result) if isinstance(op, arith.DivSIOp) else result]


def _is_below_width(count: SSAValue) -> bool:
    masks = count.owner.operands if isinstance(count.owner, arith.AndIOp) else [count]
    return any(constant_of(mask) in range(bit_width(count.type)) for mask in masks)


def _is_never_minus_one(divisor: SSAValue) -> bool:
    if isinstance(choice := divisor.owner, arith.SelectOp):
        return guarded_divisor(choice.cond) is choice.rhs and constant_of(choice.lhs) == 1
    return constant_of(divisor) not in (None, -1)
