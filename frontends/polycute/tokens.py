"""The lexical rules and the values of literals, which are C's."""

import math

from gpuopt.frontends.kit import Lexer, Reject, Rule, Skip, Token, c_tokens
from gpuopt.frontends.kit.c_tokens import ASSIGNMENTS, FIXITIES
from gpuopt.frontends.polycute import types
from gpuopt.frontends.polycute.types import FLOAT32, FLOAT64, INT32, Type
from gpuopt.support.errors import CompileError

TYPE_WORDS = ("int", "uint", "float", "bool", "void", "struct")

LEXER = Lexer(
    [
        Skip(r"\s+|//.*|/\*(?s:.*?)\*/"),
        Reject(r"/\*", "this comment has no closing '*/'"),
        Rule("real", rf"{c_tokens.REAL}(?![\w.])"),
        Rule("integer", rf"{c_tokens.INTEGER}(?![\w.])"),
        Reject(r"\.?[0-9]", "this is not a number"),
        Rule("string", c_tokens.STRING),
        Rule("character", c_tokens.CHARACTER),
        Reject("[\"']", "this quotation mark is not closed on its line"),
        Rule("name", c_tokens.NAME),
        Reject("#", "there is no preprocessor; a C function is declared with 'extern'"),
        Rule("symbol", c_tokens.SYMBOL),
    ],
    reserved=[
        *TYPE_WORDS,
        *("ref", "pointer", "lock", "deref", "true", "false", "null", "extern"),
        *("if", "else", "while", "do", "for", "switch", "case", "default"),
        *("break", "continue", "return", "spawn", "sync", "atomic", "reeval", "release"),
        *("...", "->", "++", "--", *"!~?:;.,()[]{}", *FIXITIES, *ASSIGNMENTS),
    ],
)


def literal(token: Token) -> tuple[Type, int | float | str]:
    match token.kind:
        case "integer":
            number, bits, signed = c_tokens.integer(token)
            return types.Integer(bits, signed), number
        case "real":
            return _real(token)
        case "string":
            return types.STRING, c_tokens.string(token)
        case "character":
            return INT32, c_tokens.character(token)
        case "null":
            return types.NULL, 0
    return types.BOOL, int(token.kind == "true")


def _real(token: Token) -> tuple[Type, float]:
    number, bits = c_tokens.real(token)
    type_ = FLOAT32 if bits == 32 else FLOAT64
    if math.isinf(number):
        raise CompileError(f"this number is too large for {type_}", token.position)
    return type_, number
