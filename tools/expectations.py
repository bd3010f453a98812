"""Checks diagnostics against the comments that announce them, as MLIR's tests do.

    %0 = arith.addi %a, %b : i32     // expected-error {{some of the message}}
    -- expected-remark @below {{fused}}

A comment is about its own line unless it says `@+N`, `@-N`, `@above` or `@below` (the nearest line
with no such comment), or `@unknown` (a diagnostic without a position).
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gpuopt.support.errors import Error
from gpuopt.support.source import Position

_KEYWORD = re.compile(r"\bexpected-(error|remark)\b")
_DETAILS = re.compile(r" *(?:@([+-]\d+|above|below|unknown))? *\{\{(.*?\}*)\}\}")


class Diagnostic(NamedTuple):
    kind: str
    position: Position | None
    message: str


class Expectation(NamedTuple):
    kind: str
    line: int | None
    text: str
    comment: Position

    def is_met_by(self, diagnostic: Diagnostic) -> bool:
        position = diagnostic.position
        return (
            diagnostic.kind == self.kind
            and self.text in diagnostic.message
            and (position[:2] == (self.comment.file, self.line) if position else self.line is None)
        )


def find_expectations(text: str, file: str) -> list[Expectation]:
    lines = dict(enumerate(text.split("\n"), 1))
    annotated = {number for number, line in lines.items() if _KEYWORD.search(line)}
    expectations = []
    for number in sorted(annotated):
        for keyword in _KEYWORD.finditer(lines[number]):
            comment = Position(file, number, keyword.start() + 1)
            if not (details := _DETAILS.match(lines[number], keyword.end())):
                raise Error(f"write this as '{keyword[0]} @below {{{{text}}}}'", comment)
            line = _line_meant(details[1], number, annotated)
            expectations.append(Expectation(keyword[1], line, details[2], comment))
    return expectations


def mismatches(expected: Iterable[Expectation], actual: Iterable[Diagnostic]) -> Iterator[Error]:
    """An error for each diagnostic that was not expected, and for each that did not come."""
    unmet = list(expected)
    for diagnostic in actual:
        if met := next((e for e in unmet if e.is_met_by(diagnostic)), None):
            unmet.remove(met)
        else:
            yield Error(f"unexpected {diagnostic.kind}: {diagnostic.message}", diagnostic.position)
    for kind, _, text, comment in unmet:
        yield Error(f'expected {kind} "{text}" was not produced', comment)


def _line_meant(where: str | None, line: int, annotated: set[int]) -> int | None:
    if where == "unknown":
        return None
    if where not in ("above", "below"):
        return line + int(where or 0)
    while line in annotated:
        line += 1 if where == "below" else -1
    return line
