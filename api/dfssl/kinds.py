"""What kind of thing a Python value is to a program."""

import re
import sys
from dataclasses import fields, is_dataclass
from os import PathLike, fsdecode
from types import BuiltinFunctionType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from gpuopt.dfssl.parameters import type_name
from gpuopt.dfssl.recipes import STAND_INS, Builtin

Described: TypeAlias = list[Any]
"""A value, as `gpuopt.frontends.dfssl.outside` reads it."""

_HOMES = {"builtins": "", "math": "math.", "_operator": "operator.", "functools": "functools."}
_EXITS = ("Quitter", "ExitAutocall", "ZMQExitAutocall")
"""The types of the `exit` that Python, IPython and Jupyter give."""
_LIBRARIES = {*sys.stdlib_module_names, "numpy", "gpuopt"}
"""Their Python is not staged."""
_BUILT_IN = (int, float, str, tuple, list, dict, set, frozenset, np.ndarray)
_OPERATOR = re.compile(r"__(?!init|new_|repr|getnewargs|reduce|annotate|replace|array_final)\w+__")


def plain(value: object) -> Described | None:
    if value is None:
        return ["none"]
    if isinstance(value, str | PathLike):
        return ["str", fsdecode(value)]
    if isinstance(value, type | np.dtype):
        kind = "type" if isinstance(value, type) else "dtype"
        return [kind, name] if (name := type_name(value)) else None
    kinds = (type(value),) if isinstance(value, np.generic) else (bool, int, float)
    name = type_name(next((t for t in kinds if isinstance(value, t)), None))
    if name is None or not isinstance(value, int | float | np.number | np.bool):
        return None
    return ["number", name, float(value).hex() if name[0] == "f" else hex(int(value))]


def builtin_name(value: object) -> str | None:
    if isinstance(value, Builtin):
        return value.name
    if value is sys.exit or type(value).__name__ in _EXITS:
        return "exit"
    if isinstance(value, np.ufunc) or value is np.finfo or value is np.iinfo:
        return f"numpy.{value.__name__}"
    if isinstance(value, BuiltinFunctionType | type) and value.__module__ in _HOMES:
        return f"{_HOMES[value.__module__]}{value.__name__}"
    return STAND_INS.get(id(value))


def is_library(module: str | None) -> bool:
    return str(module).partition(".")[0] in _LIBRARIES


def own_operator(value: object) -> str | None:
    """A special method with which a user's subclass changes a number, a string or a collection."""
    if not isinstance(value, _BUILT_IN) or is_library(type(value).__module__):
        return None
    methods = ((name, x) for cls in type(value).__mro__ for name, x in vars(cls).items())
    own = (n for n, x in methods if isinstance(x, FunctionType) and not is_library(x.__module__))
    return next((name for name in own if _OPERATOR.fullmatch(name)), None)


def title(value: object) -> str:
    if isinstance(value, tuple):
        return f"a {type(value).__name__}"
    if isinstance(value, ModuleType):
        return f"the module '{value.__name__}'"
    if isinstance(name := getattr(value, "__name__", None), str):
        return f"the {'class' if isinstance(value, type) else 'function'} '{name}'"
    return f"an object of type '{type(value).__name__}'"


def data_of(value: Any) -> list[str]:
    """The data that an object holds."""
    if isinstance(value, tuple):
        return list(getattr(value, "_fields", ()))
    if isinstance(value, ModuleType | type) or is_library(type(value).__module__):
        return list(vars(value)) if isinstance(value, SimpleNamespace) else []
    if is_dataclass(value):
        return [field.name for field in fields(value)]
    return list(getattr(value, "__dict__", ()))
