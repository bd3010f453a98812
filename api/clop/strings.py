"""Where each character of a Python string literal is written."""

import ast
import dis
import re
from collections.abc import Sequence
from typing import TypeAlias

Place: TypeAlias = tuple[int, int]
"""A line, from 1, and a column, from 0."""

_STRING = re.compile(r"""#.*|(\w*)('''|\"""|'|")((?:\\[\s\S]|[^\\])*?)\2""")
"""Or a comment, which may stand between the strings that a literal joins."""
_CHARACTER = re.compile(r"""\\(?:N\{.*?\}|x..|u.{4}|U.{8}|[0-7]{1,3}|[\n\\'"abfnrtv])|[\s\S]""")


def places_of(literal: ast.Constant, lines: Sequence[str]) -> list[Place] | None:
    """Those of its characters, then that of its closing quote. None for a part of an f-string."""
    own = lines[literal.lineno - 1 : literal.end_lineno]
    text = "".join(own)
    everywhere = [(literal.lineno + n, k) for n, line in enumerate(own) for k in range(len(line))]
    # The tree counts columns in bytes.
    start = len(own[0].encode()[: literal.col_offset].decode())
    end = len(text) - len(own[-1].encode()[literal.end_col_offset :].decode())
    offsets: list[int] = []
    for string in _STRING.finditer(text, start, end):
        if string[2] is None:
            continue
        first, end = string.span(3)
        if "r" in string[1].lower():
            offsets += range(first, end)
        else:
            offsets += (c.start() for c in _CHARACTER.finditer(text, first, end) if c[0] != "\\\n")
    if not isinstance(literal.value, str) or len(offsets) != len(literal.value):
        return None
    return [everywhere[offset] for offset in (*offsets, end)]


def places_within(text: str, span: dis.Positions) -> list[Place] | None:
    """The same, if only the literal's span is known. None unless that suits one with no escapes."""
    first, last, start, end = span
    if first is None or start is None or end is None or last != first + text.count("\n"):
        return None
    # What is left of the last line is quotes, and on the first line also a prefix.
    spare = end - len(text.rpartition("\n")[2].encode())
    column = spare - (3 if spare - start >= 6 else 1) if first == last else start + spare
    places, line = [], first
    for character in f"{text}'":
        places.append((line, column))
        line, column = (line + 1, 0) if character == "\n" else (line, column + 1)
    return places
