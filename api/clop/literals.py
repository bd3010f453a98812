"""Finds a fragment's text in the Python source, so that messages can point there.

A fragment is compiled without regard to where it stands, and this is done only for a message.
"""

import ast
import dis
import linecache
import os
import re
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from gpuopt.clop.scopes import frames_from
from gpuopt.clop.strings import Place, places_of, places_within
from gpuopt.program import TEXT
from gpuopt.support.errors import Error
from gpuopt.support.source import Position, excerpt
from gpuopt.support.text import unify_newlines

if TYPE_CHECKING:
    from gpuopt.explore.stages import Embedding

_Error = TypeVar("_Error", bound=Error)

NOWHERE = "<fragment>"
"""Stands for the file of a fragment that is no literal, or whose literal cannot be found."""

_CITED_LINE = re.compile(r"(?<= of the loop on line )\d+")
"""In the report of a race."""
_MOST_CALLERS = 6
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class _Call(NamedTuple):
    code: CodeType
    instruction: int
    globals: dict[str, Any]

    def span(self) -> tuple[Place, Place]:
        positions = islice(self.code.co_positions(), self.instruction // 2, None)
        line, end_line, column, end_column = next(positions)
        return (line or 0, column or 0), (end_line or 0, end_column or sys.maxsize)

    def places_of(self, text: str) -> list[Place] | None:
        """From the bytecode alone, which keeps the span of each literal that it loads."""
        loads = [i for i in dis.get_instructions(self.code) if _is_load_of(i, text)]
        earlier = [load for load in loads if load.offset < self.instruction]
        span = earlier[-1].positions if earlier else None
        return span and places_within(text, span)


class _Found(NamedTuple):
    file: str
    lines: Sequence[str]
    """None are known of the REPL's input, or of text that was given to `exec`."""
    places: Sequence[Place]
    """Of each character of the fragment, and of its end."""


class Literal:
    def __init__(self, source: str, frame: FrameType) -> None:
        self._source = source
        callers = islice(frames_from(frame), _MOST_CALLERS)
        self._calls = [_Call(f.f_code, f.f_lasti, f.f_globals) for f in callers]

    def place(self, position: Position) -> Position:
        """Where a position in the fragment lies in the Python file."""
        if position.file != TEXT:
            return position
        if self._found is None:
            return position._replace(file=NOWHERE)
        starts = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", self._source))]
        offset = starts[min(position.line, len(starts)) - 1] + position.column - 1
        line, column = self._found.places[min(offset, len(self._source))]
        return Position(self._found.file, line, column + 1)

    def relocate(self, error: _Error) -> _Error:
        for each in error.with_others():
            if each.position and each.position.file == TEXT:
                inner, each.position = each.position, self.place(each.position)
                each.message = _CITED_LINE.sub(self._line_in_file, each.message)
                each.args = each.message, each.position
                if self._found and self._found.lines:
                    each.excerpt = excerpt("".join(self._found.lines), each.position)
                else:
                    each.excerpt = excerpt(unify_newlines(self._source), inner)
        return error

    def _line_in_file(self, number: re.Match[str]) -> str:
        return str(self.place(Position(TEXT, int(number[0]), 1)).line)

    @contextmanager
    def relocating(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            raise self.relocate(error) from None

    def relocate_ir(self, text: str) -> str:
        def relocated(location: re.Match[str]) -> str:
            file, line, column = self.place(Position(TEXT, int(location[2]), int(location[3])))
            escaped = re.sub(r'["\\\n]', lambda c: f"\\{ord(c[0]):02X}", file)
            quote = f'{location[1]}"'
            if location[1]:  # It is itself within a string.
                escaped = escaped.replace("\\", "\\\\")
            return f"loc({quote}{escaped}{quote}:{line}:{column})"

        return re.sub(rf'loc\((\\?)"{TEXT}\1":(\d+):(\d+)\)', relocated, text)

    def embedding(self) -> "Embedding":
        """Where the Python source is unknown, the fragment stands for itself."""
        from gpuopt.explore.stages import Embedding

        if (found := self._found) and found.lines:
            return Embedding({found.file: "".join(found.lines)}.get, self.place)
        return Embedding(
            {NOWHERE: unify_newlines(self._source)}.get,
            lambda position: position._replace(file=NOWHERE) if position.file == TEXT else position,
        )

    @cached_property
    def _found(self) -> _Found | None:
        """A literal that some call plainly leads to, or else the nearest one with the same text."""
        modules = [_Module(call.code.co_filename, call.globals) for call in self._calls]
        calls = list(zip(modules, self._calls, strict=True))
        for module, call in calls:
            if node := module.argument(self._source, *call.span()):
                return module.locate(node)
        for module, call in calls:
            if node := module.nearest(self._source, call.span()[0]):
                return module.locate(node)
        for module in _modules_holding(self._source, self._calls[0].globals):
            if node := module.nearest(self._source, (0, 0)):
                return module.locate(node)
        for call in self._calls:
            if places := call.places_of(self._source):
                return _Found(call.code.co_filename, (), places)
        return None


class _Module:
    def __init__(self, file: str, globals_: dict[str, Any]) -> None:
        self._file, self._lines = file, linecache.getlines(file, globals_)

    @cached_property
    def _nodes(self) -> list[ast.AST]:
        try:
            with warnings.catch_warnings(action="ignore"):
                return list(ast.walk(ast.parse("".join(self._lines))))
        except (SyntaxError, ValueError, RecursionError):
            return []

    def argument(self, text: str, start: Place, end: Place) -> ast.Constant | None:
        """One within the call that has this span, or one assigned to a name that it mentions."""
        within = [n for n in self._nodes if isinstance(n, ast.expr) and start <= _start(n) < end]
        if direct := _spelling(text, within):
            return direct[0]
        names = set(map(_name, within)) - {None}
        around = [n for n in self._nodes if isinstance(n, _FUNCTIONS) and _holds(n, start)]
        for scope in [*(list(ast.walk(function)) for function in reversed(around)), self._nodes]:
            if assigned := _spelling(
                text, [value for name, value in _assignments(scope) if name in names]
            ):
                return _nearest(assigned, start)
        return None

    def nearest(self, text: str, place: Place) -> ast.Constant | None:
        literals = _spelling(text, self._nodes)
        return _nearest(literals, place) if literals else None

    def locate(self, node: ast.Constant) -> _Found | None:
        places = places_of(node, self._lines)
        return _Found(self._file, self._lines, places) if places else None


def _modules_holding(text: str, globals_: dict[str, Any]) -> Iterator[_Module]:
    for module in list(sys.modules.values()):
        names: Mapping[str, Any] = getattr(module, "__dict__", {})
        if any(value is text for value in list(names.values())) and names.get("__file__"):
            yield _Module(names["__file__"], dict(names))
    if any(value is text for value in list(globals_.values())):
        # A notebook's cells share their globals, and their text is only in this cache.
        cells = [name for name in list(linecache.cache) if not os.path.exists(name)]
        yield from (_Module(name, globals_) for name in reversed(cells))


def _is_load_of(instruction: dis.Instruction, text: str) -> bool:
    return instruction.opname == "LOAD_CONST" and instruction.argval == text


def _spelling(text: str, nodes: Sequence[ast.AST | None]) -> list[ast.Constant]:
    return [node for node in nodes if isinstance(node, ast.Constant) and node.value == text]


def _assignments(nodes: Sequence[ast.AST]) -> Iterator[tuple[str | None, ast.AST | None]]:
    for node in nodes:
        if isinstance(node, ast.Assign):
            yield from ((_name(target), node.value) for target in node.targets)
        elif isinstance(node, ast.AnnAssign):
            yield _name(node.target), node.value


def _nearest(nodes: Sequence[ast.Constant], place: Place) -> ast.Constant:
    """The last before the place, or else the first."""
    before = [node for node in nodes if _start(node) <= place]
    return max(before, key=_start) if before else min(nodes, key=_start)


def _name(node: ast.AST) -> str | None:
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", None)


def _start(node: ast.expr) -> Place:
    return node.lineno, node.col_offset


def _holds(function: ast.stmt, place: Place) -> bool:
    return function.lineno <= place[0] <= (function.end_lineno or 0)
