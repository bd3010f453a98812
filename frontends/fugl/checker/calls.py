"""The types of calls: generic ones, partial ones, and launches."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from gpuopt.frontends.fugl import core, syntax, types
from gpuopt.frontends.fugl.checker.coercion import coerce, hold, is_literal, mismatch, widens
from gpuopt.frontends.fugl.checker.generics import asked_for, infer, left_to_literals, variables_in
from gpuopt.frontends.fugl.checker.operators import on_device_only
from gpuopt.frontends.fugl.checker.program import Program, Signature
from gpuopt.frontends.fugl.core import Expression, Variable
from gpuopt.frontends.fugl.modules import Declared
from gpuopt.frontends.fugl.types import BOOL, FLOAT, INT, INT64, VOID, Type
from gpuopt.frontends.kit.diagnostics import wrong_count
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

Target: TypeAlias = Declared | Expression
"""A function, the constructor of a record, or a function value."""
Expand: TypeAlias = Callable[[Declared, dict[str, Type], Sequence[Variable], Position], Expression]
"""Checks the body of a function of the prelude, as if it all stood at one position."""

_LEAST_NUMBER = {
    name: type_
    for type_, names in [
        (BOOL, "min max toBool toChar toInt toInt64 toFloat toDouble"),
        (INT, "abs"),
        (FLOAT, "sqrt exp log sin cos ceil floor pow"),
    ]
    for name in names.split()
}
"""The primitives that take only numbers, and the type to which they raise them."""
_ON_ELEMENTS = {"get": "read", "set": "written", "append": "extended", "push": "extended"}


class Calls:
    def __init__(self, program: Program, expand: Expand):
        self.program, self.expand = program, expand

    def signature(self, target: Target) -> Signature:
        if isinstance(target, Expression):
            if not isinstance(target.type, types.Function):
                raise CompileError(f"this is {target.type}, not a function", target.position)
            return Signature(target.type.parameters, target.type.result, [])
        if record := self.program.annotations.records.get(target):
            return Signature(record.fields, record, [])
        return self.program.signature(target)

    def call(self, target: Target, arguments: Sequence[Expression], at: Position) -> Expression:
        count = len(self.signature(target).parameters)
        if len(arguments) > count or (count and not arguments):
            raise wrong_count(_name(target), count, len(arguments), at)
        if len(arguments) < count:
            return self.partial(target, arguments, at)
        return self._pliable(target, arguments, at)

    def _pliable(self, target: Target, arguments: Sequence[Expression], at: Position) -> Expression:
        """So `sqrt(2)` is exact to a Double where one is asked for."""
        call = self._complete(target, arguments, at)
        patterns, result, _ = self.signature(target)
        if result is None or not left_to_literals(patterns, result, arguments):
            return call

        def retyped(wanted: Type) -> Expression | None:
            fixed = asked_for(result, wanted, infer(patterns, result, arguments))
            if fixed is None:
                return None
            return coerce(self._complete(target, arguments, at, fixed=fixed), wanted)

        return core.Pliable(at, call.type, [call], retyped)

    def partial(self, target: Target, given: Sequence[Expression], at: Position) -> Expression:
        """A function that takes the other arguments."""
        patterns, _, generic = self.signature(target)
        later = patterns[len(given) :]
        if any(isinstance(x, core.Reference) and x.path for x in given):
            raise wrong_count(_name(target), len(patterns), len(given), at)

        def resolve(wanted: Sequence[Type] | None) -> Expression:
            if wanted is None:
                known = infer(patterns, None, given)
                if not set(variables_in(*later)) <= set(known):
                    raise CompileError(
                        f"declare the type of this, since {_name(target)} is generic", at
                    )
                wanted = [types.substitute(pattern, lambda v: known[v.name]) for pattern in later]
            variables, parameters = list[Variable](), [Variable.parameter("x", t) for t in wanted]
            own = [x.passed_as(pattern, at) for x, pattern in zip(parameters, later, strict=True)]
            callee = hold(target, variables) if isinstance(target, Expression) else target
            body = self._complete(callee, [*given, *own], at, early=(len(given), variables))
            function = core.Lambda(at, types.Function(tuple(wanted), body.type), parameters, body)
            return core.let(variables, function, at)

        if generic and variables_in(*later):
            return core.Generic(at, types.GENERIC, _name(target), len(later), given, resolve)
        return resolve(later)

    def launch(
        self, count: Expression, kernel: Declared, arguments: Sequence[Expression], at: Position
    ) -> Expression:
        """The host computes the arguments, except that each thread makes its own lambdas."""
        if not (isinstance(kernel.syntax, syntax.Function) and kernel.syntax.is_gpu):
            raise CompileError(
                f"only a 'gpu func' can be launched, and {_name(kernel)} is none", at
            )
        if len(arguments) != (needed := len(kernel.syntax.parameters)):
            raise wrong_count(_name(kernel), needed, len(arguments), at)
        variables: list[Variable] = []
        count = hold(count, variables)
        body = self._complete(kernel, arguments, at, early=(len(arguments), variables))
        type_ = VOID if body.type is VOID else types.Array(body.type)
        return core.let(variables, core.Launch(at, type_, count, body), at)

    def launch_for(
        self, last: Expression, arguments: Sequence[Expression], at: Position
    ) -> Expression:
        if len(arguments) != 1:
            raise wrong_count("this 'for'", 1, len(arguments), at)
        variables: list[Variable] = []
        count = hold(core.Primitive(at, types.GPU, [last], "inclusive"), variables)
        function = hold(coerce(arguments[0], types.Function((INT64,), VOID)), variables)
        body = core.Apply(at, VOID, [function, core.Thread(at, INT64, "threadID")])
        return core.let(variables, core.Launch(at, VOID, count, body), at)

    def _complete(
        self,
        target: Target,
        arguments: Sequence[Expression],
        at: Position,
        early: tuple[int, list[Variable]] | None = None,
        fixed: Mapping[str, Type] = {},
    ) -> Expression:
        """`early` says how many arguments are computed ahead of the call, into which variables."""
        meanings, parameters, result = self._specialise(target, arguments, fixed)
        pairs = list(zip(arguments, parameters, strict=True))
        operands = [self._pass(argument, type_) for argument, type_ in pairs]
        if early is not None:
            count, variables = early
            operands[:count] = [hold(operand, variables) for operand in operands[:count]]
        if types.is_unknown(*meanings.values()):
            return Expression(at, result or types.UNKNOWN)
        call = self._invoke(target, meanings, operands, result, at)
        if any(types.is_on_device(x.type) and not types.is_on_device(t) for x, t in pairs):
            return on_device_only(call, "passed to a parameter that is not 'gpu'")
        return call

    def _specialise(
        self, target: Target, arguments: Sequence[Expression], fixed: Mapping[str, Type]
    ) -> tuple[dict[str, Type], list[Type], Type | None]:
        """A generic array may be a `gpu` one, and then an array that is returned is too."""
        patterns, result, variables = self.signature(target)
        if not variables:
            return {}, list(patterns), result
        found = infer(patterns, result, arguments, fixed)
        meanings = {name: found.get(name, types.NOTHING) for name in variables}
        assert isinstance(target, Declared)
        if (
            target.in_prelude
            and target.name in _LEAST_NUMBER
            and not types.is_unknown(meanings["A"])
        ):
            meanings["A"] = _number_for(target, meanings["A"], arguments[0], result)
        parameters, on_device = [], False
        for pattern, argument in zip(patterns, arguments, strict=True):
            type_ = types.substitute(pattern, lambda v: meanings[v.name])
            self.program.annotations.require_modest(type_, argument.position)
            if variables_in(pattern) and types.is_on_device(argument.type):
                type_, on_device = types.placed(type_, True), True
            parameters.append(type_)
        if isinstance(result, types.Array) and variables_in(result) and on_device:
            result = types.placed(result, True)
        return meanings, parameters, result and types.substitute(result, lambda v: meanings[v.name])

    def _pass(self, argument: Expression, type_: Type) -> Expression:
        try:
            if not isinstance(type_, types.Mutable):
                return coerce(argument, type_)
            if types.is_unknown(argument.type, type_):
                return Expression(argument.position, type_)
            if not isinstance(argument, core.Reference):
                raise CompileError("this must be a mutable variable", argument.position)
            if types.placed(argument.type, False) != types.placed(type_, False):
                raise mismatch(argument, type_)
            return core.Reference(argument.position, type_, argument.variable, argument.path)
        except CompileError as error:
            self.program.recover(error)
            return Expression(argument.position, type_)

    def _invoke(
        self,
        target: Target,
        meanings: dict[str, Type],
        operands: Sequence[Expression],
        result: Type | None,
        at: Position,
    ) -> Expression:
        if isinstance(target, Declared) and _has_instances(target):
            given = [operand.type for operand in operands]
            instance = self.program.instance(target, meanings, given, result, at)
            return core.Call(at, self.program.result_of(instance), operands, instance)
        assert result is not None
        if isinstance(target, Expression):
            return core.Apply(at, result, [target, *operands])
        if isinstance(target.syntax, syntax.Record):
            return core.Construct(at, result, operands)
        if target.syntax.body is None:
            return _primitive(target.name, operands, result, at)
        pairs = zip(target.syntax.parameters, operands, strict=True)
        variables = [Variable(parameter.name, x.type, value=x) for parameter, x in pairs]
        return core.let(variables, coerce(self.expand(target, meanings, variables, at), result), at)


def _number_for(primitive: Declared, given: Type, first: Expression, result: Type | None) -> Type:
    """The type that it computes in. A cast is the context of its literal."""
    if (raised := types.join(given, _LEAST_NUMBER[primitive.name])) is None:
        raise CompileError(f"{_name(primitive)} takes a number, not {given}", first.position)
    return result if result and widens(raised, result) and is_literal(first) else raised


def _has_instances(target: Declared) -> bool:
    return isinstance(target.syntax, syntax.Function) and not target.in_prelude


def _primitive(name: str, operands: Sequence[Expression], result: Type, at: Position) -> Expression:
    call, first = core.Primitive(at, result, operands, name), operands[0]
    if name in ("print", "toString"):
        if first.type is VOID:
            raise CompileError("this is Void, so it has no value to show", first.position)
        if any(map(types.is_on_device, types.held_by(first.type))):
            return on_device_only(call, "printed")
    if name in _ON_ELEMENTS and types.is_on_device(getattr(first, "variable", first).type):
        return on_device_only(call, f"{_ON_ELEMENTS[name]} with '{name}'")
    return call


def _name(target: Target) -> str:
    return f"'{target.name}'" if isinstance(target, Declared) else "this function"
