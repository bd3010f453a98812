"""Plug-ins that are plain Python files, and need no installing."""

import importlib
import linecache
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from inspect import isabstract
from itertools import count
from types import ModuleType

from xdsl.ir import Dialect
from xdsl.universe import Universe

from gpuopt import adoption, options, registry
from gpuopt.files import read_program, stamp
from gpuopt.support.errors import CompileError
from gpuopt.support.paths import path_of
from gpuopt.support.source import Position

_loaded: dict[str, set[tuple[str, str]]] = {}
"""For each file, the tables and names that it has filled."""

_neighbours: dict[str, tuple[str, object]] = {}
"""The modules that those files have imported from their own folders: each one's file and stamp."""

_numbers = count()


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Run a Python file, and register each pass, front end, target and dialect that it defines.

    Loading a file again replaces what it defined before.
    """
    file = os.path.abspath(shown := path_of(path))
    found: dict[tuple[str, str], object] = {}
    with _importing_from(os.path.dirname(file)):
        for table, name, value in _definitions(_execute(shown, file), shown):
            if found.setdefault((table, name), value) is not value:
                raise CompileError(f"'{shown}' defines '{name}' twice")
    if not found:
        raise CompileError(f"'{shown}' defines no pass, front end, target or dialect")
    known, earlier = registry.multiverse(), _loaded.get(file, set())
    for table, name in sorted(found.keys() - earlier):
        if adoption.is_taken(known, table, name):
            raise CompileError(f"'{shown}' defines '{name}', but that name is taken")
    for table, name in earlier:
        del getattr(known, table)[name]
    for (table, name), value in found.items():
        getattr(known, table)[name] = partial(lambda made: made, value)
    _loaded[file] = set(found)
    options.note_new_plugin()


def loaded() -> list[str]:
    return list(_loaded)


def _execute(shown: str, file: str) -> ModuleType:
    source = read_program(shown)
    module = ModuleType(f"_gpuopt_plugin_{next(_numbers)}")
    module.__file__ = file
    sys.modules[module.__name__] = module  # Dataclasses look their annotations up there.
    linecache.checkcache(file)
    try:
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as cause:
        raise _failure(shown, file, cause) from cause
    return module


@contextmanager
def _importing_from(folder: str) -> Iterator[None]:
    """Python would give a file its neighbours as they once were, or those of another file."""
    if any(_is_outdated(name, folder) for name in _neighbours):
        for name in _neighbours:
            sys.modules.pop(name, None)
        _neighbours.clear()
    importlib.invalidate_caches()
    earlier = set(sys.modules)
    sys.path.append(folder)  # Last, so that it hides none of the modules that xDSL imports lazily.
    try:
        yield
    finally:
        sys.path.remove(folder)
        for name in sys.modules.keys() - earlier:
            file = getattr(sys.modules[name], "__file__", None)
            if file and file.startswith(_places(name, folder)):
                _neighbours[name] = file, stamp(file)


def _is_outdated(module: str, folder: str) -> bool:
    file, then = _neighbours[module]
    places = _places(module, folder)
    has_namesake = not file.startswith(places) and any(map(os.path.exists, places))
    return has_namesake or stamp(file) != then


def _places(module: str, folder: str) -> tuple[str, str]:
    """The file or the package in `folder` that would hold a module."""
    top = os.path.join(folder, module.partition(".")[0])
    return f"{top}.py", top + os.sep


def _failure(shown: str, file: str, cause: BaseException) -> CompileError:
    reason, position = str(cause), None
    if isinstance(cause, SyntaxError) and cause.filename == file:
        reason, position = cause.msg, Position(shown, cause.lineno or 1, cause.offset or 1)
    for frame in traceback.extract_tb(cause.__traceback__):
        if frame.filename == file:
            position = Position(shown, frame.lineno or 1, (frame.colno or 0) + 1)
    error = CompileError(f"cannot load '{shown}': {type(cause).__name__}: {reason}", position)
    return error.quoting(shown, "".join(linecache.getlines(file)))


def _definitions(module: ModuleType, shown: str) -> Iterator[tuple[str, str, object]]:
    """Each with its table and its name."""

    def is_own(cls: type) -> bool:
        return cls.__module__ == module.__name__

    if isinstance(universe := vars(module).get("UNIVERSE"), Universe):
        for table, listed, factory in adoption.entries(shown, universe):
            yield table, listed, factory()
    for value in vars(module).values():
        if isinstance(value, Dialect) and any(map(is_own, (*value.operations, *value.attributes))):
            yield "all_dialects", value.name, value
        elif isinstance(value, type) and is_own(value):
            for table, base in adoption.TABLES.items():
                if issubclass(value, base) and (name := _name_of(value, shown)):
                    yield table, name, value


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
