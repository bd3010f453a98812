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
            rest = function.parameters[len(given) :]
            term = Function(function.builder, rest, partial(function.build, *given))
        after = function.associative_after
        if isinstance(term, Function) and after is not None and after >= len(given):
            term = replace(term, associative_after=after - len(given))
    return term


def compose(functions: Sequence[Term]) -> Function:
    """`f . g . h`, with no recursion along its length."""

    def build(argument: Term) -> Term:
        for function in reversed(functions):
            argument = apply(function, [argument])
        return argument

    first = to_function(functions[-1])
    return Function(first.builder, first.parameters[:1], build)
