"""Characters and text as they are written in literals: `'c'`, `"two words"`, or bare."""

import re

from gpuopt.support.signature import Char, Type, parts_of

QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""", re.DOTALL)

_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {b"n": b"\n", b"t": b"\t", b"r": b"\r", b"0": b"\0"} | {
    mark: mark for mark in (b"\\", b"'", b'"')
}


def is_textual(type_: Type) -> bool:
    """Whether any part of it is a character or text."""
    return any(isinstance(part, Char) for part in parts_of(type_))


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def parse_text(word: str) -> bytes:
    """Like the parsers of numbers, this raises a `ValueError` that goes after the word."""
    if not QUOTED.fullmatch(word):
        return to_bytes(word)
    return _ESCAPE.sub(_unescape, to_bytes(word[1:-1]))


def parse_character(data: bytes) -> int:
    if len(data) != 1:
        raise ValueError("is not a character of one byte")
    return data[0]


def _unescape(escape: re.Match[bytes]) -> bytes:
    if len(escape[1]) > 1:
        return bytes.fromhex(escape[1][1:].decode())
    if escape[1] not in _ESCAPED:
        raise ValueError("has an unknown escape; write a backslash as \\\\")
    return _ESCAPED[escape[1]]
