"""What CLOP adds to the syntax tree of OpenCL C."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gpuopt.dialects.par import Waves
from gpuopt.frontends.opencl.syntax import Block, Declaration, Function, Node
from gpuopt.support.source import Position

OPERANDS = ("a", "b")
"""What the operator of a `reduce!` calls them."""


@dataclass(eq=False)
class Reduce(Node):
    """`reduce!"a + b"(start, array)`."""

    operator: Node
    start: Node
    array: Node


@dataclass(eq=False)
class Range(Node):
    """`index : start .. stop $ size`."""

    index: str
    start: Node
    stop: Node
    size: Node | None


@dataclass(eq=False)
class Tiling(Node):
    """`apply(rectangular_tiling(height, width))`."""

    sides: Sequence[Node]


@dataclass(eq=False)
class Kernel(Node):
    pattern: Waves | None
    ranges: Sequence[Range]
    body: Block
    tiling: Tiling | None


@dataclass(eq=False)
class Fragment:
    items: Sequence[Declaration | Function | Kernel]
    """Exactly one is a kernel."""
    free: Mapping[str, Position]
    """The names that it uses and does not declare, each with its first use."""
