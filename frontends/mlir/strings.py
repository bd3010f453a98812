"""xDSL's lexer takes exponential time over a string that is not closed, or has a bad escape."""

import re

from xdsl.context import Context
from xdsl.parser import Parser, ParserState
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Span
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken

_CONTENT = re.compile(r'(?:[^"\\\n\v\f]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+')


class _Lexer(MLIRLexer):
    def _lex_string_literal(self, start_pos: int) -> MLIRToken:
        self._consume_regex(_CONTENT)
        if (last := self.input.at(self.pos)) == "\\":
            raise ParseError(Span(self.pos, self.pos + 1, self.input), "this is no escape sequence")
        if last != '"':
            message = "this quotation mark is not closed on its line"
            raise ParseError(Span(start_pos, self.pos, self.input), message)
        return super()._lex_string_literal(start_pos)


class StringParser(Parser):
    def __init__(self, ctx: Context, text: str, file: str) -> None:
        super().__init__(ctx, "", file)  # It would make its own lexer, and read a token.
        self._parser_state = ParserState(_Lexer(Input(text, file)))
