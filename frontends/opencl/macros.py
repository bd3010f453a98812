"""Macros: their definitions, and their expansion by the rules of C99, section 6.10.3."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from gpuopt.frontends.kit import END
from gpuopt.frontends.kit.diagnostics import too_deep
from gpuopt.frontends.opencl.tokens import Lexeme, tokenize
from gpuopt.support.errors import CompileError
from gpuopt.support.limits import MAX_NESTING, MAX_SOURCE_BYTES
from gpuopt.support.source import Position
from gpuopt.support.spelling import counted

_NOTHING = "nothing"
"""The kind of what an empty argument leaves beside `##`."""


@dataclass(eq=False)
class Macro:
    name: str
    parameters: dict[str, int] | None
    """With their places. None if it is used without parentheses."""
    variadic: bool
    body: Sequence[Lexeme]
    active: bool = False
    """Whether its expansion is being read."""


def define(name: Lexeme, rest: Sequence[Lexeme]) -> Macro:
    """The macro of a `#define` line."""
    parameters, variadic = None, False
    if rest and rest[0].kind == "(" and not rest[0].spaced:
        end = next((place for place, lexeme in enumerate(rest) if lexeme.kind == ")"), None)
        if end is None:
            raise CompileError("the macro's parameters have no closing ')'", rest[0].position)
        parameters, variadic = _parameters(rest[: end + 1]), rest[end - 1].kind == "..."
        rest = rest[end + 1 :]
    for place, lexeme in enumerate(rest):
        if lexeme.kind == "##" and place in (0, len(rest) - 1):
            raise CompileError("'##' needs something on each side", lexeme.position)
        quotes = lexeme.kind == "#" and parameters is not None
        if quotes and (place == len(rest) - 1 or rest[place + 1].text not in (parameters or ())):
            raise CompileError("'#' must be followed by a parameter", lexeme.position)
    return Macro(name.text, parameters, variadic, rest)


def _parameters(enclosed: Sequence[Lexeme]) -> dict[str, int]:
    """From `(a, b)`, `(a, ...)` or `(a, rest...)`."""
    parameters: dict[str, int] = {}
    rest = iter(enclosed[1:] if len(enclosed) > 2 else ())
    for lexeme in rest:
        name = "__VA_ARGS__" if lexeme.kind == "..." else lexeme.text
        if lexeme.kind not in ("name", "..."):
            raise CompileError(f"expected a parameter, found '{name}'", lexeme.position)
        if name in parameters:
            raise CompileError(f"the macro has two parameters called '{name}'", lexeme.position)
        parameters[name] = len(parameters)
        if (after := next(rest)).kind == "..." and lexeme.kind == "name":
            lexeme, after = after, next(rest)
        if after.kind != ")" and (after.kind != "," or lexeme.kind == "..."):
            wanted = "')'" if lexeme.kind == "..." else "',' or ')'"
            raise CompileError(f"expected {wanted}, found '{after.text}'", after.position)
    return parameters


class Macros(dict[str, Macro]):
    """The macros that are defined, and the text that may still be added to the source."""

    _room = MAX_SOURCE_BYTES

    def spend(self, characters: int, position: Position) -> None:
        self._room -= characters
        if self._room < 0:
            message = f"macros and includes add more than the limit of {MAX_SOURCE_BYTES >> 20} MiB"
            raise CompileError(message, position)


def size_of(lexemes: Iterable[Lexeme]) -> int:
    return sum(len(lexeme.text) + 1 for lexeme in lexemes)


class Expansion(Iterator[Lexeme]):
    """The lexemes of `source` with their macros replaced. It reads no further than it must."""

    def __init__(self, source: Iterable[Lexeme], macros: Macros, depth: int = 0) -> None:
        self._source = iter(source)
        self._macros = macros
        self._depth = depth
        self._pending: list[Lexeme | Macro] = []
        """What comes before the source, last first. A macro marks the end of its own expansion."""

    def __next__(self) -> Lexeme:
        while lexeme := self.unexpanded():
            macro = self._macros.get(lexeme.text)
            if macro is None or lexeme.painted:
                return lexeme
            arguments = [] if macro.parameters is None else self._arguments(macro, lexeme)
            if arguments is None:
                return lexeme
            replacement = self._substitute(macro, lexeme, arguments)
            macro.active = True
            self._pending += [macro, *reversed(replacement)]
        raise StopIteration

    def unexpanded(self) -> Lexeme | None:
        while self._pending:
            if isinstance(item := self._pending.pop(), Macro):
                item.active = False
            elif (macro := self._macros.get(item.text)) and macro.active:
                return item._replace(painted=True)
            else:
                return item
        return next(self._source, None)

    def _arguments(self, macro: Macro, use: Lexeme) -> list[list[Lexeme]] | None:
        """None if no parenthesis follows, which leaves the macro's name as it is."""
        if not (opening := self.unexpanded()) or opening.kind != "(":
            self._pending += filter(None, [opening])
            return None
        count, level = len(macro.parameters or ()), 0
        arguments: list[list[Lexeme]] = [[]]
        while (lexeme := self.unexpanded()) and lexeme.kind != END:
            level += (lexeme.kind == "(") - (lexeme.kind == ")")
            if level < 0:
                return _fitted(arguments, macro, use)
            takes_rest = macro.variadic and len(arguments) == count
            if lexeme.kind == "," and not level and not takes_rest:
                arguments.append([])
            else:
                arguments[-1].append(lexeme)
            if self._depth + level >= MAX_NESTING:
                raise too_deep(lexeme.position)
        raise CompileError(f"this use of '{macro.name}' has no closing ')'", use.position)

    def _substitute(self, macro: Macro, use: Lexeme, arguments: list[list[Lexeme]]) -> list[Lexeme]:
        parameters, body = macro.parameters or {}, macro.body
        expanded: dict[int, list[Lexeme]] = {}
        result: list[Lexeme] = []
        for place, lexeme in enumerate(body):
            if lexeme.kind == "##" or (lexeme.kind == "#" and parameters):
                continue
            number, start = parameters.get(lexeme.text), place
            if number is None:
                part = [_moved(lexeme, use)]
            elif place and body[place - 1].kind == "#":
                part, start = [_quoted(arguments[number], use)], place - 1
            elif any(other.kind == "##" for other in body[max(place - 1, 0) : place + 2]):
                part = arguments[number] or [Lexeme(_NOTHING, "", use.position)]
            else:
                if number not in expanded:
                    expanded[number] = self._expand(arguments[number], use)
                part = expanded[number]
            if start and body[start - 1].kind == "##":
                is_rest = macro.variadic and number == len(parameters) - 1
                part = [*_pasted(result.pop(), part[0], use, is_rest), *part[1:]]
            elif part:
                part = [part[0]._replace(spaced=(body[start] if start else use).spaced), *part[1:]]
            self._macros.spend(size_of(part) or 1, use.position)
            result += part
        return [lexeme for lexeme in result if lexeme.kind != _NOTHING]

    def _expand(self, argument: list[Lexeme], use: Lexeme) -> list[Lexeme]:
        if self._depth == MAX_NESTING:
            raise too_deep(use.position)
        return list(Expansion(argument, self._macros, self._depth + 1))


def _fitted(arguments: list[list[Lexeme]], macro: Macro, use: Lexeme) -> list[list[Lexeme]]:
    count = len(macro.parameters or ())
    if macro.variadic and len(arguments) == count - 1:
        return [*arguments, []]
    if len(arguments) == count or (not count and arguments == [[]]):
        return arguments
    least = count - macro.variadic
    wanted = f"{'at least ' * macro.variadic}{counted(least, 'argument')}"
    message = f"the macro '{macro.name}' takes {wanted}, but is given {len(arguments)}"
    raise CompileError(message, use.position)


def _moved(lexeme: Lexeme, use: Lexeme) -> Lexeme:
    """A lexeme of a macro's body, at the place where the macro is used."""
    match lexeme.kind:
        case "__LINE__":
            return Lexeme("number", str(use.position.line), use.position)
        case "__FILE__":
            return Lexeme("string", f'"{_escaped(use.position.file)}"', use.position)
    return Lexeme(lexeme.kind, lexeme.text, use.position, lexeme.spaced)


def spelling(lexemes: Iterable[Lexeme]) -> str:
    return "".join(" " * lexeme.spaced + lexeme.text for lexeme in lexemes).lstrip()


def _quoted(argument: list[Lexeme], use: Lexeme) -> Lexeme:
    return Lexeme("string", f'"{_escaped(spelling(argument))}"', use.position)


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')


def _pasted(left: Lexeme, right: Lexeme, use: Lexeme, is_rest: bool) -> list[Lexeme]:
    if is_rest and left.kind == ",":  # As in GNU C, this comma goes if no argument follows it.
        return [right] if right.kind == _NOTHING else [left, right]
    if _NOTHING in (left.kind, right.kind):
        return [right if left.kind == _NOTHING else left]
    text = left.text + right.text
    made = [] if text.startswith("/*") else tokenize(text, "")
    if len(made) != 2:
        message = f"joining '{left.text}' and '{right.text}' with '##' does not make one token"
        raise CompileError(message, use.position)
    return [Lexeme(made[0].kind, text, use.position, left.spaced)]
