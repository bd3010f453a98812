"""What the languages of C's family share: its operators, and the values of its literals."""

import math
import re

from gpuopt.frontends.kit.lexer import Token
from gpuopt.frontends.kit.precedence import Associativity, Fixity
from gpuopt.support.errors import CompileError
from gpuopt.support.reals import Real, single

_LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"]
FIXITIES = {
    name: Fixity(precedence, Associativity.LEFT)
    for precedence, names in enumerate(_LEVELS)
    for name in names.split()
}
ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=")
SYMBOL = r"\.\.\.|->|\+\+|--|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?|[~?:;.,()\[\]{}]"

_EXPONENT = r"[eE][-+]?[0-9]+"
_DECIMAL = rf"(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:{_EXPONENT})?|[0-9]+{_EXPONENT}"
_HEXADECIMAL = r"0[xX](?:[0-9a-fA-F]+(?:\.[0-9a-fA-F]*)?|\.[0-9a-fA-F]+)[pP][-+]?[0-9]+"
_SUFFIX = r"[uU](?:ll|LL|[lL])?|(?:ll|LL|[lL])[uU]?"
REAL = rf"(?>{_DECIMAL}|{_HEXADECIMAL})[fFlL]?"
INTEGER = rf"(?>0[xX][0-9a-fA-F]+|0[bB][01]+|0[0-7]*|[0-9]+)(?:{_SUFFIX})?"
STRING = r'"(?:[^"\\\n]|\\.)*+"'
CHARACTER = r"'(?:[^'\\\n]|\\.)*+'"
NAME = r"[^\W\d][\w\u0300-\u036f]*"

_ESCAPES = dict(zip(b"abfnrtv\\'\"?", b"\a\b\f\n\r\t\v\\'\"?", strict=True))
_BASES = {"0x": 16, "0b": 2, "0": 8, "": 10}
_MOST_DIGITS = 64


def integer(token: Token) -> tuple[int, int, bool]:
    """Its value, and the bits and signedness of the first type that it fits.

    A decimal is unsigned only if nothing else will do.
    """
    text = token.text.lower()
    digits = text.rstrip("ul")
    prefix = next(prefix for prefix in _BASES if digits.startswith(prefix))
    base, digits = _BASES[prefix], digits.removeprefix(prefix).lstrip("0") or "0"
    if len(digits) <= _MOST_DIGITS:
        number = int(digits, base)
        for bits, signed in ((32, True), (32, False), (64, True), (64, False)):
            sign = "u" not in text if signed else "u" in text or base != 10 or bits == 64
            if number < 2 ** (bits - signed) and sign and (bits == 64 or "l" not in text):
                return number, bits, signed
    raise CompileError("this number is too large for 64 bits", token.position)


def real(token: Token) -> tuple[float, int]:
    """Its value, which is infinite if it is too large, and the bits of its type."""
    digits = token.text.rstrip("fFlL")
    try:
        number = float.fromhex(digits) if "x" in digits.lower() else float(digits)
    except OverflowError:
        number = math.inf
    if token.text[-1] not in "fF":
        return number, 64
    return single(number if "x" in digits.lower() else Real(digits)), 32


def string(token: Token) -> str:
    try:
        return unquoted(token).decode()
    except UnicodeDecodeError:
        raise CompileError("a string must be valid UTF-8", token.position) from None


def character(token: Token) -> int:
    if len(encoded := unquoted(token)) != 1:
        message = 'a character is one byte; a string is written "like this"'
        raise CompileError(message, token.position)
    return int.from_bytes(encoded, signed=True)


def unquoted(token: Token) -> bytes:
    """The bytes that a string or a character spells."""

    def meaning(escape: re.Match[bytes]) -> bytes:
        octal, hexadecimal, letter = escape.groups()
        code = _ESCAPES.get(letter[0]) if letter else int(octal or hexadecimal, 8 if octal else 16)
        if code is None or code > 255:
            column = token.position.column + 1 + len(escape.string[: escape.start()].decode())
            message = f"'{escape[0].decode(errors='ignore')}' is not an escape sequence"
            raise CompileError(message, token.position._replace(column=column))
        return bytes([code])

    return re.sub(rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|(.))", meaning, token.text[1:-1].encode())
