"""Short digests of what compiled code depends on: files, Python packages and the processor."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.util import find_spec

import llvmlite.binding as llvm

_LAYERS = ("support", "dialects", "frontends", "passes", "targets", "runtime")


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()


@cache
def of_toolchain() -> str:
    """Of this compiler, the libraries that it is built on, and the processor that it runs on."""
    # In some editable installs the layers do not lie inside the package's own folder.
    packages = ["gpuopt", *(f"gpuopt.{layer}" for layer in _LAYERS), "xdsl", "llvmlite"]
    processor = [llvm.get_process_triple(), llvm.get_host_cpu_name()]
    processor.append(llvm.get_host_cpu_features().flatten())
    return digest(repr([*map(of_package, packages), *processor]).encode())


@cache
def of_package(name: str) -> str | None:
    """Of the code of a package, which is not imported; None if it has no files.

    Like Python's own bytecode cache, this trusts a file's size and time of change. It is taken
    once, because a process keeps running the code that it first loaded.
    """
    try:
        spec = find_spec(name)
    except ValueError:
        return None
    if spec is None:
        return None
    roots = spec.submodule_search_locations or [spec.origin or ""]
    stamps = sorted(stamp for root in roots for stamp in _stamps(root))
    return digest(repr(stamps).encode()) if stamps else None


def _stamps(path: str) -> Iterator[tuple[str, int, int]]:
    # A file may vanish meanwhile, and a link in an editable install may dangle.
    with suppress(OSError):
        status = os.stat(path)
        if not stat.S_ISDIR(status.st_mode):
            yield path, status.st_size, status.st_mtime_ns
            return
        for name in os.listdir(path):
            if name != "__pycache__" and not name.startswith("."):
                yield from _stamps(f"{path}/{name}")
