"""The typed tree. Casts are explicit in it, names are resolved, and every call is complete."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from gpuopt.frontends.fugl.modules import Declared
from gpuopt.frontends.fugl.types import UNKNOWN, Mutable, Type
from gpuopt.support.source import Position


@dataclass(eq=False)
class Variable:
    name: str
    type: Type
    mutable: bool = False
    value: Expression | None = field(default=None, repr=False)
    """What a `let` gave it."""

    @staticmethod
    def parameter(name: str, type_: Type) -> Variable:
        if isinstance(type_, Mutable):
            return Variable(name, type_.held, mutable=True)
        return Variable(name, type_)

    @property
    def declared(self) -> Type:
        return Mutable(self.type) if self.mutable else self.type

    def passed_as(self, parameter: Type, position: Position) -> Expression:
        """The variable itself if that is asked for and can be given, and else its value."""
        if self.mutable and isinstance(parameter, Mutable):
            return Reference(position, self.declared, self)
        return Local(position, self.type, self)


@dataclass(eq=False)
class Instance:
    """A declared function, with a type for each of its type variables."""

    declared: Declared
    symbol: str
    is_gpu: bool
    parameters: Sequence[Variable]
    result: Type | None
    """None until it has been inferred."""
    types: dict[str, Type]
    origin: Position
    """Where it was first called."""
    depth: int
    body: Expression | None = None


@dataclass(eq=False)
class Expression:
    """One of no subclass stands for an error."""

    position: Position
    type: Type

    def children(self) -> Sequence[Expression]:
        return ()

    def walk(self) -> Iterator[Expression]:
        pending: list[Expression] = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children())


def invalid(position: Position) -> Expression:
    return Expression(position, UNKNOWN)


def is_invalid(value: Expression) -> bool:
    """Whether it had an error, or an operand of unknown type, and so is not worth a second look."""
    return type(value) is Expression


@dataclass(eq=False)
class Constant(Expression):
    value: int | float | str
    is_literal: bool = False
    """Whether it is a number that takes the type that its context asks for."""


@dataclass(eq=False)
class Local(Expression):
    variable: Variable


@dataclass(eq=False)
class Thread(Expression):
    """`gpu.threadID` or one of its kin."""

    name: str


@dataclass(eq=False)
class Generic(Expression):
    """A generic function, perhaps with its first arguments, whose types are still open."""

    name: str
    arity: int
    given: Sequence[Expression]
    resolve: Callable[[Sequence[Type] | None], Expression]
    """Makes a function of parameters of these types, or else of those that follow from `given`."""


@dataclass(eq=False)
class Compound(Expression):
    operands: Sequence[Expression]

    def children(self) -> Sequence[Expression]:
        return self.operands


@dataclass(eq=False)
class Reference(Expression):
    """A mutable variable itself, or the element of it that the indices lead to."""

    variable: Variable
    path: Sequence[Expression] = ()

    def children(self) -> Sequence[Expression]:
        return self.path


class Convert(Compound):
    """Its one operand as another type."""


class ArrayLiteral(Compound):
    pass


class Construct(Compound):
    """A record or a tuple."""


class Concatenate(Compound):
    pass


class Block(Compound):
    """The value of its last operand."""


@dataclass(eq=False)
class Pliable(Block):
    """A generic call whose type only literals gave it, so that its context may ask for another."""

    retyped: Callable[[Type], Expression | None]


class Apply(Compound):
    """A function value, and its arguments."""


@dataclass(eq=False)
class Field(Compound):
    number: int


@dataclass(eq=False)
class Assign(Compound):
    variable: Variable


@dataclass(eq=False)
class Arithmetic(Compound):
    """From left to right, all in one type."""

    operators: Sequence[tuple[str, Position]]
    is_literal: bool
    """Whether only literals gave it its width."""


@dataclass(eq=False)
class Compare(Compound):
    operator: str


@dataclass(eq=False)
class Logic(Compound):
    operator: str


@dataclass(eq=False)
class Call(Compound):
    callee: Instance


@dataclass(eq=False)
class Primitive(Compound):
    name: str


@dataclass(eq=False)
class DeviceOnly(Compound):
    """Its one operand, which is an error in code that only the host runs."""

    complaint: str


@dataclass(eq=False)
class If(Expression):
    conditions: Sequence[Expression]
    branches: Sequence[Expression]
    """One more than there are conditions."""

    def children(self) -> Sequence[Expression]:
        return [*self.conditions, *self.branches]


@dataclass(eq=False)
class Let(Expression):
    variables: Sequence[Variable]
    """Each with its value."""
    body: Expression

    def children(self) -> Sequence[Expression]:
        return [*filter(None, (variable.value for variable in self.variables)), self.body]


@dataclass(eq=False)
class Lambda(Expression):
    parameters: Sequence[Variable]
    body: Expression
    is_inferred: bool = False
    """Whether its result has no declared type."""

    def children(self) -> Sequence[Expression]:
        return [self.body]


@dataclass(eq=False)
class Launch(Expression):
    """Runs the body in each of `count` threads."""

    count: Expression
    body: Expression

    def children(self) -> Sequence[Expression]:
        return [self.count, self.body]


def let(variables: Sequence[Variable], body: Expression, position: Position) -> Expression:
    return Let(position, body.type, variables, body) if variables else body


def outcomes(expression: Expression) -> Iterator[Expression]:
    """The parts whose value may be the whole's, and that nothing follows."""
    match expression:
        case Block(operands=[*_, last]) | Let(body=last) | DeviceOnly(operands=[last]):
            yield from outcomes(last)
        case Logic(operands=[*_, last]):
            yield from outcomes(last)
        case If(branches=branches):
            for branch in branches:
                yield from outcomes(branch)
        case _:
            yield expression
