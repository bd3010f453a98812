"""Between xDSL's location attributes and source positions."""

from functools import lru_cache

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr
from xdsl.ir import Attribute, Operation

from gpuopt.support.source import Position

LABEL = "label"
"""An attribute of work-groups, and of what they are lowered to: their name in a timeline."""


@lru_cache(256)
def to_location(position: Position) -> FileLineColLoc:
    file, line, column = position
    return FileLineColLoc(StringAttr(file), IntAttr(line), IntAttr(column))


def to_position(location: Attribute | None) -> Position | None:
    if not isinstance(location, FileLineColLoc):
        return None
    return Position(location.filename.data, location.line.data, location.column.data)


def source_location(op: Operation) -> FileLineColLoc | None:
    """Where `op` came from: its `at` property, which survives printing, or else its location."""
    location = op.properties.get("at", op.location)
    return location if isinstance(location, FileLineColLoc) else None


def position_of(op: Operation) -> Position | None:
    return to_position(source_location(op))


def label_of(op: Operation) -> str:
    label = op.attributes.get(LABEL)
    return label.data if isinstance(label, StringAttr) else ""


def set_label(op: Operation, label: str) -> None:
    if label:
        op.attributes[LABEL] = StringAttr(label)
