"""The forms of expression. Each function here builds a term's text and its meaning together."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .rules import Faults
from .signatures import dtype, spell
from .values import Closure, branch, gather


@dataclass(frozen=True)
class Scope:
    width: int
    variables: dict
    faults: Faults

    def select(self, lanes):
        variables = {name: gather(value, lanes) for name, value in self.variables.items()}
        return Scope(len(lanes), variables, self.faults)

    def bind(self, pattern, value):
        """A pattern is a name, or a tuple of patterns."""
        if isinstance(pattern, str):
            return replace(self, variables={**self.variables, pattern: value})
        scope = self
        for part in zip(pattern, value, strict=True):
            scope = scope.bind(*part)
        return scope


@dataclass(frozen=True)
class Term:
    # Always an atom, so that it can stand anywhere.
    text: str
    evaluate: Callable[[Scope], object]
    helpers: frozenset = frozenset()


def _compound(text, evaluate, parts, helpers=()):
    return Term(f"({text})", evaluate, frozenset(helpers).union(*(part.helpers for part in parts)))


def spell_pattern(pattern):
    return pattern if isinstance(pattern, str) else f"({', '.join(map(spell_pattern, pattern))})"


def variable(name):
    return Term(name, lambda scope: scope.variables[name])


def literal(type_, number):
    text = repr(number).replace("inf", "1 / 0").replace("nan", "0 / 0")
    if type_ != "Bool":
        text = f"({text} :: {spell(type_)})"
    return Term(text, lambda scope: np.full(scope.width, number, dtype(type_)))


def annotated(term, type_):
    return replace(term, text=f"({term.text} :: {spell(type_)})")


def tuple_(parts):
    text = ", ".join(part.text for part in parts)
    return _compound(text, lambda scope: tuple(part.evaluate(scope) for part in parts), parts)


def infix(rule):
    """How a rule is written between two operands, if it can be."""
    if symbol := re.fullmatch(r"\(([-+*/^<=>!:.$]+)\)", rule.text):
        return symbol[1]
    return f"`{rule.text}`" if rule.text.isalpha() else None


def _prefix_or_infix(rule, operands):
    texts = [operand.text for operand in operands]
    if infix(rule) and not rule.text.isalpha() and len(texts) in (1, 2):
        return " ".join([texts[0], infix(rule), *texts[1:]])
    return " ".join([rule.text, *texts])


def call(rule, arguments):
    def evaluate(scope):
        return rule.apply(scope.faults, *(argument.evaluate(scope) for argument in arguments))

    return _compound(_prefix_or_infix(rule, arguments), evaluate, arguments, rule.helpers)


def partial_call(rule, arguments):
    """`div 7`, or the section `(7 +)`. The arguments are evaluated even if it is never called."""

    def evaluate(scope):
        given = tuple(argument.evaluate(scope) for argument in arguments)
        return Closure(
            np.arange(scope.width),
            lambda lanes, *rest: rule.apply(scope.faults, *gather(given, lanes), *rest),
        )

    return _compound(_prefix_or_infix(rule, arguments), evaluate, arguments, rule.helpers)


def right_section(rule, operand):
    def evaluate(scope):
        right = operand.evaluate(scope)
        return Closure(
            np.arange(scope.width),
            lambda lanes, left: rule.apply(scope.faults, left, gather(right, lanes)),
        )

    # Haskell reads `(- x)` as a negation.
    operator = "subtract" if rule.text == "(-)" else infix(rule)
    return _compound(f"{operator} {operand.text}", evaluate, [operand], rule.helpers)


def lambda_(patterns, body):
    def evaluate(scope):
        return Closure(
            np.arange(scope.width),
            lambda lanes, *arguments: body.evaluate(scope.select(lanes).bind(patterns, arguments)),
        )

    return _compound(f"\\{' '.join(map(spell_pattern, patterns))} -> {body.text}", evaluate, [body])


def apply(function, arguments):
    def evaluate(scope):
        return function.evaluate(scope)(*(argument.evaluate(scope) for argument in arguments))

    parts = [function, *arguments]
    return _compound(" ".join(part.text for part in parts), evaluate, parts)


def let(pattern, value, body):
    def evaluate(scope):
        return body.evaluate(scope.bind(pattern, value.evaluate(scope)))

    text = f"let {spell_pattern(pattern)} = {value.text} in {body.text}"
    return _compound(text, evaluate, [value, body])


def if_(condition, yes, no):
    def evaluate(scope):
        return branch(
            condition.evaluate(scope),
            lambda lanes: yes.evaluate(scope.select(lanes)),
            lambda lanes: no.evaluate(scope.select(lanes)),
        )

    text = f"if {condition.text} then {yes.text} else {no.text}"
    return _compound(text, evaluate, [condition, yes, no])


def and_(left, right):
    return replace(if_(left, right, literal("Bool", False)), text=f"({left.text} && {right.text})")


def or_(left, right):
    return replace(if_(left, literal("Bool", True), right), text=f"({left.text} || {right.text})")
