"""Describes a function, with all that it reaches, as the JSON that the stager takes for source.

Of a module or an object, it describes the attributes that the function spells out. Whatever cannot
be described is an error only if the stager comes to it.
"""

from __future__ import annotations

import ast
import builtins
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from functools import cache, partial
from types import CellType, FunctionType, MethodType
from typing import Any, NamedTuple, get_args, get_origin

import numpy as np

from gpuopt.dfssl.kinds import (
    Described,
    builtin_name,
    data_of,
    is_library,
    own_operator,
    plain,
    title,
)
from gpuopt.dfssl.language import Buffer
from gpuopt.dfssl.mentions import WHOLE, Chains, chains_in, imports_in
from gpuopt.dfssl.parameters import Annotated, type_name
from gpuopt.dfssl.recipes import Builtin, Recipe
from gpuopt.dfssl.sources import (
    Definition,
    NoSource,
    codes_in,
    definition_of,
    folder_of,
)
from gpuopt.dfssl.watching import Watch
from gpuopt.support.spelling import did_you_mean

_COLLECTIONS = (tuple, list, set, frozenset, dict, np.ndarray)
_MOST_ELEMENTS = 1 << 16
_MOST_VALUES = 1 << 18
_DEEPEST = 32
_MISSING = object()


class _Found(NamedTuple):
    function: FunctionType
    definition: Definition
    annotations: Mapping[str, str]
    receiver: object


def describe(program: Annotated) -> tuple[dict[str, Any], Watch]:
    """Also gives what tells whether the description still holds."""
    gatherer = _Gatherer()
    gatherer.number_of(program.function, program.annotations)
    functions = [gatherer.function(*found) for found in gatherer.found]
    return {"functions": functions, "builtins": sorted(gatherer.builtins)}, gatherer.watch


class _Gatherer:
    def __init__(self) -> None:
        self.found: list[_Found] = []
        """It grows while the functions in it are described."""
        self.builtins: set[str] = set()
        self.watch = Watch()
        self._numbers: dict[tuple[int, int], int] = {}
        self._around: list[int] = []
        """The values whose parts are being described."""

    def number_of(
        self, function: FunctionType, annotations: Mapping[str, str], receiver: object = _MISSING
    ) -> int:
        """Its place in `found`."""
        if (key := (id(function), id(receiver))) not in self._numbers:
            self.found.append(_Found(function, definition_of(function), annotations, receiver))
            self._numbers[key] = len(self.found) - 1
        return self._numbers[key]

    def function(
        self,
        function: FunctionType,
        definition: Definition,
        annotations: Mapping[str, str],
        receiver: object,
    ) -> dict[str, Any]:
        code, chains = function.__code__, chains_in(definition.node)
        free = {*code.co_freevars, *(name for inner in codes_in(code) for name in inner.co_names)}
        if not __debug__:  # Python has dropped the asserts, which a program keeps.
            free |= chains.keys() - {*code.co_varnames, *code.co_cellvars}
        names = {n: self._name(function, n, chains[n]) for n in sorted(chains.keys() & free)}
        self.watch.read(lambda: function.__code__)
        for node, alias in imports_in(definition.node):
            name = alias.asname or alias.name.partition(".")[0]
            names[f"{ast.unparse(node)}: {name}"] = self._import(
                node, name, function, chains.get(name, {})
            )
        own = next((chains.get(name, {}) for name in code.co_varnames[:1]), {})
        return _text_of(definition) | {
            "folder": folder_of(code.co_filename, function.__globals__),
            "names": names,
            "defaults": {n: self.value(x, chains.get(n, {})) for n, x in _defaults(function)},
            "receiver": None if receiver is _MISSING else self.value(receiver, own),
            "annotations": annotations,
        }

    def _name(self, function: FunctionType, name: str, attributes: Chains) -> Described:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        namespace = function.__globals__
        in_module = partial(namespace.get, name, _MISSING)
        reader = partial(_in, cells[name]) if name in cells else in_module
        if (value := self.watch.read(reader)) is _MISSING and name not in cells:
            value = getattr(builtins, name, _MISSING)
        if value is _MISSING:
            known = [*function.__code__.co_varnames, *cells, *namespace, *dir(builtins)]
            return ["unusable", f"is not defined{did_you_mean(name, set(known) - {name})}"]
        return self.value(value, attributes)

    def _import(
        self, node: ast.stmt, name: str, function: FunctionType, attributes: Chains
    ) -> Described:
        """An import in a function is made now, whether or not the program comes to it."""
        code, found = compile(ast.Module([node], []), "<import>", "exec"), dict[str, object]()
        try:
            exec(code, function.__globals__, found)
        except ImportError as error:
            return ["unusable", f"cannot be imported: {error}"]
        return self.value(found[name], attributes)

    def value(self, value: object, attributes: Chains) -> Described:
        if method := own_operator(value):
            return ["unusable", f"has a {method} of its own, which a program would not call"]
        if (described := plain(value)) is not None:
            return described
        if (name := builtin_name(value)) is not None:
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
                return ["function", self.number_of(value.function, value.annotations)]
            case FunctionType() if not is_library(value.__globals__.get("__name__")):
                return ["function", self.number_of(value, {})]
            case MethodType(__func__=FunctionType() as method) if not is_library(method.__module__):
                return ["function", self.number_of(method, {}, value.__self__)]
            case _ if type(value) is type(cache(len)):
                return self.value(value.__wrapped__, attributes)
            case partial():
                return ["partial", *self._call(value.func, value.args, value.keywords)]
            case Recipe(callee=callee, arguments=arguments, keywords=keywords):
                return ["call", *self._call(callee, arguments, keywords), value.position]
            case Enum(name=name, value=held):
                return ["member", f"{type(value).__name__}.{name}", name, self.value(held, WHOLE)]
            case range():
                ends = value.start, value.stop, value.step
                return ["call", *self._call(Builtin("range"), ends, {}), None]
            case _ if isinstance(value, _COLLECTIONS) and not hasattr(value, "_fields"):
                return self._collection(value)
        if get_origin(value) is Buffer:
            return ["call", *self._call(Builtin("Buffer.of"), get_args(value), {}), None]
        return self._object(value, attributes)

    def _call(self, callee: object, arguments: Any, keywords: Mapping[str, object]) -> Described:
        named = {name: self.value(value, WHOLE) for name, value in keywords.items()}
        return [
            self.value(callee, WHOLE),
            [self.value(value, WHOLE) for value in arguments],
            named,
        ]

    def _collection(self, value: Any) -> Described:
        size = value.size if isinstance(value, np.ndarray) else len(value)
        if size > _MOST_ELEMENTS:
            limit = f"a constant can have {_MOST_ELEMENTS}"
            return ["unusable", f"has {size} elements, and {limit}; pass it as an argument"]
        if isinstance(value, np.ndarray):
            return self._array(value)
        if _is_too_bulky(value):
            return ["unusable", f"holds itself, or more values than the limit of {_MOST_VALUES}"]
        if isinstance(value, dict):
            self.watch.items(value)
            self.watch.items(value.values())
            return [
                "dict",
                *([self.value(x, WHOLE) for x in row] for row in (value, value.values())),
            ]
        if isinstance(value, list | set):
            self.watch.items(value)
        kind = "list" if isinstance(value, list) else "tuple" if isinstance(value, tuple) else "set"
        return [kind, [self.value(x, WHOLE) for x in value]]

    def _array(self, array: np.ndarray[Any, Any]) -> Described:
        if (name := type_name(array.dtype)) is None:
            return ["unusable", f"is an array of {array.dtype}, which a program cannot use"]
        if hasattr(array, "mask"):
            return ["unusable", "is a masked array, which a program cannot use; use filled()"]
        if array.ndim > 1:
            return ["unusable", "has several dimensions, and a program has only rows; use ravel()"]
        self.watch.content(array.tobytes)
        if not array.ndim:
            return self.value(array[()], {})
        return ["array", name, b64encode(array.astype(array.dtype.type).tobytes()).decode()]

    def _object(self, value: Any, attributes: Chains) -> Described:
        is_tuple, described = isinstance(value, tuple), {}
        data = dict.fromkeys(data_of(value) if is_tuple or "" in attributes else (), WHOLE)
        for name in data if is_tuple else data | attributes:
            found = self.watch.read(partial(getattr, value, name, _MISSING))
            if found is not _MISSING:
                described[name] = self.value(found, data.get(name, {}) | attributes.get(name, {}))
        return ["object", title(value), described, is_tuple]


def _is_too_bulky(collection: object) -> bool:
    """What it holds twice counts twice, as it would be described twice."""
    values = [collection]
    for value in values:
        if isinstance(value, _COLLECTIONS) and not isinstance(value, np.ndarray):
            values += value.values() if isinstance(value, dict) else value
        if len(values) > _MOST_VALUES:
            return True
    return False


def _in(cell: CellType) -> object:
    with suppress(ValueError):
        return cell.cell_contents
    return _MISSING


def _defaults(function: FunctionType) -> list[tuple[str, object]]:
    code, given = function.__code__, function.__defaults__ or ()
    names = code.co_varnames[code.co_argcount - len(given) : code.co_argcount]
    return [*zip(names, given, strict=True), *(function.__kwdefaults__ or {}).items()]


def _text_of(definition: Definition) -> dict[str, Any]:
    node = definition.node
    return {
        "file": definition.file,
        "line": node.lineno,
        "lines": definition.lines[node.lineno - 1 : node.end_lineno],
        "columns": (node.col_offset, node.end_col_offset) if isinstance(node, ast.Lambda) else None,
    }
