"""The typed tree: every node has a type, every conversion is explicit, and names are resolved."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from gpuopt.frontends.kit import jumps
from gpuopt.frontends.kit.jumps import GOES_ON, Exit, Exits
from gpuopt.frontends.opencl.types import Numeric, Pointer, Space, Type
from gpuopt.support.source import Position

if TYPE_CHECKING:
    from gpuopt.frontends.opencl.sites import Overload


@dataclass(frozen=True)
class Qualifiers:
    space: Space = Space.PRIVATE
    const: bool = False
    volatile: bool = False

    @staticmethod
    def behind(pointer: Pointer) -> Qualifiers:
        return Qualifiers(pointer.space, pointer.const, pointer.volatile)

    def pointer_to(self, target: Type) -> Pointer:
        return Pointer(target, self.space, self.const, self.volatile)


@dataclass(eq=False)
class Variable:
    position: Position
    name: str
    type: Type
    qualifiers: Qualifiers = Qualifiers()
    constant: Expression | None = None
    """What it always holds, if that is known when compiling."""
    is_pointed_to: bool = False

    @property
    def is_in_memory(self) -> bool:
        shared = self.qualifiers.space is Space.LOCAL
        return shared or self.is_pointed_to or not self.type.is_split


@dataclass(eq=False)
class Function:
    position: Position
    name: str
    result: Type
    parameters: Sequence[Variable]
    is_kernel: bool = False
    required_size: tuple[int, ...] | None = None
    """The three numbers of `reqd_work_group_size`."""
    body: Block | None = None


@dataclass(eq=False)
class Program:
    kernels: Sequence[Function]


@dataclass(eq=False)
class Node:
    position: Position


# ---- Expressions ----


@dataclass(eq=False)
class Expression(Node):
    type: Type


@dataclass(eq=False)
class Place(Expression):
    """What can be assigned or pointed to. Used as a value, it is read."""

    qualifiers: Qualifiers


@dataclass(eq=False)
class Name(Place):
    variable: Variable

    @staticmethod
    def of(variable: Variable, at: Position | None = None) -> Name:
        return Name(at or variable.position, variable.type, variable.qualifiers, variable)


@dataclass(eq=False)
class Temporary(Place):
    """A variable without a name, which is given `value` each time."""

    variable: Variable
    value: Expression


@dataclass(eq=False)
class Dereference(Place):
    pointer: Expression


@dataclass(eq=False)
class Element(Place):
    """Of an array, not through a pointer."""

    array: Place
    index: Expression


@dataclass(eq=False)
class Member(Place):
    record: Place
    name: str
    offset: int


@dataclass(eq=False)
class Swizzle(Place):
    vector: Place
    components: Sequence[int]


@dataclass(eq=False)
class Constant(Expression):
    """A scalar, or the null pointer."""

    value: int | float


@dataclass(eq=False)
class AddressOf(Expression):
    place: Place


@dataclass(eq=False)
class Convert(Expression):
    operand: Expression


@dataclass(eq=False)
class Unary(Expression):
    operator: str
    """`-` or `~`, which also negates a `bool`."""
    operand: Expression


@dataclass(eq=False)
class Step(Node):
    """Converts the value so far to `left`, and applies an operator. Scalars compare to a `bool`."""

    operator: str
    left: Type
    right: Expression
    result: Type


@dataclass(eq=False)
class Chain(Expression):
    first: Expression
    steps: Sequence[Step]


@dataclass(eq=False)
class Logical(Expression):
    """`&&` or `||` on `bool`s, which stops once it knows."""

    operator: str
    operands: Sequence[Expression]


@dataclass(eq=False)
class Conditional(Expression):
    """If the tests are vectors, all operands are evaluated, and each component is chosen."""

    arms: Sequence[tuple[Expression, Expression]]
    otherwise: Expression


@dataclass(eq=False)
class Assign(Expression):
    target: Place
    value: Expression


@dataclass(eq=False)
class Update(Expression):
    """`+=` and its kin, `++` and `--`."""

    target: Place
    step: Step
    gives_old: bool = False


@dataclass(eq=False)
class Comma(Expression):
    items: Sequence[Expression]


@dataclass(eq=False)
class Joined(Expression):
    """A vector of the components of its parts."""

    type: Numeric
    parts: Sequence[Expression]


@dataclass(eq=False)
class Aggregate(Expression):
    """What an initialiser list gives: parts at offsets in bytes, and zeros elsewhere."""

    parts: Sequence[tuple[int, Expression]]
    text: bytes | None = None
    """The string that it spells, if it was written as one."""

    def flattened(self, start: int = 0) -> Iterator[tuple[int, Expression]]:
        """Its parts, and in place of a list, that list's."""
        for offset, part in self.parts:
            if isinstance(part, Aggregate):
                yield from part.flattened(start + offset)
            else:
                yield start + offset, part


@dataclass(eq=False)
class Call(Expression):
    function: Function
    arguments: Sequence[Expression]


@dataclass(eq=False)
class Builtin(Expression):
    name: str
    overload: Overload
    arguments: Sequence[Expression]


# ---- Statements ----


@dataclass(eq=False)
class Statement(Node):
    @cached_property
    def exits(self) -> Exits:
        """The ways in which it may end."""
        return GOES_ON


@dataclass(eq=False)
class Evaluate(Statement):
    value: Expression


@dataclass(eq=False)
class Declare(Statement):
    variable: Variable
    value: Expression | None


@dataclass(eq=False)
class Block(Statement):
    items: Sequence[Statement] = field(default_factory=list)

    @cached_property
    def exits(self) -> Exits:
        return jumps.of_sequence(item.exits for item in self.items)


@dataclass(eq=False)
class If(Statement):
    arms: Sequence[tuple[Expression, Statement]]
    otherwise: Statement

    @cached_property
    def exits(self) -> Exits:
        return self.otherwise.exits.union(*(body.exits for _, body in self.arms))


@dataclass(eq=False)
class Loop(Statement):
    condition: Expression
    body: Statement
    step: Statement
    tests_first: bool = True
    unroll: int | None = None
    """How many turns to join, or 0 for all."""

    @cached_property
    def exits(self) -> Exits:
        is_endless = isinstance(self.condition, Constant) and bool(self.condition.value)
        return jumps.of_loop(self.body.exits, is_endless=is_endless, tests_first=self.tests_first)


@dataclass(eq=False)
class Breakable(Statement):
    """What a `switch` becomes: tests of its value, which `break` leaves."""

    body: Statement

    @cached_property
    def exits(self) -> Exits:
        return jumps.of_switch(self.body.exits)


@dataclass(eq=False)
class Jump(Statement):
    exit: Exit
    value: Expression | None = None

    @cached_property
    def exits(self) -> Exits:
        return frozenset({self.exit})


def walk(*roots: Node, calls: bool = False) -> Iterator[Node]:
    """These nodes and all below them. With `calls`, the body of each callee too, once."""
    pending: list[object] = list(roots)
    entered: set[Function] = set()
    while pending:
        match item := pending.pop():
            case Node():
                yield item
                pending += (v for v in vars(item).values() if v is not item.position)
            case list() | tuple():
                pending += item
            case Function() if calls and item not in entered:
                entered.add(item)
                pending.append(item.body)


def text_of(node: Expression) -> bytes | None:
    """The string that a pointer is known to point to."""
    while isinstance(node, Convert | AddressOf | Name):
        if isinstance(node, Name):
            if node.variable.constant is None:
                return None
            node = node.variable.constant
        else:
            node = node.operand if isinstance(node, Convert) else node.place
    return node.text if isinstance(node, Aggregate) else None
