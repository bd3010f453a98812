"""Strings that are not ASCII must read back as they were printed.

xDSL prints them with escapes, which its lexer then takes for bytes, though it promises a string for
all valid UTF-8. File names, symbols and messages are read by xDSL's own parsers, and `xdsl-opt`
makes its own lexer, so the one place to put this right is the lexer's class.
"""

from contextlib import suppress

from xdsl.utils.lexer import Position, Token
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken, MLIRTokenKind, StringLiteral

_lex_literal = MLIRLexer._lex_string_literal


def _lex_text(self: MLIRLexer, start_pos: Position) -> MLIRToken:
    token = _lex_literal(self, start_pos)
    if token.kind is MLIRTokenKind.BYTES_LIT:
        with suppress(UnicodeDecodeError):
            StringLiteral.from_span(token.span).bytes_contents.decode()
            return Token(MLIRTokenKind.STRING_LIT, token.span)
    return token


def read_utf8_as_text() -> None:
    MLIRLexer._lex_string_literal = _lex_text  # type: ignore[method-assign]
