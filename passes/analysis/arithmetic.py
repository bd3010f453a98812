"""What single `arith` ops on integers say."""

from xdsl.dialects import arith
from xdsl.ir import Block, Operation, SSAValue

from gpuopt.dialects.folding import DIVISIONS, constant_of
from gpuopt.dialects.types import bit_width, index, is_integer
from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.rewriting import users

CASTS = (arith.IndexCastOp, arith.ExtSIOp, arith.ExtUIOp, arith.TruncIOp)


def narrows(cast: Operation) -> bool:
    return bit_width(cast.results[0].type) < bit_width(cast.operands[0].type)


def uncast(value: SSAValue) -> SSAValue:
    """What it was before it was extended with its sign."""
    while isinstance(op := value.owner, (arith.IndexCastOp, arith.ExtSIOp)) and not narrows(op):
        value = op.input
    return value


def shift_count(op: Operation) -> int | None:
    """If it is a constant, for which the shift multiplies or divides by a positive number."""
    count = constant_of(op.operands[1])
    is_plain = isinstance(count, int) and 0 <= count < bit_width(op.results[0].type) - 1
    return int(count or 0) if is_plain else None


def guarded_divisor(test: SSAValue) -> SSAValue | None:
    """The divisor that is tested for being -1, by which the least number cannot be divided."""
    op = test.owner
    if isinstance(op, arith.CmpiOp) and relation_of(op) == "eq" and constant_of(op.rhs) == -1:
        chosen = (user.result for user in users(test) if isinstance(user, arith.SelectOp))
        if any(
            isinstance(u, DIVISIONS) and u.rhs is value for value in chosen for u in users(value)
        ):
            return op.lhs
    return None


def widens(op: Operation) -> bool:
    return isinstance(op, CASTS) and bit_width(op.result.type) > bit_width(op.input.type)


def relation_of(test: arith.CmpiOp) -> str:
    return arith.CMPI_COMPARISON_OPERATIONS[test.predicate.value.data]


def tested_index(test: Operation | Block) -> SSAValue | None:
    """The index that an op tests for being from 0 to below its second operand, if it does that."""
    if not isinstance(test, arith.CmpiOp) or test.lhs.type != index:
        return None
    return test.lhs if relation_of(test) == "ult" else None


def can_recompute(op: Operation) -> bool:
    """Whether a copy of it gives the same, wherever its operands exist.

    Two copies of a float expression may round differently.
    """
    on_integers = op.dialect_name() == "arith" and all(map(is_integer, op.operand_types))
    return on_integers and is_speculatable(op)
