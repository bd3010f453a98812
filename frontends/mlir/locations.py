"""Where ops come from: the locations in the text, and otherwise their own places in it."""

import re
from bisect import bisect_right
from functools import cached_property

from xdsl.context import Context
from xdsl.dialects.builtin import (
    ArrayAttr,
    CallSiteLoc,
    FileLineColLoc,
    FusedLoc,
    LocationAttr,
    NameLoc,
    NoneAttr,
    UnknownLoc,
)
from xdsl.ir import Attribute
from xdsl.parser import Parser
from xdsl.utils.mlir_lexer import MLIRTokenKind

from gpuopt.support.source import Position

_ALIAS = re.compile(r"^[ \t]*(#[\w$.-]+)\s*=\s*(?=loc\b)", re.MULTILINE)


class LocationParser(Parser):
    """Reads aliases such as `#loc3` before their definitions, which MLIR prints last."""

    def __init__(self, ctx: Context, text: str, file: str) -> None:
        self._file, self._text = file, text
        # xDSL counts lines from the top for each position, which is quadratic over all ops.
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._ahead: dict[str, LocationAttr | None] = {}
        super().__init__(ctx, text, file)

    def position(self, offset: int) -> Position:
        line = bisect_right(self._line_starts, offset)
        return Position(self._file, line, offset - self._line_starts[line - 1] + 1)

    @cached_property
    def _definitions(self) -> dict[str, int]:
        return {match[1]: match.end() for match in _ALIAS.finditer(self._text)}

    def _parse_location(self) -> LocationAttr:
        """Only one place is kept of a compound one, which may name others many times over."""
        location = self._parse_whole_location()
        is_compound = isinstance(location, FusedLoc | CallSiteLoc)
        return file_location(location) or UnknownLoc() if is_compound else location

    def _parse_whole_location(self) -> LocationAttr:
        token = self._current_token
        if token.kind is MLIRTokenKind.HASH_IDENT and token.text not in self.attribute_aliases:
            location = self._read_ahead(token.text)
            self._consume_token()
            return location
        if self.parse_optional_keyword("fused"):
            if self.parse_optional_punctuation("<"):
                self.parse_attribute()
                self.parse_punctuation(">")
            parts = self.parse_comma_separated_list(self.Delimiter.SQUARE, self._parse_location)
            return FusedLoc(ArrayAttr(parts), NoneAttr())
        return super()._parse_location()

    def _read_ahead(self, alias: str) -> LocationAttr:
        if alias not in self._definitions:
            self.raise_error(f"the location '{alias}' is never defined")
        if alias not in self._ahead:
            self._ahead[alias], here = None, self.pos
            self._resume_from(self._definitions[alias])
            self._ahead[alias] = self.parse_optional_location()
            self._resume_from(here)
        if (location := self._ahead[alias]) is None:
            self.raise_error(f"the location '{alias}' is defined by itself")
        return location


def file_location(location: Attribute) -> FileLineColLoc | None:
    """The innermost place in a file, which is the one that a message should cite."""
    parts: tuple[Attribute, ...] = ()
    match location:
        case FileLineColLoc():
            return location
        case NameLoc():
            parts = (location.location,)
        case CallSiteLoc():
            parts = location.callee, location.caller
        case FusedLoc(locations=ArrayAttr(data=fused)):
            parts = fused
    return next(filter(None, map(file_location, parts)), None)
