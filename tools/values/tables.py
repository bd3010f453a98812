"""Reads a table of numbers from text, or says at which line and why it cannot be sure of it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuopt.support.errors import InputError
from gpuopt.support.source import Position
from gpuopt.support.spelling import counted
from gpuopt.tools.values.bulk import read_in_bulk
from gpuopt.tools.values.layout import find_layout, is_blank, split_cells, without_comments
from gpuopt.tools.values.notation import plain_writer, proven_decimal_mark, readings, trusts_point
from gpuopt.tools.values.scalars import scalar_parser

_LONGEST_QUOTE = 40


class Table:
    def __init__(self, text: str, file: str, dtypes: Sequence[str]) -> None:
        """`dtypes` gives the type of each column, or one type for all."""
        self._file, self._text, self._dtypes = file, text, dtypes
        text = without_comments(text)
        start, self._separator, self._header = find_layout(text, file, "bool" in dtypes)
        self._first_line = text.count("\n", 0, start) + 1
        self._body = text[start:]
        self._check_header()
        self._check_commas()
        self._bulk = read_in_bulk(self._body, self._separator, dtypes)

    @property
    def shape(self) -> tuple[int, int]:
        if self._bulk is not None:
            return len(self._bulk[0]), sum(part.shape[1] for part in self._bulk)
        cells, width = self._cells
        return len(cells) // width, width

    def values(self) -> list[NDArray[Any]]:
        """A matrix for each of the types: the whole table if there is one, else a column each."""
        if self._bulk is not None:
            return self._bulk
        cells, _ = self._cells
        mark = proven_decimal_mark(cells)
        return [
            self._convert(index, dtype, mark).reshape(self.shape[0], -1)
            for index, dtype in enumerate(self._dtypes)
        ]

    def misfit(self, wanted: str) -> InputError:
        """The error for a table whose shape is not the one `wanted`."""
        rows, columns = self.shape
        found = f"{counted(rows, 'row')} and {counted(columns, 'column')}"
        return self._error(f"expected {wanted}, but found {found}{self._hint(0)}", 0)

    @cached_property
    def _cells(self) -> tuple[list[str], int]:
        """All cells, row by row, and how many a row has."""
        cells: list[str] = []
        width = margin = 0
        for row, (_, line) in enumerate(self._lines()):
            filled = split_cells(line, self._separator)
            while len(filled) > 1 and not filled[-1]:
                filled.pop()
            if row == 0:
                width = len(filled)
                margin = next((i for i, cell in enumerate(filled) if cell), 0)
            if len(filled) != width:
                counts = f"{counted(len(filled), 'value')}, but line {self._first_line} has {width}"
                raise self._error(f"this line has {counts}{self._hint(row) or self._hint(0)}", row)
            if any(filled[:margin]):
                raise self._error("a value is missing in column 1", 0)
            cells += filled[margin:]
        if margin and len(cells) == width - margin:
            raise self._error("a value is missing in column 1", 0)
        return cells, width - margin

    def _lines(self) -> Iterator[tuple[int, str]]:
        numbered = enumerate(self._body.split("\n"), self._first_line)
        return (entry for entry in numbered if not is_blank(entry[1]))

    def _convert(self, first: int, dtype: str, mark: str | None) -> NDArray[Any]:
        cells, width = self._cells
        to_plain = plain_writer(mark, trusts_point(self._separator, dtype))
        parse = scalar_parser(dtype)
        chosen = cells[first :: len(self._dtypes)]
        values = {}
        for cell in dict.fromkeys(chosen):
            try:
                if self._separator == "," and " " in cell:
                    raise ValueError("is not one number: both spaces and commas separate here")
                values[cell] = parse(cell if cell.lstrip("-").isdigit() else to_plain(cell))
            except ValueError as error:
                row, column = divmod(first + chosen.index(cell) * len(self._dtypes), width)
                raise self._bad_cell(cell, str(error), row, column) from None
        return np.fromiter(map(values.__getitem__, chosen), dtype, len(chosen))

    def _check_header(self) -> None:
        if not self._header:
            return
        first = split_cells(self._line(0)[1], self._separator)
        if len(self._header) != len(first):
            return
        if first[0] and not self._header[0]:
            cause = "column 1 has no name, so it may be row numbers; delete it, or name it"
            raise self._error(cause, 0)
        if self._header[-1] and not first[-1]:
            raise self._error(f"the value of '{self._header[-1]}' is missing", 0)

    def _check_commas(self) -> None:
        """In "1,234, 5,678" the commas without a space may be part of the numbers."""
        line = self._line(0)[1]
        if self._separator != "," or ", " not in line or '"' in line:
            return
        has_floats = any(np.dtype(dtype).kind == "f" for dtype in self._dtypes)
        pieces = line.strip(" ,").split(", ")
        if len(pieces) == line.strip(" ,").count(",") + 1:
            return
        for mark in ".," if has_floats else ".":
            if all(mark in readings(p.strip()) for p in pieces):
                cause = "commas without a space may be decimal commas or thousands separators"
                raise self._error(f"{cause}; separate the values with semicolons", 0)

    def _hint(self, row: int) -> str:
        """Where the separator may really be part of one number, says so, and what to do."""
        line = self._line(row)[1].strip()
        if self._separator not in (",", None) or (self._separator or " ") not in line:
            return ""
        if not (marks := readings(line)):
            return ""
        role = "decimal comma" if "," in marks and "," in line else "thousands separator"
        return f"; if '{line}' is one number with a {role}, add a first line 'sep=;'"

    def _bad_cell(self, cell: str, cause: str, row: int, column: int) -> InputError:
        if not cell:
            return self._error(f"a value is missing in column {column + 1}", row)
        shown = cell if len(cell) <= _LONGEST_QUOTE else cell[:_LONGEST_QUOTE] + "..."
        advice = "; if this line is a heading, start it with #" * (row == 0 and "not a n" in cause)
        return self._error(f"{shown!r} {cause}{advice}", row, column)

    def _line(self, row: int) -> tuple[int, str]:
        if row == 0:
            return self._first_line, self._body.partition("\n")[0]
        return next(islice(self._lines(), row, None))

    def _error(self, message: str, row: int, column: int = 0) -> InputError:
        number, line = self._line(row)
        start = end = 0
        for cell in islice(filter(None, split_cells(line, self._separator)), column + 1):
            start = max(line.find(cell, end), 0)
            end = start + len(cell)
        position = Position(self._file, number, start + 1)
        return InputError(message, position).quoting(self._file, self._text)
