"""The syntax tree.

The parser leaves out sugar: sections, ranges, comprehensions and negation are calls of prelude
functions, and `f x = ...` binds a lambda. Later stages fill in the fields that are not `init`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from gpuopt.frontends.hywar.types import Scheme, Type, TypeVariable
from gpuopt.frontends.kit import Associativity
from gpuopt.support.source import Position


@dataclass(eq=False)
class Node:
    position: Position
    type: Type = field(init=False, repr=False)


@dataclass(eq=False)
class Variable(Node):
    """A name where it is bound."""

    text: str
    arity: int = field(init=False, default=0)
    """How many parameters the lambda that defines it has, if one does. It takes them at once."""
    associative_after: int | None = field(init=False, default=None)
    """How many arguments make this an operator that a pragma asserts to be associative."""


@dataclass(eq=False)
class Wildcard(Node):
    pass


@dataclass(eq=False)
class TuplePattern(Node):
    items: list[Pattern]


@dataclass(eq=False)
class ListPattern(Node):
    """`[a, b]`, or `a : b : rest`."""

    items: list[Pattern]
    rest: Pattern | None


@dataclass(eq=False)
class Literal(Node):
    value: bool | int | float


Pattern: TypeAlias = Variable | Wildcard | TuplePattern | ListPattern | Literal


@dataclass(eq=False)
class Name(Node):
    """A name or an operator where it is used."""

    text: str
    from_prelude: bool = False
    """Set where the name stands for sugar, whose meaning no program can shadow."""
    needs_fixity: bool = False
    """Set where the prelude's fixity for this name decided how the expression is grouped."""
    variable: Variable | None = field(init=False, default=None)
    """What it refers to. None is the prelude."""
    instance: list[Type] = field(init=False, default_factory=list)
    """What the variables of a generic binding stand for here."""


@dataclass(eq=False)
class Apply(Node):
    function: Expression
    arguments: list[Expression]


@dataclass(eq=False)
class Chain(Node):
    """Operands with operators of one fixity between them."""

    operands: list[Expression]
    operators: list[Name]
    associativity: Associativity


@dataclass(eq=False)
class Tuple(Node):
    items: list[Expression]


@dataclass(eq=False)
class List(Node):
    items: list[Expression]


@dataclass(eq=False)
class Conditional(Node):
    """A chain of `else if`, or guards. Only guards can lack an `otherwise`."""

    arms: list[tuple[Expression, Expression]]
    otherwise: Expression | None


@dataclass(eq=False)
class Clause:
    patterns: list[Pattern]
    body: Expression


@dataclass(eq=False)
class Lambda(Node):
    """A function of one or more equations, which are tried in order."""

    clauses: list[Clause]

    @property
    def arity(self) -> int:
        return len(self.clauses[0].patterns)


@dataclass(eq=False)
class Annotated(Node):
    expression: Expression
    scheme: Scheme


@dataclass(eq=False)
class Signature:
    variable: Variable
    scheme: Scheme


@dataclass(eq=False)
class Binding:
    pattern: Pattern
    value: Expression
    uses: list[Variable] = field(init=False, default_factory=list)
    """The variables of the same `let` that `value` mentions."""


@dataclass(eq=False)
class Group:
    """One binding, or several that depend on each other."""

    bindings: list[Binding]
    recursive: bool
    generic_in: list[TypeVariable] = field(init=False, default_factory=list)

    @property
    def variables(self) -> list[Variable]:
        return [v for binding in self.bindings for v in variables_of(binding.pattern)]


@dataclass(eq=False)
class Declarations:
    bindings: list[Binding] = field(default_factory=list)
    signatures: list[Signature] = field(default_factory=list)
    associative: list[Name] = field(default_factory=list)
    """The names in ASSOCIATIVE pragmas."""
    groups: list[Group] = field(init=False, default_factory=list)
    """The bindings, each after those that it depends on."""


@dataclass(eq=False)
class Let(Node):
    """A `let`, or a `where`."""

    declarations: Declarations
    body: Expression


Expression: TypeAlias = (
    Literal | Name | Apply | Chain | Tuple | List | Conditional | Lambda | Annotated | Let
)


@dataclass(eq=False)
class Program:
    declarations: Declarations
    body: Expression
    inputs: list[Variable] = field(init=False, default_factory=list)


def subpatterns(pattern: Pattern) -> Iterator[Pattern]:
    """A pattern and all its parts, from left to right."""
    yield pattern
    if isinstance(pattern, TuplePattern | ListPattern):
        for item in pattern.items:
            yield from subpatterns(item)
    if isinstance(pattern, ListPattern) and pattern.rest:
        yield from subpatterns(pattern.rest)


def variables_of(*patterns: Pattern) -> list[Variable]:
    return [part for p in patterns for part in subpatterns(p) if isinstance(part, Variable)]


def can_fail(pattern: Pattern) -> bool:
    return any(isinstance(part, Literal | ListPattern) for part in subpatterns(pattern))
