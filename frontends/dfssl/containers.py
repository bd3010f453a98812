"""The kernels of a file of OpenCL C."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from gpuopt.frontends.opencl import core
from gpuopt.frontends.opencl.checker import check
from gpuopt.frontends.opencl.lowering import Usage, usage
from gpuopt.frontends.opencl.parser import parse
from gpuopt.support.errors import CompileError
from gpuopt.support.imports import read_import
from gpuopt.support.source import Position
from gpuopt.support.text import decode


@dataclass(frozen=True, eq=False)
class Compiled:
    function: core.Function
    file: str
    at: Position
    """Where Python names the file."""

    @property
    def name(self) -> str:
        return self.function.name

    @cached_property
    def usages(self) -> list[Usage]:
        with _blaming(self.file, self.at):
            return usage(self.function)


def read_kernels(
    file: str, defines: Sequence[str], folders: Sequence[str], at: Position
) -> tuple[Compiled, ...]:
    try:
        content = read_import(file)
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise CompileError(f"cannot read {file}: {reason}", at) from None
    with _blaming(file, at):
        kernels = check(parse(decode(content, file), file, defines, folders)).kernels
    return tuple(Compiled(kernel, file, at) for kernel in kernels)


@contextmanager
def _blaming(file: str, at: Position) -> Iterator[None]:
    """An error in the file is shown at the Python line, and then where it is."""
    try:
        yield
    except CompileError as inner:
        error = CompileError(f"the kernels in {file} do not compile", at)
        error.others, inner.others = [inner, *inner.others], ()
        raise error from None
