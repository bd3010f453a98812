"""Docstrings as the source has them, and as Markdown.

`__doc__` will not do: it omits those of fields, and Python 3.13 strips indentation that marks code.
"""

import ast
import inspect
import re
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby, pairwise
from textwrap import dedent
from types import ModuleType


def of_module(module: ModuleType) -> str:
    return _text(_tree(module).body[:1])


def of_class(cls: type) -> str:
    if node := _definition(cls):
        return _text(node.body[:1])
    return inspect.cleandoc(vars(cls).get("__doc__") or "")


def of_fields(cls: type) -> dict[str, str]:
    """The strings that follow the assignments in a class and in its bases."""
    found = {}
    for node in filter(None, map(_definition, reversed(cls.__mro__))):
        for statement, following in pairwise(node.body):
            match statement:
                case ast.AnnAssign(target=ast.Name(name)) | ast.Assign(targets=[ast.Name(name)]):
                    if text := _text([following]):
                        found[name] = " ".join(text.split())
    return found


def summary(text: str) -> str:
    """The first sentence."""
    paragraph = " ".join(text.partition("\n\n")[0].split())
    return re.split(r"(?<=\.) (?=[A-Z`])", paragraph)[0]


def has_example(text: str) -> bool:
    return "\n\n    " in text


def markdown(text: str) -> Iterator[str]:
    """The paragraphs, with the indented ones as blocks of IR."""
    paragraphs = re.split(r"\n\n+", text) if text else []
    for is_code, group in groupby(paragraphs, lambda paragraph: paragraph.startswith("    ")):
        if is_code:
            yield code(dedent("\n\n".join(group)))
        else:
            yield from map(prose, group)


def prose(text: str) -> str:
    """Outside backquotes, a docstring has no markup but *emphasis*."""
    return re.sub(r"(`[^`]*`|\B\*\w+\*\B)|[<*\\]", lambda match: match[1] or f"\\{match[0]}", text)


def code(text: str, language: str = "mlir") -> str:
    return f"```{language}\n{text}\n```"


def _text(statements: Sequence[ast.stmt]) -> str:
    match statements:
        case [ast.Expr(ast.Constant(str(text))) as statement]:
            return re.sub(rf"\n {{0,{statement.col_offset}}}", "\n", text).strip()
    return ""


def _definition(cls: type) -> ast.ClassDef | None:
    nodes = _tree(sys.modules[cls.__module__]).body
    return next((n for n in nodes if isinstance(n, ast.ClassDef) and n.name == cls.__name__), None)


@cache
def _tree(module: ModuleType) -> ast.Module:
    try:
        return ast.parse(inspect.getsource(module))
    except (OSError, TypeError):  # It is built in.
        return ast.parse("")
