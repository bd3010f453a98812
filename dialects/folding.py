"""Constant folding and algebraic identities for `arith`, shared by the builder and the passes.

Integers are held as signed Python ints, except that an `i1` is 0 or 1. Float arithmetic is left
to LLVM, which rounds as the target does.
"""

import operator
from collections.abc import Callable, Sequence

from xdsl.dialects import arith
from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from gpuopt.dialects.types import bit_width, is_integer


def constant_of(value: SSAValue) -> int | float | None:
    if not (isinstance(value, OpResult) and isinstance(value.op, arith.ConstantOp)):
        return None
    attribute = value.op.properties["value"]
    if isinstance(attribute, IntegerAttr):
        return wrap(attribute.value.data, value.type)
    return attribute.value.data if isinstance(attribute, FloatAttr) else None


NO_SIGNED_WRAP = arith.IntegerOverflowAttr([arith.IntegerOverflowFlag.NSW])


def never_wraps(op: Operation) -> bool:
    """Whether the op has the flag that promises its exact result, taken as signed, to fit."""
    flags = op.properties.get("overflowFlags")
    return isinstance(flags, arith.IntegerOverflowAttr) and NO_SIGNED_WRAP.data <= flags.data


def wrap(number: int, type_: Attribute) -> int:
    """`number` as a value of an integer type."""
    width = bit_width(type_)
    if width == 1:
        return number & 1
    half = 1 << (width - 1)
    return (number + half) % (2 * half) - half


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_SIGNED: dict[type[Operation], Callable[..., int]] = {
    arith.AddiOp: operator.add,
    arith.SubiOp: operator.sub,
    arith.MuliOp: operator.mul,
    arith.AndIOp: operator.and_,
    arith.OrIOp: operator.or_,
    arith.XOrIOp: operator.xor,
    arith.MinSIOp: min,
    arith.MaxSIOp: max,
    arith.DivSIOp: _quotient,
    arith.RemSIOp: lambda a, b: a - b * _quotient(a, b),
    arith.ShLIOp: operator.lshift,
    arith.ShRSIOp: operator.rshift,
    arith.ExtSIOp: int,
    arith.TruncIOp: int,
    arith.IndexCastOp: int,
}
_UNSIGNED: dict[type[Operation], Callable[..., int]] = {
    arith.DivUIOp: operator.floordiv,
    arith.RemUIOp: operator.mod,
    arith.ShRUIOp: operator.rshift,
    arith.MinUIOp: min,
    arith.MaxUIOp: max,
    arith.ExtUIOp: int,
}
DIVISIONS = (arith.DivSIOp, arith.RemSIOp, arith.DivUIOp, arith.RemUIOp)
_SHIFTS = (arith.ShLIOp, arith.ShRSIOp, arith.ShRUIOp)
_RELATIONS = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}


def evaluate(op: Operation, operands: Sequence[int]) -> int | None:
    """The result of an integer op on these operands, or None if it has none or is unknown."""
    kind = type(op)
    if kind is arith.SelectOp:
        return operands[1] if operands[0] else operands[2]
    function: Callable[..., int]
    if isinstance(op, arith.CmpiOp):
        predicate = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
        function, signed = _RELATIONS[predicate[-2:]], predicate[0] != "u"
    elif kind in _SIGNED or kind in _UNSIGNED:
        function, signed = _SIGNED.get(kind) or _UNSIGNED[kind], kind in _SIGNED
    else:
        return None
    if kind in DIVISIONS and operands[1] == 0:
        return None
    width = bit_width(op.operands[0].type)
    if not signed:
        operands = [number % (1 << width) for number in operands]
    elif width == 1:
        operands = [-number for number in operands]
    if kind in _SHIFTS and not 0 <= operands[1] < width:
        return None
    return wrap(int(function(*operands)), op.results[0].type)


def fold(op: Operation) -> SSAValue | int | None:
    """An existing value or an integer that equals the result of `op`, if there is a plain one."""
    if isinstance(op, arith.SelectOp):
        return _fold_select(op)
    if not (op.name.startswith("arith.") and op.operands and is_integer(op.operands[0].type)):
        return None
    constants = [constant_of(operand) for operand in op.operands]
    if None not in constants:
        return evaluate(op, [int(c) for c in constants if c is not None])
    if isinstance(op, arith.IndexCastOp):
        return _fold_round_trip(op)
    if isinstance(op, arith.CmpiOp):
        return evaluate(op, [0, 0]) if op.lhs is op.rhs else None
    if isinstance(op, arith.SignlessIntegerBinaryOperation):
        return _fold_binary(op, *constants)
    return None


def _fold_select(op: arith.SelectOp) -> SSAValue | None:
    if (condition := constant_of(op.cond)) is not None:
        return op.lhs if condition else op.rhs
    if op.lhs is op.rhs:
        return op.lhs
    if op.lhs.type == op.cond.type and (constant_of(op.lhs), constant_of(op.rhs)) == (1, 0):
        return op.cond
    return None


def _fold_round_trip(op: arith.IndexCastOp) -> SSAValue | None:
    inner = op.input.owner
    if not (isinstance(inner, arith.IndexCastOp) and inner.input.type == op.result.type):
        return None
    return inner.input if bit_width(op.input.type) >= bit_width(op.result.type) else None


def _fold_binary(
    op: arith.SignlessIntegerBinaryOperation, left: float | None, right: float | None
) -> SSAValue | int | None:
    kind = type(op)
    if op.lhs is op.rhs:
        if kind in (arith.AndIOp, arith.OrIOp, arith.MinSIOp, arith.MaxSIOp):
            return op.lhs
        return 0 if kind in (arith.SubiOp, arith.XOrIOp) else None
    ones = wrap(-1, op.result.type)
    units = {arith.AddiOp: 0, arith.OrIOp: 0, arith.XOrIOp: 0, arith.MuliOp: 1, arith.AndIOp: ones}
    zeros = {arith.MuliOp: 0, arith.AndIOp: 0, arith.OrIOp: ones}
    right_units = {arith.SubiOp: 0, arith.DivSIOp: 1, arith.DivUIOp: 1, **units}
    right_units |= dict.fromkeys(_SHIFTS, 0)
    if kind in zeros and zeros[kind] in (left, right):
        return zeros[kind]
    if kind in right_units and right == right_units[kind]:
        return op.lhs
    return op.rhs if kind in units and left == units[kind] else None
