"""Positions in source text."""

from typing import NamedTuple


class Position(NamedTuple):
    """A place in a source file. Lines and columns count characters from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


_EXCERPT_WIDTH = 120


def excerpt(text: str, position: Position) -> str:
    """The line of `text` at `position` with a caret under it, or "" if there is no such line.

    `text` has "\\n" line endings. A long line is cut to the part around the caret.
    """
    lines = text.split("\n", position.line)
    if not 1 <= position.line <= len(lines):
        return ""
    line, column = lines[position.line - 1], max(position.column - 1, 0)
    if len(line) > _EXCERPT_WIDTH:
        start = max(column - _EXCERPT_WIDTH // 2, 0)
        end = start + _EXCERPT_WIDTH
        before, after = "..." * (start > 0), "..." * (end < len(line))
        line, column = before + line[start:end] + after, column - start + len(before)
    line = "".join(c if c.isprintable() or c == "\t" else "?" for c in line)
    indent = "".join(c if c == "\t" else " " for c in line[:column])
    return f"{line}\n{indent}^"
