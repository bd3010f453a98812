"""Finds the numbers in a text file: below which titles and headers, between which separators.

A line is passed over only if it is blank, a comment, or plainly a heading. Whatever might be data
with a mistake in it is kept, so that reading it fails at the right place.
"""

import csv
import re
from itertools import islice
from typing import NamedTuple

from gpuopt.support.errors import InputError
from gpuopt.support.source import Position
from gpuopt.tools.values.notation import readings
from gpuopt.tools.values.scalars import NUMBER, TRUTH_VALUES

_SEPARATORS = ";|\t,"
"""In order of precedence: next to any of the others, a comma is part of a number."""
_MOST_HEADINGS = 100

# Spreadsheets write #N/A or #DIV/0! for a failed formula, and #### for a number that is too wide.
# Those are cells, not comments.
_COMMENT = re.compile(
    r"#(?<![^ \t\n]#)(?!N/A|NV\b|[A-Z/0]+[!?]|#+[ \t]*[,;]|(?<=[0-9]\n#)##+\n[-0-9]).*"
)
SEPARATOR_HINT = re.compile(r'\A"?sep=(.)"?$', re.MULTILINE | re.IGNORECASE)
_LINE = re.compile(r"^.*$", re.MULTILINE)
_WORD = re.compile(r'[^\s;|,"]+')
_QUOTED = re.compile(r'"[^"]*"')
_SPACED_CELL = re.compile(r'"([^"]*)"(?![^ \t])|([^ \t]+)')
_YEAR = re.compile(r"(?:19|20)[0-9][0-9]$")
_SPOILT_VALUE = re.compile(
    r"[^\w]*\d.*|[-+.]*[Ool][-+.,Ool0-9]*|[-+]?I[.,]?[0-9]+|[-?.]+|#.*"
    r"|(?i:n/?a|n\.a\.|null|none|nil|missing|true|false)"
)


class Layout(NamedTuple):
    start: int
    """The offset of the first line of data."""
    separator: str | None
    """None for runs of spaces."""
    header: list[str]
    """The cells of the heading just above the data, if there is one."""


def without_comments(text: str) -> str:
    return _COMMENT.sub("", text) if "#" in text else text


def is_blank(line: str) -> bool:
    """Spreadsheets write an empty row as separators. A lone "" is a missing value, though."""
    return not _WORD.search(line) and line.strip() != '""'


def split_cells(line: str, separator: str | None) -> list[str]:
    if separator is None and line.isascii() and '"' not in line:
        return line.split()
    if separator is None:
        return [quoted.strip() or bare for quoted, bare in _SPACED_CELL.findall(line.strip())]
    if '"' not in line:
        return list(map(str.strip, line.split(separator)))
    try:
        cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]
    return [cell.strip() for cell in cells]


def find_layout(text: str, file: str, wants_truth_values: bool) -> Layout:
    """`text` has no comments."""
    hint = SEPARATOR_HINT.match(text)
    filled = (m for m in _LINE.finditer(text, hint.end() if hint else 0) if not is_blank(m[0]))
    lines = list(islice(filled, _MOST_HEADINGS + 1))
    is_value = _is_number_or_truth_value if wants_truth_values else _is_number

    # Failing a line of nothing but values, the first that has one will show what is wrong.
    candidates = (
        index
        for quantifier in (all, any)
        for index, line in enumerate(lines)
        if quantifier(map(is_value, _words(line[0])))
    )
    if (first := next(candidates, None)) is None:
        raise InputError(
            "the file holds no data; for an empty list, write []", Position(file, 1, 1)
        )
    separator = (hint[1].strip(" ") or None) if hint else _find_separator(text, lines[first])
    width = len(_filled_cells(lines[first][0], separator))

    # Going up: a heading with no value in it names the columns, and what is above it is a title.
    for index in reversed(range(first)):
        cells = _filled_cells(lines[index][0], separator)
        if _might_be_data(cells, width, wants_truth_values) or (
            index and width == 1 and _has_quantity(cells)
        ):
            first = index
        elif len(cells) >= width:
            break
    header = split_cells(lines[first - 1][0], separator) if first else []
    return Layout(lines[first].start(), separator, header)


def _words(line: str) -> list[str]:
    # Enough to judge by, and a file may be one line of millions of numbers.
    return [word[0] for word in islice(_WORD.finditer(line), 1000)] or [""]


def _is_number(word: str) -> bool:
    return bool(NUMBER.fullmatch(word) or readings(word))


def _is_number_or_truth_value(word: str) -> bool:
    return _is_number(word) or word.lower() in TRUTH_VALUES


def _find_separator(text: str, first: re.Match[str]) -> str | None:
    """Judges by the first line of data, and by the next few only if that has one cell."""
    following = (line[0] for line in islice(_LINE.finditer(text, first.start()), _MOST_HEADINGS))
    for line in following:
        bare = _QUOTED.sub("0", line).strip(" \t")
        if is_blank(bare):
            continue
        if ",\t" in bare and ";" not in bare:
            return ","
        if found := next((s for s in _SEPARATORS if s in bare), None):
            # Columns that are lined up with both spaces and tabs have no empty cells.
            return None if found == "\t" and " " in bare and "," not in bare else found
        if " " in bare:
            return None
    return None


def _filled_cells(line: str, separator: str | None) -> list[str]:
    return list(filter(None, split_cells(line, separator)))


def _might_be_data(cells: list[str], width: int, wants_truth_values: bool) -> bool:
    if len(cells) == width and any(map(_is_number, cells)):
        return True
    if not cells or (wants_truth_values and any(map(_resembles_truth_value, cells))):
        return True
    return bool(_SPOILT_VALUE.fullmatch(cells[0]))


def _has_quantity(cells: list[str]) -> bool:
    """A file may open with "Sensor 7". Below a heading, "about 7" is more likely a value."""
    return len(cells) <= 2 and any(map(_is_number, cells)) and not any(map(_YEAR.match, cells))


def _resembles_truth_value(cell: str) -> bool:
    word = cell.lower()
    return word in TRUTH_VALUES or any(
        abs(len(word) - len(value)) <= 1 and len(set(word) ^ set(value)) <= 1
        for value in ("true", "false")
    )
