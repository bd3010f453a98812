"""The syntax tree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from gpuopt.frontends.kit import Token
from gpuopt.support.source import Position


@dataclass(eq=False)
class Node:
    position: Position


# ---- Types ----


@dataclass(eq=False)
class TypeName(Node):
    path: Sequence[str]


@dataclass(eq=False)
class ArrayType(Node):
    element: Type


@dataclass(eq=False)
class DeviceType(Node):
    """`gpu [T]`."""

    array: Type


@dataclass(eq=False)
class TupleType(Node):
    fields: Sequence[Typed]


@dataclass(eq=False)
class FunctionType(Node):
    parameters: Sequence[Typed]
    result: Type


Type: TypeAlias = TypeName | ArrayType | DeviceType | TupleType | FunctionType


@dataclass(eq=False)
class Typed(Node):
    """A parameter or a field. In a function type it may lack a name."""

    name: str
    type: Type
    mutable: bool = False


# ---- Expressions ----


@dataclass(eq=False)
class Literal(Node):
    value: bool | int | float | str | bytes
    """A `str` is a string, and one byte a character."""


@dataclass(eq=False)
class Name(Node):
    name: str


@dataclass(eq=False)
class Member(Node):
    """`owner.name`, located at the name."""

    owner: Node
    name: str


@dataclass(eq=False)
class Call(Node):
    function: Node
    arguments: Sequence[Node]


@dataclass(eq=False)
class Unary(Node):
    operator: str
    operand: Node


@dataclass(eq=False)
class Infix(Node):
    """A run of operators of one precedence."""

    operands: Sequence[Node]
    operators: Sequence[Token]


@dataclass(eq=False)
class Assign(Node):
    target: Node
    value: Node


@dataclass(eq=False)
class Array(Node):
    elements: Sequence[Node]


@dataclass(eq=False)
class Binding(Node):
    name: str
    value: Node
    type: Type | None = None
    mutable: bool = False


@dataclass(eq=False)
class Tuple(Node):
    fields: Sequence[Binding]


@dataclass(eq=False)
class Block(Node):
    items: Sequence[Node]


@dataclass(eq=False)
class Let(Node):
    bindings: Sequence[Binding]
    body: Block


@dataclass(eq=False)
class If(Node):
    arms: Sequence[tuple[Node, Block]]
    otherwise: Block | None


@dataclass(eq=False)
class Lambda(Node):
    parameters: Sequence[Typed]
    result: Type | None
    body: Block


# ---- Declarations ----


@dataclass(eq=False)
class Function(Node):
    name: str
    is_gpu: bool
    parameters: Sequence[Typed]
    result: Type | None
    body: Block | None
    """None for a primitive of the prelude."""


@dataclass(eq=False)
class Record(Node):
    name: str
    fields: Sequence[Typed]


@dataclass(eq=False)
class Namespace(Node):
    name: str
    members: Sequence[Declaration]


@dataclass(eq=False)
class Import(Node):
    path: str


Declaration: TypeAlias = Function | Record | Namespace | Import
