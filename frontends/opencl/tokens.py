"""The lexical rules: from text to the preprocessor's lexemes, and from those to tokens."""

import re
from bisect import bisect_right
from collections.abc import Callable
from typing import NamedTuple

from gpuopt.frontends.kit import END, Lexer, Reject, Rule, Skip, Token, c_tokens
from gpuopt.frontends.kit.lexer import describe_character
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

NEWLINE = "end of line"
UNROLL = "#pragma unroll"
"""The kind of a token that is followed by the count, if any, and a `NEWLINE`."""

ADDRESS_SPACES = ("global", "local", "constant", "private")
_ACCESSES = ("read_only", "write_only", "read_write")
QUALIFIERS = (*ADDRESS_SPACES, *_ACCESSES, "const", "volatile", "restrict")
STORAGE = ("typedef", "static", "extern", "inline", "kernel", "register")
TYPE_WORDS = ("void", "bool", "char", "short", "int", "long", "float", "double")
SIGNS = ("signed", "unsigned")
TAGS = ("struct", "union", "enum")
ATTRIBUTE = "__attribute__"

_WORDS = (
    *(*QUALIFIERS, *STORAGE, *TYPE_WORDS, *SIGNS, *TAGS, ATTRIBUTE),
    *("if", "else", "while", "do", "for", "switch", "case", "default"),
    *("break", "continue", "return", "goto", "sizeof", "vec_step"),
    *("true", "false", "__infinity", "__nan"),
)
_KEYWORDS = {
    **{word: word for word in _WORDS},
    **{f"__{word}": word for word in (*QUALIFIERS, "kernel", "inline")},
    **{f"__{word}__": word for word in ("const", "volatile", "restrict", "inline")},
    **dict.fromkeys(("_Alignof", "__alignof", "__alignof__"), "alignof"),
    "__attribute": ATTRIBUTE,
    "_Bool": "bool",
}
_FOREIGN = {"asm", "__asm", "__asm__", "typeof", "__typeof", "__typeof__", "_Static_assert"}

# No rule but the comment's refuses anything, since an `#if` may yet skip it. `..` and `$` are not
# C's, but are there for the languages that extend it.
_LEXER = Lexer(
    [
        Skip(r"[^\S\n]+|//.*|/\*(?s:.*?)\*/"),
        Reject(r"/\*", "this comment has no closing '*/'"),
        Rule("name", c_tokens.NAME),
        Rule("number", r"\.?[0-9](?:[eEpP][-+]|\w|\.(?!\.))*+"),
        Rule("symbol", rf"\.\.(?!\.)|{c_tokens.SYMBOL}|##?|\$"),
        Rule(NEWLINE, r"\n"),
        Rule("string", c_tokens.STRING),
        Rule("character", c_tokens.CHARACTER),
        Rule("other", r"[\"'].*|."),
    ]
)
_SPLICE = re.compile(r"\\[ \t]*\n")
_SPLICED_LINE = re.compile(r"^(?:.*\\[ \t]*\n)++.*", re.MULTILINE)
_NUMBER = re.compile(rf"(?P<real>{c_tokens.REAL})|(?P<integer>{c_tokens.INTEGER})")


class Lexeme(NamedTuple):
    """A token as the preprocessor sees it, to which a keyword is a name like any other."""

    kind: str
    """A symbol's is its text."""
    text: str
    position: Position
    spaced: bool = True
    """Whether anything parts it from the one before."""
    painted: bool = False
    """Whether it names a macro that it was met within, and so is never expanded."""


def tokenize(
    text: str, file: str, locate: Callable[[Position], Position] | None = None
) -> list[Lexeme]:
    """The lexemes, with a `NEWLINE` for each line's end, and then an `END`.

    For text that lies within another file, `locate` gives the place there of each position.
    """
    joined, splices = _join_lines(text)

    def place(position: Position) -> Position:
        if starts := splices.get(position.line):
            part = bisect_right(starts, position.column - 1) - 1
            position = Position(file, position.line + part, position.column - starts[part])
        return locate(position) if locate else position

    try:
        tokens = _LEXER.tokenize(joined, file)
    except CompileError as error:
        raise CompileError(error.message, error.position and place(error.position)) from None
    lexemes, end = [], (0, 0)
    for kind, word, position, _ in tokens:
        spaced, end = position[1:] != end, (position.line, position.column + len(word))
        lexemes.append(Lexeme(word if kind == "symbol" else kind, word, place(position), spaced))
    # What is missing at the end is missing after the last thing that is there.
    last = next((token for token in reversed(tokens) if token.kind not in (NEWLINE, END)), None)
    if last:
        after = last.position._replace(column=last.position.column + len(last.text))
        lexemes[-1] = Lexeme(END, "", place(after))
    return lexemes


def _join_lines(text: str) -> tuple[str, dict[int, list[int]]]:
    """Join each line that ends in a backslash to the next, and keep the numbers of all others.

    Also gives the offsets in each joined line at which its parts start.
    """
    splices: dict[int, list[int]] = {}
    line, counted = 1, 0

    def join(match: re.Match[str]) -> str:
        nonlocal line, counted
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        parts = _SPLICE.split(match[0])
        splices[line] = starts = [0]
        for part in parts[:-1]:
            starts.append(starts[-1] + len(part))
        return "".join(parts) + "\n" * (len(parts) - 1)

    return _SPLICED_LINE.sub(join, text), splices


def to_token(lexeme: Lexeme) -> Token:
    """A keyword becomes a kind of its own, in its plainest spelling, and a number is checked."""
    kind, text, position, *_ = lexeme
    if kind == "name":
        if text in _FOREIGN:
            raise CompileError(f"'{text}' is not OpenCL C 1.2, and is not supported", position)
        kind = _KEYWORDS.get(text, kind)
    elif kind == "number":
        number = _NUMBER.fullmatch(text)
        if not (number and number.lastgroup):
            is_half = text[-1] in "hH" and _NUMBER.fullmatch(text[:-1])
            message = "'half' is not supported" if is_half else f"'{text}' is not a number"
            raise CompileError(message, position)
        kind = number.lastgroup
    elif kind == "other":
        if text[0] in "\"'":
            raise CompileError("this quotation mark is not closed on its line", position)
        raise CompileError(f"unexpected character {describe_character(text)}", position)
    return Token(kind, text, position, starts_line=False)
