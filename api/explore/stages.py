"""What is kept of a compilation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gpuopt.explore.edits import Edit
from gpuopt.support.source import Position


class Note(NamedTuple):
    kind: Literal["error", "remark"]
    message: str
    position: Position | None


@dataclass
class Stage:
    """The work of the front end, of one pass, or of the target."""

    name: str
    group: str
    about: str
    is_pass: bool
    language: str = "mlir"
    seconds: float = 0
    ops: int = 0
    edits: Sequence[Edit] = ()
    """From the lines of the stage before."""
    notes: list[Note] = field(default_factory=list)


class Embedding(NamedTuple):
    """How a program that is part of a Python program lies in that."""

    text_of: Callable[[str], str | None]
    """Of a Python file or a notebook's cell, if that is known."""
    place: Callable[[Position], Position] = lambda position: position
