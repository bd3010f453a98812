"""What a built-in function is to the checker, and what it is given to build one call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from gpuopt.dialects import par
from gpuopt.dialects.builder import Builder, Operand, Value
from gpuopt.frontends.opencl.printing import Log
from gpuopt.frontends.opencl.types import Pointer, Type


@dataclass(frozen=True)
class Overload:
    """The checker converts each argument to its parameter's type, as an assignment would."""

    parameters: Sequence[Type]
    result: Type
    build: Callable[[Site], Sequence[Value]]
    """Gives the components of the result."""
    is_pure: bool = True
    """Whether the result depends on nothing but the arguments and the work-item, with no effect."""
    tells_groups: bool = False
    """Whether it shows how the work-items are grouped."""


class Reference(Protocol):
    """A pointer. Offsets count what it points to, and every access is checked."""

    @property
    def type(self) -> Pointer: ...

    def load(self, offset: Operand = 0, count: int = 1) -> list[Value]:
        """The components of `count` scalars or vectors in a row."""

    def store(self, components: Sequence[Value], offset: Operand = 0) -> None:
        """Fill one or more scalars or vectors in a row."""

    def padded(self) -> Reference:
        """If it points to vectors of three, a pointer to those of four."""

    def update(self, change: par.Change, value: Value) -> Value:
        """Change a scalar indivisibly, and return what it was."""

    def compare_swap(self, expected: Value, new: Value) -> Value:
        """Both, and the result, are integers as wide as the scalar."""


class Geometry(Protocol):
    """Where a work-item is."""

    def query(self, name: str, dimension: int) -> Value:
        """What the function `get_NAME` gives for a dimension from 0 to 2, as an `index`."""


@dataclass(frozen=True)
class Site:
    b: Builder
    """It has the call's position."""
    geometry: Geometry
    arguments: Sequence[Sequence[Value] | Reference]
    log: Log

    def values(self, number: int) -> Sequence[Value]:
        """The components of an argument that is a scalar or a vector."""
        argument = self.arguments[number]
        assert isinstance(argument, Sequence)
        return argument

    def pointer(self, number: int) -> Reference:
        argument = self.arguments[number]
        assert not isinstance(argument, Sequence)
        return argument
