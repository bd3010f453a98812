"""Implicit casts. They sink into branches and literals, which so take the type asked for."""

import math
from collections.abc import Sequence
from dataclasses import replace

from gpuopt.frontends.fugl import core, types
from gpuopt.frontends.fugl.core import Expression, Variable
from gpuopt.frontends.fugl.types import CHAR, DOUBLE, FLOAT, INT, INT64, NUMBERS, VOID, Type
from gpuopt.support.errors import CompileError
from gpuopt.support.reals import single

_BOUNDS = {
    CHAR: (0, 255),
    INT: (-(2**31), 2**31 - 1),
    INT64: (-(2**63), 2**63 - 1),
}


def fits(number: float, type_: Type) -> bool:
    if type_ in types.FLOATS:
        return type_ is DOUBLE or math.isfinite(single(number))
    if not isinstance(type_, types.Basic) or type_ not in _BOUNDS:
        return False
    low, high = _BOUNDS[type_]
    return low <= number <= high and isinstance(number, int)


def is_literal(value: Expression) -> bool:
    """Whether it owes the widths of its numbers to literals alone."""
    match value:
        case core.Constant() | core.Arithmetic():
            return value.is_literal
        case core.Pliable():
            return True
        case core.ArrayLiteral(operands=parts) | core.If(branches=parts):
            return all(map(is_literal, parts))
        case core.Block(operands=[*_, last]) | core.Let(body=last):
            return is_literal(last)
        case core.Lambda():
            return value.is_inferred and is_literal(value.body)
    return False


def widens(source: Type, target: Type) -> bool:
    """Whether literals may follow. They do not become floats, since `7 / 2` would change."""
    return (source, target) in ((INT, INT64), (FLOAT, DOUBLE))


def coerce(value: Expression, type_: Type) -> Expression:
    """`value` as a `type_`, or a `CompileError`. An array may move between host and device."""
    if value.type == type_ and not isinstance(value, core.Generic):
        return value
    if type_ is VOID:
        return discard(value)
    if types.is_unknown(value.type, type_):
        return Expression(value.position, type_)
    if (sunk := _sink(value, type_)) is not None:
        return sunk
    match value.type, type_:
        case types.Function() as source, types.Function() as target:
            return _adapt(value, source, target)
        case types.Tuple() as source, types.Tuple() as target if source.names == target.names:
            return _cast_fields(value, source, target)
        case types.Array(source), types.Array(target) if source in (target, types.NOTHING):
            return core.Convert(value.position, type_, [value])
        case source, target if source is types.NOTHING or _is_upcast(source, target):
            return core.Convert(value.position, type_, [value])
    raise mismatch(value, type_)


def _is_upcast(source: Type, target: Type) -> bool:
    return source in NUMBERS and types.join(source, target) == target


def mismatch(value: Expression, type_: Type) -> CompileError:
    hint = ""
    if value.type in NUMBERS and type_ in NUMBERS:
        hint = f"; to cast it, write to{type_}(...)"
    return CompileError(f"expected {type_}, found {value.type}{hint}", value.position)


def _sink(value: Expression, type_: Type) -> Expression | None:
    def each(operands: Sequence[Expression], target: Type) -> list[Expression]:
        return [coerce(operand, target) for operand in operands]

    match value, type_:
        case core.Constant(value=int() | float() as number, is_literal=True), _:
            if not fits(number, type_) and fits(number * 0, type_):
                raise CompileError(f"{number} is out of range for {type_}", value.position)
            return replace(value, type=type_) if fits(number, type_) else None
        case core.Arithmetic(is_literal=True), _ if widens(value.type, type_):
            return replace(value, type=type_, operands=each(value.operands, type_))
        case core.Pliable(operands=[call]), _:
            may_change = value.type not in NUMBERS or widens(value.type, type_)
            return (value.retyped(type_) if may_change else None) or coerce(call, type_)
        case core.Lambda(type=types.Function(taken)), types.Function() if is_literal(value):
            if taken == type_.parameters:
                return replace(value, type=type_, body=coerce(value.body, type_.result))
        case core.Convert(operands=[operand]), _ if _is_upcast(value.type, type_):
            return coerce(operand, type_)
        case core.ArrayLiteral(), types.Array(element):
            return replace(value, type=type_, operands=each(value.operands, element))
        case core.Concatenate(type=types.Array(source, False)), types.Array(element) if (
            source != element
        ):
            host = types.Array(element)
            return coerce(replace(value, type=host, operands=each(value.operands, host)), type_)
        case core.Construct(type=types.Tuple(names)), types.Tuple() if names == type_.names:
            fields = list(map(coerce, value.operands, type_.fields))
            return replace(value, type=type_, operands=fields)
        case core.Block(operands=[*others, last]), _:
            return replace(value, type=type_, operands=[*others, coerce(last, type_)])
        case core.Let(), _:
            return replace(value, type=type_, body=coerce(value.body, type_))
        case core.If(), _ if value.type is not VOID:
            return replace(value, type=type_, branches=each(value.branches, type_))
        case core.If(), _:
            message = f"expected {type_}, but this 'if' lacks an 'else' or has a Void branch"
            raise CompileError(message, value.position)
        case core.Generic(), types.Function(parameters) if len(parameters) == value.arity:
            return coerce(value.resolve(parameters), type_)
    return None


def _cast_fields(value: Expression, source: types.Tuple, target: types.Tuple) -> Expression:
    at, variables = value.position, list[Variable]()
    held = hold(value, variables)
    fields = [core.Field(at, type_, [held], n) for n, type_ in enumerate(source.fields)]
    try:
        cast = list(map(coerce, fields, target.fields))
    except CompileError:
        raise mismatch(value, target) from None
    return core.let(variables, core.Construct(at, target, cast), at)


def _adapt(function: Expression, source: types.Function, target: types.Function) -> Expression:
    """A function may take wider arguments than it will be given, and return a narrower result."""
    at, variables = function.position, list[Variable]()
    parameters = [Variable.parameter("x", type_) for type_ in target.parameters]
    pairs = zip(parameters, source.parameters, strict=True)
    try:
        arguments = [coerce(parameter.passed_as(type_, at), type_) for parameter, type_ in pairs]
        call = core.Apply(at, source.result, [hold(function, variables), *arguments])
        return core.let(
            variables, core.Lambda(at, target, parameters, coerce(call, target.result)), at
        )
    except (CompileError, ValueError):
        raise mismatch(function, target) from None


def discard(value: Expression) -> Expression:
    """`value`, run for its effects alone."""
    for outcome in core.outcomes(value):
        if isinstance(outcome, (core.Generic, core.Lambda)):
            message = "this function is never called: are some arguments missing?"
            raise CompileError(message, outcome.position)
    return value if value.type is VOID else core.Convert(value.position, VOID, [settle(value)])


def settle(value: Expression) -> Expression:
    """`value`, where no context will say what type it should have."""
    if types.GENERIC not in types.spelt_in(value.type):
        return value
    match value:
        case core.Generic():
            return value.resolve(None)
        case core.Block(operands=[*_, last]) | core.Let(body=last):
            return coerce(value, settle(last).type)
    raise CompileError("declare the type of this, since it is generic", value.position)


def hold(value: Expression, variables: list[Variable]) -> Expression:
    """What gives `value` again and again without effects, once `variables` have been bound."""
    if isinstance(value, core.Let) and isinstance(value.body, core.Lambda):
        variables += value.variables
        return value.body
    if isinstance(value, core.Generic) and value.given:
        return hold(settle(value), variables)
    if isinstance(value, (core.Constant, core.Lambda, core.Generic, core.Reference)):
        return value
    variables.append(Variable("held", value.type, value=value))
    return core.Local(value.position, value.type, variables[-1])


def common_type(values: Sequence[Expression], what: str) -> Type:
    common: Type = types.NOTHING
    for value in values:
        if (joined := types.join(common, value.type)) is None:
            raise CompileError(f"{what} differ in type: {common} and {value.type}", value.position)
        common = value.type if common is types.NOTHING else joined
    return common
