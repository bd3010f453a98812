"""The syntax tree of OpenCL C. Nodes are compared by identity.

A node from a macro's body has the position of the macro's use; one from an argument has its own.
The parser bounds the tree's depth, and chains of operators or `else if`s are flat.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from gpuopt.frontends.kit import Token
from gpuopt.support.source import Position


@dataclass(eq=False)
class Node:
    position: Position


@dataclass(eq=False)
class Attribute(Node):
    """One item of `__attribute__((...))`. Its name has no underscores around it."""

    name: str
    arguments: Sequence[Node]
    """Expressions, or a `Type`."""


# ---- Types, as they are meant: `global int *p[4]` is Array(Pointer(Qualified(Builtin))). ----


@dataclass(eq=False)
class Type(Node):
    pass


@dataclass(eq=False)
class Builtin(Type):
    name: str
    """In its one-word form: `uint` for `unsigned int`, `long` for `long long`, `float4`, `void`,
    `bool`, `size_t`. What is reserved but unsupported (`half`, `image2d_t`) comes here too."""


@dataclass(eq=False)
class Named(Type):
    """A name that a `typedef` in scope declares."""

    name: str


@dataclass(eq=False)
class Record(Type):
    keyword: str
    """`struct` or `union`."""
    tag: str | None
    fields: Sequence[Declaration] | None
    """None if this only refers to the tag."""
    attributes: Sequence[Attribute] = ()


@dataclass(eq=False)
class Enumerator(Node):
    name: str
    value: Node | None


@dataclass(eq=False)
class Enum(Type):
    tag: str | None
    items: Sequence[Enumerator] | None
    attributes: Sequence[Attribute] = ()


@dataclass(eq=False)
class Qualified(Type):
    base: Type
    qualifiers: frozenset[str]
    """Without underscores: `const`, `volatile`, `restrict`, `read_only`, `write_only`,
    `read_write`, and at most one of `global`, `local`, `constant` and `private`."""


@dataclass(eq=False)
class Pointer(Type):
    target: Type


@dataclass(eq=False)
class Array(Type):
    element: Type
    length: Node | None


@dataclass(eq=False)
class FunctionType(Type):
    result: Type
    parameters: Sequence[Declarator]
    """Empty for `(void)`. Those of a prototype may have the name ""."""
    variadic: bool = False


# ---- Expressions. Parentheses leave no node. ----


@dataclass(eq=False)
class Literal(Node):
    type: str
    """`int`, `uint`, `long` or `ulong` by C's rules (a character is an `int`), `float`, `double`
    (no suffix), or `bool`."""
    value: int | float


@dataclass(eq=False)
class String(Node):
    value: bytes
    """With its escapes resolved, and its neighbours joined."""


@dataclass(eq=False)
class Name(Node):
    text: str


@dataclass(eq=False)
class Unary(Node):
    operator: str
    """One of `+ - ! ~ * &`."""
    operand: Node


@dataclass(eq=False)
class Increment(Node):
    operator: str
    """`++` or `--`."""
    target: Node
    postfix: bool


@dataclass(eq=False)
class Infix(Node):
    """A run of binary operators with one precedence, `&&` and `||` too, from left to right."""

    operands: Sequence[Node]
    operators: Sequence[Token]


@dataclass(eq=False)
class Conditional(Node):
    """`a ? x : b ? y : z`."""

    arms: Sequence[tuple[Node, Node]]
    otherwise: Node


@dataclass(eq=False)
class Assign(Node):
    """Its position is the operator's."""

    target: Node
    operator: str
    """Empty for `=`, `+` for `+=`, and so on."""
    value: Node


@dataclass(eq=False)
class Comma(Node):
    items: Sequence[Node]


@dataclass(eq=False)
class Member(Node):
    """A field or a swizzle. Its position is the name's."""

    base: Node
    name: str
    arrow: bool


@dataclass(eq=False)
class Index(Node):
    """Its position is the bracket's. `a[r, c]` has a `Comma` for its index."""

    base: Node
    index: Node


@dataclass(eq=False)
class Call(Node):
    """OpenCL C has no pointers to functions."""

    name: str
    arguments: Sequence[Node]


@dataclass(eq=False)
class Cast(Node):
    type: Type
    operand: Node


@dataclass(eq=False)
class VectorLiteral(Node):
    """`(float4)(a, b.xy, c)`, where the type is a vector or a `typedef` of one."""

    type: Type
    items: Sequence[Node]


@dataclass(eq=False)
class SizeOf(Node):
    keyword: str
    """`sizeof`, `vec_step` or `alignof`."""
    operand: Node
    """An expression, or a `Type`."""


@dataclass(eq=False)
class Braces(Node):
    """`{a, {b, c}, .d = e}`, as an initialiser."""

    items: Sequence[Node]


@dataclass(eq=False)
class Designated(Node):
    """`.a[2] = value`, as an item of `Braces`."""

    path: Sequence[str | Node]
    value: Node


@dataclass(eq=False)
class CompoundLiteral(Node):
    """`(Point){1, 2}`."""

    type: Type
    value: Braces


# ---- Declarations ----


@dataclass(eq=False)
class Declarator(Node):
    """Its position is the name's."""

    name: str
    type: Type
    value: Node | None = None
    attributes: Sequence[Attribute] = ()


@dataclass(eq=False)
class Declaration(Node):
    """Variables, fields, prototypes or `typedef`s; with no items, only a struct or an enum."""

    base: Type
    """The very node that each item's type is built on, so a struct here is defined once."""
    items: Sequence[Declarator]
    storage: frozenset[str] = frozenset()
    """Of `typedef`, `static`, `extern`, `inline`, `register` and `kernel`."""


@dataclass(eq=False)
class Function(Node):
    """A definition. Its position is the name's."""

    name: str
    type: FunctionType
    storage: frozenset[str]
    attributes: Sequence[Attribute]
    body: Block


@dataclass(eq=False)
class Program(Node):
    items: Sequence[Declaration | Function]


# ---- Statements. An expression or a `Declaration` is one too, and `;` is an empty `Block`. ----


@dataclass(eq=False)
class Block(Node):
    items: Sequence[Node]


@dataclass(eq=False)
class If(Node):
    arms: Sequence[tuple[Node, Node]]
    otherwise: Node | None


@dataclass(eq=False)
class Unroll(Node):
    """`#pragma unroll`, `#pragma nounroll` (a count of 1) or `opencl_unroll_hint`."""

    count: Node | None


@dataclass(eq=False)
class Loop(Node):
    """`for`, `while` and `do`."""

    start: Node | None
    condition: Node | None
    step: Node | None
    body: Node
    tests_first: bool = True
    unroll: Unroll | None = None


@dataclass(eq=False)
class Label(Node):
    """`case`, or with no value, `default`. It is an item of a `Block`, before what it labels."""

    value: Node | None


@dataclass(eq=False)
class Switch(Node):
    value: Node
    body: Node


@dataclass(eq=False)
class Jump(Node):
    keyword: str
    """`break`, `continue` or `return`."""
    value: Node | None = None
