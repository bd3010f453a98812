"""The lexical rules, the values of literals, and the precedence of operators, all of them C's."""

import math
import re
import struct

from gpuopt.frontends.kit import Associativity, Fixity, Lexer, Reject, Rule, Skip, Token
from gpuopt.frontends.polycute import types
from gpuopt.frontends.polycute.types import FLOAT32, FLOAT64, INT32, INT64, UINT32, UINT64, Type
from gpuopt.support.errors import CompileError

_LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"]
FIXITIES = {
    name: Fixity(precedence, Associativity.LEFT)
    for precedence, names in enumerate(_LEVELS)
    for name in names.split()
}
ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=")
TYPE_WORDS = ("int", "uint", "float", "bool", "void", "struct")

_EXPONENT = r"[eE][-+]?[0-9]+"
_DECIMAL = rf"(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:{_EXPONENT})?|[0-9]+{_EXPONENT}"
_HEXADECIMAL = r"0[xX][0-9a-fA-F]+(?:\.[0-9a-fA-F]*)?[pP][-+]?[0-9]+"
_SUFFIX = r"[uU](?:ll|LL|[lL])?|(?:ll|LL|[lL])[uU]?"

LEXER = Lexer(
    [
        Skip(r"\s+|//.*|/\*(?s:.*?)\*/"),
        Reject(r"/\*", "this comment has no closing '*/'"),
        Rule("real", rf"(?>{_DECIMAL}|{_HEXADECIMAL})[fFlL]?(?![\w.])"),
        Rule("integer", rf"(?>0[xX][0-9a-fA-F]+|0[0-7]*|[0-9]+)(?:{_SUFFIX})?(?![\w.])"),
        Reject(r"\.?[0-9]", "this is not a number"),
        Rule("string", r'"(?:[^"\\\n]|\\.)*+"'),
        Rule("character", r"'(?:[^'\\\n]|\\.)*+'"),
        Reject("[\"']", "this quotation mark is not closed on its line"),
        Rule("name", r"[^\W\d][\w\u0300-\u036f]*"),
        Reject("#", "there is no preprocessor; a C function is declared with 'extern'"),
        Rule("symbol", r"\.\.\.|->|\+\+|--|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?|[~?:;.,()\[\]{}]"),
    ],
    reserved=[
        *TYPE_WORDS,
        *("ref", "pointer", "lock", "deref", "true", "false", "null", "extern"),
        *("if", "else", "while", "do", "for", "switch", "case", "default"),
        *("break", "continue", "return", "spawn", "sync", "atomic", "reeval", "release"),
        *("...", "->", "++", "--", *"!~?:;.,()[]{}", *FIXITIES, *ASSIGNMENTS),
    ],
)

_ESCAPES = dict(zip(b"abfnrtv\\'\"?", b"\a\b\f\n\r\t\v\\'\"?", strict=True))
_MOST_DIGITS = 30


def literal(token: Token) -> tuple[Type, int | float | str]:
    match token.kind:
        case "integer":
            return _integer(token)
        case "real":
            return _real(token)
        case "string":
            try:
                return types.STRING, _unquoted(token).decode()
            except UnicodeDecodeError:
                raise CompileError("a string must be valid UTF-8", token.position) from None
        case "character":
            if len(encoded := _unquoted(token)) != 1:
                message = 'a character is one byte; a string is written "like this"'
                raise CompileError(message, token.position)
            return INT32, types.INT8.wrap(encoded[0])
        case "null":
            return types.NULL, 0
    return types.BOOL, int(token.kind == "true")


def _integer(token: Token) -> tuple[Type, int]:
    """It has the first type that it fits. A decimal is unsigned only if nothing else will do."""
    text = token.text.lower()
    digits = text.rstrip("ul")
    base = 16 if digits.startswith("0x") else 8 if digits.startswith("0") else 10
    digits = digits.lstrip("0x") or "0"
    if len(digits) <= _MOST_DIGITS:
        number = int(digits, base)
        for type_ in (INT32, UINT32, INT64, UINT64):
            sign = "u" not in text if type_.signed else "u" in text or base != 10 or type_ == UINT64
            if number <= type_.most and sign and (type_.bits == 64 or "l" not in text):
                return type_, number
    raise CompileError("this number is too large for 64 bits", token.position)


def _real(token: Token) -> tuple[Type, float]:
    type_, digits = FLOAT32 if token.text[-1] in "fF" else FLOAT64, token.text.rstrip("fFlL")
    try:
        number = float.fromhex(digits) if "x" in digits.lower() else float(digits)
    except OverflowError:
        number = math.inf
    number = single(number) if type_ == FLOAT32 else number
    if math.isinf(number):
        raise CompileError(f"this number is too large for {type_}", token.position)
    return type_, number


def single(number: float) -> float:
    """The nearest `float 32`."""
    try:
        return float(struct.unpack("<f", struct.pack("<f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def _unquoted(token: Token) -> bytes:
    def meaning(escape: re.Match[bytes]) -> bytes:
        octal, hexadecimal, letter = escape.groups()
        code = _ESCAPES.get(letter[0]) if letter else int(octal or hexadecimal, 8 if octal else 16)
        if code is None or code > 255:
            column = token.position.column + 1 + len(escape.string[: escape.start()].decode())
            message = f"'{escape[0].decode(errors='ignore')}' is not an escape sequence"
            raise CompileError(message, token.position._replace(column=column))
        return bytes([code])

    return re.sub(rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|(.))", meaning, token.text[1:-1].encode())
