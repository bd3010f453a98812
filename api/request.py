"""What the compiler is asked for, and what it answers. Neither needs xDSL."""

from collections.abc import Collection
from typing import NamedTuple

from gpuopt.support.capabilities import Capabilities
from gpuopt.support.choices import Setting
from gpuopt.support.errors import CompileError
from gpuopt.support.executable import Executable
from gpuopt.support.insertions import Insertion
from gpuopt.support.launches import Variant
from gpuopt.support.remarks import Remark
from gpuopt.support.signature import Signature
from gpuopt.support.spelling import did_you_mean


class Request(NamedTuple):
    """One entry point of a program, for one kind of device. All of it goes into the cache key."""

    file: str
    source: bytes
    language: str | None
    """None if it follows from the extension of `file`."""
    entry: str | None = None
    """None for the program's default entry point."""
    arch: str | None = None
    capabilities: Capabilities | None = None
    """`arch` is set for CUDA, this for OpenCL, and neither for the CPU."""
    checks: bool = True
    fast_math: bool = False
    optimize: bool = True
    by_cost: bool = False
    """Whether the device was left to `auto`, so that a loop may as well run on the CPU."""
    defines: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    """These two are for the C preprocessor."""
    variant: Variant | None = None
    """A kernel has no code until this says for what launches."""
    imports: tuple[tuple[str, bytes], ...] = ()
    """The files that the program imported when it was loaded, which may since have changed."""
    passes: tuple[Insertion, ...] = ()
    """A user's own. They may be anything, so a program that has some is not cached."""
    check_passes: bool = False
    check_races: bool = False
    autotune: bool = False
    settings: tuple[Setting, ...] = ()
    """Options of passes, as autotuning has chosen them."""
    tuned_for: str | None = None
    """If set, what is cached is no code, but the settings for this machine and size."""
    distributed: bool = False
    """Whether it is one rank's part of the program. That is the same for any number of ranks."""


class Compiled(NamedTuple):
    executable: Executable | None
    """None for a library, which has no default entry point, if none was asked for.

    None too for a kernel, if no variant was.
    """
    remarks: tuple[Remark, ...]
    signatures: tuple[Signature, ...]
    """Of every function in the program that can be called, not only this one."""
    entry: str | None
    choices: tuple[Setting, ...] | None = ()
    """What autotuning may try, or None unless that was asked for and a run can be repeated."""


class Dependencies(NamedTuple):
    """What a compilation turned out to use, beyond its request and the compiler itself."""

    imports: dict[str, bytes]
    plugins: set[str]
    """The names of top-level Python packages."""


def no_default_entry(known: Collection[str]) -> CompileError:
    return CompileError(f"the program has no main function; choose one of {', '.join(known)}")


def no_such_entry(name: str, known: Collection[str]) -> CompileError:
    hint = did_you_mean(str(name), known) or (f"; these can: {', '.join(known)}" if known else "")
    return CompileError(f"the program has no function '{name}' that can be called{hint}")
