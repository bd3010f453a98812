"""What a built-in function is given to stage a call with, and the table of those functions.

    @builtin("twice")
    def _twice(s: Stager, x: Staged, /) -> Staged:
        return binary(s.b, "+", x, x)

    @builtin("map", of=View)        # view.map(f); "__call__" is a call of the value itself
    def _map(s: Stager, view: View, function: Staged) -> Staged: ...

Python's own rules bind the arguments, and a mismatch is a located error.
"""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from gpuopt.dialects.builder import Value
from gpuopt.dialects.locations import to_position
from gpuopt.frontends.dfssl.conversions import error
from gpuopt.frontends.dfssl.definitions import Definition
from gpuopt.frontends.dfssl.paths import Paths
from gpuopt.frontends.dfssl.values import Staged, Unusable
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

if TYPE_CHECKING:
    from gpuopt.frontends.dfssl.program import Program, Version

_F = TypeVar("_F", bound=Callable[..., Staged])

MOST_UNROLLED = 4096
_LONGEST_TITLE = 40

BUILTINS: dict[str, Callable[..., Staged]] = {}
"""By the name that `gpuopt.dfssl` gathers, such as "len", "math.sqrt" or "Buffer.alloc"."""
ATTRIBUTES: dict[str, Callable[..., Staged]] = {}


def builtin(*names: str, of: type[Staged] | None = None) -> Callable[[_F], _F]:
    """Enters a function in the table, or a method `of` a kind of value."""
    return _entering(BUILTINS, [member(of, name) if of else name for name in names])


def attribute(name: str, of: type[Staged]) -> Callable[[_F], _F]:
    """The same, for what `value.name` gives with no call."""
    return _entering(ATTRIBUTES, [member(of, name)])


def member(kind: type[Staged], name: str) -> str:
    return f"{kind.__name__}:{name}"


def _entering(table: dict[str, Callable[..., Staged]], keys: Sequence[str]) -> Callable[[_F], _F]:
    def enter(function: _F) -> _F:
        table.update(dict.fromkeys(keys, function))
        return function

    return enter


def quoted(node: ast.expr) -> str:
    text = ast.unparse(node)
    return f"'{text}'" if len(text) <= _LONGEST_TITLE else f"'{text[:_LONGEST_TITLE]}...'"


class Stager(Paths, ABC):
    """Stages one function, for one kind of arguments."""

    def __init__(self, program: Program, version: Version):
        super().__init__(program.b, version.variables)
        self.program, self.version, self.definition = program, version, version.definition
        self.folder = self.definition.source.folder
        """What a relative path to a source file starts from."""
        self.in_task = version.in_task
        self.spelling: Sequence[ast.expr] = ()
        """The receiver and the arguments of the call that is being staged."""
        self.site: tuple[Hashable, ...] = ()
        """Tells apart the pieces of code that this stager stages, and the copies of each."""
        self.borrowers: set[Definition] = set()
        """The functions that may have copies of its variables, as `loans` describes."""
        self._copies = 1

    @property
    def position(self) -> Position:
        position = to_position(self.b.source_location)
        assert position is not None
        return position

    def error(self, message: str) -> CompileError:
        return error(self.b, message)

    def title(self, argument: int) -> str:
        """For messages. The receiver of a method is argument -1."""
        is_known = argument + 1 < len(self.spelling)
        return quoted(self.spelling[argument + 1]) if is_known else f"argument {argument + 1}"

    def usable(self, value: Staged, title: str) -> Staged:
        if isinstance(value, Unusable):
            raise self.error(f"{title} {value.reason}")
        return value

    def forget(self, names: Iterable[str]) -> None:
        for name in names:
            self.variables.pop(name, None)

    @contextmanager
    def within(self, step: Hashable) -> Iterator[None]:
        outer, self.site = self.site, (*self.site, step)
        try:
            yield
        finally:
            self.site = outer

    @contextmanager
    def unrolling(self, turns: int) -> Iterator[None]:
        """Around code that is staged so many times."""
        outer, self._copies = self._copies, self._copies * turns
        if self._copies > MOST_UNROLLED:
            what = f"this would be compiled {self._copies} times, and the limit is {MOST_UNROLLED}"
            raise self.error(f"{what}; loop over a range or a Buffer")
        try:
            yield
        finally:
            self._copies = outer

    @abstractmethod
    def evaluate(self, node: ast.expr) -> Staged: ...

    @abstractmethod
    def condition(self, node: ast.expr) -> Value: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Staged) -> None: ...

    @abstractmethod
    def call(
        self, callee: Staged, arguments: Sequence[Staged], named: Mapping[str, Staged] = {}
    ) -> Staged: ...
