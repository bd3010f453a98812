"""Arithmetic as expressions."""

from collections.abc import Sequence

from xdsl.dialects import arith, ub
from xdsl.ir import Attribute, Operation

from gpuopt.dialects import mathx, opencl
from gpuopt.dialects.folding import constant_of, never_wraps
from gpuopt.dialects.types import bit_width, i1, is_integer
from gpuopt.targets.opencl_c.syntax import (
    CHOICE,
    COMPARISON,
    Expression,
    as_signed,
    as_unsigned,
    binary,
    call,
    cast,
    literal,
    prefix,
    type_name,
)

_OPERATORS = {
    "+": ("addi", "addf"),
    "-": ("subi", "subf"),
    "*": ("muli", "mulf"),
    "/": ("divui", "divsi", "divf"),
    "%": ("remui", "remsi"),
    "&": ("andi",),
    "|": ("ori",),
    "^": ("xori",),
    "<<": ("shli",),
    ">>": ("shrui", "shrsi"),
}
_SYMBOLS = {f"arith.{name}": symbol for symbol, names in _OPERATORS.items() for name in names}
_LOGICAL = {"&": "&&", "|": "||", "^": "!="}
_RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OPPOSITES = {"eq": "ne", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}
_SIGNED = ("arith.divsi", "arith.remsi", "arith.shrsi", *opencl.ON_SIGNED)
_FROM_SIGNED = (arith.ExtSIOp, arith.SIToFPOp, arith.IndexCastOp)
_CASTS = (
    arith.ExtUIOp,
    arith.TruncIOp,
    arith.UIToFPOp,
    arith.FPToUIOp,
    arith.ExtFOp,
    arith.TruncFOp,
)


def expression(op: Operation, operands: Sequence[Expression]) -> Expression | None:
    """The op's result, or None if it is no scalar op that OpenCL C can spell."""
    if len(op.results) != 1:
        return None
    type_ = op.results[0].type
    match op:
        case arith.ConstantOp() | ub.PoisonOp():
            number = constant_of(op.results[0])
            return literal(0 if number is None else number, type_)
        case arith.CmpiOp():
            return _integer_comparison(op, *operands)
        case arith.CmpfOp():
            return _float_comparison(op, *operands)
        case arith.SelectOp():
            parts = (operand.within(COMPARISON) for operand in operands)
            choice = Expression("{} ? {} : {}".format(*parts), CHOICE)
            return _narrowed(choice, type_)
        case arith.NegfOp():
            return prefix("-", *operands)
        case mathx.LdexpOp():
            return call("ldexp", operands[0], as_signed(operands[1], op.exponent.type))
        case _ if op.name in _SIGNED or _is_signed_sum(op):
            signed = _apply(op, [as_signed(operand, type_) for operand in operands])
            return (
                as_unsigned(signed, type_) if bit_width(type_) >= 32 else _narrowed(signed, type_)
            )
        case _ if op.name in _SYMBOLS or opencl.function(op):
            return _narrowed(_apply(op, operands), type_)
    return _conversion(op, operands[0], type_) if len(operands) == 1 else None


def _is_signed_sum(op: Operation) -> bool:
    """Signed arithmetic tells a compiler that it does not wrap. C shifts no negative number."""
    return never_wraps(op) and not isinstance(op, arith.ShLIOp)


def _is_narrow(type_: Attribute) -> bool:
    """Whether C computes with it as an `int`."""
    return is_integer(type_) and 1 < bit_width(type_) < 32


def _narrowed(result: Expression, type_: Attribute) -> Expression:
    return cast(type_name(type_), result) if _is_narrow(type_) else result


def _apply(op: Operation, operands: Sequence[Expression]) -> Expression:
    if function := opencl.function(op):
        return call(function, *operands)
    (left, right), symbol, type_ = operands, _SYMBOLS[op.name], op.results[0].type
    if type_ == i1:
        negates = symbol == "^" and right.text == "true"
        return prefix("!", left) if negates else binary(left, _LOGICAL[symbol], right)
    if symbol == "*" and _is_narrow(type_):
        left = cast("uint", left)
    return binary(left, symbol, right)


def _integer_comparison(op: arith.CmpiOp, left: Expression, right: Expression) -> Expression:
    predicate = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
    if predicate.startswith("s"):
        left, right = as_signed(left, op.lhs.type), as_signed(right, op.lhs.type)
    return binary(left, _RELATIONS[predicate[-2:]], right)


def _float_comparison(op: arith.CmpfOp, left: Expression, right: Expression) -> Expression:
    def ordered(relation: str) -> Expression:
        if relation == "ne":
            return binary(ordered("lt"), "||", ordered("gt"))
        return binary(left, _RELATIONS[relation], right)

    predicate = arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data]
    match predicate:
        case "true" | "false":
            return Expression(predicate)
        case "ord" | "uno":
            numbers = binary(binary(left, "==", left), "&&", binary(right, "==", right))
            return numbers if predicate == "ord" else prefix("!", numbers)
        case "une":
            return binary(left, "!=", right)
    order, relation = predicate[0], predicate[1:]
    return ordered(relation) if order == "o" else prefix("!", ordered(_OPPOSITES[relation]))


def _conversion(op: Operation, operand: Expression, type_: Attribute) -> Expression | None:
    source, name = op.operands[0].type, type_name(type_)
    if name == type_name(source) and isinstance(op, (arith.IndexCastOp, arith.BitcastOp)):
        return operand
    if isinstance(op, arith.BitcastOp):
        return call(f"as_{name}", operand)
    if isinstance(op, arith.FPToSIOp):
        return as_unsigned(cast(name.removeprefix("u"), operand), type_)
    if isinstance(op, _FROM_SIGNED):
        narrows = is_integer(type_) and bit_width(type_) < bit_width(source)
        return cast(name, operand if narrows else as_signed(operand, source))
    return cast(name, operand) if isinstance(op, _CASTS) else None
