"""Adding installed plug-ins to a universe, so that a broken one breaks nothing else.

xDSL's own discovery fails as a whole if one plug-in is broken. This one warns, and goes on.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib.metadata import EntryPoint
from inspect import isabstract
from typing import Any

from xdsl.ir import Dialect
from xdsl.passes import ModulePass
from xdsl.universe import Universe
from xdsl.utils.frontend import Frontend
from xdsl.utils.target import Target

from gpuopt.frontends import EXTENSIONS
from gpuopt.support import plugins
from gpuopt.support.errors import CompileError

TABLES: dict[str, type] = {
    "all_dialects": Dialect,
    "all_passes": ModulePass,
    "all_targets": Target,
    "all_frontends": Frontend,
}


def adopt_plugins(known: Universe) -> None:
    for point in plugins.declared():
        try:
            with _blaming(point.name):
                universe = _load(point)
            listed = list(entries(point.name, universe))
        except CompileError as error:
            plugins.warn(error.message)
            continue
        for table, name, factory in listed:
            if is_taken(known, table, name):
                plugins.warn(f"'{name}' of plug-in '{point.name}' is ignored: the name is taken")
            else:
                getattr(known, table)[name] = factory


def entries(plugin: str, universe: Universe) -> Iterator[tuple[str, str, Callable[[], Any]]]:
    """Each table and name in a plug-in's universe, with a factory that checks what it makes."""
    for table, base in TABLES.items():
        listed = getattr(universe, table)
        if not isinstance(listed, Mapping) or not all(isinstance(name, str) for name in listed):
            reason = f"its {table} should be a dict from names to functions"
            raise CompileError(plugins.broken(plugin, reason))
        for name, factory in listed.items():
            yield table, name, partial(_make, plugin, name, factory, base)


def is_taken(known: Universe, table: str, name: str) -> bool:
    return name in getattr(known, table) or (TABLES[table] is Frontend and name in EXTENSIONS)


def extensions_of(frontend: type[Frontend]) -> list[str]:
    """Its name and those that it lists, in lower case and without their dots."""
    listed = getattr(frontend, "extensions", ())
    if not isinstance(listed, tuple | list) or not all(isinstance(each, str) for each in listed):
        raise CompileError(f"the extensions of '{frontend.name}' should be a tuple of strings")
    return [extension.removeprefix(".").lower() for extension in (frontend.name, *listed)]


def _load(point: EntryPoint) -> Universe:
    if not point.pattern.match(point.value):
        raise CompileError(f"'{point.value}' should be like 'my_package:UNIVERSE'")
    universe = point.load()
    if not isinstance(universe, Universe):
        raise CompileError(f"{point.value} is not a Universe")
    return universe


def _make(plugin: str, name: str, factory: Callable[[], Any], base: type) -> Any:
    """Factories import lazily, so a plug-in may prove broken only when it is used."""
    with _blaming(plugin):
        if isinstance(factory, type) or not callable(factory):
            raise CompileError(f"'{name}' should be registered with a function, as in lambda: ...")
        made = factory()
        is_class = isinstance(made, type)
        if base is Dialect and not isinstance(made, base):
            raise CompileError(f"'{name}' should be a Dialect, not {made!r}")
        if base is not Dialect and not (is_class and issubclass(made, base)):
            raise CompileError(f"'{name}' should be a subclass of {base.__name__}, not {made!r}")
        if isabstract(made):
            raise CompileError(f"'{name}' needs the method {min(made.__abstractmethods__)}")
        if getattr(made, "name", None) != name:
            raise CompileError(f"what is registered as '{name}' should have that as its name")
        if base is Frontend:
            extensions_of(made)
        return made


@contextmanager
def _blaming(plugin: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise
    except CompileError as error:
        raise CompileError(plugins.broken(plugin, error.message)) from error
    except BaseException as error:  # Even `sys.exit` ends only the plug-in.
        raise CompileError(plugins.broken(plugin, f"{type(error).__name__}: {error}")) from error
