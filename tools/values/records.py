"""A table whose rows are records: its columns go by the names in its header, if it has them."""

import csv
import re
from collections.abc import Iterator, Sequence
from io import StringIO
from typing import Any, NamedTuple

import numpy as np

from gpuopt.support.errors import InputError
from gpuopt.support.signature import Record, Scalar, Text, Tuple, Type
from gpuopt.support.source import Position
from gpuopt.tools.values.layout import SEPARATOR_HINT, find_layout, without_comments
from gpuopt.tools.values.scalars import scalar_parser
from gpuopt.tools.values.strings import is_textual, parse_character, to_bytes
from gpuopt.tools.values.tables import Table

_SEPARATORS = ",;\t|"
_WORD = re.compile(r"[\w.\x80-\U0010ffff]+")


class _Column(NamedTuple):
    name: str
    """That of the field; `outer.inner` for a field of a field."""
    type: Type


def fits_a_table(type_: Tuple) -> bool:
    return all(isinstance(column.type, Scalar | Text) for column in _columns(type_))


def read_records(text: str, type_: Tuple, path: str) -> tuple[Any, ...]:
    """An array for each field."""
    columns = list(_columns(type_))
    read = _read_cells if is_textual(type_) else _read_numbers
    arrays = read(text, columns, path)
    fields: tuple[Any, ...] = _assemble((arrays[column] for column in columns), type_)
    return fields


def _columns(type_: Type, name: str = "") -> Iterator[_Column]:
    if not isinstance(type_, Tuple) or not type_.fields:
        yield _Column(name, type_)
        return
    for index, field in enumerate(type_.fields):
        own = type_.names[index] if isinstance(type_, Record) else f"f{index}"
        yield from _columns(field, f"{name}.{own}" if name else own)


def _assemble(arrays: Iterator[Any], type_: Type) -> Any:
    if isinstance(type_, Tuple):
        return tuple(_assemble(arrays, field) for field in type_.fields)
    return next(arrays)


def _named(columns: list[_Column], titles: Sequence[str]) -> list[_Column | None]:
    """Case counts only where it must."""
    exact = {column.name: column for column in columns}
    by_name = {name.casefold(): column for name, column in exact.items()}
    return [exact.get(title) or by_name.get(title.casefold()) for title in titles]


def _arrange(columns: list[_Column], header: Sequence[str], path: str) -> list[_Column] | None:
    """The columns in the order of the header, or None if that names none of them."""
    titles = [title for title in map(str.strip, header) if title]
    found = _named(columns, titles)
    if not any(found):
        return None
    problems = [f"has no column '{column.name}'" for column in columns if column not in found]
    for index, (title, column) in enumerate(zip(titles, found, strict=True)):
        if column is None:
            problems.append(f"has a column '{title}', which is no field")
        elif column in found[:index]:
            problems.append(f"has the column '{title}' twice")
    if problems:
        raise InputError(f"'{path}' {', and '.join(problems)}")
    return list(filter(None, found))


def _arrange_by_comments(
    columns: list[_Column], text: str, line_count: int, path: str
) -> list[_Column]:
    """`numpy.savetxt` writes the header as a comment, such as `# y,x`, above the data.

    Any other comment that has the fields in an order of its own leaves the true one in doubt.
    """
    doubt = 0
    for number, line in enumerate(text.split("\n", line_count)[:line_count], 1):
        if not line.lstrip().startswith("#"):
            continue
        found = _named(columns, _WORD.findall(line))
        named = list(dict.fromkeys(filter(None, found)))
        if len(found) == len(named) == len(columns):
            return named
        if len(found) == len(columns):
            disagrees = any(f not in (None, c) for f, c in zip(found, columns, strict=True))
        else:
            disagrees = len(named) == len(columns) and named != columns
        doubt = doubt or number * disagrees
    if doubt:
        names = ",".join(column.name for column in columns)
        cause = f"this comment suggests that the columns are not in the order {names}"
        raise _error(f"{cause}; add a header that names each", text, path, doubt)
    return columns


def _read_numbers(text: str, columns: list[_Column], path: str) -> dict[_Column, Any]:
    has_truth_values = any(column.type == Scalar("bool") for column in columns)
    start, _, header = find_layout(bare := without_comments(text), path, has_truth_values)
    above = bare.count("\n", 0, start)
    columns = _arrange(columns, header, path) or _arrange_by_comments(columns, text, above, path)
    table = Table(text, path, [c.type.dtype for c in columns if isinstance(c.type, Scalar)])
    if table.shape[1] != len(columns):
        raise table.misfit(f"{len(columns)} column{'s' * (len(columns) > 1)}")
    return {column: part.ravel() for column, part in zip(columns, table.values(), strict=True)}


def _rows(text: str, columns: list[_Column], path: str) -> list[tuple[int, list[str]]]:
    """Each with its line. Any may be data where cells hold text, so there are no titles."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    if (hint := SEPARATOR_HINT.match(text)) and hint[1] in _SEPARATORS:
        separator, body = hint[1], text[hint.end() :]
    else:
        first, body = text.lstrip().partition("\n")[0], text
        widths = {s: len(next(csv.reader([first], delimiter=s), [])) for s in _SEPARATORS}
        separator = min(widths, key=lambda s: (widths[s] != len(columns), -widths[s]))
    reader = csv.reader(StringIO(body), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        rows = [(reader.line_num, cells) for cells in reader]
    except csv.Error as problem:
        raise _error(f"this is not CSV: {problem}", text, path, reader.line_num) from None

    # Spreadsheets write empty rows, and empty cells after the last. Only text can be empty.
    may_be_empty = all(isinstance(column.type, Text) for column in columns)
    return [
        (line, cells if any(cells[len(columns) :]) else cells[: len(columns)])
        for line, cells in rows
        if any(map(str.strip, cells)) or (may_be_empty and len(cells) >= len(columns))
    ]


def _read_cells(text: str, columns: list[_Column], path: str) -> dict[_Column, Any]:
    if not (rows := _rows(text, columns, path)):
        raise _error("the file holds no data; for an empty list, write []", text, path, 1)
    header = [cell.removeprefix("#") for _, cells in rows[:1] for cell in cells]
    if arranged := _arrange(columns, header, path):
        columns, rows = arranged, rows[1:]

    values: dict[_Column, list[Any]] = {column: [] for column in columns}
    for line, cells in rows:
        if len(cells) != len(columns):
            message = f"expected {len(columns)} values, but this line has {len(cells)}"
            raise _error(message, text, path, line)
        for column, cell in zip(columns, cells, strict=True):
            try:
                values[column].append(_parse(cell, column.type))
            except ValueError as problem:
                message = f"{cell!r} in the column '{column.name}' {problem}"
                raise _error(message, text, path, line) from None
    return {c: np.array(v, getattr(c.type, "dtype", bytes)) for c, v in values.items()}


def _parse(cell: str, type_: Type) -> Any:
    if not isinstance(type_, Scalar):
        return to_bytes(cell)
    if is_textual(type_):
        return parse_character(to_bytes(cell))
    return scalar_parser(type_.dtype)(cell.strip())


def _error(message: str, text: str, path: str, line: int) -> InputError:
    return InputError(message, Position(path, line, 1)).quoting(path, text)
