"""Memory, which notices when it is used against the rules of `place`."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Self

from xdsl.ir import Attribute, Operation

from gpuopt.dialects.place import Access, Space
from gpuopt.dialects.types import is_scalar
from gpuopt.interpreter.faults import require_room, undefined
from gpuopt.interpreter.numbers import scalar

_RUBBISH = 0x5B5B5B5B5B5B5B5B


def new_elements(op: Operation, type_: Attribute, length: int, zeroed: bool = False) -> list[Any]:
    """Unless they are zeroed they hold rubbish, so that using them unwritten shows."""
    require_room(op, length)
    return [scalar(0 if zeroed else _RUBBISH, type_) if is_scalar(type_) else None] * length


class Counted:
    """Values that live until their last reference is released, and hold references themselves."""

    elements: list[Any]
    counted = True
    references = 1
    shadow: Any = None
    """What the search for races remembers of it."""

    def alive(self, op: Operation) -> Self:
        if not self.references:
            noun = "box" if isinstance(self, Box) else "buffer"
            raise undefined(op, f"uses a {noun} that has been freed")
        return self

    def retain(self, op: Operation) -> None:
        self.alive(op).references += self.counted

    def release(self, op: Operation) -> None:
        pending: list[Counted] = [self]
        while pending:
            handle = pending.pop().alive(op)
            handle.references -= handle.counted
            if not handle.references:
                pending += handles_among(handle.elements)


def handles_among(values: list[Any]) -> list[Counted]:
    return [value for value in values if isinstance(value, Counted)]


@dataclass(eq=False)
class Box(Counted):
    elements: list[Any]
    form: str
    """Whether it is a cell, and the types that it holds, in words."""


@dataclass(eq=False)
class Buffer(Counted):
    """There is one list of elements, and a note of which spaces would have it up to date."""

    type: Attribute
    elements: list[Any]
    zeroed: bool = False
    counted: bool = True
    valid: set[Space] = field(default_factory=set)
    resizes: int = 0

    @property
    def length(self) -> int:
        return len(self.elements)

    def acquire(self, op: Operation, space: Space | None, access: Access) -> View:
        self.alive(op)
        if space is not None:
            if access is Access.WRITE and self.valid and space not in self.valid:
                self.elements[:] = new_elements(op, self.type, len(self.elements))
            self.valid = self.valid | {space} if access is Access.READ else {space}
        return View(self.elements, 0, self, space, access is not Access.READ, self.resizes)

    def resize(self, op: Operation, length: int) -> None:
        require_room(op, length)
        self.alive(op).resizes += length != len(self.elements)
        for dropped in handles_among(self.elements[length:]):
            dropped.release(op)
        added = max(length - len(self.elements), 0)
        self.elements[length:] = new_elements(op, self.type, added, self.zeroed)


@dataclass(slots=True)
class View:
    """A `memref`. One with no buffer is a thread's or a work-group's own."""

    elements: Any
    offset: int = 0
    buffer: Buffer | None = None
    space: Space | None = None
    writable: bool = True
    resizes: int = 0
    part: range | None = None
    """The elements that were acquired, unless all were."""

    def window(self, offset: int) -> View:
        return replace(self, offset=self.offset + offset)

    def load(self, op: Operation, position: int) -> Any:
        return self.elements[self._checked(op, position, 1)]

    def store(self, op: Operation, position: int, value: Any) -> None:
        self.write(op, position, [value])

    def read(self, op: Operation, position: int, count: int) -> list[Any]:
        start = self._checked(op, position, count)
        return list(self.elements[start : start + count])

    def write(self, op: Operation, position: int, values: list[Any]) -> None:
        if not self.writable:
            raise undefined(op, "writes to a buffer that was acquired only for reading")
        start = self._checked(op, position, len(values))
        self.elements[start : start + len(values)] = values

    def _checked(self, op: Operation, position: int, count: int) -> int:
        if not count:
            return 0
        if buffer := self.buffer:
            if buffer.alive(op).resizes != self.resizes:
                raise undefined(op, "uses a buffer that has been resized since it was acquired")
            if self.space is not None and self.space not in buffer.valid:
                raise undefined(op, f"uses the {self.space}'s copy of a buffer, which is stale")
        start = self.offset + position
        if not 0 <= start <= len(self.elements) - count:
            outside = start if start < 0 else max(start, len(self.elements))
            raise undefined(op, f"touches element {outside} of {len(self.elements)}")
        if self.part is not None and not (start in self.part and start + count - 1 in self.part):
            raise undefined(op, f"touches element {start} of a buffer, which it has not acquired")
        return start
