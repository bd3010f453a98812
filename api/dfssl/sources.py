"""Finds the text of a Python function, in a file or in the cell of a notebook."""

import ast
import inspect
import linecache
import os
import sys
from collections.abc import Mapping
from functools import lru_cache
from itertools import islice
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple, TypeAlias, TypeVar

from gpuopt.support.errors import Error
from gpuopt.support.source import Position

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
    code = function.__code__
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise NoSource("is an 'async def', which a program cannot have")
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    if not text:
        raise NoSource("has no source to compile; define it in a file or in a notebook")
    candidates = [
        node for node in _functions_in(text).get(code.co_firstlineno, ()) if _is(node, code)
    ]
    if not candidates:
        raise NoSource(f"is not in {code.co_filename} as it is now; import that again")
    return Definition(_innermost(candidates, code), code.co_filename, text.split("\n"))


@lru_cache(64)
def _functions_in(text: str) -> dict[int, list[FunctionNode]]:
    """By the line that their code starts in. The outer ones come first."""
    found: dict[int, list[FunctionNode]] = {}
    try:
        nodes = ast.walk(ast.parse(text))
    except (SyntaxError, ValueError):
        return found
    for node in nodes:
        if isinstance(node, FunctionNode):
            decorators = node.decorator_list if isinstance(node, ast.FunctionDef) else []
            found.setdefault(min(n.lineno for n in (node, *decorators)), []).append(node)
    return found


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
        body = node.body if isinstance(node, ast.Lambda) else node
        first, last = (
            (body.lineno, body.col_offset),
            (body.end_lineno or 0, body.end_col_offset or 0),
        )
        if spans and all(first <= start and end <= last for start, end in spans):
            return node
    raise NoSource("cannot be told from the other lambdas in its line")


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
        lines = linecache.getlines(file, frame.f_globals)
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
    errors: list[Error] = [error, *error.others]
    for each in errors:
        if each.position and not each.excerpt:
            each.quoting(each.position.file, "".join(linecache.getlines(each.position.file)))
    return error
