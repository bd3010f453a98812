"""The system's C compiler and linker, and the runtime's sources that they are run on."""

import subprocess
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import Literal

import gpuopt.runtime
from gpuopt import cache
from gpuopt.support.environment import words_in
from gpuopt.support.errors import Error

Product = Literal["executable", "shared library", "static library"]

NATIVE = Path(gpuopt.runtime.__file__).with_name("native")
CORE = "*.c", "standalone/*.c"
COMMAND = ("standalone/command/*.c",)
LIBRARY = ("standalone/library/*.c",)
"""The parts of the runtime."""

_FLAGS = "-std=gnu11 -D_GNU_SOURCE -O2 -fPIC -fvisibility=hidden -ffunction-sections -pthread"
_LIBRARIES = "-lm", "-ldl"


def compile_runtime(part: Sequence[str], scratch: str) -> bytes:
    """As one object, which the cache keeps."""
    files = sorted(path for path in NATIVE.rglob("*") if path.suffix in (".c", ".h"))
    version = _run([*words_in("CC", "cc"), "--version"])
    key = repr([part, _compiler(), version, [path.read_bytes() for path in files]])
    return cache.remember(key.encode(), partial(_compile, part, scratch))


def _compile(part: Sequence[str], scratch: str) -> bytes:
    sources = sorted(str(source) for pattern in part for source in NATIVE.glob(pattern))
    output = Path(mkdtemp(dir=scratch), "runtime.o")
    _run([*_compiler(), "-r", "-nostdlib", *sources, "-o", str(output)])
    return output.read_bytes()


def link(product: Product, sources: Iterable[str], objects: Iterable[bytes], scratch: str) -> bytes:
    contents = [(".c", text.encode()) for text in sources] + [(".o", code) for code in objects]
    command, output = [*_compiler(), f"-I{NATIVE}"], f"{scratch}/output"
    for number, (suffix, content) in enumerate(contents):
        (path := Path(scratch, f"{number}{suffix}")).write_bytes(content)
        command.append(str(path))
    if product == "shared library":
        command += ["-shared", "-Wl,-z,nodelete"]  # The runtime's threads outlive a dlclose.
    if product == "static library":
        _archive(command, output)
    else:
        _run([*command, "-Wl,--gc-sections", *words_in("LDFLAGS"), *_LIBRARIES, "-o", output])
    return Path(output).read_bytes()


def _archive(command: Sequence[str], output: str) -> None:
    """Of one object, in which the runtime's symbols are local, so that it has no rival's."""
    member = f"{output}.o"
    _run([*command, "-r", "-nostdlib", "-o", member])
    _run([*words_in("OBJCOPY", "objcopy"), "--localize-hidden", member])
    _run([*words_in("AR", "ar"), "rcs", output, member])


def _compiler() -> list[str]:
    return [*words_in("CC", "cc"), *_FLAGS.split(), *words_in("CFLAGS")]


def _run(command: Sequence[str]) -> str:
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL
        )
    except OSError as error:
        advice = "install a C compiler and binutils, or name yours in CC"
        raise Error(f"cannot run '{command[0]}': {error.strerror}; {advice}") from None
    if done.returncode:
        raise Error(
            f"'{command[0]}' failed, with status {done.returncode}:\n{done.stderr}".rstrip()
        )
    return done.stdout
