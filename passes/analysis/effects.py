"""What an op does besides giving its results."""

from functools import cache
from itertools import islice

from xdsl.dialects import arith, memref, scf
from xdsl.ir import Operation
from xdsl.traits import IsTerminator, NoMemoryEffect, Pure

from gpuopt.dialects import fa
from gpuopt.dialects.folding import DIVISIONS, constant_of
from gpuopt.dialects.mathx import ARITHMETIC
from gpuopt.dialects.regions import nested_ops

_MOST_TRIVIAL_OPS = 64
_QUICK = (fa.LengthOp, fa.LiteralOp, fa.StringOp, fa.YieldOp)


@cache
def is_functional(kind: type[Operation]) -> bool:
    """Whether ops of this kind depend on their operands alone, and at worst fault."""
    if kind is fa.ForAllOp:
        return False
    # xDSL leaves the traits off some arith ops.
    return kind.dialect_name() in (*ARITHMETIC, "fa") or kind.has_trait(NoMemoryEffect)


@cache
def is_terminator(kind: type[Operation]) -> bool:
    return kind.has_trait(IsTerminator)


@cache
def _is_always_speculatable(kind: type[Operation]) -> bool:
    if kind.dialect_name() in ARITHMETIC:
        return "div" not in kind.name or kind is arith.DivfOp
    return kind is not fa.SliceOp and (kind.has_trait(Pure) or is_terminator(kind))


def is_speculatable(op: Operation) -> bool:
    """Whether `op` ends without a fault wherever its operands exist, even ahead of a check."""
    return _is_speculatable_alone(op) and all(map(_is_speculatable_alone, nested_ops(op)))


def is_trivial(*ops: Operation) -> bool:
    """Whether the ops are speculatable, and take a short time whatever their operands are."""
    walked = list(islice((inner for op in ops for inner in op.walk()), _MOST_TRIVIAL_OPS + 1))
    return len(walked) <= _MOST_TRIVIAL_OPS and all(
        _is_speculatable_alone(op) and (op.dialect_name() != "fa" or isinstance(op, _QUICK))
        for op in walked
    )


def _is_speculatable_alone(op: Operation) -> bool:
    if type(op) in DIVISIONS:
        return constant_of(op.operands[1]) not in (None, 0, -1)
    if isinstance(op, fa.ReduceOp):
        return bool(op.init)
    if isinstance(op, (scf.IfOp, fa.Primitive, fa.Traversal)):
        return True
    return _is_always_speculatable(type(op))


def only_reads(op: Operation) -> bool:
    return is_functional(type(op)) or is_terminator(type(op)) or isinstance(op, memref.LoadOp)
