"""Describes a function, with all that it reaches, as the JSON that the stager takes for source.

Of a module or an object, it describes the attributes that the function spells out. Whatever cannot
be described is an error only if the stager comes to it.
"""

from __future__ import annotations

import ast
import builtins
import sys
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import partial
from os import PathLike, fspath
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, TypeAlias, get_args, get_origin

import numpy as np

from gpuopt.dfssl.language import Buffer
from gpuopt.dfssl.parameters import Annotated, type_name
from gpuopt.dfssl.recipes import STAND_INS, Builtin, Recipe
from gpuopt.dfssl.sources import Definition, FunctionNode, NoSource, definition_of, folder_of
from gpuopt.dfssl.watching import Watch
from gpuopt.support.spelling import did_you_mean

Described: TypeAlias = list[Any]
Chains: TypeAlias = dict[str, "Chains"]
"""Names, each with the attributes that are read from it."""

_MOST_ELEMENTS = 1 << 16
_DEEPEST = 32
_MISSING = object()
_HOMES = {"builtins": "", "math": "math.", "_operator": "operator.", "functools": "functools."}
_EXITS = ("Quitter", "ExitAutocall", "ZMQExitAutocall")
"""The types of the `exit` that Python, IPython and Jupyter give."""
_LIBRARIES = {*sys.stdlib_module_names, "numpy", "gpuopt"}
"""Their Python is not staged."""


class Gatherer:
    def __init__(self) -> None:
        self.functions: list[dict[str, Any]] = []
        self.builtins: set[str] = set()
        self.watch = Watch()
        self._numbers: dict[tuple[int, int], int] = {}
        self._around: list[int] = []
        """The values whose parts are being described."""

    def function(
        self, function: FunctionType, annotations: Mapping[str, str], receiver: object = _MISSING
    ) -> int:
        """Its place in `functions`."""
        if (key := (id(function), id(receiver))) in self._numbers:
            return self._numbers[key]
        definition, code = definition_of(function), function.__code__
        number = self._numbers[key] = len(self.functions)
        self.functions.append(described := _text_of(definition))
        chains, around, self._around = _chains(definition.node), self._around, []
        names = {
            name: self._name(function, name, chains[name])
            for name in sorted(chains.keys() & {*code.co_freevars, *_names_in(code)})
        }
        own = next((chains.get(name, {}) for name in code.co_varnames[:1]), {})
        described |= {
            "folder": folder_of(code.co_filename, function.__globals__),
            "names": names,
            "defaults": {n: self.value(x, chains.get(n, {})) for n, x in _defaults(function)},
            "receiver": None if receiver is _MISSING else self.value(receiver, own),
            "annotations": annotations,
        }
        self._around = around
        return number

    def _name(self, function: FunctionType, name: str, attributes: Chains) -> Described:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        namespace = function.__globals__
        reader = (
            partial(_in, cells[name]) if name in cells else partial(namespace.get, name, _MISSING)
        )
        if (value := self.watch.read(reader)) is _MISSING and name not in cells:
            value = getattr(builtins, name, _MISSING)
        if value is _MISSING:
            known = [*function.__code__.co_varnames, *cells, *namespace, *dir(builtins)]
            return ["unusable", f"is not defined{did_you_mean(name, set(known) - {name})}"]
        return self.value(value, attributes)

    def value(self, value: object, attributes: Chains) -> Described:
        if (plain := _plain(value)) is not None:
            return plain
        if (name := _builtin_name(value)) is not None:
            self.builtins.add(name)
            return ["builtin", name]
        if id(value) in self._around or len(self._around) > _DEEPEST:
            return ["unusable", "holds itself, or is nested too deeply"]
        self._around.append(id(value))
        try:
            return self._compound(value, attributes)
        except NoSource as reason:
            return ["unusable", str(reason)]
        finally:
            self._around.pop()

    def _compound(self, value: Any, attributes: Chains) -> Described:
        match value:
            case Annotated():
                return ["function", self.function(value.function, value.annotations)]
            case FunctionType() if not _is_library(value):
                return ["function", self.function(value, {})]
            case MethodType(__func__=FunctionType() as method) if not _is_library(method):
                return ["function", self.function(method, {}, value.__self__)]
            case partial():
                return ["partial", *self._call(value.func, value.args, value.keywords)]
            case Recipe():
                return [
                    "call",
                    *self._call(value.callee, value.arguments, value.keywords),
                    value.position,
                ]
            case range():
                ends = value.start, value.stop, value.step
                return ["call", *self._call(Builtin("range"), ends, {}), None]
            case tuple() | list() | dict() | np.ndarray() if not hasattr(value, "_fields"):
                return self._collection(value)
        if get_origin(value) is Buffer:
            return ["call", *self._call(Builtin("Buffer.of"), get_args(value), {}), None]
        return self._object(value, attributes)

    def _call(self, callee: object, arguments: Any, keywords: Mapping[str, object]) -> Described:
        named = {name: self.value(value, {}) for name, value in keywords.items()}
        return [self.value(callee, {}), [self.value(value, {}) for value in arguments], named]

    def _collection(self, value: Any) -> Described:
        size = value.size if isinstance(value, np.ndarray) else len(value)
        if size > _MOST_ELEMENTS:
            limit = f"a constant can have {_MOST_ELEMENTS}"
            return ["unusable", f"has {size} elements, and {limit}; pass it as an argument"]
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, dict):
            self.watch.items(value)
            self.watch.items(value.values())
            return ["dict", *([self.value(x, {}) for x in row] for row in (value, value.values()))]
        if isinstance(value, list):
            self.watch.items(value)
        return ["list" if isinstance(value, list) else "tuple", [self.value(x, {}) for x in value]]

    def _array(self, array: np.ndarray[Any, Any]) -> Described:
        if (name := type_name(array.dtype)) is None:
            return ["unusable", f"is an array of {array.dtype}, which a program cannot use"]
        self.watch.content(array.tobytes)
        if not array.ndim:
            return self.value(array[()], {})
        return ["array", name, b64encode(array.astype(array.dtype.type).tobytes()).decode()]

    def _object(self, value: Any, attributes: Chains) -> Described:
        is_tuple = isinstance(value, tuple)
        names = dict.fromkeys([*_fields(value), *(() if is_tuple else attributes)])
        described = {}
        for name in names:
            found = self.watch.read(partial(getattr, value, name, _MISSING))
            if found is not _MISSING:
                described[name] = self.value(found, attributes.get(name, {}))
        return ["object", _title(value), described, is_tuple]


def _plain(value: object) -> Described | None:
    if value is None:
        return ["none"]
    if isinstance(value, str | PathLike):
        return ["str", str(fspath(value))]
    if isinstance(value, type | np.dtype):
        return ["type", name] if (name := type_name(value)) else None
    kinds = (type(value),) if isinstance(value, np.generic) else (bool, int, float)
    kind = next((t for t in kinds if isinstance(value, t)), None)
    if (name := type_name(kind)) is None or not isinstance(
        value, int | float | np.number | np.bool
    ):
        return None
    return ["number", name, float(value).hex() if name[0] == "f" else hex(int(value))]


def _builtin_name(value: object) -> str | None:
    if isinstance(value, Builtin):
        return value.name
    if value is sys.exit or type(value).__name__ in _EXITS:
        return "exit"
    if isinstance(value, np.ufunc):
        return f"numpy.{value.__name__}"
    if isinstance(value, BuiltinFunctionType | type) and value.__module__ in _HOMES:
        return f"{_HOMES[value.__module__]}{value.__name__}"
    return STAND_INS.get(id(value))


def _is_library(function: FunctionType) -> bool:
    return str(function.__globals__.get("__name__")).partition(".")[0] in _LIBRARIES - {"__main__"}


def _title(value: object) -> str:
    if isinstance(value, tuple):
        return f"a {type(value).__name__}"
    if isinstance(value, ModuleType):
        return f"the module '{value.__name__}'"
    if isinstance(name := getattr(value, "__name__", None), str):
        return f"the {'class' if isinstance(value, type) else 'function'} '{name}'"
    return f"an object of type '{type(value).__name__}'"


def _fields(value: Any) -> list[str]:
    """Those of an object that is only data. They are known even where it is passed on."""
    if isinstance(value, tuple):
        return list(getattr(value, "_fields", ()))
    if isinstance(value, SimpleNamespace):
        return list(vars(value))
    is_data = is_dataclass(value) and not isinstance(value, type)
    return [field.name for field in fields(value)] if is_data else []


def _in(cell: CellType) -> object:
    with suppress(ValueError):
        return cell.cell_contents
    return _MISSING


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _defaults(function: FunctionType) -> list[tuple[str, object]]:
    code, given = function.__code__, function.__defaults__ or ()
    names = code.co_varnames[code.co_argcount - len(given) : code.co_argcount]
    return [*zip(names, given, strict=True), *(function.__kwdefaults__ or {}).items()]


def _chains(function: FunctionNode) -> Chains:
    found: Chains = {}

    def attributes_of(node: ast.AST) -> Chains:
        if isinstance(node, ast.Name):
            return found.setdefault(node.id, {})
        if isinstance(node, ast.Attribute):
            return attributes_of(node.value).setdefault(node.attr, {})
        return {}

    for statement in function.body if isinstance(function.body, list) else [function.body]:
        for node in ast.walk(statement):
            attributes_of(node)
    return found


def _text_of(definition: Definition) -> dict[str, Any]:
    node = definition.node
    return {
        "file": definition.file,
        "line": node.lineno,
        "lines": definition.lines[node.lineno - 1 : node.end_lineno],
        "columns": (node.col_offset, node.end_col_offset) if isinstance(node, ast.Lambda) else None,
    }
