"""A lexer that is driven by a table of regular expressions."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

END = "end of file"
"""The kind of the token that follows all others."""


class Token(NamedTuple):
    kind: str
    """The kind of the rule that matched, or the text itself if that is reserved."""
    text: str
    position: Position
    starts_line: bool
    """Whether no other token is before it on its line."""

    def error(self, message: str) -> CompileError:
        return CompileError(message, self.position)


@dataclass(frozen=True)
class Rule:
    """Text that makes a token."""

    kind: str
    pattern: str


@dataclass(frozen=True)
class Skip:
    """Text that only separates tokens."""

    pattern: str


@dataclass(frozen=True)
class Reject:
    """Text that is an error with a message of its own, such as a string that never ends."""

    pattern: str
    message: str


@dataclass(frozen=True)
class NestedComment:
    """A comment that may hold others, which no regular expression can match."""

    opening: str
    closing: str

    @property
    def pattern(self) -> str:
        return re.escape(self.opening)

    def end(self, text: str, start: int, position: Position) -> int:
        depth = 0
        for match in re.compile(f"{self.pattern}|{re.escape(self.closing)}").finditer(text, start):
            depth += 1 if match[0] == self.opening else -1
            if depth == 0:
                return match.end()
        raise CompileError(f"this comment has no closing '{self.closing}'", position)


class Lexer:
    """The first rule that matches wins. A `reserved` word or symbol is a kind of its own."""

    def __init__(
        self, rules: Sequence[Rule | Skip | Reject | NestedComment], reserved: Iterable[str] = ()
    ) -> None:
        self._rules = {f"rule{number}": rule for number, rule in enumerate(rules)}
        self._pattern = re.compile(
            "|".join(f"(?P<{n}>{r.pattern})" for n, r in self._rules.items())
        )
        self._reserved = frozenset(reserved)

    @classmethod
    def simple(cls, reserved: str, comment: str = "//") -> Self:
        """Tokens of the kinds "name" and "number", and the words and symbols listed in `reserved`.

        Spaces separate those. Python's `float` reads any number. A comment runs to the line's end.
        """
        words = reserved.split()
        symbols = sorted((w for w in words if not w.isidentifier()), key=len, reverse=True)
        rules: list[Rule | Skip] = [
            Skip(rf"\s+|{re.escape(comment)}.*"),
            Rule("number", r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"),
            Rule("name", r"[^\W\d]\w*"),
            *(Rule(symbol, re.escape(symbol)) for symbol in symbols),
        ]
        return cls(rules, words)

    def tokenize(self, text: str, file: str) -> list[Token]:
        """The tokens of `text`, whose lines end in "\\n", and then one of kind `END`."""
        tokens: list[Token] = []
        offset = line_start = 0
        line = 1
        after_last_token = Position(file, 1, 1)
        while offset < len(text):
            position = Position(file, line, offset - line_start + 1)
            kind, end = self._match(text, offset, position)
            if newlines := text.count("\n", offset, end):
                line, line_start = line + newlines, text.rindex("\n", offset, end) + 1
            if kind is not None:
                starts_line = not tokens or position.line > after_last_token.line
                tokens.append(Token(kind, text[offset:end], position, starts_line))
                after_last_token = Position(file, line, end - line_start + 1)
            offset = end
        return [*tokens, Token(END, "", after_last_token, starts_line=True)]

    def _match(self, text: str, offset: int, position: Position) -> tuple[str | None, int]:
        """The kind of the token at `offset`, or None for text to skip, and where it ends."""
        match = self._pattern.match(text, offset)
        if match is None or match.lastgroup is None or not match[0]:
            raise CompileError(f"unexpected character {describe_character(text[offset])}", position)
        match self._rules[match.lastgroup]:
            case Rule(kind):
                return match[0] if match[0] in self._reserved else kind, match.end()
            case Skip():
                return None, match.end()
            case NestedComment() as comment:
                return None, comment.end(text, offset, position)
            case Reject(message=message):
                raise CompileError(message, position)


def describe_character(character: str) -> str:
    """Outside ASCII a character may be invisible, or look like another."""
    code = f"U+{ord(character):04X}"
    if not character.isprintable():
        return code
    return f"'{character}'" if character.isascii() else f"'{character}' ({code})"
