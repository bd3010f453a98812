"""Types, their classes, and unification."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Flag, auto
from itertools import count
from typing import NamedTuple, TypeAlias

MAX_TYPE_SIZE = 2048
"""A few bindings can double a type again and again, so every walk over one counts its steps."""


class TypeTooLarge(Exception):
    def __init__(self) -> None:
        super().__init__(f"a type here has more parts than the limit of {MAX_TYPE_SIZE}")


class Mismatch(Exception):
    """Two types cannot be made equal."""


class InfiniteType(Mismatch):
    """A type would have to contain itself."""


class Class(Flag):
    """A class, as the set of the kinds of type in it. Two constraints meet by intersection."""

    Integral = auto()
    Fractional = auto()
    OTHER_DATA = auto()
    FUNCTION = auto()

    Num = Integral | Fractional
    Ord = Num | OTHER_DATA
    ANY = Ord | FUNCTION


@dataclass(eq=False)
class TypeVariable:
    within: Class = Class.ANY
    level: int = 0
    """The depth of the outermost binding whose type mentions it: only that can generalise it."""
    name: str = ""
    """What a signature calls it."""
    solution: Type | None = None


class Constructor(NamedTuple):
    name: str
    arguments: tuple[Type, ...] = ()


Type: TypeAlias = TypeVariable | Constructor


class Scheme(NamedTuple):
    """A type, for all choices of these variables."""

    variables: Sequence[TypeVariable]
    type: Type


INT, INT64, FLOAT, DOUBLE, BOOL = map(Constructor, ("Int", "Int64", "Float", "Double", "Bool"))
LIST, TUPLE, ARROW = "[]", "()", "->"

_KINDS = {
    INT.name: Class.Integral,
    INT64.name: Class.Integral,
    FLOAT.name: Class.Fractional,
    DOUBLE.name: Class.Fractional,
    ARROW: Class.FUNCTION,
}


def list_of(element: Type) -> Type:
    return Constructor(LIST, (element,))


def tuple_of(fields: Sequence[Type]) -> Type:
    return Constructor(TUPLE, tuple(fields))


def function_of(parameters: Sequence[Type], result: Type) -> Type:
    for parameter in reversed(parameters):
        result = Constructor(ARROW, (parameter, result))
    return result


def split_function(type_: Type, at_most: int = MAX_TYPE_SIZE) -> tuple[list[Type], Type]:
    """The inverse of `function_of`."""
    parameters: list[Type] = []
    while len(parameters) < at_most and is_function(type_ := solved(type_)):
        assert isinstance(type_, Constructor)
        parameter, type_ = type_.arguments
        parameters.append(parameter)
    return parameters, type_


def is_function(type_: Type) -> bool:
    type_ = solved(type_)
    return isinstance(type_, Constructor) and type_.name == ARROW


def is_data(type_: Type) -> bool:
    """Whether its values hold no functions, and so can enter and leave a program."""
    return not any(map(is_function, parts(type_)))


def solved(type_: Type) -> Type:
    """The constructor or the unsolved variable that a type stands for."""
    path = []
    while isinstance(type_, TypeVariable) and type_.solution is not None:
        path.append(type_)
        type_ = type_.solution
    for variable in path:
        variable.solution = type_
    return type_


def parts(type_: Type) -> Iterator[Type]:
    """A type and all that is in it, from left to right."""
    pending = [type_]
    for _ in range(MAX_TYPE_SIZE):
        yield (part := solved(pending.pop()))
        if isinstance(part, Constructor):
            pending.extend(reversed(part.arguments))
        if not pending:
            return
    raise TypeTooLarge


def size(type_: Type) -> int:
    return sum(1 for _ in parts(type_))


def variables_in(type_: Type) -> list[TypeVariable]:
    return list(dict.fromkeys(part for part in parts(type_) if isinstance(part, TypeVariable)))


def substitute(type_: Type, replacement: Callable[[TypeVariable], Type]) -> Type:
    steps = count(1)

    def visit(part: Type) -> Type:
        if next(steps) > MAX_TYPE_SIZE:
            raise TypeTooLarge
        part = solved(part)
        if isinstance(part, TypeVariable):
            return replacement(part)
        return Constructor(part.name, tuple([visit(argument) for argument in part.arguments]))

    return visit(type_)


def default(variable: TypeVariable) -> Type:
    """The type of something that nothing else decides."""
    return DOUBLE if variable.within is Class.Fractional else INT


def unify(first: Type, second: Type) -> None:
    """Solve variables so that the two types are equal, or raise `Mismatch`."""
    pending = [(first, second)]
    for _ in range(MAX_TYPE_SIZE):
        a, b = map(solved, pending.pop())
        if a is b:
            pass
        elif isinstance(a, TypeVariable):
            _solve(a, b)
        elif isinstance(b, TypeVariable):
            _solve(b, a)
        elif a.name == b.name and len(a.arguments) == len(b.arguments):
            pending.extend(reversed(list(zip(a.arguments, b.arguments, strict=True))))
        else:
            raise Mismatch
        if not pending:
            return
    raise TypeTooLarge


def _solve(variable: TypeVariable, type_: Type) -> None:
    inner = variables_in(type_)
    # A list or a tuple is in a class only if its elements are.
    for part in parts(type_) if variable.within is not Class.ANY else ():
        kinds = part.within if isinstance(part, TypeVariable) else _kind(part)
        if not kinds & variable.within:
            raise Mismatch
    if variable in inner:
        raise InfiniteType
    for other in inner:
        other.within &= variable.within
        other.level = min(other.level, variable.level)
    variable.solution = type_


def _kind(type_: Constructor) -> Class:
    return _KINDS.get(type_.name, Class.OTHER_DATA)


_DESCRIPTIONS = {
    Class.Integral: "an integer",
    Class.Fractional: "a floating-point number",
    Class.Num: "a number",
    Class.Ord: "a value that can be compared",
}


def describe(*types: Type) -> list[str]:
    """Types as Haskell writes them, with one letter for each variable among them all."""
    letters: dict[TypeVariable, str] = {}

    def write(type_: Type) -> str:
        type_ = solved(type_)
        if isinstance(type_, TypeVariable):
            cycle, letter = divmod(len(letters), 26)
            return letters.setdefault(type_, f"{chr(ord('a') + letter)}{cycle or ''}")
        inner = [write(argument) for argument in type_.arguments]
        if type_.name == ARROW:
            left = f"({inner[0]})" if is_function(type_.arguments[0]) else inner[0]
            return f"{left} -> {inner[1]}"
        if type_.name in (LIST, TUPLE):
            return type_.name[0] + ", ".join(inner) + type_.name[1]
        return type_.name

    def with_context(type_: Type) -> str:
        if isinstance(type_, TypeVariable) and type_.within in _DESCRIPTIONS:
            return _DESCRIPTIONS[type_.within]
        constrained = [v for v in variables_in(type_) if v.within is not Class.ANY]
        text = write(type_)
        context = ", ".join(f"{v.within.name} {letters[v]}" for v in constrained)
        return f"{text} (with {context})" if context else text

    return [with_context(solved(type_)) for type_ in types]
