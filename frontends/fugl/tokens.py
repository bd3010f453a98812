"""The lexical rules, the values of literals, and the precedence of operators, which is C++'s."""

import math
import re

from gpuopt.frontends.kit import Associativity, Fixity, Lexer, Reject, Rule, Skip, Token
from gpuopt.support.errors import CompileError
from gpuopt.support.reals import Real

_EXPONENT = r"[eE][-+]?[0-9]+"
_LEVELS = ["or", "and", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ - ++", "* / %"]

FIXITIES = {
    name: Fixity(precedence, Associativity.LEFT)
    for precedence, names in enumerate(_LEVELS)
    for name in names.split()
}

LEXER = Lexer(
    [
        Skip(r"\s+|//.*|/\*(?s:.*?)\*/"),
        Reject(r"/\*", "this comment has no closing '*/'"),
        Rule("float", rf"[0-9]+(?:\.[0-9]+(?:{_EXPONENT})?|{_EXPONENT})(?!\w)"),
        Rule("integer", r"(?:0[xX][0-9a-fA-F]+|[0-9]+)(?!\w|\.[0-9])"),
        Reject(r"[0-9]", "this is not a number; a number has no suffix"),
        Rule("string", r'"(?:[^"\\\n]|\\.)*+"'),
        Rule("character", r"'(?:[^'\\\n]|\\.)*+'"),
        Reject("[\"']", "this quotation mark is not closed on its line"),
        Rule("name", r"[^\W\d][\w\u0300-\u036f]*"),
        Reject(r"&&|\|\|", "the logical operators are written 'and' and 'or'"),
        Reject(";", "expressions need no ';' between them"),
        Reject(r"[-+*/%]=", "write the assignment out, as in 'x = x + 1'"),
        Rule("symbol", r"->|\+\+|<<|>>|[=!<>]=|[-+*/%&|^<>=!.,()\[\]{}]"),
    ],
    reserved=[
        *("func", "type", "namespace", "import", "gpu", "mutable", "let", "if", "elseif", "else"),
        *("true", "false", "->", *"=!.,()[]{}", *FIXITIES),
    ],
)

_ESCAPES = dict(zip("0abfnrtv\\'\"", "\0\a\b\f\n\r\t\v\\'\"", strict=True))
_MOST_DIGITS = 40


def literal_value(token: Token) -> bool | int | float | str | bytes:
    match token.kind:
        case "integer":
            digits = token.text.lstrip("0") or "0"
            if len(digits) > _MOST_DIGITS:
                raise CompileError("this number is too large for Int64", token.position)
            return int(digits[1:], 16) if digits[0] in "xX" else int(digits)
        case "float":
            if math.isinf(number := Real(token.text)):
                raise CompileError("this number is too large for Double", token.position)
            return number
        case "string":
            return _unquoted(token)
        case "character":
            if len(encoded := _unquoted(token).encode()) != 1:
                message = 'a Char is one ASCII character; a String is written "like this"'
                raise CompileError(message, token.position)
            return encoded
    return token.kind == "true"


def _unquoted(token: Token) -> str:
    def meaning(escape: re.Match[str]) -> str:
        if escape[1] not in _ESCAPES:
            position = token.position._replace(column=token.position.column + 1 + escape.start())
            raise CompileError(f"'{escape[0]}' is not an escape sequence", position)
        return _ESCAPES[escape[1]]

    return re.sub(r"\\(.)", meaning, token.text[1:-1])
