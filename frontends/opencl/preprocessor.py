"""C's preprocessor, which keeps the line and column of every token.

Lines go through their directives here, and what is left through `macros`.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain

from gpuopt.frontends.kit import END, Token, c_tokens, did_you_mean
from gpuopt.frontends.kit.diagnostics import too_deep
from gpuopt.frontends.opencl.conditions import holds
from gpuopt.frontends.opencl.macros import (
    Expansion,
    Macro,
    Macros,
    define,
    size_of,
    spelling,
)
from gpuopt.frontends.opencl.predefined import PREDEFINED
from gpuopt.frontends.opencl.tokens import NEWLINE, UNROLL, Lexeme, to_token, tokenize
from gpuopt.support.errors import CompileError
from gpuopt.support.imports import find_import
from gpuopt.support.limits import MAX_INSTANTIATION_DEPTH, MAX_NESTING
from gpuopt.support.remarks import add_remark
from gpuopt.support.source import Position
from gpuopt.support.text import decode

_OPENERS = ("if", "ifdef", "ifndef")
_CONDITIONALS = (*_OPENERS, "elif", "else", "endif")
_DIRECTIVES = (*_CONDITIONALS, "define", "undef", "include", "pragma", "error", "warning", "line")


def preprocess(
    text: str, file: str, defines: Sequence[str] = (), include_dirs: Sequence[str] = ()
) -> list[Token]:
    """The tokens for the parser. Each of `defines` is `NAME` or `NAME=VALUE`, as after `-D`."""
    return Preprocessor(defines, include_dirs).run(tokenize(text, file))


@dataclass
class _Conditional:
    """An `#if` whose `#endif` is yet to come."""

    opening: Lexeme
    reading: bool = False
    done: bool = False
    """Whether none of its later branches can be taken."""
    has_else: bool = False


class Preprocessor:
    def __init__(self, defines: Sequence[str] = (), include_dirs: Sequence[str] = ()) -> None:
        self.macros = Macros()
        self._include_dirs = include_dirs
        self._headers: dict[tuple[str, str], tuple[str, list[list[Lexeme]]]] = {}
        self._once: set[str] = set()
        for name in ("__LINE__", "__FILE__"):
            self.macros[name] = Macro(name, None, False, [Lexeme(name, "", Position("", 1, 1))])
        for definition in (*map("=".join, PREDEFINED.items()), *defines):
            macro = replace(_defined_by(definition))
            self.macros[macro.name] = macro

    def run(self, lexemes: Sequence[Lexeme]) -> list[Token]:
        """From what `tokenize` gives to what the parser takes."""
        tokens: list[Token] = []
        expansion = Expansion(chain(self._read(_lines(lexemes), 0), lexemes[-1:]), self.macros)
        for lexeme in expansion:
            if lexeme.text == "_Pragma":
                pragma = self._pragma(_pragma_operand(lexeme, expansion))
                tokens += map(to_token, Expansion(pragma, self.macros))
            else:
                tokens.append(to_token(lexeme))
        return tokens

    def _read(self, lines: list[list[Lexeme]], depth: int) -> Iterator[Lexeme]:
        """The lexemes of the lines that count, with those of the files that they include."""
        open_: list[_Conditional] = []
        for line in lines:
            reading = not open_ or open_[-1].reading
            is_directive = line[0].kind == "#"
            if depth:
                self.macros.spend(size_of(line) if reading else 1, line[0].position)
            if is_directive and line[1].text in _CONDITIONALS:
                self._branch(line, open_)
            elif reading:
                yield from self._obey(line, depth) if is_directive else line[:-1]
        if open_:
            opening = open_[-1].opening
            raise CompileError(f"this '#{opening.text}' has no '#endif'", opening.position)

    def _branch(self, line: list[Lexeme], open_: list[_Conditional]) -> None:
        _, word, *rest, end = line
        if word.text in _OPENERS:
            if len(open_) == MAX_NESTING:
                raise too_deep(word.position)
            open_.append(_Conditional(word, done=bool(open_) and not open_[-1].reading))
        elif not open_:
            raise CompileError(f"this '#{word.text}' has no '#if'", word.position)
        elif word.text == "endif":
            open_.pop()
            return
        elif open_[-1].has_else:
            raise CompileError(f"'#{word.text}' cannot follow '#else'", word.position)
        current = open_[-1]
        current.has_else = word.text == "else"
        if current.done or current.has_else:
            current.reading = not current.done
        elif word.text in ("if", "elif"):
            current.reading = holds(rest, end, self.macros)
        else:
            current.reading = (_macro_name(line).text in self.macros) == (word.text == "ifdef")
        current.done |= current.reading

    def _obey(self, line: list[Lexeme], depth: int) -> Iterator[Lexeme]:
        word, rest = line[1], line[2:-1]
        match word.text:
            case "define":
                self.macros[line[2].text] = define(_macro_name(line), rest[1:])
            case "undef":
                self.macros.pop(_macro_name(line).text, None)
            case "include":
                yield from self._include(word, rest, depth)
            case "pragma":
                yield from self._pragma(line[2:])
            case "error":
                raise CompileError(f"#error {spelling(rest)}".rstrip(), word.position)
            case "warning":
                add_remark(word.position, f"#warning {spelling(rest)}")
            case _ if word.text == "line" or word.kind in ("number", NEWLINE):
                pass  # Messages show the file that is there to be read.
            case _:
                hint = did_you_mean(word.text, _DIRECTIVES)
                raise CompileError(f"there is no directive '#{word.text}'{hint}", word.position)

    def _include(self, word: Lexeme, rest: list[Lexeme], depth: int) -> Iterator[Lexeme]:
        is_plain = bool(rest) and rest[0].kind in ("string", "<")
        name = spelling(rest if is_plain else Expansion(rest, self.macros))
        position = (rest[0] if rest else word).position
        if not re.fullmatch(r'"[^"]+"|<[^>]+>', name):
            raise CompileError("""expected "FILE" or <FILE> after '#include'""", position)
        if depth == MAX_INSTANTIATION_DEPTH:
            message = f"includes are nested deeper than the limit of {depth} levels"
            raise CompileError(message, position)
        key = os.path.dirname(position.file), name
        if key not in self._headers:
            self._headers[key] = self._find(*key, position)
        real_path, lines = self._headers[key]
        if real_path not in self._once:
            yield from self._read(lines, depth + 1)

    def _find(self, folder: str, name: str, at: Position) -> tuple[str, list[list[Lexeme]]]:
        """Only a name in quotation marks is first sought beside the file that has it."""
        folders = [folder, *self._include_dirs] if name[0] == '"' else [*self._include_dirs, folder]
        try:
            found = find_import(os.path.join(folder, name[1:-1]) for folder in folders)
        except OSError as error:
            raise CompileError(f"cannot read {name}: {error.strerror}", at) from None
        if found is None:
            message = f"cannot find {name}; name its folder with -I (include_dirs= in Python)"
            raise CompileError(message, at)
        path, data = found
        return os.path.realpath(path), _lines(tokenize(decode(data, path), path))

    def _pragma(self, line: list[Lexeme]) -> list[Lexeme]:
        """What the parser is to see of it. As in C, one that is not known means nothing."""
        first, *words, end = line if len(line) > 1 else line * 2
        match [first.text, *(word.text for word in words)]:
            case ["unroll", *_]:
                return [Lexeme(UNROLL, UNROLL, first.position), *words, end]
            case ["nounroll"]:
                one = Lexeme("number", "1", first.position)
                return [Lexeme(UNROLL, "#pragma nounroll", first.position), one, end]
            case ["once"]:
                self._once.add(os.path.realpath(first.position.file))
            case ["pack", *_]:
                message = "'#pragma pack' is not supported; use __attribute__((packed))"
                raise CompileError(message, first.position)
            case ["OPENCL" | "STDC", "FP_CONTRACT", "OFF"]:
                add_remark(
                    first.position, "a product and a sum may be fused in spite of this pragma"
                )
        return []


@lru_cache(1024)
def _defined_by(option: str) -> Macro:
    head, equals, value = option.partition("=")
    try:
        if not re.fullmatch(rf"{c_tokens.NAME}(\([^)]*\))?", head):
            raise CompileError(f"'{head}' cannot be the name of a macro")
        lexemes = tokenize(f"{head} {value if equals else 1}", "")
        name, *rest = (lexeme for lexeme in lexemes if lexeme.kind not in (NEWLINE, END))
        return define(name, rest)
    except CompileError as error:
        raise CompileError(f"in the definition '{option}': {error.message}") from None


def _lines(lexemes: Sequence[Lexeme]) -> list[list[Lexeme]]:
    """Those that are not empty, each with a `NEWLINE` at its end."""
    lines: list[list[Lexeme]] = []
    line: list[Lexeme] = []
    for lexeme in lexemes:
        if lexeme.kind not in (NEWLINE, END):
            line.append(lexeme)
        elif line:
            lines.append([*line, Lexeme(NEWLINE, "", lexeme.position)])
            line = []
    return lines


def _macro_name(line: list[Lexeme]) -> Lexeme:
    if line[2].kind != "name" or line[2].text == "defined":
        message = f"expected the name of a macro after '#{line[1].text}'"
        raise CompileError(message, line[2].position)
    return line[2]


def _pragma_operand(word: Lexeme, rest: Iterator[Lexeme]) -> list[Lexeme]:
    """The line that `_Pragma("...")` stands for."""
    match [next(rest, word) for _ in range(3)]:
        case [Lexeme(kind="("), Lexeme(kind="string", text=text), Lexeme(kind=")")]:
            unquoted = re.sub(r'\\([\\"])', r"\1", text[1:-1])
            return tokenize(f"{unquoted}\n", "", lambda _: word.position)[:-1]
    raise CompileError("expected a string in parentheses after '_Pragma'", word.position)
