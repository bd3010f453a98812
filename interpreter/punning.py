"""Memory that is seen as elements of another type."""

from dataclasses import replace
from typing import Any

import numpy as np
from xdsl.ir import Attribute, Operation

from gpuopt.interpreter.buffers import View
from gpuopt.interpreter.faults import undefined
from gpuopt.interpreter.numbers import dtype_of, from_numpy


def reinterpreted(op: Operation, view: View, old: Attribute, new: Attribute) -> View:
    elements = _Punned(view.elements, dtype_of(old), dtype_of(new))
    offset, spare = divmod(view.offset * elements.held.itemsize, elements.shown.itemsize)
    if spare:
        raise undefined(op, f"does not start at a multiple of the size of {new}")
    return replace(view, elements=elements, offset=offset)


def unpunned(elements: Any) -> Any:
    """The list that holds a view's elements."""
    while isinstance(elements, _Punned):
        elements = elements.elements
    return elements


class _Punned:
    """A list of the interpreter's scalars, which looks like one of another type."""

    def __init__(self, elements: Any, held: np.dtype[Any], shown: np.dtype[Any]):
        self.elements, self.held, self.shown = elements, held, shown

    def __len__(self) -> int:
        return len(self.elements) * self.held.itemsize // self.shown.itemsize

    def __getitem__(self, positions: int | slice) -> Any:
        if isinstance(positions, int):
            return self[positions : positions + 1][0]
        return from_numpy(self._copy(positions)[2])

    def __setitem__(self, positions: slice, numbers: list[Any]) -> None:
        first, copy, part = self._copy(positions)
        part[:] = numbers
        self.elements[first : first + len(copy)] = from_numpy(copy)

    def _copy(self, positions: slice) -> tuple[int, np.ndarray[Any, Any], np.ndarray[Any, Any]]:
        """Where the held elements that cover these start, a copy of them, and a view of that."""
        start, stop = positions.start * self.shown.itemsize, positions.stop * self.shown.itemsize
        first, skip = divmod(start, self.held.itemsize)
        copy = np.array(self.elements[first : -(-stop // self.held.itemsize)], self.held)
        return first, copy, copy.view(np.uint8)[skip : skip + stop - start].view(self.shown)
