"""Short digests of what compiled code depends on: files, Python packages and the processor."""

import os
import stat
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.util import find_spec
from typing import TypeAlias

import llvmlite.binding as llvm

from gpuopt import import_time, options

Code: TypeAlias = tuple[tuple[str, tuple[str, ...]], ...]
"""Top-level Python packages by name, each with the files and folders of it that matter."""

_LAYERS = ("support", "dialects", "frontends", "passes", "targets", "runtime")


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()


@cache
def of_toolchain() -> str:
    """Of this compiler, the libraries that it is built on, and the processor that it runs on.

    It is taken once, because a process keeps running the code that it first loaded.
    """
    # In some editable installs the layers do not lie inside the package's own folder.
    packages = ["gpuopt", *(f"gpuopt.{layer}" for layer in _LAYERS), "xdsl", "llvmlite"]
    processor = [llvm.get_process_triple(), llvm.get_host_cpu_name()]
    processor.append(llvm.get_host_cpu_features().flatten())
    stamps = [_stamps(_roots(package)) for package in packages]
    return digest(repr([stamps, processor]).encode())


def code_behind(packages: Collection[str]) -> Code | None:
    """All that may have had a say in a program for which these plug-ins' packages were used.

    Nothing tells which other modules they call, so each one that has been imported counts.
    None if the files need not be what has run, or there are none.
    """
    paths: defaultdict[str, list[str]] = defaultdict(list)
    for module in list(sys.modules.values()):
        spec = getattr(module, "__spec__", None)
        if spec and spec.has_location and is_foreign(package := spec.name.partition(".")[0]):
            paths[package].append(spec.origin)
    for package in packages:
        paths[package] = _roots(package)  # With its data files.
    statuses = (status for each in paths.values() for path in each for _, status in _walk(path))
    if any(status.st_ctime_ns > import_time.NANOSECONDS for status in statuses):
        return None
    return tuple((n, tuple(each)) for n, each in paths.items()) if all(paths.values()) else None


def of_plugins(code: Code) -> str | None:
    """Of that code, and of which plug-ins are installed. None if a loaded file might step in."""
    from gpuopt.support import plugins  # Reading metadata takes longer than the rest of a hit.

    if options.any_plugin_loaded():
        return None
    installed = [(point.name, point.value) for point in plugins.declared()]
    stamps = [(_roots(package), _stamps(paths)) for package, paths in code]
    return digest(repr([installed, stamps]).encode())


def is_foreign(package: str) -> bool:
    """Whether the toolchain's digest leaves a top-level package out."""
    return package not in ("gpuopt", "xdsl", "llvmlite") and package not in sys.stdlib_module_names


def _roots(package: str) -> list[str]:
    """The folders, or the one file, from which Python would import it."""
    try:
        spec = find_spec(package)
    except ValueError:
        return []
    if spec is None:
        return []
    return list(spec.submodule_search_locations or filter(None, [spec.origin]))


def _stamps(paths: Iterable[str]) -> list[tuple[str, int, int]]:
    """Like Python's own bytecode cache, this trusts a file's size and time of change."""
    return sorted((file, s.st_size, s.st_mtime_ns) for path in paths for file, s in _walk(path))


def _walk(path: str) -> Iterator[tuple[str, os.stat_result]]:
    # A file may vanish meanwhile, and a link in an editable install may dangle.
    with suppress(OSError):
        status = os.stat(path)
        if not stat.S_ISDIR(status.st_mode):
            yield path, status
            return
        for name in os.listdir(path):
            if name != "__pycache__" and not name.startswith("."):
                yield from _walk(f"{path}/{name}")
