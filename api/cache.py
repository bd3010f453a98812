"""Compiled entry points on disk, so that a later process needs no compiler.

An entry is named by a digest of its request and the toolchain. Which files a program imports and
which plug-ins it uses is known only after compiling it, so the entry lists those, with their
digests, and they are checked when it is fetched. Its first line is a checksum of its name and the
rest. The cache only ever saves time: whatever goes wrong with it counts as a miss.
"""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from gpuopt import fingerprints, serialization
from gpuopt.files import draft_beside, replacing
from gpuopt.request import Dependencies, Request
from gpuopt.support.imports import content_or_absent

MAX_BYTES = 512 << 20
MAX_ENTRIES = 4096

_SUFFIX = ".gpuopt"


def directory() -> str:
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.environ.get("GPUOPT_CACHE_DIR") or os.path.join(caches, "gpuopt")


def fetch(request: Request) -> tuple[Any, dict[str, bytes]] | None:
    """What was stored for a program, and the content of each file that it imports."""
    if request.passes:
        return None
    if (body := _read_entry(_path(request))) is None:
        return None
    try:
        compiled, imports, code, plugins = serialization.loads(body)
        contents = {file: content_or_absent(file) for file, _ in imports}
        if any(_stamp(request, contents[file]) != stamp for file, stamp in imports):
            return None
    except (OSError, RecursionError):
        return None
    if code and fingerprints.of_plugins(code) != plugins:
        return None
    return compiled, contents


def store(request: Request, compiled: object, dependencies: Dependencies) -> None:
    code = fingerprints.code_behind(dependencies.plugins) if dependencies.plugins else ()
    plugins = fingerprints.of_plugins(code) if code else ""
    if request.passes or code is None or plugins is None:
        return  # A change to the code that made it could not be noticed.
    imports = tuple((f, _stamp(request, data)) for f, data in dependencies.imports.items())
    _write_entry(_path(request), serialization.dumps((compiled, imports, code, plugins)))


def remember(key: bytes, make: Callable[[], bytes]) -> bytes:
    """What `make` gives, which depends on nothing that is not in `key`."""
    path = os.path.join(directory(), fingerprints.digest(key) + _SUFFIX)
    if (body := _read_entry(path)) is None:
        _write_entry(path, body := make())
    return body


def _read_entry(path: str) -> bytes | None:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_BYTES:
            return None  # Reading a pipe would never end.
        with open(path, "rb") as file:
            checksum, _, body = file.read().partition(b"\n")
    except (OSError, MemoryError):
        return None
    with suppress(OSError):
        os.utime(path)  # Eviction goes by this time.
    return body if checksum == _checksum(path, body) else None


def _write_entry(path: str, body: bytes) -> None:
    with suppress(OSError):
        os.rmdir(path)  # A file cannot take the place of a folder.
    with suppress(OSError):
        os.makedirs(directory(), mode=0o700, exist_ok=True)
        # A draft that a killed process leaves is evicted like an entry.
        with replacing(path, draft_beside(path) + _SUFFIX) as file:
            file.write(_checksum(path, body) + b"\n" + body)
    with suppress(OSError):
        _evict()


def _path(request: Request) -> str:
    options = repr((request._replace(source=b""), fingerprints.of_toolchain()))
    return os.path.join(
        directory(), fingerprints.digest(options.encode() + request.source) + _SUFFIX
    )


def _checksum(path: str, body: bytes) -> bytes:
    return fingerprints.digest(os.path.basename(path).encode() + body).encode()


def _stamp(request: Request, data: bytes) -> str:
    """Of an imported file. The same program in another folder would import another."""
    return fingerprints.digest(os.fsencode(os.path.realpath(request.file)) + b"\0" + data)


def _evict() -> None:
    """Keep the entries that were used last, within the bounds."""
    statuses = {}
    with os.scandir(directory()) as listing:
        for entry in (entry for entry in listing if entry.name.endswith(_SUFFIX)):
            with suppress(OSError):  # Another process may be evicting too.
                statuses[entry.path] = entry.stat(follow_symlinks=False)
    size, newest_first = 0, sorted(statuses, key=lambda path: -statuses[path].st_mtime_ns)
    for count, path in enumerate(newest_first, 1):
        size += statuses[path].st_size
        if size > MAX_BYTES or count > MAX_ENTRIES:
            with suppress(OSError):
                os.unlink(path)
