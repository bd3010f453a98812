"""Plug-ins that are plain Python files, and need no installing."""

import linecache
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import isabstract
from types import ModuleType
from typing import Any

from xdsl.ir import Dialect
from xdsl.passes import ModulePass
from xdsl.universe import Universe
from xdsl.utils.frontend import Frontend
from xdsl.utils.target import Target

from gpuopt import options, registry
from gpuopt.files import read_program
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

_TABLES = {ModulePass: "all_passes", Frontend: "all_frontends", Target: "all_targets"}

_loaded: dict[str, set[tuple[str, str]]] = {}
"""For each file, the tables and names that it has filled."""


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Run a Python file, and register each pass, front end, target and dialect that it defines.

    Loading a file again replaces what it defined before.
    """
    file = os.path.abspath(path)
    module = _execute(os.fspath(path), file)
    found = dict(_definitions(module, os.fspath(path)))
    if not found:
        raise CompileError(f"'{path}' defines no pass, front end, target or dialect")
    known, earlier = registry.multiverse(), _loaded.get(file, set())
    for table, name in found.keys() - earlier:
        if name in getattr(known, table):
            raise CompileError(f"'{path}' defines '{name}', but that name is taken")
    for table, name in earlier:
        del getattr(known, table)[name]
    for (table, name), factory in found.items():
        getattr(known, table)[name] = factory
    _loaded[file] = set(found)
    options.note_new_plugin()


def loaded() -> list[str]:
    return list(_loaded)


def _execute(shown: str, file: str) -> ModuleType:
    """The module has no spec, which keeps the programs that use it out of the cache."""
    source = read_program(shown)
    module = ModuleType(f"_gpuopt_plugin_{len(sys.modules)}")
    module.__file__ = file
    sys.modules[module.__name__] = module  # Dataclasses look their annotations up there.
    linecache.checkcache(file)
    try:
        with _importing_from(os.path.dirname(file)):
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as cause:
        raise _failure(shown, file, cause) from cause
    return module


@contextmanager
def _importing_from(folder: str) -> Iterator[None]:
    """Last, so that the file's neighbours hide none of the modules that xDSL imports lazily."""
    sys.path.append(folder)
    try:
        yield
    finally:
        sys.path.remove(folder)


def _failure(shown: str, file: str, cause: BaseException) -> CompileError:
    reason, position = str(cause), None
    if isinstance(cause, SyntaxError) and cause.filename == file:
        reason, position = cause.msg, Position(shown, cause.lineno or 1, cause.offset or 1)
    for frame in traceback.extract_tb(cause.__traceback__):
        if frame.filename == file:
            position = Position(shown, frame.lineno or 1, (frame.colno or 0) + 1)
    error = CompileError(f"cannot load '{shown}': {type(cause).__name__}: {reason}", position)
    return error.quoting(shown, "".join(linecache.getlines(file)))


def _definitions(
    module: ModuleType, shown: str
) -> Iterator[tuple[tuple[str, str], Callable[[], Any]]]:
    def factory(value: object) -> Callable[[], Any]:
        return lambda: value

    def is_own(cls: type) -> bool:
        return cls.__module__ == module.__name__

    for value in vars(module).values():
        if isinstance(value, Universe) and value is vars(module).get("UNIVERSE"):
            for table in (*_TABLES.values(), "all_dialects"):
                yield from (((table, name), made) for name, made in getattr(value, table).items())
        elif isinstance(value, Dialect):
            if any(map(is_own, (*value.operations, *value.attributes))):
                yield ("all_dialects", value.name), factory(value)
        elif isinstance(value, type) and is_own(value):
            for table in (table for base, table in _TABLES.items() if issubclass(value, base)):
                if name := _name_of(value, shown):
                    yield (table, name), factory(value)


def _name_of(cls: type, shown: str) -> str | None:
    """None for a class that is only the base of others."""
    name = vars(cls).get("name")
    if isinstance(name, str) and not isabstract(cls):
        return name
    if cls.__subclasses__():
        return None
    missing = sorted(getattr(cls, "__abstractmethods__", ()))
    lack = f"the method {missing[0]}" if missing else "a name, as in name = 'my-pass'"
    raise CompileError(f"the class {cls.__name__} of '{shown}' needs {lack}")
