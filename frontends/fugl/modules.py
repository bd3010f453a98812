"""Imports and namespaces: from the text of one file to the declarations of the whole program."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.resources import files
from types import TracebackType
from typing import Self, TypeAlias

from gpuopt.frontends.fugl import syntax
from gpuopt.frontends.fugl.parser import parse
from gpuopt.frontends.fugl.types import NAMED_TYPES
from gpuopt.frontends.kit import Diagnostics
from gpuopt.support.errors import CompileError
from gpuopt.support.imports import read_import
from gpuopt.support.limits import MAX_INSTANTIATION_DEPTH
from gpuopt.support.text import decode


@dataclass(eq=False)
class Namespace:
    """The outermost one is the prelude, and the program's top level lies directly inside it."""

    prefix: str
    outer: Namespace | None
    members: dict[str, Member] = field(default_factory=dict)

    def enclosing(self) -> Iterator[Namespace]:
        namespace: Namespace | None = self
        while namespace is not None:
            yield namespace
            namespace = namespace.outer

    def find(self, name: str) -> Member | None:
        found = (n.members[name] for n in self.enclosing() if self._sees(n, name))
        return next(found, None)

    def visible(self) -> Iterator[str]:
        return (name for n in self.enclosing() for name in n.members if self._sees(n, name))

    def _sees(self, namespace: Namespace, name: str) -> bool:
        is_private = namespace.outer is None and name.startswith("_")
        return name in namespace.members and (namespace is self or not is_private)

    @cached_property
    def main(self) -> Declared | None:
        """The function of that name here, or else the only one in the namespaces inside."""
        found = [
            declared
            for declared in self.declarations()
            if declared.syntax.name == "main" and isinstance(declared.syntax, syntax.Function)
        ]
        own = [declared for declared in found if declared.home is self]
        return (own or found)[0] if own or len(found) == 1 else None

    def declarations(self) -> Iterator[Declared]:
        for member in self.members.values():
            yield from member.declarations() if isinstance(member, Namespace) else [member]


@dataclass(eq=False)
class Declared:
    syntax: syntax.Function | syntax.Record
    home: Namespace

    @property
    def name(self) -> str:
        return self.home.prefix + self.syntax.name

    @property
    def in_prelude(self) -> bool:
        return self.home.outer is None


Member: TypeAlias = Namespace | Declared


class Sources:
    """The files of a program. An error that ends the `with` block quotes the one that it is in."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._loaded: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: object, raised: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if isinstance(raised, CompileError):
            for file, text in self._texts.items():
                raised.quoting(file, text)

    def load(self, text: str, file: str, diagnostics: Diagnostics) -> Namespace:
        top = Namespace("", _prelude())
        self._loaded.add(os.path.realpath(file))
        _declare(top, self._read(text, file, depth=0), diagnostics)
        return top

    def _read(self, text: str, file: str, depth: int) -> list[syntax.Declaration]:
        self._texts[file] = text
        declarations: list[syntax.Declaration] = []
        for node in parse(text, file):
            if isinstance(node, syntax.Import):
                declarations += self._import(node, depth + 1)
            else:
                declarations.append(node)
        return declarations

    def _import(self, node: syntax.Import, depth: int) -> list[syntax.Declaration]:
        if depth > MAX_INSTANTIATION_DEPTH:
            message = (
                f"imports are nested deeper than the limit of {MAX_INSTANTIATION_DEPTH} levels"
            )
            raise CompileError(message, node.position)
        file = os.path.join(os.path.dirname(node.position.file), node.path)
        try:
            if (real := os.path.realpath(file)) in self._loaded:
                return []
            self._loaded.add(real)
            data = read_import(file)
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else "it is not a file's name"
            raise CompileError(f"cannot import {node.path!r}: {reason}", node.position) from None
        return self._read(decode(data, file), file, depth)


@cache
def _prelude() -> Namespace:
    prelude, file = Namespace("", None), "prelude.fugl"
    text = files(__package__).joinpath(file).read_text(encoding="utf-8")
    with Diagnostics() as diagnostics:
        _declare(prelude, parse(text, file, primitives=True), diagnostics)
    return prelude


def _declare(
    namespace: Namespace, nodes: Sequence[syntax.Declaration], diagnostics: Diagnostics
) -> None:
    for node in nodes:
        assert not isinstance(node, syntax.Import)
        earlier = namespace.members.get(node.name)
        if node.name in NAMED_TYPES:
            diagnostics.error(f"'{node.name}' is the name of a built-in type", node.position)
        elif isinstance(node, syntax.Namespace) and not isinstance(earlier, Declared):
            inner = earlier or Namespace(f"{namespace.prefix}{node.name}.", namespace)
            namespace.members[node.name] = inner
            _declare(inner, node.members, diagnostics)
        elif earlier is not None or isinstance(node, syntax.Namespace):
            where = f"at {earlier.syntax.position}" if isinstance(earlier, Declared) else ""
            message = f"'{node.name}' is already declared {where or 'as a namespace'}"
            diagnostics.error(message, node.position)
        else:
            namespace.members[node.name] = Declared(node, namespace)
