"""The types of operators."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import TypeAlias

from gpuopt.frontends.fugl import core, types
from gpuopt.frontends.fugl.checker.coercion import coerce, common_type, fits, is_literal, settle
from gpuopt.frontends.fugl.core import Expression
from gpuopt.frontends.fugl.types import BOOL, DOUBLE, FLOAT, FLOATS, INT, INT64, NUMBERS, Type
from gpuopt.frontends.kit.c_operators import COMPARISONS
from gpuopt.frontends.kit.diagnostics import too_deep
from gpuopt.support.errors import CompileError
from gpuopt.support.limits import MAX_NESTING
from gpuopt.support.source import Position

Step: TypeAlias = tuple[str, Position, Expression]
"""An operator, where it stands, and its right operand."""

_ON_FLOATS = ("+", "-", "*", "/")


def number(value: int | float, position: Position) -> Expression:
    for type_ in (INT, INT64) if isinstance(value, int) else (FLOAT, DOUBLE):
        if fits(value, type_):
            return core.Constant(position, type_, value, is_literal=True)
    raise CompileError("this number is too large for Int64", position)


def unary(operator: str, operand: Expression, position: Position) -> Expression:
    if operator == "!":
        operands = [coerce(operand, BOOL), core.Constant(position, BOOL, 0)]
        return core.Compare(position, BOOL, operands, "==")
    if operand.type not in NUMBERS and not types.is_unknown(operand.type):
        raise CompileError(f"'-' does not apply to {operand.type}", position)
    if operand.type in FLOATS:  # 0 - 0.0 would lack the sign.
        return infix(number(-1, position), [("*", position, operand)])
    return infix(number(0, position), [("-", position, operand)])


def infix(first: Expression, steps: Sequence[Step]) -> Expression:
    """A run of operators of one precedence."""
    operator, operands = steps[0][0], [first, *(operand for _, _, operand in steps)]
    if operator in ("and", "or"):
        return core.Logic(first.position, BOOL, [coerce(x, BOOL) for x in operands], operator)
    if types.is_unknown(*(operand.type for operand in operands)):
        return Expression(first.position, BOOL if operator in COMPARISONS else types.UNKNOWN)
    runs = [list(run) for _, run in groupby(steps, lambda step: step[0] == "++")]
    if max(len(runs), len(steps) * (operator in COMPARISONS)) > MAX_NESTING:
        raise too_deep(first.position)
    for run in runs:
        if operator in COMPARISONS:
            for step in run:
                first = _compare(first, *step)
        else:
            first = _concatenate(first, run) if run[0][0] == "++" else _arithmetic(first, run)
    return first


def _inapplicable(operator: str, at: Position, left: Type, right: Type) -> CompileError:
    hint = ""
    if operator == "+" and isinstance(left, types.Array):
        hint = "; '++' joins arrays"
    elif operator == "++" and types.STRING in (left, right):
        hint = "; toString(...) makes text of any value"
    return CompileError(f"'{operator}' does not apply to {left} and {right}{hint}", at)


def _arithmetic(first: Expression, steps: Sequence[Step]) -> Expression:
    """A new node starts only where the type grows, so a long sum is shallow."""
    operands, operators, type_ = [first], list[tuple[str, Position]](), first.type

    def finish() -> Expression:
        if not operators:
            return first
        literal = all(is_literal(x) or (type_ in FLOATS and x.type not in FLOATS) for x in operands)
        cast = [coerce(operand, type_) for operand in operands]
        return core.Arithmetic(first.position, type_, cast, operators, literal)

    for operator, at, right in steps:
        common = types.join(types.join(type_, INT) or types.VOID, right.type)
        if common not in NUMBERS or (common in FLOATS and operator not in _ON_FLOATS):
            raise _inapplicable(operator, at, type_, right.type)
        assert common is not None
        if common != type_:
            operands, operators = [finish()], []
        type_ = common
        operands.append(right)
        operators.append((operator, at))
    return finish()


def _concatenate(first: Expression, steps: Sequence[Step]) -> Expression:
    for (_, at, right), left in zip(steps, [first, *(x for _, _, x in steps)], strict=False):
        if not (isinstance(left.type, types.Array) and isinstance(right.type, types.Array)):
            raise _inapplicable("++", at, left.type, right.type)
    operands = [first, *(operand for _, _, operand in steps)]
    type_ = common_type(operands, "the operands of '++'")
    return core.Concatenate(steps[0][1], type_, [coerce(operand, type_) for operand in operands])


def _compare(left: Expression, operator: str, at: Position, right: Expression) -> Expression:
    left, right = settle(left), settle(right)
    common = types.join(left.type, right.type)
    held = list(types.held_by(common)) if common else []
    by_content = operator in ("==", "!=") and not any(isinstance(t, types.Function) for t in held)
    if common is None or common is types.VOID or not (common in NUMBERS or by_content):
        raise _inapplicable(operator, at, left.type, right.type)
    common = INT if common is types.CHAR else common
    result: Expression = core.Compare(
        at, BOOL, [coerce(left, common), coerce(right, common)], operator
    )
    if any(map(types.is_on_device, held)):
        result = on_device_only(result, "compared")
    return replace(result, position=at)


def on_device_only(use: Expression, how: str) -> Expression:
    advice = "copy it first, as in 'let [T] copy = ...'"
    complaint = f"on the host, a gpu array cannot be {how}; {advice}"
    return core.DeviceOnly(use.position, use.type, [use], complaint)
