"""The syntax tree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from gpuopt.frontends.kit import Token
from gpuopt.frontends.polycute import types
from gpuopt.support.source import Position


@dataclass(eq=False)
class Node:
    position: Position


# ---- Types ----


@dataclass(eq=False)
class Type(Node):
    """Read from left to right. A suffix is `[`, `ref`, `pointer`, `lock`, or parameters."""

    base: types.Type | Token
    """A token is the name of a struct."""
    suffixes: Sequence[Token | Parameters]


@dataclass(eq=False)
class Parameters(Node):
    items: Sequence[Declarator]
    variadic: bool


# ---- Expressions. A `Type` is one too, as an argument. ----


@dataclass(eq=False)
class Literal(Node):
    type: types.Type
    value: int | float | str


@dataclass(eq=False)
class Name(Node):
    text: str


@dataclass(eq=False)
class Unary(Node):
    operator: str
    operand: Node


@dataclass(eq=False)
class Infix(Node):
    """A run of operators with one precedence."""

    operands: Sequence[Node]
    operators: Sequence[Token]


@dataclass(eq=False)
class Conditional(Node):
    arms: Sequence[tuple[Node, Node]]
    otherwise: Node


@dataclass(eq=False)
class Comma(Node):
    items: Sequence[Node]


@dataclass(eq=False)
class Assign(Node):
    """`=`, or with an operator, `+=` and its kin. `++` and `--` have no value."""

    target: Node
    operator: str
    value: Node | None
    postfix: bool = False


@dataclass(eq=False)
class Member(Node):
    base: Node
    name: str
    arrow: bool


@dataclass(eq=False)
class Index(Node):
    base: Node
    index: Node


@dataclass(eq=False)
class Call(Node):
    callee: Node
    arguments: Sequence[Node]


@dataclass(eq=False)
class Cast(Node):
    type: Type
    operand: Node


@dataclass(eq=False)
class NewVector(Node):
    element: Type
    length: Node


@dataclass(eq=False)
class Braces(Node):
    """`{a, b}`, as an initialiser."""

    items: Sequence[Node]


# ---- Statements. An expression is one too. ----


@dataclass(eq=False)
class Declarator(Node):
    type: Type
    name: str
    value: Node | None = None


@dataclass(eq=False)
class Variables(Node):
    items: Sequence[Declarator]


@dataclass(eq=False)
class Block(Node):
    items: Sequence[Node]


@dataclass(eq=False)
class If(Node):
    arms: Sequence[tuple[Node, Node]]
    otherwise: Node | None


@dataclass(eq=False)
class Loop(Node):
    """`while`, `do` and C's `for`."""

    start: Node | None
    condition: Node | None
    step: Node | None
    body: Node
    tests_first: bool = True


@dataclass(eq=False)
class For(Node):
    variable: Declarator
    count: Node
    body: Node


@dataclass(eq=False)
class Label(Node):
    """`case`, or with no value, `default`."""

    value: Node | None


@dataclass(eq=False)
class Switch(Node):
    value: Node
    body: Block


@dataclass(eq=False)
class Jump(Node):
    keyword: str
    value: Node | None


@dataclass(eq=False)
class Parallel(Node):
    keyword: str
    """`spawn`, `sync`, `atomic`, `reeval` or `release`."""
    condition: Node | None
    body: Node
    looks_like_call: bool = False
    """Whether the condition and the body are written as `(a)(b);`."""


# ---- Declarations ----


@dataclass(eq=False)
class Struct(Node):
    name: str
    fields: Sequence[Declarator]


@dataclass(eq=False)
class Function(Node):
    name: str
    result: Type
    parameters: Parameters
    is_extern: bool
    body: Block | None
    end: Position


Declaration: TypeAlias = Struct | Function | Variables
