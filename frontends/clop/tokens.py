"""From text to tokens: C's preprocessor, after two changes that let its macros serve CLOP too."""

from collections.abc import Iterator, Sequence

from gpuopt.frontends.kit import END, Token
from gpuopt.frontends.opencl.preprocessor import Preprocessor
from gpuopt.frontends.opencl.tokens import NEWLINE, Lexeme, tokenize
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

_REDUCE = ["reduce", "!"]


def preprocess(text: str, file: str, defines: Sequence[str], folders: Sequence[str]) -> list[Token]:
    lexemes = _bind_indices(list(_open_operators(tokenize(text, file))))
    tokens = Preprocessor(defines, folders).run(lexemes)
    # No function here is a kernel, and many a host has an array of that name.
    for place, token in enumerate(tokens):
        if token.kind == "kernel" and tokens[place + 1].kind == "void":
            raise CompileError("the kernel of a fragment is its NDRange", token.position)
        if token.kind == "kernel":
            tokens[place] = token._replace(kind="name")
    return tokens


def _open_operators(lexemes: Sequence[Lexeme]) -> Iterator[Lexeme]:
    """`reduce!"a + b"` becomes `reduce!(a + b)`. As in D, the string may stand in parentheses."""
    for place, lexeme in enumerate(lexemes):
        before = [each.text for each in lexemes[max(place - 3, 0) : place]]
        if lexeme.kind == "string" and (before[-2:] == _REDUCE or before == [*_REDUCE, "("]):
            yield from _content(lexeme)
        else:
            yield lexeme


def _content(string: Lexeme) -> list[Lexeme]:
    file, line, column = string.position
    inside = tokenize(string.text[1:-1], file, lambda at: Position(file, line, column + at.column))
    return [
        Lexeme("(", "(", string.position),
        *(lexeme for lexeme in inside if lexeme.kind not in (NEWLINE, END)),
        Lexeme(")", ")", Position(file, line, column + len(string.text) - 1)),
    ]


def _bind_indices(lexemes: Sequence[Lexeme]) -> list[Lexeme]:
    """`A[r, c]` becomes `A[(r, c)]`, which a macro takes as one argument."""
    open_: list[int] = []
    with_commas, bound = set[int](), set[int]()
    for place, lexeme in enumerate(lexemes):
        if lexeme.kind in ("[", "("):
            open_.append(place)
        elif lexeme.kind == "," and open_ and lexemes[open_[-1]].kind == "[":
            with_commas.add(open_[-1])
        elif lexeme.kind in ("]", ")") and open_:
            opening = open_.pop()
            if opening in with_commas and lexeme.kind == "]":
                bound.update((opening + 1, place))
    result = []
    for place, lexeme in enumerate(lexemes):
        if place in bound:
            sign = ")" if lexeme.kind == "]" else "("
            result.append(Lexeme(sign, sign, lexeme.position))
        result.append(lexeme)
    return result
