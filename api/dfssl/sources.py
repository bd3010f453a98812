"""Finds the text of a Python function, in a file or in the cell of a notebook."""

import __future__

import ast
import inspect
import linecache
import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from types import CodeType, FrameType, FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from gpuopt.support.errors import Error
from gpuopt.support.source import Position
from gpuopt.support.text import unify_newlines

if TYPE_CHECKING:
    from gpuopt.explore.stages import Embedding

FunctionNode: TypeAlias = ast.FunctionDef | ast.Lambda
_E = TypeVar("_E", bound=Error)


class NoSource(Exception):
    """Its text follows the name of the function."""


class Definition(NamedTuple):
    node: FunctionNode
    file: str
    lines: list[str]
    """Of the whole file."""

    def position(self, node: ast.expr | ast.stmt | ast.arg) -> Position:
        return _position(self.file, self.lines, node.lineno, node.col_offset)


def definition_of(function: FunctionType) -> Definition:
    code, file = function.__code__, function.__code__.co_filename
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise NoSource("is an 'async def', which a program cannot have")
    if not _is_made_from(code, text := _text_of(file, function.__globals__)):
        linecache.checkcache(file)  # Its module may have been loaded again.
        if not _is_made_from(code, text := _text_of(file, function.__globals__)):
            text = ""
    nodes = [node for node in _functions_in(text).get(code.co_firstlineno, ()) if _is(node, code)]
    if not nodes and os.path.isfile(file):
        raise NoSource(f"is not in {file} as that is now; import it again")
    if not nodes:
        raise NoSource("has no source to compile; define it in a file or in a notebook")
    return Definition(_innermost(nodes, code), file, _lines_in(text))


def keep_text(function: FunctionType) -> None:
    """Its file may be edited before it is first called."""
    _text_of(function.__code__.co_filename, function.__globals__)


def _text_of(file: str, namespace: dict[str, Any] | None = None) -> str:
    text = "".join(linecache.getlines(file, namespace))
    if not text and file == "<string>" and sys.argv[:1] == ["-c"]:
        return unify_newlines(sys.orig_argv[-len(sys.argv)])
    return text


def _is_made_from(code: CodeType, text: str) -> bool:
    """A file may have been edited since. A cell has not, and pytest compiles other code."""
    file = code.co_filename
    is_rewritten = any(name.startswith("@py") for c in codes_in(code) for name in c.co_names)
    has_time = any(linecache.cache.get(file, ())[1:2])
    if is_rewritten or not (has_time or file == "<string>"):
        return True
    return code in _compiled(text, code.co_flags & __future__.annotations.compiler_flag)


@lru_cache(64)
def _compiled(text: str, flags: int) -> list[CodeType]:
    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        return list(codes_in(compile(text, "", "exec", flags, dont_inherit=True)))
    return []


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """It, and those of the functions in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


@lru_cache(64)
def _functions_in(text: str) -> dict[int, list[FunctionNode]]:
    """By the line that their code starts in. The outer ones come first."""
    found: dict[int, list[FunctionNode]] = {}
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = ast.walk(ast.parse(text))
    except (SyntaxError, ValueError):
        return found
    for node in nodes:
        if isinstance(node, FunctionNode):
            decorators = node.decorator_list if isinstance(node, ast.FunctionDef) else []
            found.setdefault(min(n.lineno for n in (node, *decorators)), []).append(node)
    return found


@lru_cache(64)
def _lines_in(text: str) -> list[str]:
    """All the functions of a file share them."""
    return text.split("\n")


def _is(node: FunctionNode, code: CodeType) -> bool:
    name = node.name if isinstance(node, ast.FunctionDef) else "<lambda>"
    parameters = {n.arg for n in ast.iter_child_nodes(node.args) if isinstance(n, ast.arg)}
    return name == code.co_name and parameters == set(code.co_varnames[: len(parameters)])


def _innermost(candidates: list[FunctionNode], code: CodeType) -> FunctionNode:
    """Of several lambdas in one line, the one whose body has all the instructions."""
    if len(candidates) == 1:
        return candidates[0]
    spans = [
        ((line, column), (end_line or line, end_column))
        for line, end_line, column, end_column in code.co_positions()
        if line and column is not None and end_column
    ]
    for node in reversed(candidates):
        if isinstance(node, ast.Lambda) and (
            _holds(node.body, spans) if spans else _gives(node, code)
        ):
            return node
    raise NoSource("cannot be told from the other lambdas in its line")


def _holds(node: ast.expr, spans: list[tuple[tuple[int, int], tuple[int, int]]]) -> bool:
    first, last = (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)
    return all(first <= start and end <= last for start, end in spans)


def _gives(node: ast.Lambda, code: CodeType) -> bool:
    """Python 3.12 keeps no columns for a lambda that only gives a constant."""
    *_, own = codes_in(compile(ast.Expression(node), "", "eval"))
    is_plain = not any(isinstance(inner, ast.Name | ast.Lambda) for inner in ast.walk(node.body))
    return is_plain and (own.co_code, repr(own.co_consts)) == (code.co_code, repr(code.co_consts))


def _position(file: str, lines: list[str], line: int, offset: int) -> Position:
    """Python counts columns in bytes."""
    before = lines[line - 1].encode()[:offset] if 0 < line <= len(lines) else b" " * offset
    return Position(file, line, len(before.decode(errors="replace")) + 1)


def folder_of(file: str, namespace: Mapping[str, Any]) -> str:
    """What relative paths start from. A notebook's cell has no folder of its own."""
    is_file = "__file__" in namespace and os.path.isfile(file)
    return os.path.dirname(os.path.abspath(file)) if is_file else os.getcwd()


class Caller(NamedTuple):
    frame: FrameType

    @property
    def position(self) -> Position:
        frame, file = self.frame, self.frame.f_code.co_filename
        line, _, offset, _ = next(islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
        lines = _text_of(file, frame.f_globals).split("\n")
        return _position(file, lines, line or frame.f_lineno, offset or 0)

    @property
    def folder(self) -> str:
        return folder_of(self.frame.f_code.co_filename, self.frame.f_globals)


def caller() -> Caller:
    """The innermost code that is not this package's."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return Caller(frame)


def quoting(error: _E) -> _E:
    """Shows the offending lines of Python."""
    for each in error.with_others():
        if each.position and not each.excerpt:
            each.quoting(each.position.file, _text_of(each.position.file))
    return error


def embedding() -> "Embedding":
    from gpuopt.explore.stages import Embedding

    return Embedding(_text_of)
