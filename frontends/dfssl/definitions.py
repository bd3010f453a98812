"""Python functions: their syntax, where they stand, and what they are as values."""

from __future__ import annotations

import ast
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from gpuopt.frontends.dfssl.flow import SHARED
from gpuopt.frontends.dfssl.names import (
    FunctionNode,
    Liveness,
    Names,
    assigned,
    declared_nonlocal,
    mentioned,
)
from gpuopt.frontends.dfssl.values import Record, Routine, Staged
from gpuopt.support.source import Position

Described: TypeAlias = Sequence[Any]
"""A value as `gpuopt.dfssl.gathering` describes it."""


@dataclass(frozen=True)
class Source:
    """A function that Python has made, with all that is nested in it. Its fields come as JSON."""

    file: str
    folder: str
    line: int
    lines: Sequence[str]
    """Whole lines, of which the first has the number `line`."""
    columns: Sequence[int] | None
    """For a lambda, the bytes before its start and before its end, in their lines."""
    names: Mapping[str, Described]
    """The value of each free name, and by a key such as "import math: math" of each import."""
    defaults: Mapping[str, Described]
    receiver: Described | None
    """The object of a bound method."""
    annotations: Mapping[str, str]
    """For a program, the type of each parameter, such as "f32", "[f32]" or "str"."""

    def parse(self) -> FunctionNode:
        lines = list(self.lines)
        if self.columns:
            start, end = self.columns
            lines[-1] = lines[-1].encode()[:end].decode() + ")"
            lines[0] = "(\n" + " " * start + lines[0].encode()[start:].decode()
        else:
            lines.insert(0, "if True:" * lines[0].lstrip("\f")[0].isspace())
        tree = ast.increment_lineno(ast.parse("\n".join(lines)), self.line - 2)
        return next(node for node in ast.walk(tree) if isinstance(node, FunctionNode))

    def position(self, node: ast.expr | ast.stmt | ast.arg) -> Position:
        before = self.lines[node.lineno - self.line].encode()[: node.col_offset]
        return Position(self.file, node.lineno, len(before.decode(errors="replace")) + 1)


@dataclass(eq=False)
class Definition:
    node: FunctionNode
    source: Source
    parent: Definition | None = None
    _nested: dict[FunctionNode, Definition] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.node.name if isinstance(self.node, ast.FunctionDef) else "lambda"

    @property
    def position(self) -> Position:
        return self.source.position(self.node)

    @cached_property
    def body(self) -> Sequence[ast.stmt]:
        if isinstance(self.node, ast.FunctionDef):
            return self.node.body
        return [ast.copy_location(ast.Return(self.node.body), self.node.body)]

    @property
    def _parameters(self) -> Names:
        nodes = ast.iter_child_nodes(self.node.args)
        return frozenset(node.arg for node in nodes if isinstance(node, ast.arg))

    @cached_property
    def locals(self) -> Names:
        return (assigned(*self.body) | self._parameters) - declared_nonlocal(*self.body)

    @cached_property
    def shared(self) -> Names:
        """Those of its locals that a nested function may assign."""
        found = (n.names for n in ast.walk(self.node) if isinstance(n, ast.Nonlocal))
        return self.locals & frozenset().union(*found)

    def key(self, name: str) -> str:
        """What the stager keeps a variable under."""
        if name in self.shared:
            return f"{SHARED} {name} of {self.position}"
        return name if name in self.locals or self.parent is None else self.parent.key(name)

    @cached_property
    def free(self) -> Names:
        return mentioned(*self.body) - self.locals

    def free_around(self, outer: Collection[Definition]) -> Names:
        """The names that it reads from around one of these, if it is one or lies in one."""
        if self in outer:
            return self.free
        return self.free & self.parent.free_around(outer) if self.parent else frozenset()

    @cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.body)

    def is_variable(self, name: str) -> bool:
        """Whether it belongs to staged code, and not to the Python around that."""
        return name in self.locals or (self.parent is not None and self.parent.is_variable(name))

    def nested(self, node: FunctionNode) -> Definition:
        return self._nested.setdefault(node, Definition(node, self.source, self))


def record(values: Mapping[str, Staged], title: str = "", *, is_tuple: bool = False) -> Record:
    return Record(title, tuple(values), tuple(values.values()), is_tuple)


def by_name(held: Record) -> dict[str, Staged]:
    return dict(zip(held.names, held.values, strict=True))


@dataclass(frozen=True)
class Function(Routine):
    definition: Definition
    defaults: Record
    scope: Record | None = None
    """The variables that it reads from the function around it.

    While it stays in that function it has none, and is *open*, since they may still change.
    The open functions in a scope have that same scope.
    """

    def __str__(self) -> str:
        return f"the function '{self.definition.name}'"


@dataclass(frozen=True)
class Partial(Routine):
    noun = "a function"
    function: Staged
    arguments: tuple[Staged, ...]
    named: Record
