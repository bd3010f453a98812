"""The names that a program uses. Outside one, they do no more than describe."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar, get_args

import numpy as np

from gpuopt.dfssl.recipes import Recipe, misuse, stands_for

_T = TypeVar("_T")


class _BufferOf(GenericAlias):
    def __call__(self, *elements: object) -> Any:
        return np.array(elements, get_args(self)[0])


@stands_for("Buffer")
class Buffer(Generic[_T]):
    """A row of numbers. Outside a program, a buffer is a NumPy array."""

    def __new__(cls, *elements: object) -> Any:
        array = np.array(elements)
        is_plain = all(type(x) is int and -(2**31) <= x < 2**31 for x in elements)
        return array.astype(np.int32) if is_plain else array

    @staticmethod
    @stands_for("Buffer.alloc")
    def alloc(type: type[_T], n: Any) -> Any:
        """A new buffer of `n` zeros."""
        return np.zeros(n, type)

    if TYPE_CHECKING:

        def __len__(self) -> int: ...
        def __iter__(self) -> Iterator[_T]: ...
        def __getitem__(self, position: Any) -> Any: ...
        def __setitem__(self, position: Any, value: Any) -> None: ...
        def __add__(self, start: Any) -> Buffer[_T]: ...
        def map(self, function: Callable[[Any], Any]) -> None: ...

    else:
        __class_getitem__ = classmethod(_BufferOf)


class Direction(Recipe):
    """Call it with a size, or with the rows, columns and stride of a tile."""

    def __call__(self, *sizes: Any) -> Direction:
        return Direction(self, sizes)

    def __repr__(self) -> str:
        return super().__repr__() if isinstance(self.callee, Recipe) else str(self.arguments[0])


In, Out, InOut = (Direction("Direction", [name]) for name in ("In", "Out", "InOut"))
for _shared in (In, Out, InOut):
    _shared.position = None  # Or the cache would depend on who has imported this.


@stands_for("Range1D")
def Range1D(local: Any, groups: Any) -> Recipe:
    """So many work-groups of `local` items each."""
    return Recipe("Range1D", [local, groups])


@stands_for("Range2D")
def Range2D(x: Recipe, y: Recipe) -> Recipe:
    return Recipe("Range2D", [x, y])


@stands_for("Range3D")
def Range3D(x: Recipe, y: Recipe, z: Recipe) -> Recipe:
    return Recipe("Range3D", [x, y, z])


@stands_for("Task")
def Task(*buffers: Any) -> Any:
    """`with Task(a, b)(In, Out):` runs its body once the earlier tasks on those ranges have."""
    raise misuse("a Task can only be made in a program")


@stands_for("exit")
def exit(status: Any = None, /) -> NoReturn:
    sys.exit(status)
