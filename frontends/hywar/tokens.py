"""The lexical rules and the fixities, which are Haskell's."""

from gpuopt.frontends.kit import Associativity, Fixity, Lexer, NestedComment, Reject, Rule, Skip

_SYMBOL = r"[-!#$%&*+./<=>?@\\^|~:]"
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_EXPONENT = r"[eE][-+]?[0-9]+"
_LETTER_OR_MARK = r"[\w'\u0300-\u036f]"
_FOREIGN_KEYWORDS = (
    "case|class|data|deriving|do|import|infix|infixl|infixr|instance|module|newtype|of|type"
)

LEXER = Lexer(
    [
        Skip(r"\s+"),
        Skip(rf"--+(?!{_SYMBOL}).*"),
        Rule("pragma", r"\{-#|#-\}"),
        NestedComment("{-", "-}"),
        Rule("float", rf"{_DIGITS}(?:\.{_DIGITS}(?:{_EXPONENT})?|{_EXPONENT})"),
        Rule("integer", rf"0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|{_DIGITS}"),
        Rule("foreign keyword", rf"(?:{_FOREIGN_KEYWORDS})(?!{_LETTER_OR_MARK})"),
        Rule("name", rf"[^\W\d]{_LETTER_OR_MARK}*"),
        Rule("operator", rf"{_SYMBOL}+"),
        Rule("punctuation", r"[()\[\]{},;`]"),
        Reject("[\"']", "Hywar has no strings or characters"),
    ],
    reserved=[
        *("let", "in", "where", "if", "then", "else", "True", "False", "_"),
        *("=", "::", "=>", "->", "<-", "\\", "|", "..", "{-#", "#-}"),
        *"()[]{},;`",
    ],
)

_LEFT, _RIGHT, _NONE = Associativity.LEFT, Associativity.RIGHT, Associativity.NONE

FIXITIES = {
    name: Fixity(precedence, associativity)
    for precedence, associativity, names in [
        (9, _RIGHT, "."),
        (9, _LEFT, "!!"),
        (8, _RIGHT, "^ **"),
        (7, _LEFT, "* / div mod quot rem"),
        (6, _LEFT, "+ -"),
        (5, _RIGHT, ": ++"),
        (4, _NONE, "== /= < <= > >= elem notElem"),
        (3, _RIGHT, "&&"),
        (2, _RIGHT, "||"),
        (0, _RIGHT, "$"),
    ]
    for name in names.split()
}

DEFAULT_FIXITY = Fixity(9, _LEFT)
"""That of any other name between backticks."""
