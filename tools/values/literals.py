"""Values written the way that they print: `5`, `-2.5`, `[1, 2]`, `[(1, 2.0)]`, `Point(1, 2)`."""

import re
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np

from gpuopt.support.errors import InputError
from gpuopt.support.signature import Array, Char, Record, Scalar, Text, Tuple, Type
from gpuopt.support.source import Position
from gpuopt.tools.values.scalars import scalar_parser
from gpuopt.tools.values.strings import QUOTED, parse_character, parse_text

_TOKEN = re.compile(rf"[\[\](),]|{QUOTED.pattern}|[^\[\](),\s]+", re.DOTALL)
_END = ""


def parse_literal(text: str, type_: Type, file: str) -> Any:
    """The value as the Python API takes it. Errors point into `text`, which they call `file`."""
    if isinstance(type_, Char | Text):
        try:
            return _parser_of(type_)(text)  # Bare text may hold anything.
        except ValueError as error:
            raise InputError(f"{_shown(text)} {error}") from None
    reader = _Reader(text, file)
    value = reader.value(type_)
    reader.expect(_END, "the end of the value")
    return value


class _Reader:
    """Recursive descent, directed by the type."""

    def __init__(self, text: str, file: str) -> None:
        self._text, self._file = text, file
        self._tokens = [*_TOKEN.findall(text), _END]
        self._next = 0

    def value(self, type_: Type) -> Any:
        match type_:
            case Scalar() | Text():
                return self._scalar(type_)
            case Array():
                return self._array(type_)
            case Tuple():
                return self._tuple(type_)

    def expect(self, token: str, description: str) -> None:
        if not self._accept(token):
            raise self._unexpected(description)

    def _scalar(self, type_: Scalar | Text) -> Any:
        token = self._tokens[self._next]
        if token in "[](),":
            raise self._unexpected(f"a value of type {type_}")
        try:
            value = _parser_of(type_)(token)
        except ValueError as error:
            raise self._error(f"{_shown(token)} {error}", self._next) from None
        self._next += 1
        return value

    def _array(self, type_: Array) -> Any:
        start = self._next
        self.expect("[", f"'[' to start a list of type {type_}")
        items = []
        while not self._accept("]"):
            items.append(self.value(type_.element))
            if self._tokens[self._next] != "]":
                self.expect(",", "',' or ']'")
        try:
            return _stack(items, type_.element)
        except ValueError:
            raise self._error("the lists in this list differ in length", start) from None

    def _tuple(self, type_: Tuple) -> Any:
        if isinstance(type_, Record) and type_.name:
            self._accept(type_.name)
        # JSON has no tuples, and writes them as lists.
        closer = "]" if self._accept("[") else ")"
        if closer == ")":
            self.expect("(", f"'(' to start a tuple of type {type_}")
        fields = []
        for index, field in enumerate(type_.fields):
            if index:
                self.expect(",", f"',' and the next field of {type_}")
            fields.append(self.value(field))
        self.expect(closer, f"'{closer}' to end a tuple of type {type_}")
        return tuple(fields)

    def _accept(self, token: str) -> bool:
        found: bool = self._tokens[self._next] == token
        self._next += found
        return found

    def _unexpected(self, expected: str) -> InputError:
        token = self._tokens[self._next]
        found = f"found '{token}'" if token else "the text ends"
        return self._error(f"expected {expected}, but {found}", self._next)

    def _error(self, message: str, token_index: int) -> InputError:
        token = next(islice(_TOKEN.finditer(self._text), token_index, None), None)
        before = self._text[: token.start()] if token else self._text.rstrip()
        position = Position(self._file, before.count("\n") + 1, len(before) - before.rfind("\n"))
        return InputError(message, position).quoting(self._file, self._text)


def _parser_of(type_: Scalar | Text) -> Callable[[str], Any]:
    if isinstance(type_, Text):
        return parse_text
    if isinstance(type_, Char):
        return lambda word: parse_character(parse_text(word))
    return scalar_parser(type_.dtype)


def _shown(word: str) -> str:
    return word if QUOTED.fullmatch(word) else f"'{word}'"


def _stack(items: list[Any], type_: Type, rank: int = 0) -> Any:
    """One value for a list of values of `type_`: an array, or for tuples a tuple of them."""
    match type_:
        case Text():
            return np.array(items, bytes) if items else np.empty((0,) * (rank + 1), bytes)
        case Scalar(dtype):
            return np.array(items, dtype) if items else np.empty((0,) * (rank + 1), dtype)
        case Array(element):
            return _stack(items, element, rank + 1)
        case Tuple(()):
            return items
        case Tuple(fields):
            return tuple(_stack([x[i] for x in items], f, rank) for i, f in enumerate(fields))
