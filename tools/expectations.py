"""Checks diagnostics against the comments that announce them, as MLIR's tests do.

    %0 = arith.addi %a, %b : i32     // expected-error {{some of the message}}
    -- expected-remark @below {{fused}}
    /* expected-error-re@+1 {{index {{[0-9]+}} is out of range}} */

A comment is about its own line unless it says `@+N`, `@-N`, `@above` or `@below` (the nearest line
with no such comment), `@FILE:LINE`, or `@unknown` (a diagnostic without a position). The text is
searched as it stands, so any language's comments will do.
"""

import os
import re
import string
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from gpuopt.support.errors import Error, InternalError
from gpuopt.support.quoting import quote_sources
from gpuopt.support.remarks import Remark
from gpuopt.support.source import Position
from gpuopt.support.text import decode_leniently

_KEYWORD = re.compile(r"\bexpected-(error|warning|note|remark)(-re)?\b")
_PLACE = re.compile(r"[ \t]*(?:@([+-]\d{1,9}|above|below|unknown|[^\s{]+:\d{1,9}))?[ \t]*\{\{")
_TEXT = re.compile(r"(.*?\}*)\}\}(?=[\s,;]*(?:$|expected-|\*/|-\}|//|--|#))|(.*?\}*)\}\}")
"""The text may hold `}}` itself, so it ends where the comment does, if it can."""
_REGEX_PIECE = re.compile(r"\{\{((?:\{[^{}]*\}|.)*?)\}\}|(\}\})(?!\})|(.)")
_POSIX_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "digit": "0-9",
    "lower": "a-z",
    "punct": re.escape(string.punctuation),
    "space": r"\s",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}


class Diagnostic(NamedTuple):
    kind: str
    position: Position | None
    message: str


class Expectation(NamedTuple):
    kind: str
    place: tuple[str, int] | None
    """A file, or the end of its path, and a line."""
    text: str
    pattern: re.Pattern[str]
    comment: Position

    def is_met_by(self, diagnostic: Diagnostic) -> bool:
        if diagnostic.kind != self.kind or not self.pattern.search(diagnostic.message):
            return False
        if not (self.place and diagnostic.position):
            return self.place is None and diagnostic.position is None
        (file, line), actual = self.place, os.path.realpath(diagnostic.position.file)
        is_there = actual == os.path.realpath(file) or actual.endswith(os.sep + file)
        return is_there and diagnostic.position.line == line


@contextmanager
def collect_diagnostics() -> Iterator[list[Diagnostic]]:
    """Gather the block's warnings, and the errors that end it, in place of reporting them."""
    found: list[Diagnostic] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            yield found
        except InternalError:
            raise  # No comment may excuse it.
        except Error as error:
            for each in error.with_others():
                found.append(Diagnostic(each.severity, each.position, each.message))
    for warning in caught:
        position = Position(warning.filename, warning.lineno, 1)
        found.append(Diagnostic("warning", position, str(warning.message)))


def verify_diagnostics(
    sources: Mapping[str, bytes],
    actual: Sequence[Diagnostic],
    remarks: Iterable[Remark],
    all_remarks: bool,
) -> list[Error]:
    """What differs from the comments in `sources`, which are a program and its imports.

    Every error must be announced. Other diagnostics must be only if one of their kind is.
    """
    try:
        expected = [
            expectation
            for file, data in sources.items()
            for expectation in find_expectations(decode_leniently(data), file)
        ]
    except Error as malformed:
        return [quote_sources(malformed, sources)]
    kinds = {"error", *(e.kind for e in expected), *["remark"] * all_remarks}
    files = set(map(os.path.realpath, sources))
    checked = []
    for diagnostic in (*actual, *(Diagnostic("remark", *remark) for remark in remarks)):
        kind, position, message = diagnostic
        if kind == "warning" and position and os.path.realpath(position.file) not in files:
            diagnostic = Diagnostic(kind, None, message)  # It names the Python code that warned.
        if kind in kinds:
            checked.append(diagnostic)
        elif kind == "warning":
            warnings.warn(message, stacklevel=1)
    return [quote_sources(error, sources) for error in mismatches(expected, checked)]


def find_expectations(text: str, file: str) -> list[Expectation]:
    lines = dict(enumerate(text.split("\n"), 1))
    annotated = {number for number, line in lines.items() if _KEYWORD.search(line)}
    expectations = []
    for number in sorted(annotated):
        line, done = lines[number], 0
        while keyword := _KEYWORD.search(line, done):
            comment = Position(file, number, keyword.start() + 1)
            place = _PLACE.match(line, keyword.end())
            read = _read_regex if keyword[2] else _read_text
            if not place or not (body := read(line, place.end())):
                raise Error(f"write this as '{keyword[0]} @below {{{{text}}}}'", comment)
            regex, done = body
            try:
                pattern = re.compile(regex)
            except re.error as error:
                raise Error(f"this is no regular expression: {error.msg}", comment) from None
            meant = _place_meant(place[1], comment, annotated)
            shown = line[place.end() : done - 2]
            expectations.append(Expectation(keyword[1], meant, shown, pattern, comment))
    return expectations


def mismatches(expected: Sequence[Expectation], actual: Sequence[Diagnostic]) -> Iterator[Error]:
    """An error for each diagnostic that was not expected, and for each that did not come."""
    partners: dict[int, Diagnostic] = {}

    def pair(diagnostic: Diagnostic, tried: set[int]) -> bool:
        """A comment that fits two diagnostics is passed on, if the first has another."""
        for index, expectation in enumerate(expected):
            if index not in tried and expectation.is_met_by(diagnostic):
                tried.add(index)
                if index not in partners or pair(partners[index], tried):
                    partners[index] = diagnostic
                    return True
        return False

    for diagnostic in actual:
        if not pair(diagnostic, set()):
            yield Error(f"unexpected {diagnostic.kind}: {diagnostic.message}", diagnostic.position)
    for index, (kind, _, text, _, comment) in enumerate(expected):
        if index not in partners:
            yield Error(f'expected {kind} "{text}" was not produced', comment)


def _read_text(line: str, start: int) -> tuple[str, int] | None:
    """A regular expression for the text from `start` on, and where its closing braces end."""
    match = _TEXT.match(line, start)
    return (re.escape(match[1] or match[2] or ""), match.end()) if match else None


def _read_regex(line: str, start: int) -> tuple[str, int] | None:
    """Likewise, for a text in which `{{...}}` marks regular expressions."""
    regex = ""
    for piece in _REGEX_PIECE.finditer(line, start):
        inner, closing, character = piece.groups()
        if closing:
            return regex, piece.end()
        if character:
            regex += re.escape(character)
        else:
            inner = re.sub(r"\[:(\w+):]", lambda m: _POSIX_CLASSES.get(m[1], m[0]), inner)
            regex += f"(?:{inner})"
    return None


def _place_meant(
    where: str | None, comment: Position, annotated: set[int]
) -> tuple[str, int] | None:
    if where == "unknown":
        return None
    if where and ":" in where:
        file, _, number = where.rpartition(":")
        return file, int(number)
    line = comment.line
    if where not in ("above", "below"):
        line += int(where or 0)
    while where in ("above", "below") and line in annotated:
        line += 1 if where == "below" else -1
    return os.path.realpath(comment.file), line
