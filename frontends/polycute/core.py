"""The typed tree, in which every conversion, read and lock is spelt out.

Expressions that are written alike are equal, wherever they stand.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TypeAlias

from gpuopt.frontends.kit import jumps
from gpuopt.frontends.kit.jumps import GOES_ON, Exit, Exits
from gpuopt.frontends.polycute import types
from gpuopt.frontends.polycute.types import FunctionPointer, Type
from gpuopt.support.source import Position


@dataclass(eq=False)
class Variable:
    name: str
    type: Type
    label: str
    """A name that no other variable has."""
    is_global: bool = False
    writes: int = 0
    """How many expressions assign to it, or to a part of it."""
    addresses: int = 0
    """How many take its address, or that of a part."""
    captures: int = 0
    """How often a spawn within its scope names it."""


@dataclass(eq=False)
class Function:
    position: Position
    name: str
    type: FunctionPointer
    is_extern: bool = False
    variadic: bool = False
    parameters: Sequence[Variable] = ()
    body: Statement | None = None
    callees: dict[Callee, None] = field(default_factory=dict)
    names_globals: bool = False


Callee: TypeAlias = Function | FunctionPointer
"""A type stands for any of its `Program.targets`."""
Home: TypeAlias = Variable | types.Field | types.Vector
"""What a value lies in, most closely. A vector type stands for the elements of all its vectors."""


@dataclass
class Program:
    functions: list[Function] = field(default_factory=list)
    globals: list[Variable] = field(default_factory=list)
    start: Function | None = None
    """Gives the globals their first values."""
    targets: dict[FunctionPointer, dict[Function, int]] = field(default_factory=dict)
    """The functions that pointers may lead to, numbered from 1 in each type."""
    addressed: set[Home] = field(default_factory=set)
    pinned: set[Variable | types.Vector | types.Ref] = field(default_factory=set)
    """What raw pointers are made into: variables, vectors, and the targets of refs."""
    frees: bool = False
    reevals: int = 0


@dataclass(frozen=True)
class Node:
    position: Position = field(compare=False)


@dataclass(frozen=True)
class Expression(Node):
    type: Type


# ---- Places ----


@dataclass(frozen=True)
class Place(Expression):
    pass


@dataclass(frozen=True)
class Named(Place):
    variable: Variable


@dataclass(frozen=True)
class Temporary(Place):
    value: Expression


@dataclass(frozen=True)
class Target(Place):
    """What a ref leads to, or what lies `index` elements beyond a pointer."""

    handle: Expression
    index: Expression | None = None


@dataclass(frozen=True)
class Part(Place):
    base: Place


@dataclass(frozen=True)
class Member(Part):
    field: types.Field


@dataclass(frozen=True)
class Element(Part):
    index: Expression


@dataclass(frozen=True)
class Guarded(Part):
    """The value in a lock."""


def path_of(place: Place) -> tuple[Place, list[Part]]:
    """Where a place starts, and the steps from there."""
    steps = []
    while isinstance(place, Part):
        steps.append(place)
        place = place.base
    return place, steps[::-1]


# ---- Values ----


@dataclass(frozen=True)
class Constant(Expression):
    value: int | float | str | Function


@dataclass(frozen=True)
class Read(Expression):
    place: Place


@dataclass(frozen=True)
class Address(Expression):
    """A ref or a pointer."""

    place: Place


@dataclass(frozen=True)
class Convert(Expression):
    operand: Expression


@dataclass(frozen=True)
class Step(Node):
    """An operator and its right operand. The value so far is first converted to `left`."""

    operator: str
    left: Type
    right: Expression
    result: Type


@dataclass(frozen=True)
class Chain(Expression):
    first: Expression
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class Conditional(Expression):
    arms: tuple[tuple[Expression, Expression], ...]
    otherwise: Expression


@dataclass(frozen=True)
class Assign(Expression):
    target: Place
    value: Expression


@dataclass(frozen=True)
class Update(Expression):
    target: Place
    step: Step
    gives_old: bool


@dataclass(frozen=True)
class Call(Expression):
    callee: Function | Expression
    arguments: tuple[Expression, ...]


@dataclass(frozen=True)
class Arithmetic(Expression):
    """A function of numbers that has no effect, and cannot fault."""

    name: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True)
class Primitive(Expression):
    """Any other built-in, or one of `&&`, `||`, `,`, `[n]` and `{}`."""

    name: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True)
class Section(Expression):
    """The number of the section at which a `switch` starts."""

    value: Expression
    labels: tuple[tuple[int, int], ...]
    default: int


# ---- Statements ----


@dataclass(frozen=True, eq=False)
class Statement(Node):
    @cached_property
    def exits(self) -> Exits:
        """The ways in which it may end."""
        match self:
            case Jump():
                return frozenset({self.exit})
            case Block():
                return exits_of(self.items)
            case If():
                return self.otherwise.exits.union(*(body.exits for _, body in self.arms))
            case Loop(condition=condition, tests_first=first):
                return jumps.of_loop(self.body.exits, is_endless=not condition, tests_first=first)
            case For():
                return jumps.of_loop(self.body.exits)
            case Switch():
                return jumps.of_switch(self.body.exits)
            case Scope():
                return self.body.exits
        return GOES_ON


def exits_of(statements: Sequence[Statement]) -> Exits:
    return jumps.of_sequence(statement.exits for statement in statements)


@dataclass(frozen=True, eq=False)
class Evaluate(Statement):
    value: Expression


@dataclass(frozen=True, eq=False)
class Declare(Statement):
    variable: Variable


@dataclass(frozen=True, eq=False)
class Initialise(Statement):
    variable: Variable
    value: Expression


@dataclass(frozen=True, eq=False)
class Block(Statement):
    items: Sequence[Statement]


@dataclass(frozen=True, eq=False)
class If(Statement):
    arms: Sequence[tuple[Expression, Statement]]
    otherwise: Statement


@dataclass(frozen=True, eq=False)
class Loop(Statement):
    condition: Expression | None
    step: Expression | None
    body: Statement
    tests_first: bool
    renewed: dict[Variable, bool]
    """The variables of which each iteration has its own, and whether the body may change them."""


@dataclass(frozen=True, eq=False)
class For(Statement):
    variable: Variable
    count: Expression
    body: Statement


@dataclass(frozen=True, eq=False)
class Switch(Statement):
    """What a `break` leaves. The choice of a section is in the body."""

    body: Statement


@dataclass(frozen=True, eq=False)
class Jump(Statement):
    exit: Exit
    value: Expression | None = None
    fault: str | None = None


@dataclass(frozen=True, eq=False)
class Spawn(Statement):
    condition: Expression | None
    body: Statement


@dataclass(frozen=True, eq=False)
class Scope(Statement):
    keyword: str
    """`sync`, `atomic` or `release`."""
    body: Statement
    condition: Expression | None = None
    reeval: int | None = None


def walk(root: Node) -> Iterator[Node]:
    """A node and all within it, in the order of the text."""
    pending: list[object] = [root]
    while pending:
        item = pending.pop()
        if isinstance(item, Node):
            yield item
            pending += [getattr(item, part.name) for part in reversed(fields(item)[1:])]
        elif isinstance(item, (list, tuple)):
            pending += reversed(item)
