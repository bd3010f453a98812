"""`defines=` and `include_dirs=`, as the C preprocessor takes them."""

import os
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from gpuopt.support.errors import InputError
from gpuopt.support.paths import path_of

Defines: TypeAlias = Mapping[str, object] | Iterable[str] | None
Folders: TypeAlias = Iterable[str | os.PathLike[str]] | os.PathLike[str] | None


def definitions(defines: Defines) -> tuple[str, ...]:
    """Each as it would follow `-D`."""
    if isinstance(defines, Mapping):
        return tuple(_definition(name, value) for name, value in defines.items())
    given = _listed(defines)
    if not all(isinstance(definition, str) for definition in given):
        raise InputError(f"defines= is a dict, or a list of strings such as 'N=4', not {defines!r}")
    return tuple(map(str, given))


def _definition(name: str, value: object) -> str:
    if value is None:
        return str(name)
    return f"{name}={int(value) if isinstance(value, bool) else value}"


def folders(include_dirs: Folders) -> tuple[str, ...]:
    given = _listed(include_dirs)
    paths = tuple(path_of(path) for path in given if isinstance(path, str | os.PathLike))
    if len(paths) < len(given):
        raise InputError(f"include_dirs= is a list of paths, not {include_dirs!r}")
    return paths


def _listed(value: object) -> list[object]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
