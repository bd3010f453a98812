"""What CLOP adds to the typed tree of OpenCL C."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gpuopt.dialects.par import Waves
from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.core import Expression, Function, Node, Place, Variable
from gpuopt.frontends.opencl.types import Space


@dataclass(eq=False)
class Shaped:
    """An array whose extents are known only when the fragment runs. The host can compute them."""

    variable: Variable
    extents: Sequence[Expression]


@dataclass(eq=False)
class Cell(Place):
    """`A[r, c]`. With no extents it has one index, which is below the array's length."""

    name: str
    """Empty if the array is given by more than a name, and so may lie outside any variable."""
    first: Expression
    """A pointer to the first element."""
    indices: Sequence[Expression]
    extents: Sequence[Expression]


@dataclass(eq=False)
class Reduce(Expression):
    start: Expression
    extents: Sequence[Expression]
    """Their product is the number of elements."""
    index: Variable
    element: Expression
    """The one at `index`."""
    operands: Sequence[Variable]
    operator: Expression


@dataclass(eq=False)
class End(Node):
    """Of a range. Both are `long`s, and they differ if the arithmetic of the first has wrapped."""

    value: Expression
    unwrapped: Expression


@dataclass(eq=False)
class Range(Node):
    index: Variable
    start: End
    stop: End
    size: Expression | None


@dataclass(eq=False)
class Kernel(Node):
    pattern: Waves | None
    ranges: Sequence[Range]
    tile: Sequence[int] | None
    function: Function
    """Its body is that of each item."""
    locals: Sequence[Shaped]

    @cached_property
    def nodes(self) -> list[Node]:
        """All that an item may run, in the order of the text."""
        assert self.function.body is not None
        return sorted(core.walk(self.function.body, calls=True), key=lambda node: node.position)

    @property
    def has_sizes(self) -> bool:
        return any(range_.size for range_ in self.ranges)

    @property
    def waits(self) -> bool:
        return any(map(waits, self.nodes))


def waits(node: Node) -> bool:
    """Whether all the items of a group must come to it, as to a barrier or a copy by the group."""
    if isinstance(node, core.Builtin):
        return node.overload.tells_groups and not node.overload.is_pure
    return isinstance(node, Reduce)


def tells_groups(node: Node) -> bool:
    """Whether it shows how the items are grouped."""
    if isinstance(node, core.Declare):
        return node.variable.qualifiers.space is Space.LOCAL
    return waits(node) or (isinstance(node, core.Builtin) and node.overload.tells_groups)
