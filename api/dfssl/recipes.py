"""The language's values outside a program: calls that are noted down, for the stager to make."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from gpuopt.dfssl.sources import caller, quoting
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

_T = TypeVar("_T")

STAND_INS: dict[int, str] = {}
"""The name of the built-in function that an object stands for, by the object's identity."""


class Builtin(NamedTuple):
    """One of the stager's functions."""

    name: str


def stands_for(name: str) -> Callable[[_T], _T]:
    """In a program, the function or class that this decorates is a built-in function."""

    def note(stand_in: _T) -> _T:
        STAND_INS[id(stand_in)] = name
        return stand_in

    return note


class Recipe:
    """The result of a call. `callee` is the name of a built-in function, or another recipe."""

    def __init__(
        self,
        callee: "str | Recipe",
        arguments: Sequence[object] = (),
        keywords: Mapping[str, object] | None = None,
    ) -> None:
        self.callee = Builtin(callee) if isinstance(callee, str) else callee
        self.arguments, self.keywords = tuple(arguments), dict(keywords or {})
        self.position: Position | None = caller().position
        """Where the user's code has made it."""

    def __repr__(self) -> str:
        callee = self.callee.name if isinstance(self.callee, Builtin) else repr(self.callee)
        named = (f"{name}={value!r}" for name, value in self.keywords.items())
        return f"{callee}({', '.join([*map(repr, self.arguments), *named])})"


def misuse(message: str) -> CompileError:
    """At the user's line that is running."""
    return quoting(CompileError(message, caller().position))
