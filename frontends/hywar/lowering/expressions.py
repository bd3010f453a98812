"""From typed expressions to IR, in direct style.

Functions are closures that use the values around them. Lifting, inlining, fusion and tail calls
are left to the shared passes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeAlias

from xdsl.dialects import ub
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from gpuopt.dialects import fa, fn
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i1
from gpuopt.frontends.hywar import syntax
from gpuopt.frontends.hywar.lowering import matching
from gpuopt.frontends.hywar.lowering.functions import (
    Function,
    Term,
    apply,
    compose,
    to_term,
    to_value,
)
from gpuopt.frontends.hywar.lowering.instances import Instance, Instantiation
from gpuopt.frontends.hywar.prelude import PRELUDE
from gpuopt.frontends.hywar.syntax import Clause, Expression, Group, Name, Variable
from gpuopt.frontends.kit import Associativity

Thunk: TypeAlias = Callable[[], Value]
"""Builds some code when it is called, at the builder's point of that moment."""


@dataclass
class _Generic:
    """A generic group, whose instances are known only once all that follows it is lowered."""

    group: Group
    place: Operation
    """Marks where its instances go."""
    stand_ins: dict[Instance, dict[Variable, Value]] = field(default_factory=dict)


class Lowering:
    def __init__(self, b: Builder) -> None:
        self.b = b
        self.types = Instantiation()
        self.values: dict[Variable, Value] = {}
        """One table serves all scopes, since each variable is an object of its own."""
        self.providers: dict[Variable, Callable[[Name], Term]] = {}
        """For the variables that have no single value, what each use of them means."""

    def value(self, expression: Expression) -> Value:
        with self.b.located(expression.position):
            return to_value(self._lower(expression))

    def term(self, expression: Expression) -> Term:
        with self.b.located(expression.position):
            return self._lower(expression)

    def _lower(self, expression: Expression) -> Term:
        b = self.b
        match expression:
            case syntax.Literal():
                return matching.literal(b, expression, self.types.type_of(expression))
            case Name():
                return self._name(expression)
            case syntax.Apply(function=function, arguments=arguments):
                return apply(self.term(function), [self.term(a) for a in arguments])
            case syntax.Chain():
                return self._chain(expression)
            case syntax.Tuple(items=items):
                return b.record(*[self.value(item) for item in items])
            case syntax.List(items=items):
                element = fa.element_of(self.types.type_of(expression))
                return b.array([self.value(item) for item in items], element)
            case syntax.Conditional() | syntax.Let():
                return to_term(self._body(expression, None))
            case syntax.Lambda():
                parameters, _ = self.types.signature_of(expression, expression.arity)
                return Function(b, parameters, partial(self._equations, expression))
            case syntax.Annotated():
                return self.term(expression.expression)

    def _name(self, name: Name) -> Term:
        if name.variable is None:
            builtin = PRELUDE[name.text]
            return builtin.term(
                self.b, name.position, *self.types.signature_of(name, builtin.arity)
            )
        provider = self.providers.get(name.variable)
        term = provider(name) if provider else to_term(self.values[name.variable])
        if isinstance(term, Function):
            return replace(term, associative_after=name.variable.associative_after)
        return term

    def _chain(self, chain: syntax.Chain) -> Term:
        """Operators that need their operands unevaluated, or all at once, are built here."""
        b, symbol = self.b, chain.operators[0].text
        if symbol in ("&&", "||"):
            short_circuit = b.and_then if symbol == "&&" else b.or_else
            truth = self.value(chain.operands[0])
            for operand in chain.operands[1:]:
                truth = short_circuit(truth, partial(self.value, operand))
            return truth
        if symbol in ("++", ":"):
            pieces = [self.value(operand) for operand in chain.operands]
            for number, operator in enumerate(chain.operators):
                if operator.text == ":":
                    pieces[number] = b.array([pieces[number]], pieces[number].type)
            return b.concat(*pieces)
        terms = [self.term(operand) for operand in chain.operands]
        if symbol == ".":
            return compose(terms)
        step = -1 if chain.associativity is Associativity.RIGHT else 1
        result, *rest = terms[::step]
        for operator, term in zip(chain.operators[::step], rest, strict=True):
            with b.located(operator.position):
                if symbol == "$":
                    result = apply(term, [result])
                else:
                    result = apply(self._name(operator), [result, term][::step])
        return result

    def _equations(self, function: syntax.Lambda, *arguments: Term) -> Term:
        """The body of the first equation whose patterns match and whose guards do not all fail."""
        values = [to_value(argument) for argument in arguments]
        message = "no pattern matches the arguments"
        arms: list[tuple[Thunk, Thunk]] = []  # Last first.
        later: Thunk | None = None
        with self.b.located(function.position):
            for clause in reversed(function.clauses):
                if (arms or later) and _can_fall_through(clause.body):
                    # Both a failed pattern and a failed guard lead on, so the rest is shared.
                    rest = partial(self._first_of, arms[::-1], later, message)
                    arms, later = [], partial(self.b.apply, self.b.lambda_([], rest, "otherwise"))
                body = partial(self._clause, clause, values, later)
                if any(map(syntax.can_fail, clause.patterns)):
                    arms.append((partial(matching.matches, self.b, clause.patterns, values), body))
                else:
                    arms, later = [], body
            return to_term(self._first_of(arms[::-1], later, message))

    def _clause(self, clause: Clause, values: Sequence[Value], later: Thunk | None) -> Value:
        for pattern, value in zip(clause.patterns, values, strict=True):
            self.values.update(matching.destructure(self.b, pattern, value))
        return self._body(clause.body, later)

    def _body(self, body: Expression, later: Thunk | None) -> Value:
        """An expression that may be guards, under a `where`, which go on to `later` if all fail."""
        with self.b.located(body.position):
            match body:
                case syntax.Let(declarations=declarations):
                    return self.let(declarations.groups, partial(self._body, body.body, later))
                case syntax.Conditional(otherwise=otherwise):
                    arms = [(partial(self.value, c), partial(self.value, r)) for c, r in body.arms]
                    if otherwise:
                        later = partial(self.value, otherwise)
                    elif not _can_fall_through(body):
                        later = arms.pop()[1]
                    return self._first_of(arms, later, "no guard holds")
            return self.value(body)

    def _first_of(
        self, arms: Sequence[tuple[Thunk, Thunk]], otherwise: Thunk | None, fault: str
    ) -> Value:
        """The result of the first arm whose condition holds, else `otherwise`, else a fault."""

        def last_arm(condition: Thunk, result: Thunk) -> Value:
            self.b.check(condition(), fault)
            return result()

        if otherwise is None:
            arms, otherwise = arms[:-1], partial(last_arm, *arms[-1])
        branches = [(condition, partial(_listed, result)) for condition, result in arms]
        return self.b.cases(branches, partial(_listed, otherwise))[0]

    def let(
        self, groups: Sequence[Group], body: Thunk, define: Callable[[Group], None] | None = None
    ) -> Value:
        """Make the bindings, each with `define` unless it is generic, and then build the body."""
        generics = []
        for group in groups:
            if group.generic_in:
                generics.append(generic := _Generic(group, self.b.insert(ub.PoisonOp(i1))))
                provider = partial(self._use_generic, generic)
                self.providers.update(dict.fromkeys(group.variables, provider))
            else:
                (define or self.define)(group)
        result = body().ssa
        # An instance can only ask for instances of groups before its own, so one sweep finds all.
        for generic in reversed(generics):
            result = self._instantiate(generic).get(result, result)
        return self.b.value(result)

    def define(self, group: Group) -> None:
        if group.recursive:
            return self._define_recursive(group)
        (binding,) = group.bindings
        label = binding.pattern.text if isinstance(binding.pattern, Variable) else "lambda"
        with self.b.located(binding.pattern.position):
            term = self.term(binding.value)
            if isinstance(binding.value, syntax.Lambda) and isinstance(term, Function):
                term = self.b.lambda_(term.parameters, term, label)
            return self.bind(binding.pattern, to_value(term, label))

    def bind(self, pattern: syntax.Pattern, value: Value) -> None:
        if syntax.can_fail(pattern):
            self.b.check(matching.matches(self.b, [pattern], [value]), "the pattern does not match")
        self.values.update(matching.destructure(self.b, pattern, value))

    def _define_recursive(self, group: Group) -> None:
        variables = group.variables

        def bind_all(functions: Sequence[Value]) -> None:
            for variable, function in zip(variables, functions, strict=True):
                self.bind(variable, function)

        def body(number: int, functions: Sequence[Value], parameters: Sequence[Value]) -> Value:
            bind_all(functions)
            return to_value(apply(self.term(group.bindings[number].value), parameters))

        closures = [self._closure_type(variable, variable.arity or 1) for variable in variables]
        with self.b.located(variables[0].position):
            bind_all(self.b.letrec([variable.text for variable in variables], closures, body))

    def _closure_type(self, function: syntax.Node, arity: int) -> fn.ClosureType:
        parameters, result = self.types.signature_of(function, arity)
        return fn.ClosureType.of(parameters, [result])

    def _use_generic(self, generic: _Generic, name: Name) -> Term:
        assert name.variable is not None
        if not name.instance:  # A recursive call stays within its instance.
            return to_term(self.values[name.variable])
        stand_ins = generic.stand_ins.setdefault(self.types.instance_for(name, generic.group), {})
        if name.variable not in stand_ins:
            arity = name.variable.arity
            type_ = self._closure_type(name, arity) if arity else self.types.type_of(name)
            with self.b.at(InsertPoint.before(generic.place)):
                stand_ins[name.variable] = self.b.undefined(type_)
        return to_term(stand_ins[name.variable])

    def _instantiate(self, generic: _Generic) -> dict[SSAValue, SSAValue]:
        """Lower the instances that are used, and return what replaced each of their stand-ins."""
        replaced = {}
        for instance, stand_ins in generic.stand_ins.items():
            with self.types.within(instance), self.b.at(InsertPoint.before(generic.place)):
                self.define(generic.group)
            for variable, stand_in in stand_ins.items():
                replaced[stand_in.ssa] = self.values[variable].ssa
        for old, new in replaced.items():
            assert isinstance(old.owner, Operation)
            Rewriter.replace_op(old.owner, [], [new])
        Rewriter.erase_op(generic.place)
        return replaced


def _listed(result: Thunk) -> list[Value]:
    return [result()]


def _can_fall_through(body: Expression) -> bool:
    match body:
        case syntax.Let():
            return _can_fall_through(body.body)
        case syntax.Conditional(arms=[*_, (last, _)], otherwise=None):
            return not (
                isinstance(last, Name) and (last.text, last.variable) == ("otherwise", None)
            )
    return False
