"""Functions that are known while compiling, so that a call of one can be built in place.

This is what makes `map (+ 1) xs` one `fa.map` around one addition. A function becomes a closure,
curried as its type says, only where the program stores it or passes it on.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

from xdsl.ir import Attribute

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.fn import ClosureType

_DEEPEST = 16
"""Past this a function is made a closure, or the flat `flip $ flip $ ...` would recurse deeply."""


@dataclass(frozen=True)
class Function:
    builder: Builder
    parameters: Sequence[Attribute]
    build: Callable[..., Term]
    """Builds a call with all the parameters. It may build a lambda's body, so use it only once."""
    closure: Value | None = None
    """The same function as a value, if there is one already."""
    associative_after: int | None = None
    """How many more arguments make it an operator that is asserted to be associative."""
    depth: int = 0
    """How many partial applications, one inside another, `build` has to go through."""

    @property
    def associative(self) -> bool:
        return self.associative_after == 0

    def __call__(self, *arguments: Term) -> Value:
        return to_value(apply(self, arguments))


Term: TypeAlias = Value | Function


def to_term(value: Value) -> Term:
    """A value, made callable if it is a closure."""
    if not isinstance(value.type, ClosureType):
        return value
    b = value.builder
    assert isinstance(b, Builder)

    def build(*arguments: Term) -> Term:
        return to_term(b.apply(value, *[to_value(argument) for argument in arguments]))

    return Function(b, value.type.inputs, build, value if len(value.type.inputs) == 1 else None)


def to_function(term: Term) -> Function:
    function = to_term(term) if isinstance(term, Value) else term
    assert isinstance(function, Function)
    return function


def to_value(term: Term, label: str = "lambda") -> Value:
    if isinstance(term, Value):
        return term
    if term.closure is not None:
        return term.closure
    return term.builder.lambda_(term.parameters[:1], term, label)


def apply(term: Term, arguments: Sequence[Term]) -> Term:
    """Apply a function to any number of arguments that its type allows."""
    while arguments:
        function = to_function(term)
        arity = len(function.parameters)
        given, arguments = arguments[:arity], arguments[arity:]
        if len(given) == arity:
            term = function.build(*given)
        else:
            term = _partially_applied(function, given)
        after = function.associative_after
        if isinstance(term, Function) and after is not None and after >= len(given):
            term = replace(term, associative_after=after - len(given))
    return term


def _partially_applied(function: Function, given: Sequence[Term]) -> Term:
    depth = 1 + max(term.depth for term in (function, *given) if isinstance(term, Function))
    rest = function.parameters[len(given) :]
    waiting = Function(function.builder, rest, partial(function.build, *given), depth=depth)
    return waiting if depth < _DEEPEST else to_term(to_value(waiting))


def compose(functions: Sequence[Term]) -> Function:
    """`f . g . h`, with no recursion along its length."""

    def build(argument: Term) -> Term:
        for function in reversed(functions):
            argument = apply(function, [argument])
        return argument

    first = to_function(functions[-1])
    return Function(first.builder, first.parameters[:1], build)
