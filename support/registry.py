"""Tables of things that are imported only when asked for, as xDSL's universe wants them."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from typing import Any


def lazy_table(package: str, paths: Mapping[str, str]) -> dict[str, Callable[[], Any]]:
    """A factory for each name, given its `module:attribute` path within `package`."""

    def load(path: str) -> Any:
        module, attribute = path.split(":")
        return getattr(import_module(f"{package}.{module}"), attribute)

    return {name: partial(load, path) for name, path in paths.items()}
